import pRetry from "p-retry";
import { sleep } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import type { Scope } from "../runtime/loop.js";
import { backoffMs, SECOND } from "../units/duration.js";
import { HetznerError } from "./errors.js";

const RETRIES = 4;

/** Transient, but not over within seconds. */
const LASTING = new Set([
  "budget_spent",
  "maintenance",
  "not_leader",
  "placement_group_member_limit_reached",
  "stopped",
]);

export interface RetryScope extends Scope {
  random: () => number;
}

function worthRetrying(error: unknown): boolean {
  if (!(error instanceof HetznerError)) return false;
  // Attaching several servers at once can give this although the subnet has room.
  if (error.code === "no_subnet_available") return true;
  return error.errorClass === "transient" && !LASTING.has(error.code);
}

/** About 1, 2, 4 and 8 s, with jitter so that calls that failed together do not return together. */
function jitteredMs(retry: number, random: () => number): number {
  return Math.round(backoffMs(retry, SECOND) * (0.5 + random()));
}

/** Once an attempt has had an unknown outcome, so has whatever error ends the call. */
export async function withRetries<T>(scope: RetryScope, attempt: () => Promise<T>): Promise<T> {
  let outcomeUnknown = false;
  try {
    return await pRetry(
      async (number) => {
        if (number > 1)
          await sleep(scope.clock, jitteredMs(number - 1, scope.random), scope.signal);
        return attempt();
      },
      {
        retries: RETRIES,
        // p-retry would wait on the system's timers, so the wait is in the attempt instead.
        minTimeout: 0,
        shouldRetry: ({ error }) => worthRetrying(error),
        onFailedAttempt({ error }) {
          outcomeUnknown ||= error instanceof HetznerError && error.outcomeUnknown;
        },
      },
    );
  } catch (error) {
    if (!outcomeUnknown) throw error;
    const { errorClass, code } =
      error instanceof HetznerError
        ? error
        : ({ errorClass: "transient", code: "withdrawn" } as const);
    throw new HetznerError(messageOf(error), { errorClass, code, outcomeUnknown });
  }
}
