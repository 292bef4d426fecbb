import type { ZodType } from "zod";
import type { Cluster } from "../kubernetes/cluster.js";
import type { Labels } from "../placement/node.js";
import { HOUR, SECOND } from "../runtime/clock.js";
import { startLoop, type Loop, type Scope } from "../runtime/loop.js";

/**
 * One key of the provider's ConfigMap, holding JSON. It is stored state, so the key ends in a
 * version, and a change of shape takes a new key.
 */
export interface Note<T> {
  key: string;
  schema: ZodType<T>;
  /** Stands in for a note that is absent or cannot be read. */
  empty: T;
}

/** Undefined for text that is not JSON of this shape. */
export function parseStored<T>(schema: ZodType<T>, text: string | undefined): T | undefined {
  if (text === undefined) return undefined;
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function noteIn<T>(data: Labels, note: Note<T>): T {
  return parseStored(note.schema, data[note.key]) ?? note.empty;
}

/** What has to outlive a restart and belongs to no one server or Node. Writes follow in the background. */
export class Notes {
  readonly #values = new Map<string, unknown>();
  /** What the ConfigMap should hold. */
  readonly #texts = new Map<string, string>();
  readonly #unsaved = new Map<string, string>();
  readonly #saver: Loop;
  #saving: Promise<unknown> = Promise.resolve();

  private constructor(
    scope: Scope,
    private readonly cluster: Cluster,
    private readonly stored: Labels,
  ) {
    const pass = (): Promise<void> => this.save();
    this.#saver = startLoop(scope, {
      name: "saving notes",
      intervalMs: HOUR,
      retryMs: 5 * SECOND,
      pass,
    });
  }

  static async load(scope: Scope, cluster: Cluster): Promise<Notes> {
    return new Notes(scope, cluster, await cluster.readNotes());
  }

  /** The same object until it is set to something else. */
  get<T>(note: Note<T>): T {
    if (!this.#values.has(note.key)) {
      this.#values.set(note.key, noteIn(this.stored, note));
      const text = this.stored[note.key];
      if (text !== undefined) this.#texts.set(note.key, text);
    }
    return this.#values.get(note.key) as T;
  }

  set<T>(note: Note<T>, value: T): void {
    const text = JSON.stringify(value);
    if (text === JSON.stringify(this.get(note))) return;
    this.#values.set(note.key, value);
    this.#texts.set(note.key, text);
    this.#unsaved.set(note.key, text);
    this.#saver.wake();
  }

  /** Writes again what somebody has deleted, or the next restart would lack it. */
  restoreMissing(stored: Labels): void {
    for (const [key, text] of this.#texts) {
      if (key in stored) continue;
      this.#unsaved.set(key, text);
      this.#saver.wake();
    }
  }

  /** For a step that may only be taken once its note is safe. */
  save(): Promise<void> {
    // One write at a time, so that an older value cannot land last.
    const saved = this.#saving.then(() => this.#write());
    this.#saving = saved.catch(() => undefined);
    return saved;
  }

  async #write(): Promise<void> {
    const batch = [...this.#unsaved];
    if (batch.length === 0) return;
    await this.cluster.writeNotes(Object.fromEntries(batch));
    for (const [key, text] of batch) if (this.#unsaved.get(key) === text) this.#unsaved.delete(key);
  }
}

/** For notes that are keyed by a name the user chose, which may well be `constructor`. */
export function entryOf<T>(record: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}
