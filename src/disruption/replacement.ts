// What several methods share: the order of going, what keeps a node, and replacing one by one.
import type { Pool } from "../config/model.js";
import { installedAt } from "../fleet/instance.js";
import {
  hasNode,
  isStarting,
  isStaying,
  isSurge,
  type Member,
  type NodeMember,
} from "../fleet/member.js";
import { usageOf } from "../fleet/room.js";
import {
  groupsOfPool,
  membersOfPool,
  roomAt,
  type Group,
  type Snapshot,
} from "../fleet/snapshot.js";
import { isCeiling, type Room } from "../model/limits.js";
import { CONTROL_PLANE_LABEL, CSI_LOCATION_LABEL } from "../model/names.js";
import { HEALTHY_FLOOR, isHealthy, type Node } from "../model/node.js";
import { inOrderOfChoice } from "../provisioning/minimums.js";
import { MINUTE } from "../units/duration.js";
import { isAwaited, isUnderWay } from "./command.js";
import { budgetInTheWay, isAwaitedJob, isKeptByUser } from "./evictable.js";
import type { Candidate, Input, Proposal, Wait, Workload } from "./method.js";

/** A server may have been waiting for us all along, so after a restart it gets this much more. */
const LAST_CHANCE_MS = 2 * MINUTE;

export const BELOW_FLOOR = "the cluster would be left with fewer than three healthy nodes";

/** The working or once working nodes of the pools that the config has. */
export function joinedMembers(snapshot: Snapshot): { member: NodeMember; pool: Pool }[] {
  return snapshot.members.flatMap((member) => {
    const pool = snapshot.pools.get(member.instance.pool);
    return pool && member.joined && hasNode(member) ? { member, pool } : [];
  });
}

/** Whether a starting server has had all of its time. */
export function isOverdue({ instance }: Member, { snapshot, startingSince }: Input): boolean {
  const { joinTimeoutMs } = snapshot.config;
  const seenAt = startingSince.get(instance.name) ?? snapshot.at;
  const deadline = (installedAt(instance) ?? Infinity) + joinTimeoutMs;
  return snapshot.at >= Math.max(deadline, seenAt + Math.min(LAST_CHANCE_MS, joinTimeoutMs));
}

/** Ready and placed. */
export function isWorking(member: Member): boolean {
  return isStaying(member) && member.joined && hasNode(member) && isHealthy(member.node);
}

/**
 * Those under way, the not Ready, those without a volume, then the newest. Last come a volume's
 * last home and what the user keeps, so that a pool shrinks without them if it can.
 */
export function inOrderOfGoing<T extends Candidate>(candidates: Iterable<T>, input: Input): T[] {
  function rank(member: Member): number {
    const { node } = member;
    if (isUnderWay(node)) return 0;
    if (node && isKeptByUser(node)) return 5;
    if (!node?.ready) return 1;
    if (!input.withVolumes.has(node.name)) return 2;
    return whyVolumeNeeds({ ...member, node }, input) ? 4 : 3;
  }
  const createdAt = ({ member }: T): number =>
    member.instance.server?.createdAt ?? input.snapshot.at;
  return [...candidates]
    .map((candidate) => ({ candidate, rank: rank(candidate.member) }))
    .sort((a, b) => a.rank - b.rank || createdAt(b.candidate) - createdAt(a.candidate))
    .map(({ candidate }) => candidate);
}

/** The healthy nodes that will be left once the replacements under way are through. */
export function lastingHealthy({ snapshot, healthy }: Input): number {
  const replaced = snapshot.members
    .filter((member) => isAwaited(snapshot, member) && isWorking(member))
    .map(({ instance }) => snapshot.member(instance.replaces)?.node?.name);
  return healthy.filter(({ name }) => !replaced.includes(name)).length;
}

export function whyFloorNeeds({ node }: NodeMember, input: Input): string | undefined {
  return isHealthy(node) && lastingHealthy(input) === HEALTHY_FLOOR ? BELOW_FLOOR : undefined;
}

/** A Hetzner volume can attach only in its own location (CSI driver 2.22). */
export function whyVolumeNeeds({ node, instance }: NodeMember, input: Input): string | undefined {
  const isHome = ({ name, labels }: Node): boolean =>
    name !== node.name &&
    labels[CSI_LOCATION_LABEL] === instance.location &&
    !(CONTROL_PLANE_LABEL in labels);
  if (!input.withVolumes.has(node.name) || input.healthy.some(isHome)) return undefined;
  return `it is the last node in ${instance.location} and holds a volume`;
}

/** Where its replacement may be bought, best first, whether or not there is room. */
export function replacementGroups(member: NodeMember, input: Input): Group[] {
  const { pool, location } = member.instance;
  const groups = standInsFor(member, inOrderOfChoice(groupsOfPool(input.snapshot, pool)));
  if (!input.withVolumes.has(member.node.name)) return groups;
  const here = groups.filter((group) => group.location === location);
  return whyVolumeNeeds(member, input) ? here : [...new Set([...here, ...groups])];
}

/** Of the types that a pool chooses from, those that surely hold the node's pods, or else the largest. */
function standInsFor({ instance }: NodeMember, groups: Group[]): Group[] {
  const old = instance.server?.serverType;
  if (!old || !groups[0]?.choosesType) return groups;
  const asLarge = groups.filter(({ offering }) => {
    const type = offering?.launchSpec?.type;
    const sizes = ["cores", "memoryGb", "diskGb"] as const;
    return type?.architecture === old.architecture && sizes.every((key) => type[key] >= old[key]);
  });
  const memoryOf = ({ template }: Group): number => template?.capacity.memoryBytes ?? 0;
  return asLarge.length > 0 ? asLarge : groups.toSorted((a, b) => memoryOf(b) - memoryOf(a));
}

interface Replaced {
  member: NodeMember;
  /** It serves neither its pods nor its volumes any more, so giving it up first loses nothing. */
  dead: boolean;
}

/** With a new server if there is room. Without one if none is needed, or if only the delete makes room. */
export function replaceOne(old: Replaced, workload: Workload, input: Input): Proposal | Wait {
  const { member, dead } = old;
  const groups = replacementGroups(member, input);
  if (workload.replacements.length > 0) return { replacements: [groups] };
  // A rebuild takes the node away for minutes, which the floor does not allow.
  if (workload.rebuild && !whyFloorNeeds(member, input)) return { replacements: [], rebuild: true };
  const need = dead ? undefined : (whyFloorNeeds(member, input) ?? whyVolumeNeeds(member, input));
  const empty = workload.pods.every(({ deletesAt }) => deletesAt !== undefined);
  if (empty && !need && isAboveMin(member, input)) return { replacements: [] };
  if (groups.some(({ roomToReplace: room }) => room.count > 0)) return { replacements: [groups] };

  const atCeiling = groups.filter(({ roomToReplace: room }) => isCeiling(room));
  const { roomToReplace: room } = atCeiling[0] ?? groups[0] ?? {};
  if (!room) {
    const where = `${member.instance.location}, where its pool buys nothing any more`;
    return { message: `it holds a volume in ${where}; add a node there to let it go` };
  }
  if (atCeiling.length === 0) return cannotBuy(room);
  const busy = whyTooSoon(old, input);
  if (busy) return { message: busy, temporary: true };
  const evicted = workload.pods.filter((pod) => !isAwaitedJob(pod, member.node));
  const risk =
    need ??
    whyNoServerWouldFollow(old, atCeiling, input) ??
    budgetInTheWay(evicted, workload.budgets, { atOnce: true });
  if (!risk) return { replacements: [] };
  return { message: `it needs one spare slot (${room.reason}), because ${risk}` };
}

export function cannotBuy({ reason }: Room): Wait {
  return { message: `no replacement can be bought: ${reason}` };
}

function isAboveMin(member: NodeMember, { snapshot }: Input): boolean {
  // The node that it was to replace still fills its place, and orders another.
  if (isSurge(snapshot, member)) return true;
  const { pool } = member.instance;
  const lasting = membersOfPool(snapshot, pool).filter(
    (it) => it.joined && !isSurge(snapshot, it) && !isUnderWay(it.node),
  );
  return lasting.length > (snapshot.pools.get(pool)?.min ?? 0);
}

function whyTooSoon({ member, dead }: Replaced, { snapshot }: Input): string | undefined {
  // The other node may be waiting for this very repair.
  if (!dead && snapshot.members.some(({ node }) => isUnderWay(node))) {
    return "another node is on its way out";
  }
  const starting = membersOfPool(snapshot, member.instance.pool).some(isStarting);
  return starting ? "a new server has yet to join" : undefined;
}

/** The node would be given up before its successor exists, so every doubt is a reason not to. */
function whyNoServerWouldFollow(
  { member, dead }: Replaced,
  groups: readonly Group[],
  { snapshot }: Input,
): string | undefined {
  if (groups.some((it) => it.failedToJoin)) return "the pool's last new server failed to join";
  const others = snapshot.members.map((it) => it.instance).filter((it) => it !== member.instance);
  const usage = usageOf([...others, ...snapshot.unlabelled], snapshot.neighbours);
  const doubts = groups.map((group) => {
    if (roomAt(snapshot, group, usage).count === 0) return "deleting it first would not make room";
    // The flag can be wrong for weeks, which is too long to keep a dead node.
    if (group.flaggedUnavailable && !dead) {
      return `Hetzner flags ${group.serverType} as unavailable in ${group.location}`;
    }
    return group.lastRefusal?.reason;
  });
  return doubts.includes(undefined) ? undefined : doubts[0];
}
