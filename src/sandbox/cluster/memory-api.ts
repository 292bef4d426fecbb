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
import { startControllers } from "./controllers.js";
import { copy } from "./json.js";
import { Server } from "./server.js";
import { Store, type StoredObject, type Write } from "./store.js";
import { targetOf } from "./target.js";
import { DEADLINE_MS, WatchStream } from "./watch-stream.js";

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
  readonly #server: Server;
  readonly #clock: Clock;
  readonly #watches = new Set<WatchStream>();
  #fault: Fault | undefined;

  constructor(server: Server, clock: Clock) {
    this.#server = server;
    this.#clock = clock;
  }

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
    const answer = this.#server.answer(method, path, copy(body) as object | undefined);
    // A hook on that very write may have set the fault.
    if (this.#fault === "dead") return never();
    if (this.#fault && method !== "GET") throw noAnswer("the reply was lost");
    return copy(answer) as T;
  }

  async watch<T>(path: string, options: WatchOptions): Promise<AsyncIterable<WatchEvent<T>>> {
    await this.#reachServer();
    const { signal } = options;
    const watch = new WatchStream(this.#server.store, this.#clock, targetOf(path), options);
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
    await sleep(this.#clock, DEADLINE_MS);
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
  readonly #server: Server;
  readonly #clock: Clock;

  constructor(options: MemoryApiOptions) {
    const { clock, version = "v1.35.2", identity = randomUUID(), controllers = true } = options;
    const store = new Store(clock);
    const server = new Server(store, version);
    super(server, clock);
    this.#server = server;
    this.#clock = clock;
    store.create("namespaces", { metadata: { name: "kube-system", uid: identity } });
    store.create("namespaces", { metadata: { name: "default" } });
    if (controllers) startControllers(store);
  }

  /** A connection with faults of its own. */
  client(): MemoryClient {
    return new MemoryClient(this.#server, this.#clock);
  }

  /** Called within every write, before its reply. Returns a function that unsubscribes. */
  onWrite(listener: (write: Write) => void): () => void {
    return this.#server.store.onWrite(listener);
  }

  /** Every object of a resource, such as `nodes`, without a request. They must not be changed. */
  objects<T extends StoredObject>(resource: string): T[] {
    return this.#server.store.all<T>(resource);
  }

  /** Stores an object as it is given, with its UID and its status. */
  seed(resource: string, object: { metadata: Partial<Metadata> }): void {
    this.#server.store.create(resource, object);
  }

  /** Backs etcd up. The function that it returns restores the backup, which breaks every watch. */
  backup(): () => void {
    const { store } = this.#server;
    const backup = store.backup();
    return () => store.restore(backup);
  }

  /** Forgets past writes, so that a watch from before now gets a 410. */
  compact(): void {
    this.#server.store.compact();
  }
}

function noAnswer(reason: string): KubeError {
  return new KubeError(0, `cannot reach Kubernetes: ${reason}`);
}

function never(): Promise<never> {
  return new Promise(() => {});
}
