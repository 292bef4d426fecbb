import { REGION_LABEL, TAG_PREFIX } from "../../model/names.js";
import {
  addResources,
  barsPods,
  NO_RESOURCES,
  taintText,
  type Node,
  type Resources,
} from "../../model/node.js";
import { requestsOn } from "../../scheduling/fit.js";
import type { Load } from "./load.js";
import { isPlaced, placementOf, tagsOf, type Platform } from "./platform.js";
import { verdictText, type Amount, type Shortage } from "./verdicts.js";
import {
  asSeenBy,
  copiesOf,
  labelOf,
  type Judge,
  type Workload,
  type WorkloadPlacement,
} from "./workload.js";

/** What the capacity check is asked. */
export interface Claim {
  label: string;
  placement: WorkloadPlacement;
  /** For one copy. */
  requests: Resources;
  copies: number;
}

export interface Verdict {
  /** In Geass's words. Undefined if the workload passes. */
  refusal: string | undefined;
  eligible: Host[];
  leftOut: (Exclusion & { node: string })[];
  total: Amount;
  available: Amount;
  /** What would have to be added for the total to fit, pods that are waiting included. */
  lacking: Amount;
}

export function claimOf(saved: Workload, platform: Platform, judge: Judge): Claim {
  const workload = asSeenBy(saved, judge);
  return {
    label: labelOf(workload, judge),
    placement: placementOf(workload, platform),
    requests: workload.requests,
    copies: copiesOf(workload, judge),
  };
}

/** Arithmetic over all the nodes that the workload may use. It does not pack the copies. */
export function checkCapacity(claim: Claim, hosts: readonly Host[], load: Load): Verdict {
  const eligible: Host[] = [];
  const leftOut: Verdict["leftOut"] = [];
  let free = NO_RESOURCES;
  for (const host of hosts) {
    const exclusion = exclusionOf(claim.placement, host);
    if (exclusion) {
      leftOut.push({ node: host.name, ...exclusion });
      continue;
    }
    eligible.push(host);
    free = addResources(free, host.allocatable);
    free = addResources(free, load.byNode.get(host.name) ?? NO_RESOURCES, -1);
  }
  free = addResources(free, requestsOn(load.waiting, eligible), -1);

  const total = amountBy((key) => claim.requests[key] * claim.copies);
  const available = amountBy((key) => Math.max(0, free[key]));
  const lacking = amountBy((key) => (total[key] > 0 ? Math.max(0, total[key] - free[key]) : 0));
  const found = { eligible, leftOut, total, available, lacking };
  const shortage = shortageOf(claim, found);
  return { ...found, refusal: shortage && verdictText(shortage, claim.label, claim.placement) };
}

/** With no node to go by, the operator leaves a workload to the scheduler unless it is placed. */
export function operatorRefusal(
  claim: Claim,
  hosts: readonly Host[],
  load: Load,
): string | undefined {
  const { refusal, eligible } = checkCapacity(claim, hosts, load);
  const waved = eligible.length === 0 && (!isPlaced(claim.placement) || hosts.length === 0);
  return waved ? undefined : refusal;
}

export const CHECKED = ["millicores", "memoryBytes"] as const;

function shortageOf({ requests }: Claim, found: Omit<Verdict, "refusal">): Shortage | undefined {
  const { eligible, leftOut, total, available } = found;
  if (CHECKED.every((key) => total[key] === 0)) return undefined;
  if (eligible.length === 0) {
    return { kind: "no-node", reserved: leftOut.filter(({ rule }) => rule === "reserved").length };
  }
  // The most CPU and the most memory may be on different nodes, and Geass does not notice.
  if (CHECKED.some((key) => eligible.every((host) => host.allocatable[key] < requests[key]))) {
    return { kind: "too-large", each: requests };
  }
  const full = CHECKED.some((key) => total[key] > available[key]);
  return full ? { kind: "full", total, available } : undefined;
}

function amountBy(amountOf: (key: keyof Amount) => number): Amount {
  return { millicores: amountOf("millicores"), memoryBytes: amountOf("memoryBytes") };
}

/** A Node, or one that a server is going to be. */
export type Host = Pick<Node, "name" | "labels" | "taints" | "allocatable" | "ready" | "cordoned">;

interface Exclusion {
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
