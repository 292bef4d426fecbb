import type { Condition, KubeObject } from "../../kubernetes/objects.js";
import { HA_WAIT } from "../rules/ha.js";
import { isVerdict } from "../rules/verdicts.js";
import type { Standing } from "../rules/workload.js";

const RETRYING = "Retrying provisioning";
const KEPT_ATTEMPTS = 8;

export interface WorkloadObject extends KubeObject {
  status?: {
    conditions?: (Condition & { reason?: string; message?: string })[];
    /** Attempts come newest first, and their errors newest last. */
    provision?: { provisionAttempts?: { errors?: { message?: string }[] }[] };
  };
}

export function standingOf({ status }: WorkloadObject): Standing {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  if (!ready || ready.status === "True") return "other";
  const { reason, message = "" } = ready;
  if (reason === "ProvisionFailed") {
    // Giving up replaces the message, and the verdict survives only in the attempt.
    const lastError = status?.provision?.provisionAttempts?.[0]?.errors?.at(-1)?.message ?? "";
    return isVerdict(message) || isVerdict(lastError) ? "gave-up" : "failed";
  }
  if (isVerdict(message)) return "refused";
  if (message.includes(HA_WAIT)) return "awaits-nodes";
  return message === RETRYING ? "retrying" : "other";
}

/** The write that the dashboard's Retry makes, as a merge patch of the object as it was read. */
export function retryPatchOf({ metadata, status }: WorkloadObject, now: number): object {
  const retrying = { status: "False", reason: "ReconcileError", message: RETRYING };
  const attempt = { id: `retry-${now}`, startedAt: new Date(now).toISOString(), phase: "Running" };
  const earlier = status?.provision?.provisionAttempts ?? [];
  return {
    metadata: { resourceVersion: metadata.resourceVersion },
    status: {
      reconcileRetry: null,
      conditions: status?.conditions?.map((it) =>
        it.type === "Ready" ? { ...it, ...retrying } : it,
      ),
      provision: {
        activeProvisionAttempt: attempt.id,
        provisionAttempts: [attempt, ...earlier].slice(0, KEPT_ATTEMPTS),
      },
    },
  };
}
