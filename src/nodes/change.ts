import { z } from "zod";
import type { Pool } from "../config/model.js";
import { isAwaited, isUnderWay } from "../disruption/command.js";
import { paidUntilOf } from "../disruption/savings/money.js";
import {
  hasJoined,
  isPromised,
  isTrial,
  JOINED_ANNOTATION,
  type NodeMember,
} from "../fleet/member.js";
import { groupOfInstance, type Snapshot } from "../fleet/snapshot.js";
import type { NodeChange } from "../kubernetes/cluster.js";
import {
  identityOf,
  providedLabels,
  registrationOf,
  withBetaTopology,
  type Identity,
  type Placement,
} from "../model/identity.js";
import { providerIdOf } from "../model/ids.js";
import { networkZoneOf } from "../model/locations.js";
import * as names from "../model/names.js";
import { hasTaint, taintId, type Labels, type Node, type Taint } from "../model/node.js";
import { parseStored } from "../model/stored.js";
import { HOUR } from "../units/duration.js";

/** The labels and taints that we last set, so that we remove those and never the user's. */
const APPLIED_ANNOTATION = `${names.OUR_DOMAIN}/applied.v1`;
const PLACEMENT_GROUP_ANNOTATION = `${names.OUR_DOMAIN}/placement-group`;

/** The labels of `machine.nodeLabels`, which Talos 1.12 and 1.13 put back while they are listed here. */
const TALOS_OWNED_ANNOTATION = "talos.dev/owned-labels";

const ownedSchema = z.array(z.string());
const appliedSchema = z.object({
  labels: z.record(z.string(), z.string()),
  taints: z.array(
    z.object({
      key: z.string(),
      value: z.string(),
      effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]),
    }),
  ),
});

/** Label keys and taint ids. */
export interface Keys {
  labels: readonly string[];
  taints: readonly string[];
}

/** What node sync knows of a Node beside the Snapshot. */
interface Circumstances {
  now: number;
  /** What it may have registered with. It stands in until we have applied anything. */
  registered: Keys;
  /** Keep CA's scale-down away. */
  hold: boolean;
  /** Keep the start-up taint, until it is the node's turn. */
  closed: boolean;
}

export function appliedTo(node: Node): Identity | undefined {
  return parseStored(appliedSchema, node.annotations[APPLIED_ANNOTATION]);
}

export function keysOf({ labels, taints }: Identity): Keys {
  return { labels: Object.keys(withBetaTopology(labels)), taints: taints.map(taintId) };
}

/** The one write that makes the Node what it should be. Undefined if it already is. */
export function changeOf(
  snapshot: Snapshot,
  member: NodeMember,
  { now, registered, hold, closed }: Circumstances,
): NodeChange | undefined {
  const { node, instance } = member;
  const identity = identityOfMember(snapshot, member);
  if (!identity || !instance.server) return undefined;
  const applied = appliedTo(node);
  const ours = applied ? keysOf(applied) : registered;
  // A CCM (Hetzner's 1.35) has yet to overwrite region and zone, and the start-up taint waits for it.
  const early = hasTaint(node, names.UNINITIALIZED_TAINT);
  const kept = Object.entries(node.labels).filter(([key]) => !ours.labels.includes(key));
  const provided = providedLabels(instance.serverType, instance.location);
  const labels = early
    ? { ...Object.fromEntries(kept), ...identity.labels }
    : { ...provided, ...Object.fromEntries(kept), ...withBetaTopology(identity.labels) };
  const wanted = early || closed ? registrationOf(identity, closed) : identity;
  const taints = taintsOf(node, wanted.taints, ours);
  const providerID = early ? node.providerID : node.providerID || providerIdOf(instance.server.id);
  const labelChange = differenceOf(node.labels, labels);
  // An early write gets in the CCM's way, so it is only for a Node that registered wrongly.
  if (early && !labelChange && taints === node.taints) return undefined;

  const annotations: Record<string, string> = { ...node.annotations };
  annotations[APPLIED_ANNOTATION] = JSON.stringify(identity);
  if (hasJoined({ ...node, taints, providerID })) {
    annotations[JOINED_ANNOTATION] ??= new Date(now).toISOString();
  }
  const { placementGroup } = instance;
  if (placementGroup) annotations[PLACEMENT_GROUP_ANNOTATION] = placementGroup.name;
  setHold(annotations, hold);
  takeFromTalos(annotations, labelChange ?? {});

  const annotationChange = differenceOf(node.annotations, annotations);
  const change: NodeChange = {
    ...(labelChange && { labels: labelChange }),
    ...(annotationChange && { annotations: annotationChange }),
    ...(taints !== node.taints && { taints }),
    ...(providerID !== node.providerID && { providerID }),
  };
  return Object.keys(change).length > 0 ? change : undefined;
}

/** The Node's own list if nothing differs. */
function taintsOf(node: Node, wanted: readonly Taint[], ours: Keys): readonly Taint[] {
  const same = (a: Taint, b: Taint): boolean => taintId(a) === taintId(b) && a.value === b.value;
  const isOurs = (taint: Taint): boolean =>
    taint.key === names.STARTUP_TAINT ||
    ours.taints.includes(taintId(taint)) ||
    wanted.some((other) => taintId(other) === taintId(taint));
  const kept = node.taints.filter((taint) => !isOurs(taint) || wanted.some((w) => same(w, taint)));
  const added = wanted.filter((taint) => !kept.some((other) => same(other, taint)));
  return added.length === 0 && kept.length === node.taints.length
    ? node.taints
    : [...kept, ...added];
}

function setHold(annotations: Record<string, string>, hold: boolean): void {
  if (hold && annotations[names.SCALE_DOWN_DISABLED] !== "true") {
    annotations[names.SCALE_DOWN_DISABLED] = "true";
    annotations[names.HOLD_ANNOTATION] = "true";
  } else if (!hold && names.HOLD_ANNOTATION in annotations) {
    delete annotations[names.SCALE_DOWN_DISABLED];
    delete annotations[names.HOLD_ANNOTATION];
  }
}

/** An adopted server booted with its pool's labels in its machine config. */
function takeFromTalos(annotations: Record<string, string>, changed: object): void {
  const owned = parseStored(ownedSchema, annotations[TALOS_OWNED_ANNOTATION]) ?? [];
  const left = owned.filter((key) => !Object.hasOwn(changed, key));
  if (left.length < owned.length) annotations[TALOS_OWNED_ANNOTATION] = JSON.stringify(left);
}

function differenceOf(before: Labels, after: Labels): Record<string, string | null> | undefined {
  const removed = Object.keys(before).filter((key) => !Object.hasOwn(after, key));
  const set = Object.entries(after).filter(([key, value]) => before[key] !== value);
  if (removed.length + set.length === 0) return undefined;
  return Object.fromEntries<string | null>([...removed.map((key) => [key, null] as const), ...set]);
}

const NOTHING: Identity = { labels: {}, taints: [] };

/** Undefined for a Node that is waiting for the placement of a pool that has been removed. */
export function identityOfMember(snapshot: Snapshot, member: NodeMember): Identity | undefined {
  const { config, requiredTags } = snapshot;
  const offering = groupOfInstance(snapshot, member.instance)?.offering;
  if (offering && isTrial(member.instance))
    return { ...offering.identity, taints: [...offering.identity.taints, names.TRIAL_TAINT] };
  if (offering) return offering.identity;
  const pool = snapshot.pools.get(member.instance.pool);
  const { node } = member;
  if (!pool) return appliedTo(node) ?? (hasTaint(node, names.STARTUP_TAINT) ? undefined : NOTHING);
  const placement = leftoverPlacementOf(pool, member);
  return identityOf({ cluster: config.cluster, pool, placement, requiredTags });
}

/** A server does not move with its pool, so it keeps the region and site of where it stands. */
function leftoverPlacementOf(pool: Pool, { instance, node }: NodeMember): Placement | undefined {
  const { location } = instance;
  const here = pool.offerings.find((offering) => offering.location === location);
  const { placement } = here ?? pool.offerings[0];
  if (here || !placement) return placement;
  const labels = appliedTo(node)?.labels ?? {};
  return {
    region: labels[names.REGION_LABEL] ?? networkZoneOf(location)?.split("-")[0] ?? location,
    zone: labels[names.ZONE_LABEL] ?? `hetzner-${location}`,
    tags: placement.tags,
  };
}

/** Whether CA's scale-down has to keep away from the node. */
export function isHeld(snapshot: Snapshot, member: NodeMember): boolean {
  const { instance, node } = member;
  if (isTrial(instance) || isUnderWay(node) || isAwaited(snapshot, member)) return true;
  const { enabled, paidHours } = snapshot.config.savings;
  // A server that has reached its monthly cap is free for days, which CA does not know.
  const isFree = enabled && paidHours && paidUntilOf(member, snapshot.at) > snapshot.at + HOUR;
  return isFree || isPromised(snapshot, member);
}
