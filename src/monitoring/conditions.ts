import type { Pool } from "../config/model.js";
import { dayOf } from "../cost/spend.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Instance } from "../fleet/instance.js";
import { isStaying, type Member } from "../fleet/member.js";
import { isOfEarlierName, isStray, ownerLabels } from "../fleet/server-labels.js";
import { groupsOfPool, type Group, type Snapshot } from "../fleet/snapshot.js";
import { providerIdOf } from "../model/ids.js";
import { isCeiling } from "../model/limits.js";
import { CA_DELETING_TAINT, CLUSTER_LABEL, CLUSTER_UID_LABEL, POOL_LABEL } from "../model/names.js";
import type { Owner } from "../model/server.js";
import { startLoop } from "../runtime/loop.js";
import { nodeRef, type DatedEvent, type Event } from "../state/event-recorder.js";
import { counted, fewNames } from "../units/count.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { budgetConditionsOf } from "./month.js";

/** CA 1.36 gives up after 12 minutes, by max-pod-eviction-time and max-graceful-termination-sec. */
const LONGEST_CA_DRAIN_MS = 30 * MINUTE;

const SOURCE = "fleet";

/** Says what holds the fleet back. CA 1.31 to 1.36 passes over a group without room in silence. */
export function startConditions(fleet: Fleet): void {
  const { context } = fleet;
  async function pass(): Promise<void> {
    if (fleet.offerings.upToDate) context.recorder.setConditions(SOURCE, conditionsOf(fleet));
  }
  startLoop(context, { name: "reporting conditions", intervalMs: 10 * SECOND, pass });
}

/** The fleet's own are worked out afresh, so that they agree with the figures shown beside them. */
export function conditionsNow(fleet: Fleet): DatedEvent[] {
  const { recorder, clock } = fleet.context;
  const keyOf = ({ key, message }: Event): string => key ?? message;
  const told = new Map(recorder.conditionsOf(SOURCE).map((it) => [keyOf(it), it]));
  const own = conditionsOf(fleet).map((it) => ({
    ...it,
    at: told.get(keyOf(it))?.at ?? clock.now(),
  }));
  return [...own, ...recorder.conditions.filter((it) => told.get(keyOf(it)) !== it)];
}

/** How many servers a pool lacks to reach its min. One that is on its way is not lacking. */
export function shortfallOf(pool: Pool | undefined, groups: readonly Group[]): number {
  const size = groups.flatMap(({ members }) => members.filter(isStaying)).length;
  return Math.max(0, (pool?.min ?? 0) - size);
}

function conditionsOf(fleet: Fleet): Event[] {
  const snapshot = fleet.snapshot();
  const { standstill } = snapshot;
  const { owner } = fleet.context;
  const entries = [...snapshot.pools.values()].flatMap((pool) => {
    const groups = groupsOfPool(snapshot, pool.name);
    // Just after a reload, the catalog may not have seen what the config names.
    const unseen = groups.some(({ offering: it }) => it && (!it.launchSpec || it.missingSnapshot));
    if (unseen && !fleet.offerings.upToDate) return [];
    const growth = standstill ? [] : growthConditionsOf(pool, groups);
    return [...growth, ...groups.flatMap((group) => groupConditionsOf(snapshot, group))];
  });
  entries.push(...snapshot.unlabelled.map((it) => unlabelledConditionOf(it, owner)));
  const { problem } = fleet.context.store;
  if (problem !== undefined) {
    const message = `The ConfigMap cannot be written, so a restart would forget bills and back-offs: ${problem}`;
    entries.push({ reason: "StateNotSaved", message });
  }
  if (standstill) {
    const message = `Nothing is created or deleted: ${standstill.reason}`;
    entries.unshift({ reason: "Standstill", message });
  }

  entries.push(...budgetConditionsOf(snapshot));
  for (const member of snapshot.members) entries.push(...nodeConditionsOf(snapshot, member));
  entries.push(...strayConditionsOf(snapshot, owner), ...renamedConditionsOf(snapshot, owner));
  return entries.map((entry) => ({ warning: true, ...entry }));
}

function growthConditionsOf(pool: Pool, groups: readonly Group[]): Event[] {
  if (pool.max === 0) return [];
  const canGrow = groups.some(({ room }) => room.count > 0);
  const short = shortfallOf(pool, groups);
  const state = short > 0 ? `is ${short} short of its min of ${pool.min} and ` : "";
  const causes = new Set<string>();
  return groups.flatMap(({ offering, room, serverType, location }): Event | [] => {
    // A ceiling is told once, for the earliest choice that it stops.
    const cause = isCeiling(room) ? room.limit : room.reason;
    if (!offering || room.count > 0 || causes.has(cause)) return [];
    causes.add(cause);
    // The budget's figures move with every hour that a server starts.
    const key = room.reason.includes("budget.monthly is")
      ? `${pool.name} ${canGrow} ${cause}`
      : undefined;
    if (canGrow) {
      const message = `${pool.name} can grow, but not with ${serverType} in ${location}: ${room.reason}`;
      const warning = !isCeiling(room) && room.limit !== "stock";
      return { reason: "OfferingUnavailable", message, key, pool: pool.name, warning };
    }
    const reason = isCeiling(room) ? "CeilingReached" : "PoolStopped";
    const message = `${pool.name} ${state}cannot grow: ${room.reason}`;
    // Reaching its own max is what a pool is for.
    return { reason, message, key, pool: pool.name, warning: room.limit !== "max" };
  });
}

function groupConditionsOf(snapshot: Snapshot, { id, pool, offering }: Group): Event[] {
  if (!offering) return [];
  const { retiresAt, launchSpec, missingSnapshot, serverType, location } = offering;
  const entries: Event[] = [];
  if (missingSnapshot && launchSpec) {
    const message =
      `${id} grows from its last good snapshot, ${launchSpec.image.id}, and recycles nothing: ` +
      missingSnapshot.problem;
    entries.push({ reason: "SnapshotMissing", message, pool });
  }
  // A pool that chooses its types goes on with the others.
  if (!offering.choosesType && retiresAt !== undefined && retiresAt > snapshot.at) {
    const message =
      `Hetzner stops selling ${serverType} in ${location} on ` +
      `${dayOf(retiresAt)}; give pool ${pool} another type by then`;
    entries.push({ reason: "TypeDeprecated", message, pool });
  }
  return entries;
}

function nodeConditionsOf({ at }: Snapshot, member: Member): Event[] {
  const { instance, node } = member;
  if (!node || !instance.server) return [];
  const entries: Event[] = [];
  const expected = providerIdOf(instance.server.id);
  if (node.providerID && node.providerID !== expected) {
    const message =
      `Node ${node.name} has the providerID ${node.providerID}, not ${expected}. It is kept, but ` +
      "Hetzner's CCM cannot match it; remove whatever sets that id from the machine config";
    entries.push({ reason: "ProviderIdMismatch", message });
  }
  // The taint's value is when CA set it, in seconds (CA 1.36: utils/taints/taints.go).
  const drainBeganAt = Number(node.taints.find(({ key }) => key === CA_DELETING_TAINT)?.value);
  if (isStaying(member) && at - drainBeganAt * SECOND > LONGEST_CA_DRAIN_MS) {
    const message =
      `The cluster-autoscaler closed Node ${node.name} over half an hour ago and has not removed ` +
      "it, so it is billed and takes no pods; restart the cluster-autoscaler to open it again";
    entries.push({ reason: "ScaleDownStuck", message });
  }
  return entries.map((entry) => ({ ...entry, pool: instance.pool, subject: nodeRef(node) }));
}

function strayConditionsOf({ neighbours }: Snapshot, owner: Owner): Event[] {
  const strays = neighbours.servers.filter((server) => isStray(owner, server));
  if (strays.length === 0) return [];
  const uids = new Set(strays.flatMap(({ labels }) => labels[CLUSTER_UID_LABEL] ?? []));
  const message =
    `An earlier cluster named ${owner.cluster} has left ${counted(strays.length, "server")}: ` +
    `${fewNames(strays)}. They are billed and count under serverLimit; to remove them, run ` +
    `\`hetzner-autoscaler teardown --cluster ${owner.cluster} --earlier ${[...uids].join(" ")}\``;
  return [{ reason: "StrayServers", message }];
}

function renamedConditionsOf({ neighbours }: Snapshot, owner: Owner): Event[] {
  const left = neighbours.servers.filter((server) => isOfEarlierName(owner, server));
  if (left.length === 0) return [];
  const earlier = left[0]?.labels[CLUSTER_LABEL];
  const message =
    `This cluster was named ${earlier} when it got ${counted(left.length, "server")}: ` +
    `${fewNames(left)}. They are billed, but are in no pool and under no cost ceiling; ` +
    `set cluster back to ${earlier}, or drain and delete them`;
  return [{ reason: "StrayServers", message }];
}

function unlabelledConditionOf({ name, pool }: Instance, owner: Owner): Event {
  const labels = Object.entries({ ...ownerLabels(owner), [POOL_LABEL]: pool });
  const message =
    `Server ${name} has lost its labels. It counts in pool ${pool}, but is never replaced or ` +
    `deleted; give it ${labels.map((pair) => pair.join("=")).join(" ")} again, or drain and delete it`;
  return { reason: "ServerUnlabelled", message, pool };
}
