import { AbortError } from "p-retry";
import { messageOf } from "../runtime/log.js";
import { HetznerError } from "./errors.js";
import { hasCode } from "./failures.js";
import type { Labelled } from "./resources.js";
import { withRetries, type RetryScope } from "./retry.js";

interface Creation<Found extends Labelled, Result> {
  labels: Labelled["labels"];
  beforeAttempt?: () => void;
  create(beforeSend: () => void): Promise<Result>;
  /** Looks for what `create` would have made. */
  find(): Promise<Found | undefined>;
  adopt(found: Found): Result | Promise<Result>;
}

/**
 * Hetzner has no idempotency keys. So a create that may have worked is looked for before it is sent
 * again, and what is found counts as ours only if it carries our labels.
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
