import type { Clock } from "../../runtime/clock.js";
import { HOUR, SECOND } from "../../units/duration.js";

/** A bucket of requests that refills evenly over an hour. */
export class RateLimit {
  readonly #clock: Clock;
  #limit = 3600;
  #remaining = 3600;
  #countedAt: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#countedAt = clock.now();
  }

  set(limit = this.#limit, remaining = limit): void {
    this.#limit = limit;
    this.#remaining = remaining;
    this.#countedAt = this.#clock.now();
  }

  take(): boolean {
    const refill = ((this.#clock.now() - this.#countedAt) * this.#limit) / HOUR;
    this.set(this.#limit, Math.min(this.#limit, this.#remaining + refill));
    if (this.#remaining < 1) return false;
    this.#remaining--;
    return true;
  }

  headers(refused: boolean): Record<string, string> {
    const fullAt = this.#countedAt + (1 - this.#remaining / this.#limit) * HOUR;
    return {
      "ratelimit-limit": String(this.#limit),
      "ratelimit-remaining": String(refused ? 0 : Math.floor(this.#remaining)),
      "ratelimit-reset": String(Math.ceil(fullAt / SECOND)),
    };
  }
}
