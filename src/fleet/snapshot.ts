import type { Config, Pool } from "../config/model.js";
import { recycleOf } from "../config/recycle.js";
import { poolAt } from "../config/schedules.js";
import type { Server } from "../hetzner/resources.js";
import { noRoom, type Room } from "../model/limits.js";
import { ZONE_LABEL } from "../model/names.js";
import type { SizedGroup } from "../model/node-group.js";
import { indexServers, matchesOf, type Matches, type NodeName } from "../model/node-match.js";
import type { Node } from "../model/node.js";
import type { Owner } from "../model/server.js";
import type { Catalog } from "../offerings/catalog.js";
import { CAPACITIES, NEEDS } from "../offerings/learned.js";
import { groupIdOf, type Offering } from "../offerings/offering.js";
import { refusalsFor, type Refused } from "../offerings/unavailable.js";
import type { StateKey, StateReader } from "../state/store.js";
import { addCount } from "../units/count.js";
import { groupBy } from "../units/group-by.js";
import type { Money } from "../units/money.js";
import { budgetUsageOf } from "./budget.js";
import type { FailedInstance, Instance } from "./instance.js";
import { JOIN_FAILURES, joinBackoffOf } from "./join-backoff.js";
import { isStarting, isStaying, memberOf, type Member } from "./member.js";
import { scaleDownForAutoscaler, SPARE, withMinSizes } from "./min-sizes.js";
import { roomOf, usageOf, type Neighbours, type Usage } from "./room.js";
import type { Purpose } from "./server-labels.js";

/** CA 1.31 to 1.36 takes sizes as 32-bit numbers. */
const MAX_SIZE = 2 ** 31 - 1;

export interface Group extends Readonly<SizedGroup> {
  /** Undefined for servers that are left from a removed pool, type or location. */
  readonly offering: Offering | undefined;
  readonly members: readonly Member[];
  readonly failures: readonly FailedInstance[];
  /** Its room without the budget, which never refuses a repair, a rollout or a saving. */
  readonly roomToReplace: Room;
  /** A refusal or a back-off that stops purchases, whatever room the ceilings leave. */
  readonly barrier: Room | undefined;
  /** A recent refusal that no create has disproved since. */
  readonly lastRefusal: Room | undefined;
  /** Its pool's last new server failed to join, not long ago. */
  readonly failedToJoin: boolean | undefined;
}

/** The fleet at one moment. Every answer to CA and every planner's decision is read from one. */
export interface Snapshot {
  readonly at: number;
  readonly config: Config;
  readonly owner: Owner;
  readonly catalog: Catalog;
  /** With the sizes that their schedules give them now. */
  readonly pools: ReadonlyMap<string, Pool>;
  readonly offerings: readonly Offering[];
  /** By id, each pool's in the order of choice. */
  readonly groups: ReadonlyMap<string, Group>;
  readonly groupsByPool: ReadonlyMap<string, readonly Group[]>;
  /** In the order that they were added. */
  readonly members: readonly Member[];
  /** By server name. */
  readonly member: (name: string | undefined) => Member | undefined;
  readonly behind: (node: NodeName) => Member | undefined;
  /** Servers whose labels were edited by hand. They count, but are in no group and are not touched. */
  readonly unlabelled: readonly Instance[];
  readonly failures: readonly FailedInstance[];
  /** Every Node of the cluster, by name. */
  readonly nodes: ReadonlyMap<string, Node>;
  readonly usage: Usage;
  readonly neighbours: Neighbours;
  /** Tags that are compliance tags whatever a pool says. */
  readonly requiredTags: ReadonlySet<string>;
  /** CA may not take the cluster below this many healthy nodes. */
  readonly healthyFloor: number;
  readonly spare: Readonly<typeof SPARE.empty>;
  /** Why nothing is created or deleted now, if that is so. */
  readonly standstill: Room | undefined;
}

export interface SnapshotSource extends Pick<
  Snapshot,
  "at" | "config" | "owner" | "catalog" | "offerings" | "nodes" | "standstill"
> {
  state: StateReader;
  instances: readonly Instance[];
  others: readonly Server[];
  slots: readonly string[];
  failures: readonly FailedInstance[];
  refusals: readonly Refused[];
  /** This month. It is asked only under a budget. */
  spent: () => Money;
}

/** The stored state that a Snapshot is built from. */
export const SNAPSHOT_KEYS: StateKey<unknown>[] = [CAPACITIES, NEEDS, JOIN_FAILURES, SPARE];

/** The one builder, for `serve` and for the one-off commands. */
export function buildSnapshot(
  source: SnapshotSource,
  matches = matchesOf(indexServers(source.instances), source.nodes),
): Snapshot {
  const { at, config, owner, catalog, offerings, instances, failures, standstill, state } = source;
  const neighbours = neighboursOf(source, matches);
  const unlabelled = instances.filter(({ phase }) => phase === "unlabelled");
  const members = instances
    .filter(({ phase }) => phase !== "unlabelled")
    .map((instance) => memberOf(instance, matches.byServer.get(instance.name)));
  // Built late, since most Snapshots of a burst are never asked.
  let built: ReturnType<typeof indexMembers> | undefined;
  const index = () => (built ??= indexMembers(members));
  const needs = state.get(NEEDS);
  const facts = {
    at,
    config,
    owner,
    catalog,
    offerings,
    standstill,
    members,
    unlabelled,
    neighbours,
    failures,
    member: (name: string | undefined) =>
      name === undefined ? undefined : index().named(name)?.member,
    behind: (node: NodeName) => index().behind(node)?.member,
    pools: new Map(config.pools.map((pool) => [pool.name, poolAt(pool, at)])),
    nodes: matches.nodes,
    usage: { ...usageOf(instances, neighbours), budget: budgetUsageOf(source) },
    requiredTags: new Set(needs.requiredTags),
    healthyFloor: needs.healthyFloor,
    spare: state.get(SPARE),
  };
  const groups = withMinSizes(buildGroups(source, facts), facts);
  const byId = new Map(groups.map((group) => [group.id, group]));
  return { ...facts, groups: byId, groupsByPool: groupBy(groups, ({ pool }) => pool) };
}

/** The room for one offering, without the cost of a whole Snapshot. The budget limits only growth. */
export function roomNow(
  source: SnapshotSource,
  matches: Matches,
  offering: Offering,
  { replaces, counts }: Purpose & { counts?: (instance: Instance) => boolean },
): Room {
  const instances = counts ? source.instances.filter(counts) : source.instances;
  const usage = usageOf(instances, neighboursOf(source, matches));
  const replacing = replaces !== undefined;
  const budget = replacing ? undefined : budgetUsageOf({ ...source, instances });
  const barrier = source.standstill ?? setbacksOf(source, offering).barrier;
  return barrier ?? roomOf(offering, source, { ...usage, replacing, budget });
}

/** The room that the group would have at another usage, such as after a planner's earlier purchases. */
export function roomAt(snapshot: Snapshot, group: Group, usage: Usage): Room {
  const { offering, barrier, room } = group;
  return snapshot.standstill ?? barrier ?? (offering ? roomOf(offering, snapshot, usage) : room);
}

export function groupsOfPool({ groupsByPool }: Snapshot, pool: string): readonly Group[] {
  return groupsByPool.get(pool) ?? [];
}

export function membersOfPool(snapshot: Snapshot, pool: string): Member[] {
  return groupsOfPool(snapshot, pool).flatMap((group) => group.members.filter(isStaying));
}

export function groupOfInstance(snapshot: Snapshot, instance: Instance): Group | undefined {
  return snapshot.groups.get(groupIdOf(instance.pool, snapshot.pools.get(instance.pool), instance));
}

function indexMembers(members: readonly Member[]) {
  return indexServers(
    members.map((member) => ({
      name: member.instance.name,
      server: member.instance.server,
      member,
    })),
  );
}

function neighboursOf(source: SnapshotSource, { nodes, byServer }: Matches): Neighbours {
  return { nodes: nodes.size - byServer.size, servers: source.others, slots: source.slots };
}

function setbacksOf({ refusals, state, at }: SnapshotSource, offering: Offering) {
  const { paused, lastRefusal } = refusalsFor(offering, refusals, at);
  const backoff = joinBackoffOf(state, offering.settings, at);
  return { barrier: paused ?? backoff.paused, lastRefusal, failedToJoin: backoff.failedLately };
}

function buildGroups(
  source: SnapshotSource,
  { pools, members, usage }: Pick<Snapshot, "pools" | "members" | "usage">,
): Group[] {
  const { config, offerings, standstill } = source;
  const byGroup = groupBy(members, ({ instance: it }) =>
    groupIdOf(it.pool, pools.get(it.pool), it),
  );
  const failed = groupBy(source.failures, ({ groupId }) => groupId);

  function buildGroup(id: string, like: Offering | Instance, offering?: Offering): Group {
    const { pool, serverType, location, price } = like;
    const { barrier, lastRefusal, failedToJoin } = offering ? setbacksOf(source, offering) : {};
    const roomUnder = (taken: Usage): Room =>
      offering
        ? (standstill ?? barrier ?? roomOf(offering, source, taken))
        : noRoom("removed", `the config no longer lists ${serverType} in ${location} for it`);
    const room = roomUnder(usage);
    const [own, failures] = [byGroup.get(id) ?? [], failed.get(id) ?? []];
    const targetSize = own.filter(isStaying).length + failures.length;
    const { rank = Infinity, template, flaggedUnavailable = false } = offering ?? {};
    return {
      id,
      pool,
      serverType,
      location,
      price,
      offering,
      rank,
      choosesType: offering?.choosesType,
      template,
      flaggedUnavailable,
      room,
      roomToReplace:
        usage.budget || recycleOf(config, pools.get(pool)).surge
          ? roomUnder({ ...usage, budget: undefined, replacing: true })
          : room,
      barrier,
      lastRefusal,
      failedToJoin,
      members: own,
      failures,
      targetSize,
      minSize: 0,
      maxSize: Math.min(MAX_SIZE, targetSize + room.count),
      starting: own.some(isStarting),
      scaleDown: scaleDownForAutoscaler(pools.get(pool) ?? config, config),
    };
  }

  const listed = new Set(offerings.map(({ id }) => id));
  const leftovers = [...byGroup].flatMap(([id, [first]]) =>
    listed.has(id) ? [] : buildGroup(id, first.instance),
  );
  return [...offerings.map((it) => buildGroup(it.id, it, it)), ...leftovers];
}

export function nodesBySite({ nodes, groups }: Snapshot): Map<string, number> {
  const registered = [...nodes.values()].map(({ labels }) => labels[ZONE_LABEL]);
  const onTheirWay = [...groups.values()].flatMap(({ members, template }) =>
    members.filter((m) => isStaying(m) && !m.node).map(() => template?.labels[ZONE_LABEL]),
  );
  const counts = new Map<string, number>();
  for (const site of [...registered, ...onTheirWay]) {
    if (site !== undefined) addCount(counts, site, 1);
  }
  return counts;
}
