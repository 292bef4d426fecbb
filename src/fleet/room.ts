import type { Server } from "../hetzner/resources.js";
import {
  footprintOf,
  LIMIT_NAMES,
  NO_FOOTPRINT,
  roomUnder,
  tightest,
  type Footprint,
  type Limits,
  type Room,
} from "../sizing/ceilings.js";
import type { Blueprint } from "./blueprint.js";
import type { Instance } from "./instance.js";

export const SERVERS_PER_NETWORK = 100;

/** How much is taken of everything that has a ceiling. */
export interface Usage {
  footprint: Footprint;
  byPool: ReadonlyMap<string, number>;
  byNetwork: ReadonlyMap<number, number>;
}

/** What is not ours to remove, but takes room all the same. */
export interface Neighbours {
  nodes: number;
  servers: readonly Server[];
  /** Names that are reserved for servers outside the pools, which may exist by now. */
  slots: ReadonlySet<string>;
}

export function usageOf(
  instances: readonly Pick<Instance, "pool" | "footprint" | "networkId">[],
  { nodes, servers, slots }: Neighbours,
): Usage {
  const unlisted = [...slots].filter((slot) => !servers.some(({ name }) => name === slot));
  const footprint = {
    ...NO_FOOTPRINT,
    maxNodesTotal: BigInt(nodes),
    serverLimit: BigInt(servers.length + unlisted.length),
  };
  const byPool = new Map<string, number>();
  const byNetwork = new Map<number, number>();
  const count = <K>(counts: Map<K, number>, key: K): unknown =>
    counts.set(key, (counts.get(key) ?? 0) + 1);
  for (const instance of instances) {
    for (const name of LIMIT_NAMES) footprint[name] += instance.footprint[name];
    count(byPool, instance.pool);
    if (instance.networkId !== undefined) count(byNetwork, instance.networkId);
  }
  for (const server of servers) for (const id of server.networkIds) count(byNetwork, id);
  return { footprint, byPool, byNetwork };
}

/** The room that the pool's max, the limits and the network leave for this blueprint's servers. */
export function roomOf(blueprint: Blueprint, limits: Limits, usage: Usage): Room {
  const { settings, recipe, price, problem = "" } = blueprint;
  if (!recipe) return { count: 0, limit: "settings", reason: problem };
  if (!price && limits.maxMonthlyCost !== undefined) {
    const reason =
      `Hetzner names no price for ${blueprint.serverType} in ${blueprint.location}, ` +
      "so it cannot be bought under limits.maxMonthlyCost";
    return { count: 0, limit: "price", reason };
  }
  const size = usage.byPool.get(settings.name) ?? 0;
  const inPool = {
    count: Math.max(0, settings.max - size),
    limit: "max",
    reason: `its max is ${settings.max}, with ${size} in use; raise it to allow more`,
  };
  const each = footprintOf(recipe.type, price?.monthly ?? 0n);
  const rooms = roomUnder(limits, usage.footprint, each);
  if (recipe.network) {
    const attached = usage.byNetwork.get(recipe.network.id) ?? 0;
    const reason =
      `Hetzner allows ${SERVERS_PER_NETWORK} servers in a network, and "${recipe.network.name}" ` +
      `has ${attached}; more need a pool on another network`;
    rooms.push({ count: Math.max(0, SERVERS_PER_NETWORK - attached), limit: "network", reason });
  }
  return tightest(inPool, ...rooms);
}

/** Whether removing a server could make room, as it cannot when the type is sold out. */
export function isCeiling({ limit }: Room): boolean {
  return ["max", "network", ...LIMIT_NAMES].includes(limit);
}
