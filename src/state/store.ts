import type { ZodType } from "zod";
import type { Cluster } from "../kubernetes/cluster.js";
import type { Labels } from "../model/node.js";
import { parseStored } from "../model/stored.js";
import { messageOf } from "../runtime/log.js";
import { startLoop, type Loop, type Scope } from "../runtime/loop.js";
import { memoize } from "../runtime/memoize.js";
import { HOUR, SECOND } from "../units/duration.js";

/**
 * One key of the provider's ConfigMap, holding JSON. It is stored state, so the key ends in a
 * version, and a change of shape takes a new key.
 */
export interface StateKey<T> {
  key: string;
  schema: ZodType<T>;
  /** Stands in for a value that is absent or cannot be read. */
  empty: T;
}

export type StateReader = Pick<StateStore, "get">;

/** For a command that has read the ConfigMap once. */
export function stateIn(data: Labels): StateReader {
  const read = memoize((key: StateKey<unknown>) => ({ value: valueIn(data, key) }));
  return { get: <T>(key: StateKey<T>) => read(key).value as T };
}

export function valueIn<T>(data: Labels, stateKey: StateKey<T>): T {
  return parseStored(stateKey.schema, data[stateKey.key]) ?? stateKey.empty;
}

/** What has to outlive a restart and belongs to no one server or Node. Writes follow in the background. */
export class StateStore {
  readonly #values = new Map<string, unknown>();
  /** What the ConfigMap should hold. */
  readonly #texts: Map<string, string>;
  readonly #unsaved = new Map<string, string>();
  readonly #listeners = new Set<(key: StateKey<unknown>) => void>();
  readonly #saver: Loop;
  #problem: string | undefined;
  #saving: Promise<unknown> = Promise.resolve();

  private constructor(
    scope: Scope,
    private readonly cluster: Cluster,
    private readonly stored: Labels,
  ) {
    this.#texts = new Map(Object.entries(stored));
    const pass = (): Promise<void> => this.save();
    this.#saver = startLoop(scope, {
      name: "saving the state",
      intervalMs: HOUR,
      retryMs: 5 * SECOND,
      pass,
    });
  }

  static async load(scope: Scope, cluster: Cluster): Promise<StateStore> {
    return new StateStore(scope, cluster, await cluster.readState());
  }

  /** The same object until it is set to something else. */
  get<T>(stateKey: StateKey<T>): T {
    if (!this.#values.has(stateKey.key)) {
      this.#values.set(stateKey.key, valueIn(this.stored, stateKey));
    }
    return this.#values.get(stateKey.key) as T;
  }

  set<T>(stateKey: StateKey<T>, value: T): void {
    const text = JSON.stringify(value);
    if (text === JSON.stringify(this.get(stateKey))) return;
    this.#values.set(stateKey.key, value);
    this.#texts.set(stateKey.key, text);
    this.#unsaved.set(stateKey.key, text);
    this.#saver.wake();
    for (const listener of this.#listeners) listener(stateKey);
  }

  onChange(listener: (key: StateKey<unknown>) => void): void {
    this.#listeners.add(listener);
  }

  /** Why the last write failed, if it did. */
  get problem(): string | undefined {
    return this.#problem;
  }

  /** Writes again what somebody has deleted, or the next restart would lack it. */
  restoreMissing(stored: Labels): void {
    for (const [key, text] of this.#texts) {
      const now = stored[key];
      // What we have never read, such as the pause, is written by the commands.
      if (now !== undefined && !this.#values.has(key)) this.#texts.set(key, now);
      if (now !== undefined) continue;
      this.#unsaved.set(key, text);
      this.#saver.wake();
    }
  }

  /** For a step that may only be taken once its state is safe. */
  save(): Promise<void> {
    // One write at a time, so that an older value cannot land last.
    const saved = this.#saving.then(() => this.#write());
    this.#saving = saved.then(() => undefined, messageOf).then((it) => (this.#problem = it));
    return saved;
  }

  async #write(): Promise<void> {
    const batch = [...this.#unsaved];
    if (batch.length === 0) return;
    await this.cluster.writeState(Object.fromEntries(batch));
    for (const [key, text] of batch) if (this.#unsaved.get(key) === text) this.#unsaved.delete(key);
  }
}
