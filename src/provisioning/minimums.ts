import type { Fleet } from "../fleet/fleet.js";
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
import { sleep } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";
import type { Launch } from "./launch.js";
import { startPurchases } from "./purchases.js";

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

/** So that creates that fail at once are not ordered again at once. */
const REST_MS = 5 * SECOND;

/** Each runs on a Snapshot that has the purchases of those before it. */
const PLANNERS: readonly ((snapshot: Snapshot) => Launch[])[] = [planMinimums];

/** Buys the servers that CA does not ask for. */
export function startMinimums(fleet: Fleet): void {
  const { context } = fleet;

  function launch({ group, count, boughtFor, event }: Launch): void {
    fleet.order(group.id, count, { boughtFor });
    context.recorder.record({ ...event, pool: group.pool });
  }

  async function pass(): Promise<void> {
    if (PLANNERS.every((plan) => plan(fleet.snapshot()).length === 0)) return;
    await fleet.autoscalerLoop.betweenLoops(() => {
      for (const plan of PLANNERS) plan(fleet.snapshot()).forEach(launch);
    });
    await sleep(context.clock, REST_MS, context.signal);
  }

  const timing = { intervalMs: 30 * SECOND, gapMs: SECOND / 4 };
  const loop = startLoop(context, { name: "provisioning", ...timing, pass });
  fleet.onChange(() => loop.wake());
  startPurchases(fleet);
}
