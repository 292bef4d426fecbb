import type { Fleet } from "../fleet/fleet.js";
import type { Snapshot } from "../fleet/snapshot.js";
import type { Workloads } from "../kubernetes/workloads.js";
import { sleep } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";
import type { Launch } from "./launch.js";
import { planMinimums } from "./minimums.js";
import { startPurchases } from "./purchases.js";

/** So that creates that fail at once are not ordered again at once. */
const REST_MS = 5 * SECOND;
/** A new leader is still listing the pods. */
const FIRST_READ_TRIES = 5;

/** Each runs on a Snapshot that has the purchases of those before it. */
const PLANNERS: readonly ((snapshot: Snapshot, workloads?: Workloads) => Launch[])[] = [
  planMinimums,
];

/** Buys the servers that CA does not ask for. */
export function startProvisioner(fleet: Fleet): void {
  const { context } = fleet;

  function launch({ group, count, boughtFor, event }: Launch): void {
    fleet.order(group.id, count, { boughtFor });
    context.recorder.record({ ...event, pool: group.pool });
  }

  /** Undefined if no pool needs them, or if they cannot be read. */
  async function readWorkloads(): Promise<Workloads | undefined> {
    if (!context.config.current.pools.some(({ choosesType }) => choosesType)) return undefined;
    for (let tries = 0; tries < FIRST_READ_TRIES; tries++) {
      const workloads = await context.workloads.read();
      if (typeof workloads === "object") return workloads;
      await sleep(context.clock, SECOND, context.signal);
    }
    return undefined;
  }

  async function pass(): Promise<void> {
    if (PLANNERS.every((plan) => plan(fleet.snapshot()).length === 0)) return;
    const workloads = await readWorkloads();
    await fleet.autoscalerLoop.betweenLoops(() => {
      for (const plan of PLANNERS) plan(fleet.snapshot(), workloads).forEach(launch);
    });
    await sleep(context.clock, REST_MS, context.signal);
  }

  const timing = { intervalMs: 30 * SECOND, gapMs: SECOND / 4 };
  const loop = startLoop(context, { name: "provisioning", ...timing, pass });
  fleet.onChange(() => loop.wake());
  startPurchases(fleet);
}
