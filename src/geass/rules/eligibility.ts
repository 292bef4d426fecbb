import { REGION_LABEL, TAG_PREFIX } from "../../model/names.js";
import { barsPods, taintText, type Node } from "../../model/node.js";
import { tagsOf } from "./platform.js";
import type { WorkloadPlacement } from "./workload.js";

/** A Node, or one that a server is going to be. */
export type Host = Pick<Node, "name" | "labels" | "taints" | "allocatable" | "ready" | "cordoned">;

export interface Exclusion {
  rule: "region" | "tag" | "health" | "reserved" | "taint" | "size";
  /** Follows the node's name. */
  reason: string;
}

/** The first of Geass's rules that keeps a workload off the node. Undefined if it may use it. */
export function exclusionOf(placement: WorkloadPlacement, host: Host): Exclusion | undefined {
  const { region } = placement;
  const here = host.labels[REGION_LABEL];
  if (region !== undefined && here !== region) {
    const is = here === undefined ? "has no region" : `is in the ${here} region`;
    return { rule: "region", reason: `${is}, and the workload needs ${region}` };
  }
  const tags = tagsOf(placement);
  const missing = tags.find((tag) => host.labels[TAG_PREFIX + tag] !== "true");
  if (missing !== undefined) return { rule: "tag", reason: `is not tagged ${missing}` };
  if (host.cordoned) return { rule: "health", reason: "is cordoned" };
  // Geass counts a Node that has no Ready condition yet.
  if (host.ready === false) return { rule: "health", reason: "is not ready" };

  const barring = host.taints.filter(
    (taint) => barsPods(taint) && !tags.some((tag) => taint.key === TAG_PREFIX + tag),
  );
  const reservation = barring.find(({ key }) => key.startsWith(TAG_PREFIX));
  if (reservation) {
    const reason = `is reserved for ${reservation.key.slice(TAG_PREFIX.length)}`;
    return { rule: "reserved", reason };
  }
  if (barring[0]) return { rule: "taint", reason: `has the taint ${taintText(barring[0])}` };
  const { millicores, memoryBytes } = host.allocatable;
  if (millicores > 0 || memoryBytes > 0) return undefined;
  return { rule: "size", reason: "reports no CPU or memory" };
}
