import { isSurge } from "../fleet/member.js";
import { usageWith } from "../fleet/room.js";
import {
  groupsOfPool,
  membersOfPool,
  roomAt,
  type Group,
  type Snapshot,
} from "../fleet/snapshot.js";
import { byChoice } from "../model/node-group.js";
import type { Launch } from "./launch.js";

/** The servers that the pools lack for their min, which CA does not buy by default. */
export function planMinimums(snapshot: Snapshot): Launch[] {
  const launches: Launch[] = [];
  let { usage } = snapshot;
  for (const { name, min } of snapshot.pools.values()) {
    let lacking = min && min - lastingSize(snapshot, name);
    for (const group of lacking > 0 ? inOrderOfChoice(groupsOfPool(snapshot, name)) : []) {
      const count = lacking && Math.min(lacking, roomAt(snapshot, group, usage).count);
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

function lastingSize(snapshot: Snapshot, pool: string): number {
  const members = membersOfPool(snapshot, pool).filter((member) => !isSurge(snapshot, member));
  return members.length + snapshot.unlabelled.filter((it) => it.pool === pool).length;
}

/** The groups of one pool that the config still lists, best first. */
export function inOrderOfChoice(groups: readonly Group[]): Group[] {
  return groups.filter(({ offering }) => offering).toSorted(byChoice);
}
