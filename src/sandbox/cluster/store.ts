import { isDeepStrictEqual } from "node:util";
import type { KubeObject, Metadata } from "../../kubernetes/objects.js";
import type { Clock } from "../../runtime/clock.js";
import { cached } from "../../units/cached.js";
import { mergePatch } from "./json.js";

export interface StoredObject extends KubeObject {
  spec?: unknown;
  status?: unknown;
}

/** A create has no `before`, and a delete no `after`. The objects must not be changed. */
export interface Write<T = StoredObject> {
  /** The plural in the path, such as `nodes`. */
  resource: string;
  version: number;
  before: T | undefined;
  after: T | undefined;
}

type Key = Pick<Metadata, "name" | "namespace">;

/** A watch that starts further back than this gets a 410. */
const HISTORY_LENGTH = 1000;

export interface Backup {
  version: number;
  collections: ReadonlyMap<string, ReadonlyMap<string, StoredObject>>;
}

/** What etcd is to a real API server. A write replaces an object; none is ever changed in place. */
export class Store {
  version = 1;
  readonly #collections = new Map<string, Map<string, StoredObject>>();
  readonly #listeners = new Set<(write: Write) => void>();
  readonly #restoreListeners = new Set<() => void>();
  #history: Write[] = [];
  /** Writes that restores have undone. No UID of theirs is given out again. */
  #undone = 0;

  constructor(private readonly clock: Clock) {}

  /** Kubernetes keeps times to the second. */
  timestamp(inSeconds = 0): string {
    return new Date(this.clock.now() + inSeconds * 1000).toISOString().replace(/\.\d+/, "");
  }

  all<T extends StoredObject>(resource: string): T[] {
    return [...this.#collection(resource).values()] as T[];
  }

  get<T extends StoredObject>(resource: string, key: Key): T | undefined {
    return this.#collection(resource).get(idOf(key)) as T | undefined;
  }

  create(resource: string, draft: { metadata: Partial<Metadata> }): StoredObject {
    const serial = String(this.version + this.#undone + 1);
    const { generateName = "" } = draft.metadata as { generateName?: string };
    const metadata = {
      ...draft.metadata,
      name: draft.metadata.name ?? generateName + serial.padStart(5, "0"),
      uid: draft.metadata.uid ?? `00000000-0000-4000-8000-${serial.padStart(12, "0")}`,
      resourceVersion: "",
      creationTimestamp: this.timestamp(),
      generation: 1,
    };
    return this.put(resource, { ...draft, metadata });
  }

  /** A write that changes nothing keeps the version. */
  put<T extends StoredObject>(resource: string, object: T): T {
    const before = this.get<T>(resource, object.metadata);
    if (before && isDeepStrictEqual(before, object)) return before;
    const metadata = { ...object.metadata, resourceVersion: String(++this.version) };
    const after = { ...object, metadata };
    this.#collection(resource).set(idOf(metadata), after);
    this.#announce({ resource, version: this.version, before, after });
    return after;
  }

  patch<T extends StoredObject>(resource: string, object: T, patch: object): T {
    return this.put(resource, mergePatch(this.get<T>(resource, object.metadata) ?? object, patch));
  }

  delete(resource: string, { metadata }: StoredObject): void {
    const before = this.get(resource, metadata);
    if (!this.#collection(resource).delete(idOf(metadata))) return;
    this.#announce({ resource, version: ++this.version, before, after: undefined });
  }

  onWrite(listener: (write: Write) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Undefined if some of those writes are forgotten. */
  writesSince(version: number): Write[] | undefined {
    const missed = Math.max(0, this.version - version);
    return missed > this.#history.length
      ? undefined
      : this.#history.slice(this.#history.length - missed);
  }

  compact(): void {
    this.#history = [];
  }

  backup(): Backup {
    const copies = [...this.#collections].map(([name, all]) => [name, new Map(all)] as const);
    return { version: this.version, collections: new Map(copies) };
  }

  /** The versions go back too, as they do without `etcdutl snapshot restore --bump-revision`. */
  restore({ version, collections }: Backup): void {
    this.#undone += this.version - version;
    this.version = version;
    this.#collections.clear();
    for (const [name, all] of collections) this.#collections.set(name, new Map(all));
    this.compact();
    for (const listener of this.#restoreListeners) listener();
  }

  onRestore(listener: () => void): () => void {
    this.#restoreListeners.add(listener);
    return () => this.#restoreListeners.delete(listener);
  }

  #announce(write: Write): void {
    if (this.#history.push(write) > 2 * HISTORY_LENGTH) this.#history.splice(0, HISTORY_LENGTH);
    for (const listener of this.#listeners) listener(write);
  }

  #collection(resource: string): Map<string, StoredObject> {
    return cached(this.#collections, resource, () => new Map<string, StoredObject>());
  }
}

function idOf({ namespace = "", name }: Key): string {
  return `${namespace}/${name}`;
}
