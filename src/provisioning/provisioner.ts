import type { Fleet } from "../fleet/fleet.js";
import type { Workloads } from "../kubernetes/workloads.js";
import { sleep } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";
import { carryOut } from "./launch.js";
import { planMinimums } from "./minimums.js";
import { startPurchases } from "./purchases.js";
import { keepSpare } from "./spare-keeper.js";

/** A new leader is still listing the pods. */
const FIRST_READ_TRIES = 5;

/** Buys the servers that CA does not ask for. */
export function startProvisioner(fleet: Fleet): void {
  const { context } = fleet;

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
    if (planMinimums(fleet.snapshot()).length === 0) return;
    const workloads = await readWorkloads();
    await carryOut(fleet, (snapshot) => planMinimums(snapshot, workloads));
  }

  const timing = { intervalMs: 30 * SECOND, gapMs: SECOND / 4 };
  const loop = startLoop(context, { name: "provisioning", ...timing, pass });
  fleet.onChange(() => loop.wake());
  keepSpare(fleet);
  startPurchases(fleet);
}
