import type { Pool } from "../config/model.js";
import type { Fleet } from "../fleet/fleet.js";
import {
  groupsOfPool,
  isSurge,
  membersOfPool,
  type Group,
  type Snapshot,
} from "../fleet/snapshot.js";
import { byChoice } from "../model/node-group.js";
import { sleep } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";

/** So that creates that fail at once are not ordered again at once. */
const REST_MS = 5 * SECOND;

/** Keeps every pool at its min, which CA does not do by default. */
export function startMinimums(fleet: Fleet): void {
  const { context } = fleet;

  function refill(pool: Pool): void {
    for (
      let order = orderFor(fleet.snapshot(), pool);
      order;
      order = orderFor(fleet.snapshot(), pool)
    ) {
      fleet.order(order.group.id, order.count);
      const message = `Adding ${order.count} to ${order.group.id} to keep its min of ${pool.min}`;
      context.recorder.record({ reason: "KeepMinimum", message, pool: pool.name });
    }
  }

  async function pass(): Promise<void> {
    const { pools } = context.config.current;
    if (!pools.some((pool) => pool.min > 0 && orderFor(fleet.snapshot(), pool))) return;
    await fleet.autoscalerLoop.betweenLoops(() => context.config.current.pools.forEach(refill));
    await sleep(context.clock, REST_MS, context.signal);
  }

  const timing = { intervalMs: 30 * SECOND, gapMs: SECOND / 4 };
  const loop = startLoop(context, { name: "keeping minimums", ...timing, pass });
  fleet.onChange(() => loop.wake());
}

function orderFor(snapshot: Snapshot, pool: Pool): { group: Group; count: number } | undefined {
  const size = membersOfPool(snapshot, pool.name).filter(
    (member) => !isSurge(snapshot, member),
  ).length;
  const group = inOrderOfChoice(groupsOfPool(snapshot, pool.name)).find(
    ({ room }) => room.count > 0,
  );
  if (!group || size >= pool.min) return undefined;
  return { group, count: Math.min(pool.min - size, group.room.count) };
}

/** The groups of one pool that the config still lists, best first. */
export function inOrderOfChoice(groups: readonly Group[]): Group[] {
  return groups.filter(({ offering }) => offering).toSorted(byChoice);
}
