import type { Fleet } from "../fleet/fleet.js";
import { SPARE } from "../fleet/min-sizes.js";
import type { Workloads } from "../kubernetes/workloads.js";
import { sleep } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";
import type { Event } from "../state/event-recorder.js";
import { during } from "../state/leader-context.js";
import { counted } from "../units/count.js";
import { SECOND } from "../units/duration.js";
import { carryOut } from "./launch.js";
import { planMinimums } from "./minimums.js";
import { startPurchases } from "./purchases.js";
import { planSpare, sparePodsOf } from "./spare.js";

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
  fleet.onChange(loop.wake);
  keepSpare(fleet);
  startPurchases(fleet);
}

/** Pods come and go without a change to the fleet. */
const SPARE_INTERVAL_MS = 3 * SECOND;
/** A first list of all pods can take this long. */
const UNREAD_PATIENCE_MS = 30 * SECOND;

/** Buys the pools' spare room, and stores what CA has to leave of each group. */
function keepSpare(fleet: Fleet): void {
  const { context } = fleet;
  const { store, recorder, clock } = context;
  let unreadSince: number | undefined;

  async function pass(): Promise<void> {
    if (![...fleet.snapshot().pools.values()].some(sparePodsOf)) {
      store.set(SPARE, SPARE.empty);
      return recorder.setConditions("spare", []);
    }
    await attend();
    await sleep(clock, SPARE_INTERVAL_MS, context.signal);
    loop.wake();
  }

  async function attend(): Promise<void> {
    const workloads = await context.workloads.read();
    if (typeof workloads === "string") return reportUnread(workloads);
    unreadSince = undefined;
    if (!report(workloads)) return;
    // A min's servers bring room too, so they go first.
    await carryOut(fleet, (snapshot) =>
      planMinimums(snapshot).length > 0
        ? []
        : planSpare(snapshot, workloads).flatMap((it) => it.launches),
    );
  }

  /** Returns whether something is to be bought. */
  function report(workloads: Workloads): boolean {
    const plans = planSpare(fleet.snapshot(), workloads);
    store.set(
      SPARE,
      Object.fromEntries(plans.map(({ pool, room, keep }) => [pool, { room, keep }])),
    );
    const short = plans.flatMap(({ pool, pods, room, obstacle }): Event | [] => {
      if (obstacle === undefined) return [];
      const message = `${pool} has room for ${room} of its ${counted(pods, "spare pod")}: ${obstacle}`;
      return { reason: "SpareShort", message, key: pool, pool, warning: true };
    });
    recorder.setConditions("spare", short);
    return plans.some(({ launches }) => launches.length > 0);
  }

  function reportUnread(why: string): void {
    if (clock.now() - (unreadSince ??= clock.now()) < UNREAD_PATIENCE_MS) return;
    const message = `No spare room is bought: ${why}`;
    recorder.setConditions("spare", [{ reason: "SpareShort", message, warning: true }]);
  }

  const loop = startLoop(context, { name: "keeping spare room", intervalMs: 30 * SECOND, pass });
  during(context, context.config.onChange(loop.wake));
}
