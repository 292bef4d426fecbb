import { setMaxListeners } from "node:events";
import type { Scope } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";
import type { Action } from "./resources.js";

/** Hetzner may drop further ids without a word, and hcloud-go 2.37 asks for no more either. */
const IDS_PER_POLL = 25;
const FIRST_INTERVAL_MS = 3 * SECOND;
const LAST_INTERVAL_MS = 10 * SECOND;
const SLOWDOWN = 1.5;
/** When this share of a poll has finished, the rest of the burst probably has too. */
const MOSTLY = 0.8;

interface Wait {
  running: Set<number>;
  succeed(): void;
  fail(reason: unknown): void;
  errorOf(failed: Action): Error;
}

/** Watches everyone's actions with one request at a time. */
export class ActionPoller {
  readonly #scope: Scope;
  readonly #read: (ids: number[]) => Promise<Action[]>;
  /** By action id, in the order in which they are polled. */
  readonly #waits = new Map<number, Set<Wait>>();
  #intervalMs = FIRST_INTERVAL_MS;
  #polling = false;
  #cancelTimer: (() => void) | undefined;

  constructor(scope: Scope, read: (ids: number[]) => Promise<Action[]>) {
    this.#scope = scope;
    this.#read = read;
    scope.signal.addEventListener("abort", () => {
      for (const waits of this.#waits.values()) for (const w of waits) w.fail(scope.signal.reason);
    });
  }

  wait(actions: readonly Action[], signal: AbortSignal, errorOf: Wait["errorOf"]): Promise<void> {
    return new Promise((resolve, reject) => {
      const failed = actions.find((action) => action.status === "error");
      if (failed) throw errorOf(failed);
      const running = new Set(actions.filter((a) => a.status !== "success").map((a) => a.id));
      if (running.size === 0) return resolve();
      signal.throwIfAborted();
      this.#scope.signal.throwIfAborted();

      const abort = (): void => wait.fail(signal.reason);
      const leave = (): void => {
        signal.removeEventListener("abort", abort);
        for (const id of running) this.#drop(wait, id);
      };
      const wait: Wait = {
        running,
        errorOf,
        succeed() {
          leave();
          resolve();
        },
        fail(reason) {
          leave();
          reject(reason);
        },
      };
      // A whole burst may share one signal.
      setMaxListeners(0, signal);
      signal.addEventListener("abort", abort);
      if (this.#waits.size === 0) {
        this.#intervalMs = FIRST_INTERVAL_MS;
        if (!this.#polling) this.#pollAfter(FIRST_INTERVAL_MS);
      }
      for (const id of running) this.#waits.set(id, (this.#waits.get(id) ?? new Set()).add(wait));
    });
  }

  #drop(wait: Wait, id: number): void {
    wait.running.delete(id);
    const waits = this.#waits.get(id);
    waits?.delete(wait);
    if (waits?.size === 0) this.#waits.delete(id);
    if (this.#waits.size === 0) this.#cancelTimer?.();
  }

  #pollAfter(delayMs: number): void {
    this.#cancelTimer = this.#scope.clock.after(delayMs, () => void this.#poll());
  }

  async #poll(): Promise<void> {
    const batch = [...this.#waits].slice(0, IDS_PER_POLL);
    const othersWaiting = this.#waits.size > batch.length;
    for (const [id, waits] of batch) {
      this.#waits.delete(id);
      this.#waits.set(id, waits);
    }

    this.#polling = true;
    // A failed poll says nothing about the actions, and the transport has logged it.
    const actions = await this.#read(batch.map(([id]) => id)).catch(() => []);
    this.#polling = false;

    this.#intervalMs = Math.min(this.#intervalMs * SLOWDOWN, LAST_INTERVAL_MS);
    const finished = actions.filter(({ status }) => status === "success" || status === "error");
    for (const action of finished) this.#finish(action);
    if (this.#waits.size === 0) return;
    const catchUp = othersWaiting && finished.length >= batch.length * MOSTLY;
    this.#pollAfter(catchUp ? 0 : this.#intervalMs);
  }

  #finish(action: Action): void {
    for (const wait of this.#waits.get(action.id) ?? []) {
      this.#drop(wait, action.id);
      if (action.status === "error") wait.fail(wait.errorOf(action));
      else if (wait.running.size === 0) {
        wait.succeed();
        // The caller's next step, an attach or a power-on, is a short one.
        this.#intervalMs = FIRST_INTERVAL_MS;
      }
    }
  }
}
