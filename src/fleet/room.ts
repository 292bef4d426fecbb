import type { Config } from "../config/model.js";
import { recycleOf } from "../config/recycle.js";
import { poolAt } from "../config/schedules.js";
import { roomInBudget } from "../cost/budget.js";
import {
  addFootprint,
  footprintOf,
  NO_FOOTPRINT,
  roomUnder,
  tightest,
  type Footprint,
} from "../cost/ceilings.js";
import type { Server } from "../hetzner/resources.js";
import { noRoom, type Room } from "../model/limits.js";
import { isLaunchable, type Offering } from "../offerings/offering.js";
import { addCount } from "../units/count.js";
import { budgetUsageWith, type BudgetUsage } from "./budget.js";
import { detailsOfOrder, type Instance } from "./instance.js";

export const SERVERS_PER_NETWORK = 100;

/** How much is taken of everything that has a ceiling. */
export interface Usage {
  /** The room is asked for a replacement, which may take its pool above its max by `recycle.surge`. */
  replacing?: boolean;
  footprint: Footprint;
  byPool: ReadonlyMap<string, number>;
  byNetwork: ReadonlyMap<number, number>;
  /** Left out where a purchase replaces a server, since the budget never refuses that. */
  budget?: BudgetUsage;
}

/** What is not ours to remove, but takes room all the same. */
export interface Neighbours {
  nodes: number;
  servers: readonly Server[];
  /** Names that are reserved for servers outside the pools, which may exist by now. */
  slots: readonly string[];
}

export function usageOf(instances: readonly Instance[], neighbours: Neighbours): Usage {
  const { nodes, servers, slots } = neighbours;
  const unlisted = slots.filter((slot) => !servers.some(({ name }) => name === slot));
  let footprint = {
    ...NO_FOOTPRINT,
    maxNodesTotal: BigInt(nodes),
    serverLimit: BigInt(servers.length + unlisted.length),
  };
  const byPool = new Map<string, number>();
  const byNetwork = new Map<number, number>();
  // Most servers are alike, and counting them is far cheaper than adding each to every total.
  const kinds = new Map<string, { like: Instance; count: number }[]>();
  for (const instance of instances) {
    const ofPool = kinds.get(instance.pool) ?? [];
    const kind = ofPool.find(
      ({ like }) => like.footprint === instance.footprint && like.networkId === instance.networkId,
    );
    if (kind) kind.count++;
    else if (ofPool.push({ like: instance, count: 1 }) === 1) kinds.set(instance.pool, ofPool);
  }
  const byFootprint = new Map<Footprint, number>();
  for (const [pool, ofPool] of kinds) {
    for (const { like, count } of ofPool) {
      addCount(byFootprint, like.footprint, count);
      addCount(byPool, pool, count);
      if (like.networkId !== undefined) addCount(byNetwork, like.networkId, count);
    }
  }
  for (const [each, count] of byFootprint) footprint = addFootprint(footprint, each, count);
  for (const server of servers) for (const id of server.networkIds) addCount(byNetwork, id, 1);
  return { footprint, byPool, byNetwork };
}

type Moment = { config: Config; at: number };

/** The room that the pool's max, the limits, the network and the budget leave for this offering. */
export function roomOf(offering: Offering, { config, at }: Moment, usage: Usage): Room {
  const { limits } = config;
  const { settings, launchSpec, price, problem = "" } = offering;
  if (!launchSpec) return noRoom("settings", problem);
  if (!price && limits.maxMonthlyCost !== undefined) {
    const reason =
      `Hetzner names no price for ${offering.serverType} in ${offering.location}, ` +
      "so it cannot be bought under limits.maxMonthlyCost";
    return noRoom("price", reason);
  }
  const size = usage.byPool.get(settings.name) ?? 0;
  const { max } = poolAt(settings, at);
  const whose = max === settings.max ? "its max" : "the max that its schedules give it now";
  const surge = (usage.replacing && recycleOf(config, settings).surge) || 0;
  const inPool: Room = {
    count: Math.max(0, max + surge - size),
    limit: "max",
    reason: `${whose} is ${max}, with ${size} in use; raise it to ${Math.max(size - surge, max) + 1} to allow more`,
  };
  const each = footprintOf(launchSpec.type, price?.monthly ?? 0n);
  const rooms = roomUnder(limits, usage.footprint, each);
  if (launchSpec.network) {
    const attached = usage.byNetwork.get(launchSpec.network.id) ?? 0;
    const reason =
      `Hetzner allows ${SERVERS_PER_NETWORK} servers in a network, and "${launchSpec.network.name}" ` +
      `has ${attached}; more need a pool on another network`;
    rooms.push({ count: Math.max(0, SERVERS_PER_NETWORK - attached), limit: "network", reason });
  }
  const { budget } = usage;
  if (budget) rooms.push(roomInBudget(budget, price, budget.short.get(settings.name) ?? 0));
  return tightest(inPool, ...rooms);
}

/** The usage after buying so many servers of the offering. */
export function usageWith(usage: Usage, offering: Offering | undefined, count: number): Usage {
  if (!isLaunchable(offering)) return usage;
  const { footprint, networkId } = detailsOfOrder(offering);
  const plus = <K>(counts: ReadonlyMap<K, number>, key: K | undefined): ReadonlyMap<K, number> =>
    key === undefined ? counts : new Map(counts).set(key, (counts.get(key) ?? 0) + count);
  return {
    footprint: addFootprint(usage.footprint, footprint, count),
    byPool: plus(usage.byPool, offering.pool),
    byNetwork: plus(usage.byNetwork, networkId),
    budget: usage.budget && budgetUsageWith(usage.budget, offering, count),
  };
}
