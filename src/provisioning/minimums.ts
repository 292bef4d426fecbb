import { isSurge } from "../fleet/member.js";
import { usageWith } from "../fleet/room.js";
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
import { NO_RESOURCES } from "../model/node.js";
import { awaitsNode } from "../model/pod.js";
import { alikePods } from "../scheduling/batches.js";
import { cheapestPlan, type Supply } from "../scheduling/cheapest-plan.js";
import { afterDaemons } from "../scheduling/fit.js";
import { Simulator } from "../scheduling/simulator.js";
import type { Launch } from "./launch.js";

/** The servers that the pools lack for their min, which CA does not buy by default. */
export function planMinimums(snapshot: Snapshot, workloads?: Workloads): Launch[] {
  const launches: Launch[] = [];
  let { usage } = snapshot;
  for (const { name, min, choosesType } of snapshot.pools.values()) {
    let lacking = min && min - lastingSize(snapshot, name);
    if (lacking <= 0) continue;
    const groups = inOrderOfChoice(groupsOfPool(snapshot, name));
    const choices =
      choosesType && workloads
        ? plannedChoices(groups, workloads, {
            allowances: allowancesOf(snapshot, usage),
            upcoming: startingIn(snapshot),
          })
        : groups.map((group) => [group, Infinity] as const);
    for (const [group, most] of choices) {
      const count = lacking && Math.min(lacking, most, roomAt(snapshot, group, usage).count);
      if (count === 0) continue;
      const boughtFor = `its min of ${min}`;
      const message = `Adding ${count} to ${group.id} to keep ${boughtFor}`;
      launches.push({ group, count, boughtFor, event: { reason: "KeepMinimum", message } });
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
  supply: Omit<Supply<Group>, "groups">,
): (readonly [Group, number])[] {
  const batches = alikePods(pods.filter(awaitsNode)).map(({ 0: pod, length: count }) => ({
    name: pod.name,
    pod,
    count,
  }));
  const { purchases } = cheapestPlan(new Simulator({ daemons }), batches, { groups, ...supply });
  const holdsDaemons = ({ template }: Group): boolean => {
    const { millicores, memoryBytes } = template
      ? afterDaemons(template, daemons).allocatable
      : NO_RESOURCES;
    return millicores >= 0 && memoryBytes >= 0;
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
