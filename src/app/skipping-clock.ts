import { systemClock, type Clock } from "../runtime/clock.js";

/**
 * Real time that can be put forward, to spare the demo the provider's pauses. A clock that simply
 * ran faster would let deadlines pass on a busy machine.
 */
export class SkippingClock implements Clock {
  #skippedMs = 0;
  /** Each sets one pending timer anew. */
  readonly #timers = new Set<() => void>();

  now(): number {
    return systemClock.now() + this.#skippedMs;
  }

  wall(): number {
    return systemClock.wall() + this.#skippedMs;
  }

  after(delayMs: number, callback: () => void): () => void {
    const dueAt = this.now() + delayMs;
    let clear = (): void => {};
    const set = (): void => {
      clear();
      clear = systemClock.after(Math.max(0, dueAt - this.now()), () => {
        this.#timers.delete(set);
        callback();
      });
    };
    this.#timers.add(set);
    set();
    return () => {
      this.#timers.delete(set);
      clear();
    };
  }

  skip(durationMs: number): void {
    this.#skippedMs += durationMs;
    for (const set of this.#timers) set();
  }
}
