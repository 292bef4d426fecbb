import { isSurge } from "../fleet/member.js";
import { usageWith, type Usage } from "../fleet/room.js";
import {
  groupsOfPool,
  membersOfPool,
  roomAt,
  type Group,
  type Snapshot,
} from "../fleet/snapshot.js";
import { allowancesOf, startingIn } from "../fleet/supply.js";
import type { Workloads } from "../kubernetes/workloads.js";
import { byChoice } from "../model/node-group.js";
import { awaitsNode } from "../model/pod.js";
import { batchesOf } from "../scheduling/batches.js";
import { cheapestPlan } from "../scheduling/cheapest-plan.js";
import { afterDaemons } from "../scheduling/fit.js";
import { Simulator } from "../scheduling/simulator.js";

/** The command to buy servers. */
export interface Launch {
  group: Group;
  count: number;
  /** The reason of its Event. */
  reason: "KeepMinimum" | "KeepSpare";
  /** Such as `its min of 2`. */
  boughtFor: string;
}

export function describeLaunch({ group, count, boughtFor }: Launch): string {
  return `Adding ${count} to ${group.id} to keep ${boughtFor}`;
}

/** The servers that the pools lack for their min, which CA 1.31 to 1.36 does not buy by default. */
export function planMinimums(snapshot: Snapshot, workloads?: Workloads): Launch[] {
  const launches: Launch[] = [];
  let { usage } = snapshot;
  for (const { name, min, choosesType } of snapshot.pools.values()) {
    let lacking = min && min - lastingSize(snapshot, name);
    if (lacking <= 0) continue;
    const groups = inOrderOfChoice(groupsOfPool(snapshot, name));
    const choices =
      choosesType && workloads
        ? plannedChoices(groups, workloads, snapshot, usage)
        : groups.map((group) => [group, Infinity] as const);
    for (const [group, most] of choices) {
      const count = lacking && Math.min(lacking, most, roomAt(snapshot, group, usage).count);
      if (count === 0) continue;
      launches.push({ group, count, reason: "KeepMinimum", boughtFor: `its min of ${min}` });
      usage = usageWith(usage, group.offering, count);
      lacking -= count;
    }
  }
  return launches;
}

/** What the plan for the Pending pods would buy anyway, and then the cheapest type that holds the DaemonSets. */
function plannedChoices(
  groups: readonly Group[],
  { pods, daemons }: Workloads,
  snapshot: Snapshot,
  usage: Usage,
): (readonly [Group, number])[] {
  const batches = batchesOf(pods.filter(awaitsNode));
  const supply = {
    groups,
    allowances: allowancesOf(snapshot, usage),
    upcoming: startingIn(snapshot),
  };
  const { purchases } = cheapestPlan(new Simulator({ daemons }), batches, supply);
  const holdsDaemons = ({ template }: Group): boolean => {
    const left = template && afterDaemons(template, daemons).allocatable;
    return !left || (left.millicores >= 0 && left.memoryBytes >= 0);
  };
  return [...purchases, ...groups.filter(holdsDaemons).map((group) => [group, Infinity] as const)];
}

function lastingSize(snapshot: Snapshot, pool: string): number {
  const members = membersOfPool(snapshot, pool).filter((member) => !isSurge(snapshot, member));
  return members.length + snapshot.unlabelled.filter((it) => it.pool === pool).length;
}

/** The groups of one pool that the config still lists, best first. */
export function inOrderOfChoice(groups: readonly Group[]): Group[] {
  return groups.filter(({ offering }) => offering).toSorted(byChoice);
}
