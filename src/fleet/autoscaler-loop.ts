import type { Scope } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";

/** CA's loops begin 10 s apart. After this long without one, it is not in the middle of one. */
const IDLE_AFTER_MS = 15 * SECOND;

/**
 * CA reads the room at the start of a loop and uses it later, and a refusal costs it minutes of
 * back-off. So our own purchases wait for the start of its next loop.
 */
export class AutoscalerLoop {
  #loopBeganAt = -Infinity;
  readonly #waiting = new Set<() => void>();

  constructor(private readonly scope: Scope) {}

  /** Runs what is waiting before CA reads anything. */
  loopBegins(): void {
    this.#loopBeganAt = this.scope.clock.now();
    for (const run of this.#waiting) run();
  }

  /** The work has to decide from the fleet as it is when it runs. */
  betweenLoops<T>(work: () => T): Promise<T> {
    const { clock, signal } = this.scope;
    return new Promise((resolve, reject) => {
      const run = (): void => {
        cancel();
        this.#waiting.delete(run);
        try {
          signal.throwIfAborted();
          resolve(work());
        } catch (error) {
          reject(error);
        }
      };
      const cancel = clock.after(Math.max(0, this.#loopBeganAt + IDLE_AFTER_MS - clock.now()), run);
      this.#waiting.add(run);
    });
  }
}
