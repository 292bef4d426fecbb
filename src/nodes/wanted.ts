import type { Pool } from "../config/model.js";
import { isAwaited, isUnderWay } from "../disruption/command.js";
import { paidUntilOf } from "../disruption/savings/money.js";
import { isPromised, isTrial, type NodeMember } from "../fleet/member.js";
import { groupOfInstance, type Snapshot } from "../fleet/snapshot.js";
import { identityOf, type Identity, type Placement } from "../model/identity.js";
import { networkZoneOf } from "../model/locations.js";
import { REGION_LABEL, STARTUP_TAINT, TRIAL_TAINT, ZONE_LABEL } from "../model/names.js";
import { hasTaint } from "../model/node.js";
import { HOUR } from "../units/duration.js";
import { appliedTo } from "./change.js";

const NOTHING: Identity = { labels: {}, taints: [] };

/** Undefined for a Node that is waiting for the placement of a pool that has been removed. */
export function identityOfMember(
  snapshot: Snapshot,
  member: NodeMember,
  requiredTags: ReadonlySet<string>,
): Identity | undefined {
  const offering = groupOfInstance(snapshot, member.instance)?.offering;
  if (offering && isTrial(member.instance))
    return { ...offering.identity, taints: [...offering.identity.taints, TRIAL_TAINT] };
  if (offering) return offering.identity;
  const pool = snapshot.pools.get(member.instance.pool);
  const { node } = member;
  if (!pool) return appliedTo(node) ?? (hasTaint(node, STARTUP_TAINT) ? undefined : NOTHING);
  const placement = leftoverPlacementOf(pool, member);
  return identityOf({ cluster: snapshot.config.cluster, pool, placement, requiredTags });
}

/** A server does not move with its pool, so it keeps the region and site of where it stands. */
function leftoverPlacementOf(pool: Pool, { instance, node }: NodeMember): Placement | undefined {
  const { location } = instance;
  const here = pool.offerings.find((offering) => offering.location === location);
  const { placement } = here ?? pool.offerings[0];
  if (here || !placement) return placement;
  const labels = appliedTo(node)?.labels ?? {};
  return {
    region: labels[REGION_LABEL] ?? networkZoneOf(location)?.split("-")[0] ?? location,
    zone: labels[ZONE_LABEL] ?? `hetzner-${location}`,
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
