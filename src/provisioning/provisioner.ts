import type { Fleet } from "../fleet/fleet.js";
import { SPARE } from "../fleet/min-sizes.js";
import type { Snapshot } from "../fleet/snapshot.js";
import type { Workloads } from "../kubernetes/workloads.js";
import { sleep } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";
import type { Event } from "../state/event-recorder.js";
import { during } from "../state/leader-context.js";
import { counted } from "../units/count.js";
import { SECOND } from "../units/duration.js";
import { describeLaunch, planMinimums, type Launch } from "./minimums.js";
import { planSpare, sparePodsOf } from "./spare.js";

/** A new leader is still listing the pods. */
const FIRST_READ_TRIES = 5;

/** So that creates that fail at once are not ordered again at once. */
const REST_MS = 5 * SECOND;

/** Between CA's loops, and by a plan for the fleet as it is then. */
async function carryOut(fleet: Fleet, plan: (snapshot: Snapshot) => Launch[]): Promise<void> {
  const { recorder, clock, signal } = fleet.context;
  await fleet.autoscalerLoop.betweenLoops(() => {
    for (const launch of plan(fleet.snapshot())) {
      const { group, count, reason, boughtFor } = launch;
      fleet.order(group.id, count, { boughtFor });
      recorder.record({ reason, message: describeLaunch(launch), pool: group.pool });
    }
  });
  await sleep(clock, REST_MS, signal);
}

/** Buys the servers that the pools lack for their min. */
export function startMinimums(fleet: Fleet): void {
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
}

/** Pods come and go without a change to the fleet. */
const SPARE_INTERVAL_MS = 3 * SECOND;
/** A first list of all pods can take this long. */
const UNREAD_PATIENCE_MS = 30 * SECOND;

/** Buys the pools' spare room, and stores what CA has to leave of each group. */
export function startSpare(fleet: Fleet): void {
  const { context } = fleet;
  const { store, recorder, clock } = context;
  let unreadSince: number | undefined;

  async function pass(): Promise<number | void> {
    if (![...fleet.snapshot().pools.values()].some(sparePodsOf)) {
      store.set(SPARE, SPARE.empty);
      return recorder.setConditions("spare", []);
    }
    const workloads = await context.workloads.read();
    if (typeof workloads === "string") reportUnread(workloads);
    else if (report(workloads)) await buy(workloads);
    return SPARE_INTERVAL_MS;
  }

  async function buy(workloads: Workloads): Promise<void> {
    // A min's servers bring room too, so they go first.
    await carryOut(fleet, (snapshot) =>
      planMinimums(snapshot).length > 0
        ? []
        : planSpare(snapshot, workloads).flatMap((it) => it.launches),
    );
  }

  /** Returns whether something is to be bought. */
  function report(workloads: Workloads): boolean {
    unreadSince = undefined;
    const plans = planSpare(fleet.snapshot(), workloads);
    const entries = plans.map(({ pool, room, keep }) => [pool, { room, keep }] as const);
    store.set(SPARE, Object.fromEntries(entries));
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
