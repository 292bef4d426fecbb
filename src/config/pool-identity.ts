import type { Identity } from "../model/identity.js";
import { distinctTaints, taintId, type Labels, type Taint } from "../model/node.js";
import {
  inKubernetesDomain,
  kubeletMaySet,
  LONGHORN_DISK_LABEL,
  whyReserved,
} from "../talos/labels.js";
import { isStartupTaint } from "../talos/lift.js";
import { KSAIL_NODE_LABELS } from "./ksail.js";
import type { Place } from "./place.js";
import type { StatedPool } from "./schema.js";

const MAX_LABELS = 20;

/** What other tools' configs say of a pool. */
interface Imports {
  fromKsail: boolean;
  /** Out of its worker config. */
  moved: Identity;
  /** Its entry in the in-tree provider's JSON. */
  inTree: Identity | undefined;
}

/**
 * The pool's own labels and taints over the imported ones, which the limits spare. Those of the
 * in-tree JSON are an older copy of the pool's own, so they count only where it states none.
 */
export function poolIdentityOf(pool: StatedPool, imports: Imports, place: Place): Identity {
  const { fromKsail, moved, inTree } = imports;
  const switched = fromKsail || inTree !== undefined;
  const { labels: olderLabels = {}, taints: olderTaints = [] } = inTree ?? {};
  // KSail lists its mark among each pool's labels, though no pool states it.
  const marks = Object.entries(KSAIL_NODE_LABELS).filter(
    ([key, value]) => fromKsail || olderLabels[key] === value,
  );
  const labels = {
    ...Object.fromEntries(marks),
    ...moved.labels,
    ...(pool.labels ? ownLabels(pool.labels, switched, place.at("labels")) : olderLabels),
  };
  const own = pool.taints ? ownTaints(pool.taints, switched, place.at("taints")) : olderTaints;
  const taints = distinctTaints([...moved.taints, ...own]);

  const lostLabels = Object.keys(olderLabels).filter((key) => !Object.hasOwn(labels, key));
  const lostTaints = olderTaints.map(taintId).filter((id) => !taints.map(taintId).includes(id));
  warnOfLoss(lostLabels, place.at("labels"));
  warnOfLoss(lostTaints, place.at("taints"));
  return { labels, taints };
}

function warnOfLoss(lost: readonly string[], place: Place): void {
  if (lost.length === 0) return;
  place.warn(
    `replaces those of the in-tree provider's JSON, so nodes do not get ${lost.join(", ")}; ` +
      "list here what should stay",
  );
}

function ownLabels(stated: Labels, switched: boolean, place: Place): Labels {
  const { [LONGHORN_DISK_LABEL]: storesVolumes, ...labels } = stated;
  if (storesVolumes !== undefined) {
    place.at(LONGHORN_DISK_LABEL).warn("is left out: autoscaled nodes keep no volumes");
  }
  const keys = Object.keys(labels);
  if (keys.length > MAX_LABELS) {
    place.fault(`has ${keys.length} entries, and at most ${MAX_LABELS} are allowed`);
  }
  for (const key of keys) checkOwner(key, switched, place.at(key));
  return labels;
}

function ownTaints(
  stated: NonNullable<StatedPool["taints"]>,
  switched: boolean,
  place: Place,
): Taint[] {
  const seen = new Set<string>();
  return stated.map(({ key, value = "", effect }, index) => {
    const taint = { key, value, effect };
    const at = place.at(index);
    if (seen.has(taintId(taint))) at.fault(`${taintId(taint)} is listed twice; keep one`);
    seen.add(taintId(taint));
    if (checkOwner(key, switched, at) && isStartupTaint(taint)) {
      at.warn(
        "a pool's taints are put back when lifted; move a start-up taint to registerWithTaints",
      );
    }
    return taint;
  });
}

function checkOwner(key: string, switched: boolean, place: Place): boolean {
  const objection = whyReserved(key) ?? objectionToDomain(key, switched);
  if (objection) place.fault(`${key} ${objection}`);
  return !objection;
}

/** Workloads already select on a switched pool's keys, so it keeps those that work on a worker. */
function objectionToDomain(key: string, switched: boolean): string | undefined {
  const allowed = switched ? kubeletMaySet(key) : !inKubernetesDomain(key);
  if (allowed) return undefined;
  return "is in a domain that belongs to Kubernetes; use a key of your own, such as example.com/role";
}
