import { STOCK_SCALE_DOWN } from "../config/autoscaler-flags.js";
import type { Config, Pool } from "../config/model.js";
import type { Room } from "../model/limits.js";
import { CA_DELETING_TAINT } from "../model/names.js";
import type { SizedGroup } from "../model/node-group.js";
import { hasTaint, isHealthy, type Node } from "../model/node.js";
import { groupIdOf, type Offering } from "../offerings/offering.js";
import { MINUTE } from "../units/duration.js";
import type { FailedInstance, Instance } from "./instance.js";
import type { Ledger } from "./ledger.js";
import { isStarting, isStaying, membersOf, RECYCLE_ANNOTATION, type Member } from "./member.js";
import { roomOf, usageOf, type Neighbours, type Usage } from "./room.js";

/** CA takes sizes as 32-bit numbers. */
const MAX_SIZE = 2 ** 31 - 1;
/** For CA's own waits: by default ten minutes after a scale-up, and ten for an idle node. */
const TURN_MARGIN_MS = 30 * MINUTE;

export interface Group extends SizedGroup {
  /** Undefined for servers that are left from a removed pool, type or location. */
  offering: Offering | undefined;
  members: Member[];
  failures: FailedInstance[];
}

/** The fleet at one moment. Every answer to CA and every controller's decision is read from one. */
export interface Snapshot {
  at: number;
  config: Config;
  pools: ReadonlyMap<string, Pool>;
  /** In the order that they were added. */
  members: readonly Member[];
  /** By server name. */
  member: (name: string | undefined) => Member | undefined;
  /** By id, each pool's in the order of choice. */
  groups: ReadonlyMap<string, Group>;
  usage: Usage;
  neighbours: Neighbours;
  /** Why nothing is created or deleted now, if that is so. */
  standstill: Room | undefined;
}

interface SnapshotSource {
  at: number;
  config: Config;
  ledger: Ledger;
  nodes: ReadonlyMap<string, Node>;
  nodeOf: ReadonlyMap<Instance, Node>;
  neighbours: Neighbours;
  offerings: readonly Offering[];
  standstill: Room | undefined;
  barrierOf: (offering: Offering) => Room | undefined;
  /** CA may not take the cluster below this many healthy nodes. */
  healthyFloor: number;
}

export function buildSnapshot(source: SnapshotSource): Snapshot {
  const { at, config, ledger, neighbours, standstill } = source;
  const pools = new Map(config.pools.map((pool) => [pool.name, pool]));
  const members = membersOf(ledger, source.nodeOf);
  const usage = usageOf(ledger.instances, neighbours);

  const groups = new Map<string, Group>();
  for (const offering of source.offerings) {
    const room = standstill ?? source.barrierOf(offering) ?? roomOf(offering, config.limits, usage);
    groups.set(offering.id, groupOf(offering, room));
  }
  for (const member of members) {
    const { instance } = member;
    const pool = pools.get(instance.pool);
    const id = groupIdOf(instance.pool, pool, instance);
    if (!groups.has(id)) groups.set(id, leftoverGroupOf(id, instance, pool ?? config));
    groups.get(id)?.members.push(member);
  }
  for (const failed of ledger.failures) groups.get(failed.groupId)?.failures.push(failed);
  for (const group of groups.values()) {
    group.targetSize = group.members.filter(isStaying).length + group.failures.length;
    group.maxSize = Math.min(MAX_SIZE, group.targetSize + group.room.count);
    group.starting = group.members.some(isStarting);
  }
  let byName: Map<string, Member> | undefined;
  const snapshot = {
    at,
    config,
    pools,
    members,
    groups,
    usage,
    neighbours,
    standstill,
    member(name: string | undefined) {
      if (name === undefined) return undefined;
      // Built late, since most views are never asked for a name.
      byName ??= new Map(members.map((member) => [member.instance.name, member]));
      return byName.get(name);
    },
  };
  shareOutMinimums(snapshot);
  holdPatientGroups(snapshot);
  keepHealthyFloor(snapshot, source);
  return snapshot;
}

export function groupsOfPool(snapshot: Snapshot, pool: string): Group[] {
  return [...snapshot.groups.values()].filter((group) => group.pool === pool);
}

export function membersOfPool(snapshot: Snapshot, pool: string): Member[] {
  return groupsOfPool(snapshot, pool).flatMap((group) => group.members.filter(isStaying));
}

export function groupOfInstance(snapshot: Snapshot, instance: Instance): Group | undefined {
  return snapshot.groups.get(groupIdOf(instance.pool, snapshot.pools.get(instance.pool), instance));
}

/** Whether it stands beside a server that it is about to replace. */
export function isSurge(snapshot: Snapshot, { instance }: Member): boolean {
  const old = snapshot.member(instance.replaces);
  return old?.node !== undefined && isStaying(old) && RECYCLE_ANNOTATION in old.node.annotations;
}

/** Ready, not cordoned, and not being removed by CA. */
export function healthyNodesOf(nodes: ReadonlyMap<string, Node>): Node[] {
  return [...nodes.values()].filter(
    (node) => isHealthy(node) && !hasTaint(node, CA_DELETING_TAINT),
  );
}

const UNSIZED = { minSize: 0, maxSize: 0, targetSize: 0, starting: false };

function groupOf(offering: Offering, room: Room): Group {
  const { id, pool, serverType, location, rank, template, price, flaggedUnavailable } = offering;
  const offer = { id, pool, serverType, location, rank, template, price, flaggedUnavailable, room };
  const { scaleDown } = offering.settings;
  return { ...offer, ...UNSIZED, scaleDown, offering, members: [], failures: [] };
}

function leftoverGroupOf(id: string, instance: Instance, { scaleDown }: Pool | Config): Group {
  const { pool, serverType, location, price } = instance;
  const reason = `the config no longer lists ${serverType} in ${location} for it`;
  const room = { count: 0, limit: "removed", reason };
  const offer = { id, pool, serverType, location, price, room, flaggedUnavailable: false };
  const rest = { rank: Infinity, template: undefined, offering: undefined };
  return { ...offer, ...rest, ...UNSIZED, scaleDown, members: [], failures: [] };
}

/** CA checks each group on its own, so the shares have to add up to the pool's min. */
function shareOutMinimums(snapshot: Snapshot): void {
  const unshared = new Map(snapshot.config.pools.map(({ name, min }) => [name, min]));
  const sizeOf = (group: Group): number => group.members.filter(isStaying).length;
  for (const group of snapshot.groups.values()) {
    const surge = group.members.filter((m) => isStaying(m) && isSurge(snapshot, m)).length;
    const left = unshared.get(group.pool) ?? 0;
    const share = Math.min(left, sizeOf(group) - surge);
    unshared.set(group.pool, left - share);
    group.minSize = snapshot.standstill ? group.targetSize : share + (share > 0 ? surge : 0);
  }
  for (const [pool, missing] of unshared) {
    const first = snapshot.groups.get(pool);
    if (first) first.minSize = Math.min(first.maxSize, first.minSize + missing);
  }
}

/** While a node starts, its group gives CA no options, and CA's own flags may be less patient. */
function holdPatientGroups({ groups, config }: Snapshot): void {
  const unneededMs = config.scaleDown.unneededMs ?? STOCK_SCALE_DOWN.unneededMs;
  const threshold = config.scaleDown.utilizationThreshold ?? STOCK_SCALE_DOWN.utilizationThreshold;
  for (const group of groups.values()) {
    const { scaleDown: own, starting, members } = group;
    const patient =
      (own.unneededMs ?? 0) > unneededMs || (own.utilizationThreshold ?? 1) < threshold;
    if (patient && starting && members.some(({ joined }) => joined)) {
      group.minSize = Math.max(group.minSize, group.targetSize);
    }
  }
}

/** We cannot tell which nodes CA would remove, so the groups take turns at going first. */
function keepHealthyFloor(snapshot: Snapshot, { nodes, healthyFloor }: SnapshotSource): void {
  if (healthyFloor === 0) return;
  let spare = Math.max(0, healthyNodesOf(nodes).length - healthyFloor);
  const groups = [...snapshot.groups.values()].filter((it) => it.targetSize > it.minSize);
  // CA's clock for an idle node runs only while its group may shrink.
  const turnMs = Math.max(0, ...groups.map((it) => it.scaleDown.unneededMs ?? 0)) + TURN_MARGIN_MS;
  const first = Math.floor(snapshot.at / turnMs) % groups.length;
  for (const group of [...groups.slice(first), ...groups.slice(0, first)]) {
    const allowed = Math.min(spare, group.targetSize - group.minSize);
    group.minSize = group.targetSize - allowed;
    spare -= allowed;
  }
}
