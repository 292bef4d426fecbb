import { ROLLOUT } from "../controllers/recycling/status.js";
import type { Bill } from "../fleet/billing.js";
import type { Fleet } from "../fleet/fleet.js";
import type { DatedEntry } from "../fleet/journal.js";
import type { Member } from "../fleet/member.js";
import { groupsOfPool, type FleetView, type Group } from "../fleet/view.js";
import { ZONE_LABEL } from "../placement/names.js";
import type { Node } from "../placement/node.js";
import { ceilingsOf, LIMIT_NAMES } from "../sizing/ceilings.js";
import { formatMoney, type Money } from "../units/money.js";
import { SERVER_STATES } from "./status.js";
import type { CeilingStatus, CostStatus, EntryStatus, FleetStatus, GroupStatus } from "./status.js";
import type { NodeCount, PoolStatus, ServerStatus, Status } from "./status.js";

interface ProcessFacts {
  cluster: string;
  now: number;
  configFaulty: boolean;
  /** When each port's certificate expires. Undefined for a port without TLS. */
  certificates: Readonly<Record<string, number | undefined>>;
  /** Undefined unless the process leads and has loaded. */
  fleet: Fleet | undefined;
  whyNotLeading: string;
}

/** Fields are copied one by one, so that nothing of the config or a request can slip in. */
export function statusOf(facts: ProcessFacts): Status {
  const { cluster, now, configFaulty, fleet, whyNotLeading } = facts;
  const certificates = Object.entries(facts.certificates).flatMap(([port, expiresAt]) =>
    expiresAt === undefined ? [] : { port, expiresAt: timeOf(expiresAt) },
  );
  const common = { cluster, at: timeOf(now), configFaulty, certificates };
  if (!fleet) return { ...common, leading: false, whyNotLeading };
  return { ...common, leading: true, ...fleetStatusOf(fleet) };
}

function fleetStatusOf(fleet: Fleet): FleetStatus {
  const { journal, nodes, notes } = fleet.term;
  const view = fleet.view();
  const members = view.members;
  const bills = fleet.billing.byPool;
  const pools = [...view.pools.keys(), ...view.usage.byPool.keys(), ...bills.keys()];
  const rollout = notes.get(ROLLOUT);
  const { standstill } = view;
  return {
    currency: fleet.blueprints.catalog.pricing.currency,
    cost: costOf(members, [...bills.values()]),
    ceilings: ceilingStatusesOf(view),
    pools: [...new Set(pools)].map((name) => poolStatusOf(fleet, name, bills.get(name))),
    servers: members.map(serverStatusOf).sort((a, b) => a.name.localeCompare(b.name)),
    nodes: nodeCountsOf([...nodes.nodes.values()], members),
    rollout: { state: rollout.state, remaining: rollout.remaining, nodes: rollout.nodes },
    standstill: standstill && { limit: standstill.limit, reason: standstill.reason },
    conditions: journal.conditions.map(entryStatusOf),
    decisions: journal.decisions.map(entryStatusOf),
    readAt: {
      servers: timeOf(fleet.inventory.listedAt),
      nodes: timeOf(nodes.confirmedAt),
      catalog: timeOf(fleet.blueprints.readAt),
    },
  };
}

function costOf(members: readonly Member[], bills: readonly Bill[]): CostStatus {
  const prices = members.flatMap(({ instance }) => instance.price ?? []);
  const total = (amounts: Money[]): string => formatMoney(amounts.reduce((a, b) => a + b, 0n));
  return {
    hourly: total(prices.map(({ hourly }) => hourly)),
    monthly: total(prices.map(({ monthly }) => monthly)),
    unpriced: members.length - prices.length,
    billedHours: bills.reduce((sum, { hours }) => sum + hours, 0),
    billed: total(bills.map(({ cost }) => cost)),
  };
}

function ceilingStatusesOf({ config, usage, groups }: FleetView): CeilingStatus[] {
  const limits = new Map(ceilingsOf(config.limits).map(({ name, ceiling }) => [name, ceiling]));
  const full = [...groups.values()].filter(({ room }) => room.count === 0);
  return LIMIT_NAMES.map((name) => {
    const text = name === "maxMonthlyCost" ? formatMoney : String;
    const limit = limits.get(name);
    return {
      name,
      limit: limit === undefined ? undefined : text(limit),
      used: text(usage.footprint[name]),
      holdsBack: full.filter(({ room }) => room.limit === name).map(({ id }) => id),
    };
  });
}

function poolStatusOf(fleet: Fleet, name: string, bill: Bill | undefined): PoolStatus {
  const view = fleet.view();
  const settings = view.pools.get(name);
  const groups = groupsOfPool(view, name);
  const members = groups.flatMap((group) => group.members);
  const states = members.map(stateOf);
  const counts = SERVER_STATES.map((state) => [state, states.filter((s) => s === state).length]);
  return {
    name,
    configured: settings !== undefined,
    min: settings?.min ?? 0,
    max: settings?.max ?? 0,
    size: members.length,
    servers: Object.fromEntries(counts) as PoolStatus["servers"],
    blockedBy: groups.some(({ room }) => room.count > 0) ? undefined : groups[0]?.room.limit,
    cost: costOf(members, bill ? [bill] : []),
    groups: groups.map((group) => groupStatusOf(fleet, group)),
  };
}

function groupStatusOf({ stock }: Fleet, group: Group): GroupStatus {
  const { id, serverType, location, members, price, room, blueprint } = group;
  const soldOut = blueprint && stock.lastRefusal(blueprint)?.limit === "stock";
  const flag = group.flaggedUnavailable ? "flagged" : "available";
  return {
    id,
    serverType,
    location,
    size: members.length,
    monthlyPrice: price && formatMoney(price.monthly),
    stock: soldOut ? "soldOut" : flag,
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
    createdAt: server && timeOf(server.createdAt),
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

function entryStatusOf({ at, reason, message, warning = false, pool }: DatedEntry): EntryStatus {
  return { at: timeOf(at), reason, message, warning, pool };
}

function timeOf(at: number): string {
  // What has never been read is dated minus infinity.
  return new Date(Math.max(0, at)).toISOString();
}
