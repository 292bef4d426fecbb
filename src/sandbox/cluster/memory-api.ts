import { randomUUID } from "node:crypto";
import {
  KubeError,
  type KubeApi,
  type Method,
  type WatchEvent,
  type WatchOptions,
} from "../../kubernetes/api.js";
import type { Metadata } from "../../kubernetes/objects.js";
import { sleep, type Clock } from "../../runtime/clock.js";
import { SECOND } from "../../units/duration.js";
import { startControllers } from "./controllers.js";
import { copy } from "./json.js";
import { Server } from "./server.js";
import { Store, type StoredObject, type Write } from "./store.js";
import { targetOf, type Target } from "./target.js";

/**
 * - `unreachable`: calls fail at once, and open watches break.
 * - `silent`: calls and open watches get nothing until their deadline.
 * - `lost-replies`: writes are carried out, and then fail.
 * - `dead`: the process was killed. Nothing is sent, and no call ever returns.
 */
type Fault = "unreachable" | "silent" | "lost-replies" | "dead";

/** One process's connection to the in-memory API server. */
export class MemoryClient implements KubeApi {
  /** Requests and watches so far. */
  calls = 0;
  readonly #watches = new Set<WatchStream>();
  #fault: Fault | undefined;

  constructor(
    protected readonly server: Server,
    protected readonly clock: Clock,
  ) {}

  /** Undefined ends the fault. */
  setFault(fault: Fault | undefined): void {
    this.#fault = fault;
    for (const watch of this.#watches) {
      if (fault === "unreachable") watch.close(noAnswer("connection reset"));
      if (fault === "silent") watch.silence();
      if (fault === "dead") watch.freeze();
    }
  }

  async request<T>(method: Method, path: string, body?: unknown): Promise<T> {
    await this.#reachServer();
    const answer = this.server.answer(method, path, copy(body) as object | undefined);
    // A hook on that very write may have set the fault.
    if (this.#fault === "dead") return never();
    if (this.#fault && method !== "GET") throw noAnswer("the reply was lost");
    return copy(answer) as T;
  }

  async watch<T>(path: string, options: WatchOptions): Promise<AsyncIterable<WatchEvent<T>>> {
    await this.#reachServer();
    const { signal } = options;
    const watch = new WatchStream(this.server.store, this.clock, targetOf(path), options);
    const cancel = (): void => watch.close(noAnswer("the watch was cancelled"));
    if (signal.aborted) cancel();
    signal.addEventListener("abort", cancel);
    this.#watches.add(watch);
    return watch.events<T>(() => {
      signal.removeEventListener("abort", cancel);
      this.#watches.delete(watch);
    });
  }

  async #reachServer(): Promise<void> {
    this.calls++;
    if (this.#fault === "dead") return never();
    if (this.#fault === "unreachable") throw noAnswer("connection refused");
    if (this.#fault !== "silent") return;
    await sleep(this.clock, DEADLINE_MS);
    throw noAnswer("no answer in time");
  }
}

interface MemoryApiOptions {
  clock: Clock;
  /** The API server's version. */
  version?: string;
  /** The UID of kube-system. Default: a new one. */
  identity?: string;
  /** False leaves Deployments, pods, budgets and Nodes exactly as they are written. */
  controllers?: boolean;
}

/** A Kubernetes control plane in memory, and the administrator's connection to it. */
export class MemoryApi extends MemoryClient {
  constructor(options: MemoryApiOptions) {
    const { clock, version = "v1.35.2", identity = randomUUID(), controllers = true } = options;
    const store = new Store(clock);
    super(new Server(store, version), clock);
    store.create("namespaces", { metadata: { name: "kube-system", uid: identity } });
    store.create("namespaces", { metadata: { name: "default" } });
    if (controllers) startControllers(store);
  }

  /** A connection with faults of its own. */
  client(): MemoryClient {
    return new MemoryClient(this.server, this.clock);
  }

  /** Called within every write, before its reply. Returns a function that unsubscribes. */
  onWrite(listener: (write: Write) => void): () => void {
    return this.server.store.onWrite(listener);
  }

  /** Every object of a resource, such as `nodes`, without a request. They must not be changed. */
  objects<T extends StoredObject>(resource: string): T[] {
    return this.server.store.all<T>(resource);
  }

  /** Stores an object as it is given, with its UID and its status. */
  seed(resource: string, object: { metadata: Partial<Metadata> }): void {
    this.server.store.create(resource, object);
  }

  /** Backs etcd up. The function that it returns restores the backup, which breaks every watch. */
  backup(): () => void {
    const { store } = this.server;
    const backup = store.backup();
    return () => store.restore(backup);
  }

  /** Forgets past writes, so that a watch from before now gets a 410. */
  compact(): void {
    this.server.store.compact();
  }
}

function noAnswer(reason: string): KubeError {
  return new KubeError(0, `cannot reach Kubernetes: ${reason}`);
}

function never(): Promise<never> {
  return new Promise(() => {});
}

/** As long as the real client waits for an answer. */
const DEADLINE_MS = 15 * SECOND;

/** One open watch on the store. */
export class WatchStream {
  readonly #clock: Clock;
  readonly #endsAt: number;
  readonly #queue: WatchEvent<unknown>[] = [];
  #end: KubeError | "done" | undefined;
  #wake = (): void => {};
  #stopEvents: () => void;
  #stopTimer: () => void;

  constructor(store: Store, clock: Clock, target: Target, options: WatchOptions) {
    const { resourceVersion, timeoutSeconds } = options;
    const deliver = (write: Write): void => {
      const event = write.resource === target.resource && eventOf(write, target);
      if (event) this.#queue.push(event);
      if (event) this.#wake();
    };
    this.#clock = clock;
    this.#endsAt = clock.now() + timeoutSeconds * SECOND;
    const stopWrites = store.onWrite(deliver);
    const stopRestores = store.onRestore(() => this.close(noAnswer("connection reset")));
    this.#stopEvents = () => {
      stopWrites();
      stopRestores();
    };
    this.#stopTimer = clock.after(timeoutSeconds * SECOND, () => {
      const metadata = { resourceVersion: String(store.version) };
      this.#queue.push({ type: "BOOKMARK", object: { metadata } });
      this.close("done");
    });
    const missed = store.writesSince(Number(resourceVersion));
    if (missed) missed.forEach(deliver);
    else this.close(new KubeError(410, `resource version ${resourceVersion} is too old`));
  }

  async *events<T>(onEnd: () => void): AsyncGenerator<WatchEvent<T>> {
    try {
      while (this.#queue.length > 0 || !this.#end) {
        const event = this.#queue.shift();
        if (event) yield copy(event) as WatchEvent<T>;
        else await new Promise<void>((resolve) => (this.#wake = resolve));
      }
      if (this.#end !== "done") throw this.#end;
    } finally {
      this.close("done");
      onEnd();
    }
  }

  close(end: KubeError | "done"): void {
    this.#stopEvents();
    this.#stopTimer();
    this.#end ??= end;
    this.#wake();
  }

  /** Delivers nothing more, and never ends. */
  freeze(): void {
    this.#stopEvents();
    this.#stopTimer();
    this.#queue.length = 0;
  }

  /** Delivers nothing more, and fails at the client's deadline. */
  silence(): void {
    this.freeze();
    this.#stopTimer = this.#clock.after(this.#endsAt + DEADLINE_MS - this.#clock.now(), () =>
      this.close(noAnswer("the watch fell silent")),
    );
  }
}

/** An object that enters or leaves the selection is added or deleted, as far as the watch can tell. */
function eventOf({ before, after, version }: Write, { selects }: Target): WatchEvent | undefined {
  const wasSelected = before && selects(before);
  if (after && selects(after)) return { type: wasSelected ? "MODIFIED" : "ADDED", object: after };
  if (!wasSelected) return undefined;
  const metadata = { ...before.metadata, resourceVersion: String(version) };
  return { type: "DELETED", object: { ...before, metadata } };
}
