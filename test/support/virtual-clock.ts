import { setImmediate } from "node:timers/promises";
import type { Clock } from "../../src/runtime/clock.js";

interface Timer {
  at: number;
  callback: () => void;
}

const MOST_AT_ONCE = 20_000;

/** A clock that moves only when told to. Timers that fall due together fire in the order set. */
export class VirtualClock implements Clock {
  #now: number;
  /** Latest first, so that the next one is popped. */
  readonly #timers: Timer[] = [];

  constructor(start = Date.UTC(2026, 11, 1, 12)) {
    this.#now = start;
  }

  now(): number {
    return this.#now;
  }

  wall(): number {
    return this.#now;
  }

  after(delayMs: number, callback: () => void): () => void {
    const timer = { at: this.#now + Math.max(0, delayMs), callback };
    this.#timers.splice(this.#timers.findLastIndex((t) => t.at > timer.at) + 1, 0, timer);
    return () => {
      const index = this.#timers.lastIndexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  /** Fires every timer on the way, letting promises settle after each. */
  async advance(durationMs: number): Promise<void> {
    const end = this.#now + durationMs;
    let atOnce = 0;
    await setImmediate();
    for (let next = this.#timers.at(-1); next && next.at <= end; next = this.#timers.at(-1)) {
      this.#timers.pop();
      atOnce = next.at === this.#now ? atOnce + 1 : 0;
      if (atOnce > MOST_AT_ONCE) throw new Error("time stands still: some loop never rests");
      this.#now = next.at;
      next.callback();
      await setImmediate();
    }
    this.#now = end;
  }

  /** Advances until the promise settles, for work that sleeps on this clock. */
  async run<T>(work: Promise<T>): Promise<T> {
    const state = { settled: false };
    const done = (): boolean => (state.settled = true);
    work.then(done, done);
    await setImmediate();
    while (!state.settled) await this.advance((this.#timers.at(-1)?.at ?? this.#now) - this.#now);
    return work;
  }
}
