import type { Identity } from "../placement/identity.js";
import { taintId, type Taint } from "../placement/node.js";
import { inDomain, LONGHORN_DISK_LABEL } from "../talos/label-syntax.js";
import { isStartupTaint } from "../talos/lift.js";
import { whyReserved } from "../talos/reserved-keys.js";
import type { Place } from "./place.js";
import type { StatedPool } from "./schema.js";

const MAX_LABELS = 20;

/** The pool's own labels and taints over those from other tools' configs, which the limits spare. */
export function poolIdentityOf(
  pool: StatedPool,
  imported: readonly Identity[],
  place: Place,
): Identity {
  const { [LONGHORN_DISK_LABEL]: storesVolumes, ...labels } = pool.labels ?? {};
  if (storesVolumes !== undefined) {
    place.at("labels", LONGHORN_DISK_LABEL).warn("is left out: autoscaled nodes keep no volumes");
  }
  const keys = Object.keys(labels);
  if (keys.length > MAX_LABELS) {
    place.at("labels").fault(`has ${keys.length} entries, and at most ${MAX_LABELS} are allowed`);
  }
  for (const key of keys) checkOwner(key, place.at("labels", key));

  const taints = new Map<string, Taint>();
  for (const [index, { key, value = "", effect }] of (pool.taints ?? []).entries()) {
    const taint = { key, value, effect };
    const at = place.at("taints", index);
    if (taints.has(taintId(taint))) at.fault(`${taintId(taint)} is listed twice; keep one`);
    if (checkOwner(key, at) && isStartupTaint(taint)) {
      at.warn(
        "a pool's taints are put back when lifted; move a start-up taint to registerWithTaints",
      );
    }
    taints.set(taintId(taint), taint);
  }

  const lasting = imported.flatMap((each) => each.taints).filter((taint) => !isStartupTaint(taint));
  const importedLabels = imported.flatMap((each) => Object.entries(each.labels));
  return {
    labels: { ...Object.fromEntries(importedLabels), ...labels },
    taints: [
      ...new Map([...lasting.map((taint) => [taintId(taint), taint] as const), ...taints]).values(),
    ],
  };
}

function checkOwner(key: string, place: Place): boolean {
  const objection = objectionTo(key);
  if (objection) place.fault(`${key} ${objection}`);
  return !objection;
}

function objectionTo(key: string): string | undefined {
  const reason = whyReserved(key);
  if (reason || !inDomain(key, "kubernetes.io", "k8s.io")) return reason;
  return "is in a domain that belongs to Kubernetes; use a key of your own, such as example.com/role";
}
