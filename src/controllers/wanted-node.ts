import type { Pool } from "../config/model.js";
import { JOINED_ANNOTATION, type NodeMember } from "../fleet/member.js";
import { groupOfInstance, type FleetView } from "../fleet/view.js";
import { identityOf, type Identity, type Placement } from "../placement/identity.js";
import { networkZoneOf } from "../placement/locations.js";
import { REGION_LABEL, STARTUP_TAINT, ZONE_LABEL } from "../placement/names.js";
import { hasTaint } from "../placement/node.js";
import { MINUTE } from "../runtime/clock.js";
import { appliedTo } from "./node-change.js";
import { isAwaited, isUnderWay } from "./recycling/progress.js";

/** Time for Geass to try again and put the workload on the node. */
const DEMAND_HOLD_MS = 15 * MINUTE;

const NOTHING: Identity = { labels: {}, taints: [] };

/** Undefined for a Node that is waiting for the placement of a pool that has been removed. */
export function identityOfMember(
  view: FleetView,
  member: NodeMember,
  requiredTags: ReadonlySet<string>,
): Identity | undefined {
  const blueprint = groupOfInstance(view, member.instance)?.blueprint;
  if (blueprint) return blueprint.identity;
  const pool = view.pools.get(member.instance.pool);
  const { node } = member;
  if (!pool) return appliedTo(node) ?? (hasTaint(node, STARTUP_TAINT) ? undefined : NOTHING);
  const placement = leftoverPlacementOf(pool, member);
  return identityOf({ cluster: view.config.cluster, pool, placement, requiredTags });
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
export function isHeld(view: FleetView, member: NodeMember): boolean {
  const { instance, node } = member;
  if (isUnderWay(node) || isAwaited(view, member)) return true;
  if (instance.demand === undefined) return false;
  const joinedAt = Date.parse(node.annotations[JOINED_ANNOTATION] ?? "") || view.at;
  return view.at < joinedAt + DEMAND_HOLD_MS;
}
