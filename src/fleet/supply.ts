// The fleet as the search for the cheapest plan takes it.
import { reserveFor } from "../cost/budget.js";
import { ceilingsOf, footprintOf } from "../cost/ceilings.js";
import type { NodeGroup } from "../model/node-group.js";
import type { Allowance } from "../scheduling/cheapest-plan.js";
import { addCount, type Counts } from "../units/count.js";
import { isStarting, type Member } from "./member.js";
import { SERVERS_PER_NETWORK, type Usage } from "./room.js";
import type { Snapshot } from "./snapshot.js";

/** What is left under each limit that several groups share, for a plan that mixes them. */
export function allowancesOf(snapshot: Snapshot, usage: Usage = snapshot.usage): Allowance[] {
  const { config, groups, pools, offerings } = snapshot;
  const specOf = ({ id }: NodeGroup) => groups.get(id)?.offering?.launchSpec;
  const ceilings = ceilingsOf(config.limits).map(({ name, ceiling }) => ({
    left: Number(ceiling - usage.footprint[name]),
    takes(group: NodeGroup): number {
      const type = specOf(group)?.type;
      return type ? Number(footprintOf(type, group.price?.monthly ?? 0n)[name]) : 0;
    },
  }));
  const maxima = [...pools.values()].map(({ name, max }) => ({
    left: max - (usage.byPool.get(name) ?? 0),
    takes: ({ pool }: NodeGroup) => Number(pool === name),
  }));
  const networkIds = new Set(offerings.flatMap(({ launchSpec }) => launchSpec?.network?.id ?? []));
  const networks = [...networkIds].map((id) => ({
    left: SERVERS_PER_NETWORK - (usage.byNetwork.get(id) ?? 0),
    takes: (group: NodeGroup) => Number(specOf(group)?.network?.id === id),
  }));
  const budgets = [usage.budget ?? []].flat().map((it) => ({
    left: Number(it.budget.monthly - it.spent - it.setAside),
    // The budget never refuses a pool that is short of its min.
    takes: ({ pool, price }: NodeGroup) => (it.short.get(pool) ? 0 : Number(reserveFor(it, price))),
  }));
  return [...ceilings, ...maxima, ...networks, ...budgets];
}

/** How many servers of each group are on their way to Pending pods, as a replacement is not. */
export function startingIn({ groups }: Snapshot, orderedSince = -Infinity): Counts<NodeGroup> {
  const isAwaited = (member: Member): boolean => {
    const { joined, replaces, orderedAt = -Infinity } = member.instance;
    return isStarting(member) && !joined && !replaces && orderedAt >= orderedSince;
  };
  const starting = new Map<NodeGroup, number>();
  for (const group of groups.values())
    addCount(starting, group, group.members.filter(isAwaited).length);
  return starting;
}
