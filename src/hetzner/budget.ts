import type { Clock } from "../runtime/clock.js";
import type { Scope } from "../runtime/loop.js";
import { HOUR, MINUTE, SECOND } from "../units/duration.js";
import type { HttpResponse } from "./exchange.js";
import { transientError } from "./failures.js";

const DEFAULT_HOURLY_LIMIT = 3600;
/** The share of the project's requests that is left to the CCM and the CSI driver. */
const RESERVE = 0.2;
/** Inside the reserve we spend this share of the refill, so that the reserve grows back. */
const TRICKLE = 0.5;
/** Only the next answer can correct an odd one, so no header may put that off for long. */
const MAX_GAP_MS = 10 * SECOND;
const MAX_RETRY_AFTER_MS = MINUTE;
const MAX_WAIT_MS = 2 * MINUTE;

interface Waiter {
  grant(): void;
  refuse(reason: unknown): void;
}

/** Paces requests by the project's rate limit, which all of its clients share. */
export class RequestBudget {
  readonly #clock: Clock;
  /** Lanes take turns, so that a queue of creates holds up no read or delete. */
  readonly #lanes = new Map<string, Set<Waiter>>();
  #limit = DEFAULT_HOURLY_LIMIT;
  #reported = { remaining: DEFAULT_HOURLY_LIMIT, at: -Infinity };
  #inFlight = 0;
  #lastGrantAt = -Infinity;
  #pausedUntil = -Infinity;
  #cancelTimer: (() => void) | undefined;

  constructor({ clock, signal }: Pick<Scope, "clock" | "signal">) {
    this.#clock = clock;
    signal.addEventListener("abort", () => {
      this.#cancelTimer?.();
      for (const lane of this.#lanes.values()) for (const w of lane) w.refuse(signal.reason);
    });
  }

  /** Resolves when one request may be sent. Call `settle` afterwards, whether it was sent or not. */
  take(laneName: string): Promise<void> {
    if (this.#lanes.size === 0 && this.#waitMs() <= 0) {
      this.#spend();
      return Promise.resolve();
    }
    return new Promise((resolve, reject) => {
      const lane = this.#lanes.get(laneName) ?? new Set();
      const leave = (): void => {
        cancelDeadline();
        lane.delete(waiter);
        if (lane.size === 0) this.#lanes.delete(laneName);
      };
      const waiter: Waiter = {
        grant() {
          leave();
          resolve();
        },
        refuse(reason) {
          leave();
          reject(reason);
        },
      };
      const cancelDeadline = this.#clock.after(MAX_WAIT_MS, () =>
        waiter.refuse(
          transientError(
            "budget_spent",
            `${laneName} was not sent: the Hetzner project's rate limit is nearly used up`,
          ),
        ),
      );
      this.#lanes.set(laneName, lane.add(waiter));
      this.#serve();
    });
  }

  settle(response: HttpResponse | undefined): void {
    this.#inFlight--;
    if (response) this.#learnFrom(response);
    this.#serve();
  }

  #learnFrom(response: HttpResponse): void {
    const now = this.#clock.now();
    const remaining = remainingIn(response);
    if (remaining !== undefined) this.#reported = { remaining, at: now };
    if (response.status !== 429) {
      this.#limit = countIn(response, "ratelimit-limit") || this.#limit;
      return;
    }
    // We assume that the limit in a 429 may be another limiter's, with a window shorter than an hour.
    const retryAfter = countIn(response, "retry-after");
    if (!retryAfter) return;
    this.#pausedUntil = now + Math.min(retryAfter * SECOND, MAX_RETRY_AFTER_MS);
    this.#lastGrantAt = -Infinity;
  }

  #serve(): void {
    this.#cancelTimer?.();
    // A lane that is set again moves to the end of the map, where this loop meets it again.
    for (const [name, lane] of this.#lanes) {
      const waitMs = this.#waitMs();
      if (waitMs > 0) {
        this.#cancelTimer = this.#clock.after(waitMs, () => this.#serve());
        return;
      }
      const [first] = lane;
      this.#spend();
      first?.grant();
      if (this.#lanes.delete(name)) this.#lanes.set(name, lane);
    }
  }

  #spend(): void {
    this.#inFlight++;
    this.#lastGrantAt = this.#clock.now();
  }

  #waitMs(): number {
    const now = this.#clock.now();
    if (now < this.#pausedUntil) return this.#pausedUntil - now;
    const refillMs = HOUR / this.#limit;
    const refilled = this.#reported.remaining + (now - this.#reported.at) / refillMs;
    const remaining = Math.min(this.#limit, refilled) - this.#inFlight;
    if (remaining - 1 >= this.#limit * RESERVE) return 0;
    return Math.ceil(this.#lastGrantAt + Math.min(refillMs / TRICKLE, MAX_GAP_MS) - now);
  }
}

/** The requests that the project has left, if the response says. */
export function remainingIn(response: HttpResponse): number | undefined {
  return response.status === 429 ? 0 : countIn(response, "ratelimit-remaining");
}

function countIn({ headers }: HttpResponse, name: string): number | undefined {
  const text = headers[name] ?? "";
  return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}
