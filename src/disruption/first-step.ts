import type { Fleet } from "../fleet/fleet.js";
import { isStarting, type NodeMember } from "../fleet/member.js";
import { isCeiling } from "../fleet/room.js";
import { isSurge, membersOfPool, type Group } from "../fleet/snapshot.js";
import type { DisruptionBudget } from "../kubernetes/cluster.js";
import { isHealthy } from "../model/node.js";
import type { Pod } from "../model/pod.js";
import type { Obstacle, Retirement } from "./causes.js";
import { budgetInTheWay, protectionOf } from "./drain.js";
import { isUnderWay } from "./progress.js";
import type { Situation } from "./situation.js";

export const LAST_THREE = "the cluster would be left with fewer than three healthy nodes";

interface Candidate {
  member: NodeMember;
  cause: Retirement["cause"];
  /** Those that a drain would have to see off. */
  pods: readonly Pod[];
  budgets: readonly DisruptionBudget[];
  hasReplacement: boolean;
  /** A drain has timed out, so no other starts against a budget that is known to be spent. */
  wary: boolean;
  /** Another node is on its way out. */
  busy: boolean;
}

/** The fleet is only asked, never changed. */
type Advisor = Pick<Fleet, "roomAmong" | "unavailable" | "backoff">;

/** How a node's way out begins, or why it cannot yet. */
export function firstStepOf(
  candidate: Candidate,
  situation: Situation,
  fleet: Advisor,
): "replacing" | "draining" | Obstacle {
  const { member, cause, pods, budgets, wary } = candidate;
  const spent = wary ? budgetInTheWay(pods, budgets, { atOnce: false }) : undefined;
  const message = protectionOf(member.node, pods) ?? spent;
  if (message) return { message };
  if (cause === "unjoined") return "draining";
  if (cause === "surplus") return surplusObstacleOf(member, situation) ?? "draining";
  if (candidate.hasReplacement) return "replacing";

  // A dead node is no home to its volume, and holding on to it would keep the volume from one.
  const indispensable = cause === "unhealthy" ? undefined : whyIndispensable(member, situation);
  const empty = pods.every(({ deletesAt }) => deletesAt !== undefined);
  if (empty && !indispensable && isAboveMin(member, situation)) return "draining";
  const homes = situation.homesFor(member);
  if (homes.some(({ room }) => room.count > 0)) return "replacing";

  const atCeiling = homes.filter(({ room }) => isCeiling(room));
  const { room } = atCeiling[0] ?? homes[0] ?? {};
  if (!room) {
    const { location } = member.instance;
    return {
      message: `it holds a volume in ${location}, where its pool buys nothing any more; add a node there to let it go`,
    };
  }
  if (atCeiling.length === 0) return unbuyable(room.reason);
  const against = indispensable ?? whyNotDrainFirst(candidate, situation, fleet, atCeiling);
  if (!against) return "draining";
  return { message: `it needs one spare slot (${room.reason}), because ${against}` };
}

export function unbuyable(reason: string): Obstacle {
  return { message: `no replacement can be bought: ${reason}` };
}

/** Why the node may not go before another has taken its place. */
function whyIndispensable(member: NodeMember, situation: Situation): string | undefined {
  if (isOneOfLastThree(member, situation)) return LAST_THREE;
  if (!situation.isLastHomeOfVolume(member)) return undefined;
  return `it is the last node in ${member.instance.location} and holds a volume`;
}

function isOneOfLastThree({ node }: NodeMember, situation: Situation): boolean {
  return isHealthy(node) && situation.lastingHealthy === 3;
}

function surplusObstacleOf(member: NodeMember, situation: Situation): Obstacle | undefined {
  const message = whyIndispensable(member, situation);
  const { location, pool } = member.instance;
  // CA buys the volume's pod a new home, if some pool sells one there.
  const homeForSale = [...situation.snapshot.groups.values()].some(
    (group) => group.location === location && group.pool !== pool && group.offering?.settings.max,
  );
  if (!message || (message !== LAST_THREE && homeForSale)) return undefined;
  return { message: `${message}; add a node to let it go` };
}

function isAboveMin(member: NodeMember, { snapshot }: Situation): boolean {
  // The node that it was to replace still fills its place, and orders another.
  if (isSurge(snapshot, member)) return true;
  const { pool } = member.instance;
  const lasting = membersOfPool(snapshot, pool).filter(
    (it) => it.joined && !isSurge(snapshot, it) && !(it.node && isUnderWay(it.node)),
  );
  return lasting.length > (snapshot.pools.get(pool)?.min ?? 0);
}

/** Without room the node is given up before its successor exists, so every doubt is a reason not to. */
function whyNotDrainFirst(
  { member: { instance }, cause, pods, budgets, busy }: Candidate,
  { snapshot }: Situation,
  fleet: Advisor,
  homes: readonly Group[],
): string | undefined {
  const pool = snapshot.pools.get(instance.pool);
  // The other node may be waiting for this very repair.
  if (busy && cause !== "unhealthy") return "another node is on its way out";
  if (membersOfPool(snapshot, instance.pool).some(isStarting))
    return "a new server has yet to join";
  if (pool && fleet.backoff.failedLately(pool)) return "the pool's last new server failed to join";
  const doubts = homes.map(({ offering, flaggedUnavailable, serverType, location }) => {
    const room = offering && fleet.roomAmong((other) => other !== instance, offering);
    if (!offering || !room?.count) return "deleting it first would not make room";
    // The flag can be wrong for weeks, and a dead node is no loss.
    if (flaggedUnavailable && cause !== "unhealthy") {
      return `Hetzner flags ${serverType} as unavailable in ${location}`;
    }
    return fleet.unavailable.lastRefusal(offering)?.reason;
  });
  if (!doubts.includes(undefined)) return doubts[0];
  return budgetInTheWay(pods, budgets, { atOnce: true });
}
