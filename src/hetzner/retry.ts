import pRetry, { AbortError } from "p-retry";
import { sleep } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import type { Scope } from "../runtime/loop.js";
import { backoffMs, SECOND } from "../units/duration.js";
import { HetznerError } from "./errors.js";
import { hasCode } from "./failures.js";
import type { Labelled } from "./resources.js";

const RETRIES = 4;

/** Transient, but not over within seconds. */
const LASTING = new Set([
  "budget_spent",
  "maintenance",
  "not_leader",
  "placement_group_member_limit_reached",
  "stopped",
]);

interface RetryScope extends Scope {
  random: () => number;
}

function worthRetrying(error: unknown): boolean {
  if (!(error instanceof HetznerError)) return false;
  // We assume that attaching several servers at once can give this although the subnet has room,
  // since Hetzner's Terraform provider retries it.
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

interface Creation<Found extends Labelled, Result> {
  labels: Labelled["labels"];
  beforeAttempt?: () => void;
  create(beforeSend: () => void): Promise<Result>;
  /** Looks for what `create` would have made. */
  find(): Promise<Found | undefined>;
  adopt(found: Found): Result | Promise<Result>;
}

/**
 * Hetzner's API of July 2026 has no idempotency keys. So a create that may have worked is looked for
 * before it is sent again, and what is found counts as ours only if it carries our labels.
 */
export function createOnce<Found extends Labelled, Result>(
  scope: RetryScope,
  creation: Creation<Found, Result>,
): Promise<Result> {
  let mayExist = false;

  function beforeSend(): void {
    try {
      creation.beforeAttempt?.();
    } catch (error) {
      throw new AbortError(error instanceof Error ? error : messageOf(error));
    }
  }

  function adopt(found: Found): Result | Promise<Result> {
    const labels = Object.entries(creation.labels);
    if (labels.every(([key, value]) => found.labels[key] === value)) return creation.adopt(found);
    throw new HetznerError(`the name ${found.name} is taken in Hetzner by something not ours`, {
      errorClass: "configuration",
      code: "uniqueness_error",
    });
  }

  return withRetries(scope, async () => {
    const earlier = mayExist ? await creation.find() : undefined;
    if (earlier) return adopt(earlier);
    try {
      return await creation.create(beforeSend);
    } catch (error) {
      mayExist ||= error instanceof HetznerError && error.outcomeUnknown;
      if (!hasCode(error, "uniqueness_error")) throw error;
      mayExist = true;
      const holder = await creation.find().catch(() => undefined);
      if (holder) return adopt(holder);
      // Lists can lag. Until the holder of the name shows, it may be ours.
      const facts = { errorClass: "transient", code: error.code, outcomeUnknown: true } as const;
      throw new HetznerError(error.message, facts);
    }
  });
}
