import type { Pool } from "../config/model.js";
import type { Fleet } from "../fleet/fleet.js";
import { groupsOfPool, isSurge, membersOfPool, type FleetView, type Group } from "../fleet/view.js";
import { SECOND, sleep } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";
import { byChoice } from "../sizing/offer.js";

/** So that creates that fail at once are not ordered again at once. */
const REST_MS = 5 * SECOND;

/** Keeps every pool at its min, which CA does not do by default. */
export function startMinimums(fleet: Fleet): void {
  const { term } = fleet;

  function refill(pool: Pool): void {
    for (let order = orderFor(fleet.view(), pool); order; order = orderFor(fleet.view(), pool)) {
      fleet.order(order.group.id, order.count);
      const message = `Adding ${order.count} to ${order.group.id} to keep its min of ${pool.min}`;
      term.journal.record({ reason: "KeepMinimum", message, pool: pool.name });
    }
  }

  async function pass(): Promise<void> {
    const { pools } = term.config.current;
    if (!pools.some((pool) => pool.min > 0 && orderFor(fleet.view(), pool))) return;
    await fleet.turns.betweenLoops(() => term.config.current.pools.forEach(refill));
    await sleep(term.clock, REST_MS, term.signal);
  }

  const timing = { intervalMs: 30 * SECOND, gapMs: SECOND / 4 };
  const loop = startLoop(term, { name: "keeping minimums", ...timing, pass });
  fleet.onChange(() => loop.wake());
}

function orderFor(view: FleetView, pool: Pool): { group: Group; count: number } | undefined {
  const size = membersOfPool(view, pool.name).filter((member) => !isSurge(view, member)).length;
  const group = inOrderOfChoice(groupsOfPool(view, pool.name)).find(({ room }) => room.count > 0);
  if (!group || size >= pool.min) return undefined;
  return { group, count: Math.min(pool.min - size, group.room.count) };
}

/** The groups of one pool that the config still lists, best first. */
export function inOrderOfChoice(groups: readonly Group[]): Group[] {
  return groups.filter(({ blueprint }) => blueprint).toSorted(byChoice);
}
