import { z, type ZodType } from "zod";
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

export function stateKey<T>(key: string, schema: ZodType<T>, empty: NoInfer<T>): StateKey<T> {
  return { key, schema, empty };
}

/** A key that holds one entry for each pool, server or the like. */
type RecordKey<T> = StateKey<Record<string, T>>;

export function recordKey<T>(key: string, entry: ZodType<T>): RecordKey<T> {
  return { key, schema: z.record(z.string(), entry), empty: {} };
}

export type StateReader = Pick<StateStore, "get">;

/** The ConfigMap as it was read once. Each value is parsed when it is first asked for. */
export function stateIn(data: Labels): StateReader {
  const read = memoize((key: StateKey<unknown>) => ({ value: valueIn(data, key) }));
  return { get: <T>(key: StateKey<T>) => read(key).value as T };
}

export function valueIn<T>(data: Labels, { key, schema, empty }: StateKey<T>): T {
  return parseStored(schema, data[key]) ?? empty;
}

/** What has to outlive a restart and belongs to no one server or Node. Writes follow in the background. */
export class StateStore {
  readonly #loaded: StateReader;
  /** What this process has set. */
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
    stored: Labels,
  ) {
    this.#loaded = stateIn(stored);
    this.#texts = new Map(Object.entries(stored));
    const pass = (): Promise<void> => this.save();
    const timing = { intervalMs: HOUR, retryMs: 5 * SECOND };
    this.#saver = startLoop(scope, { name: "saving the state", ...timing, pass });
  }

  static async load(scope: Scope, cluster: Cluster): Promise<StateStore> {
    return new StateStore(scope, cluster, await cluster.readState());
  }

  /** The same object until it is set to something else. */
  get<T>(at: StateKey<T>): T {
    return this.#values.has(at.key) ? (this.#values.get(at.key) as T) : this.#loaded.get(at);
  }

  set<T>(at: StateKey<T>, value: T): void {
    const text = JSON.stringify(value);
    if (text === JSON.stringify(this.get(at))) return;
    this.#values.set(at.key, value);
    this.#texts.set(at.key, text);
    this.#unsaved.set(at.key, text);
    this.#saver.wake();
    for (const listener of this.#listeners) listener(at);
  }

  /** Undefined removes the entry. */
  setEntry<T>(key: RecordKey<T>, name: string, entry: T | undefined): void {
    const { [name]: _, ...others } = this.get(key);
    this.set(key, entry === undefined ? others : { ...this.get(key), [name]: entry });
  }

  keepEntries<T>(key: RecordKey<T>, keep: (name: string, entry: T) => boolean): void {
    this.set(key, Object.fromEntries(Object.entries(this.get(key)).filter((it) => keep(...it))));
  }

  onChange(listener: (key: StateKey<unknown>) => void): void {
    this.#listeners.add(listener);
  }

  /** Why the last write failed, if it did. */
  get problem(): string | undefined {
    return this.#problem;
  }

  /**
   * Reads the ConfigMap again, for what the commands write to it. What somebody has deleted is
   * written back, or the next restart would lack it, and so only `recycle resume` ends a pause.
   */
  async reread(): Promise<Labels> {
    const stored = await this.cluster.readState();
    for (const [key, text] of Object.entries(stored)) {
      if (!this.#values.has(key)) this.#texts.set(key, text);
    }
    for (const [key, text] of this.#texts) if (!(key in stored)) this.#unsaved.set(key, text);
    if (this.#unsaved.size > 0) this.#saver.wake();
    return { ...Object.fromEntries(this.#texts), ...stored };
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
