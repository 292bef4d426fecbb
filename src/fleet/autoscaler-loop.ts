import type { Scope } from "../runtime/loop.js";
import { MINUTE, SECOND } from "../units/duration.js";

/** By default the loops of CA 1.31 to 1.36 begin 10 s apart. After this long without one, it is not in the middle of one. */
const IDLE_AFTER_MS = 15 * SECOND;
const SILENT_AFTER_MS = 2 * MINUTE;

/**
 * CA 1.31 to 1.36 reads the room at the start of a loop and uses it later, and a refusal costs it
 * minutes of back-off. So our own purchases wait for the start of its next loop.
 */
export class AutoscalerLoop {
  /** When CA last began a loop, if it has since we took the lead. */
  lastCalledAt: number | undefined;
  readonly #waiting = new Set<() => void>();
  readonly #startedAt: number;

  constructor(private readonly scope: Scope) {
    this.#startedAt = scope.clock.now();
  }

  /** Since when CA has not called, once that is too long for a slow loop or a restart. */
  get silentSince(): number | undefined {
    const since = this.lastCalledAt ?? this.#startedAt;
    return this.scope.clock.now() - since > SILENT_AFTER_MS ? since : undefined;
  }

  /** Runs what is waiting before CA reads anything. */
  loopBegins(): void {
    this.lastCalledAt = this.scope.clock.now();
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
      const idleAt = (this.lastCalledAt ?? -Infinity) + IDLE_AFTER_MS;
      const cancel = clock.after(Math.max(0, idleAt - clock.now()), run);
      this.#waiting.add(run);
    });
  }
}
