import type { Bill } from "../cost/billing.js";
import { ceilingsOf, footprintOf, roomUnder } from "../cost/ceilings.js";
import { ROLLOUT } from "../disruption/status.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Member } from "../fleet/member.js";
import { groupsOfPool, type Group, type Snapshot } from "../fleet/snapshot.js";
import { LIMIT_NAMES } from "../model/limits.js";
import { ZONE_LABEL } from "../model/names.js";
import type { Node } from "../model/node.js";
import { entryOf } from "../model/stored.js";
import { PURCHASES } from "../provisioning/purchases.js";
import type { DatedEvent } from "../state/event-recorder.js";
import { SECOND } from "../units/duration.js";
import { formatMoney, sumOf, type Money } from "../units/money.js";
import { conditionsNow, shortfallOf } from "./conditions.js";
import { monthStatusOf } from "./month.js";
import {
  optionalTimestampOf,
  SERVER_STATES,
  timestampOf,
  type CeilingStatus,
  type CostStatus,
  type EntryStatus,
  type FleetStatus,
  type GroupStatus,
  type NodeCount,
  type PoolStatus,
  type ServerStatus,
  type Status,
} from "./status.js";

/** Longer than a slow answer, or than the first retries of a request that fails by chance. */
const SILENCE_MS = 10 * SECOND;

interface ProcessFacts {
  cluster: string;
  now: number;
  /** What the last reload met. */
  configFault?: string;
  /** When each port's certificate expires. Undefined for a port without TLS. */
  certificates: Readonly<Record<string, number | undefined>>;
  /** Undefined unless the process leads and has loaded. */
  fleet: Fleet | undefined;
  whyNotLeading: string;
}

/** Fields are copied one by one, so that nothing of the config or a request can slip in. */
export function statusOf(facts: ProcessFacts): Status {
  const { cluster, configFault, fleet, whyNotLeading } = facts;
  // Ages are counted from this, and a leader's times are Hetzner's even if the system's are wrong.
  const now = fleet?.context.clock.now() ?? facts.now;
  const certificates = Object.entries(facts.certificates).flatMap(([port, expiresAt]) =>
    expiresAt === undefined ? [] : { port, expiresAt: timestampOf(expiresAt) },
  );
  const configFaulty = configFault !== undefined;
  const common = { cluster, at: timestampOf(now), configFaulty, configFault, certificates };
  if (!fleet) return { ...common, leading: false, whyNotLeading };
  return { ...common, leading: true, ...fleetStatusOf(fleet) };
}

function fleetStatusOf(fleet: Fleet): FleetStatus {
  const { recorder, nodes, store, hetzner, clock } = fleet.context;
  const snapshot = fleet.snapshot();
  const { members, standstill } = snapshot;
  const bills = fleet.billing.byPool;
  const pools = [...snapshot.pools.keys(), ...snapshot.usage.byPool.keys(), ...bills.keys()];
  const rollout = store.get(ROLLOUT);
  const purchases = store.get(PURCHASES);
  const boughtFor = new Map(
    purchases.flatMap((it) => it.servers.map((name) => [name, it.boughtFor])),
  );
  const silentSince = hetzner.unansweredSince() ?? Infinity;
  return {
    currency: fleet.offerings.catalog.pricing.currency,
    ...monthStatusOf(fleet),
    cost: costOf(members, [...bills.values()]),
    ceilings: ceilingStatusesOf(snapshot),
    pools: [...new Set(pools)].map((name) => poolStatusOf(fleet, name, bills.get(name))),
    servers: members
      .map((it) => ({ ...serverStatusOf(it), boughtFor: boughtFor.get(it.instance.name) }))
      .sort((a, b) => a.name.localeCompare(b.name)),
    nodes: nodeCountsOf([...nodes.nodes.values()], members),
    rollout: { state: rollout.state, remaining: rollout.remaining, nodes: rollout.nodes },
    standstill: standstill && { limit: standstill.limit, reason: standstill.reason },
    hetznerSilentSince:
      clock.now() - silentSince > SILENCE_MS ? timestampOf(silentSince) : undefined,
    autoscaler: {
      lastCalledAt: optionalTimestampOf(fleet.autoscalerLoop.lastCalledAt),
      silentSince: optionalTimestampOf(fleet.autoscalerLoop.silentSince),
    },
    conditions: conditionsNow(fleet).map(entryStatusOf),
    decisions: recorder.decisions.map(entryStatusOf),
    purchases: purchases.map((it) => ({ ...it, at: timestampOf(it.at) })),
    readAt: {
      servers: timestampOf(fleet.inventory.listedAt),
      nodes: timestampOf(nodes.confirmedAt),
      catalog: timestampOf(fleet.offerings.readAt),
    },
  };
}

function costOf(members: readonly Member[], bills: readonly Bill[]): CostStatus {
  const prices = members.flatMap(({ instance }) => instance.price ?? []);
  const total = (amounts: Money[]): string => formatMoney(sumOf(amounts));
  return {
    hourly: total(prices.map(({ hourly }) => hourly)),
    monthly: total(prices.map(({ monthly }) => monthly)),
    unpriced: members.length - prices.length,
    billedHours: bills.reduce((sum, { hours }) => sum + hours, 0),
    billed: total(bills.map(({ cost }) => cost)),
  };
}

function ceilingStatusesOf({ config, usage, groups, pools }: Snapshot): CeilingStatus[] {
  const limits = new Map(ceilingsOf(config.limits).map(({ name, ceiling }) => [name, ceiling]));
  const holdsBack = new Map<string, string[]>(LIMIT_NAMES.map((name) => [name, []]));
  for (const { id, room, offering, price } of groups.values()) {
    if (room.count > 0 || !offering?.launchSpec || pools.get(offering.pool)?.max === 0) continue;
    const each = footprintOf(offering.launchSpec.type, price?.monthly ?? 0n);
    for (const { count, limit } of roomUnder(config.limits, usage.footprint, each)) {
      if (count === 0) holdsBack.get(limit)?.push(id);
    }
  }
  return LIMIT_NAMES.map((name) => {
    const text = name === "maxMonthlyCost" ? formatMoney : String;
    const limit = limits.get(name);
    return {
      name,
      limit: limit === undefined ? undefined : text(limit),
      used: text(usage.footprint[name]),
      holdsBack: holdsBack.get(name) ?? [],
    };
  });
}

function poolStatusOf(fleet: Fleet, name: string, bill: Bill | undefined): PoolStatus {
  const snapshot = fleet.snapshot();
  const settings = snapshot.pools.get(name);
  const groups = groupsOfPool(snapshot, name);
  const members = groups.flatMap((group) => group.members);
  const states = members.map(stateOf);
  const counts = SERVER_STATES.map((state) => [state, states.filter((s) => s === state).length]);
  return {
    name,
    configured: settings !== undefined,
    min: settings?.min ?? 0,
    max: settings?.max ?? 0,
    size: members.length,
    short: shortfallOf(settings, groups) || undefined,
    spare: settings?.spare?.pods
      ? {
          pods: settings.spare.pods,
          room: Math.min(settings.spare.pods, entryOf(snapshot.spare, name)?.room ?? 0),
        }
      : undefined,
    servers: Object.fromEntries(counts) as PoolStatus["servers"],
    blockedBy: groups.some(({ room }) => room.count > 0) ? undefined : groups[0]?.room.limit,
    cost: costOf(members, bill ? [bill] : []),
    groups: groups.map(groupStatusOf),
  };
}

function groupStatusOf(group: Group): GroupStatus {
  const { id, serverType, location, members, price, room, offering } = group;
  const flag = group.flaggedUnavailable ? "flagged" : "available";
  return {
    id,
    serverType,
    location,
    size: members.length,
    monthlyPrice: price && formatMoney(price.monthly),
    stock: room.limit === "stock" ? "soldOut" : flag,
    recentlySoldOut: offering && group.lastRefusal?.limit === "stock",
    room,
  };
}

function stateOf({ instance, node, joined }: Member): ServerStatus["state"] {
  if (instance.phase === "deleting") return "deleting";
  if (!instance.server) return "ordered";
  if (!joined) return "starting";
  return node?.ready ? "ready" : "notReady";
}

function serverStatusOf(member: Member): ServerStatus {
  const { name, pool, serverType, location, server, record, price } = member.instance;
  return {
    name,
    id: server?.id,
    pool,
    serverType,
    location,
    state: stateOf(member),
    createdAt: server && timestampOf(server.createdAt),
    talos: record.talos,
    kubernetes: member.node?.kubeletVersion || record.kubernetes,
    monthlyPrice: price && formatMoney(price.monthly),
  };
}

function nodeCountsOf(nodes: readonly Node[], members: readonly Member[]): NodeCount[] {
  const ours = new Set(members.map(({ node }) => node?.name));
  const counts = new Map<string, NodeCount>();
  for (const { name, labels, osImage: os, kubeletVersion: kubernetes } of nodes) {
    const site = labels[ZONE_LABEL] ?? "";
    const key = JSON.stringify([site, kubernetes, os]);
    const count = counts.get(key) ?? { site, os, kubernetes, autoscaled: 0, static: 0 };
    count[ours.has(name) ? "autoscaled" : "static"]++;
    counts.set(key, count);
  }
  return [...counts].sort(([a], [b]) => a.localeCompare(b)).map(([, count]) => count);
}

function entryStatusOf({ at, reason, message, warning = false, pool }: DatedEvent): EntryStatus {
  return { at: timestampOf(at), reason, message, warning, pool };
}
