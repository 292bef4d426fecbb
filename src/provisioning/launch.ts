import type { Fleet } from "../fleet/fleet.js";
import type { Group, Snapshot } from "../fleet/snapshot.js";
import { sleep } from "../runtime/clock.js";
import { SECOND } from "../units/duration.js";

/** The command to buy servers, and the Event that says why. */
export interface Launch {
  group: Group;
  count: number;
  /** Such as `its min of 2`. */
  boughtFor: string;
  event: { reason: string; message: string };
}

/** So that creates that fail at once are not ordered again at once. */
const REST_MS = 5 * SECOND;

/** Between CA's loops, and by a plan for the fleet as it is then. */
export async function carryOut(
  fleet: Fleet,
  plan: (snapshot: Snapshot) => Launch[],
): Promise<void> {
  const { recorder, clock, signal } = fleet.context;
  await fleet.autoscalerLoop.betweenLoops(() => {
    for (const { group, count, boughtFor, event } of plan(fleet.snapshot())) {
      fleet.order(group.id, count, { boughtFor });
      recorder.record({ ...event, pool: group.pool });
    }
  });
  await sleep(clock, REST_MS, signal);
}
