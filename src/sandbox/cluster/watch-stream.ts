import { KubeError, type WatchEvent, type WatchOptions } from "../../kubernetes/api.js";
import type { Clock } from "../../runtime/clock.js";
import { SECOND } from "../../units/duration.js";
import { copy } from "./json.js";
import type { Store, Write } from "./store.js";
import type { Target } from "./target.js";

/** As long as the real client waits for an answer. */
export const DEADLINE_MS = 15 * SECOND;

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
    const stopRestores = store.onRestore(() =>
      this.close(new KubeError(0, "cannot reach Kubernetes: connection reset")),
    );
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
      this.close(new KubeError(0, "cannot reach Kubernetes: the watch fell silent")),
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
