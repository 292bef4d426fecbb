import { z } from "zod";
import type { Fleet } from "../fleet/fleet.js";
import { healthyNodesOf, isStarting, isStaying, type Member } from "../fleet/member.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { BUILD_PROBLEMS } from "../images/controller.js";
import { entryOf } from "../model/stored.js";
import { startLoop, type Loop } from "../runtime/loop.js";
import { during } from "../state/leader-context.js";
import { valueIn, type StateKey } from "../state/store.js";
import { SECOND } from "../units/duration.js";
import { isUnderWay, recycleFor } from "./command.js";
import { strandedPods } from "./drain.js";
import type { Input } from "./method.js";
import { rolloutTargetOf } from "./methods/drift.js";
import { oversizePools, type Shrinking } from "./methods/surplus.js";
import { planDisruption, type Plan } from "./planner.js";
import { Queue } from "./queue.js";
import { pauseRecycling } from "./requests.js";
import { SavingsController } from "./savings/controller.js";
import { NO_SAVINGS } from "./savings/move.js";
import { describeRollout, isMoving, PAUSED, PING, ROLLOUT, type RolloutStatus } from "./status.js";

const IDLE_MS = 10 * SECOND;
const BUSY_MS = 2 * SECOND;

const SHRINKING: StateKey<Shrinking> = {
  key: "shrinking.v1",
  schema: z.record(z.string(), z.object({ since: z.number(), max: z.number() })),
  empty: {},
};

/** Reads what the planner has to know beside the Snapshot, runs the queue, and reports. */
export class DisruptionController {
  readonly #loop: Loop;
  readonly #queue: Queue;
  readonly #savings: SavingsController;
  #known: Pick<Input, "paused" | "savings" | "stranded" | "startingSince" | "deletingSince">;
  /** Not read while no node has to go. */
  #details: Pick<Input, "apiServerVersion" | "withVolumes"> | undefined;
  #plan: Plan | undefined;
  #ping: { value: number; seenAt: number; answered: number };
  #movedAt: number;
  #cancelTimer = (): void => {};

  constructor(private readonly fleet: Fleet) {
    const { context } = fleet;
    const wake = (): void => this.#loop.wake();
    const timing = { intervalMs: IDLE_MS, gapMs: SECOND / 10 };
    this.#loop = startLoop(context, { name: "recycling", ...timing, pass: () => this.#pass() });
    this.#queue = new Queue(fleet, () => this.#freshPlan(), wake);
    this.#savings = new SavingsController(fleet, wake);
    this.#known = {
      savings: NO_SAVINGS,
      paused: false,
      stranded: [],
      startingSince: new Map(),
      deletingSince: new Map(),
    };
    const value = context.store.get(PING);
    this.#ping = { value, seenAt: -Infinity, answered: value };
    this.#movedAt = context.clock.now();
    during(context, context.config.onChange(wake));
    during(context, () => this.#cancelTimer());
  }

  async #pass(): Promise<void> {
    this.#cancelTimer();
    await this.#read();
    await this.#queue.run();
    const plan = this.#freshPlan();
    const busy =
      !plan ||
      this.#report(plan) === "running" ||
      plan.snapshot.members.some(({ node }) => isUnderWay(node));
    if (!busy && this.#ping.answered === this.#ping.value) return;
    this.#cancelTimer = this.fleet.context.clock.after(BUSY_MS, () => this.#loop.wake());
  }

  async #read(): Promise<void> {
    const { context, offerings } = this.fleet;
    const { cluster, store, clock } = context;
    const stored = await cluster.readState();
    store.restoreMissing(stored);
    // Only `recycle resume` ends a pause, and deleting the ConfigMap does not.
    if (PAUSED.key in stored) this.#known.paused = valueIn(stored, PAUSED);
    else if (this.#known.paused) await pauseRecycling(cluster, true);
    // Whoever asks may just have made a snapshot, so the answer waits for a new catalog.
    const value = valueIn(stored, PING);
    if (value !== this.#ping.value) {
      this.#ping = { ...this.#ping, value, seenAt: clock.now() };
      offerings.refresh();
    } else if (offerings.triedAt >= this.#ping.seenAt) this.#ping.answered = value;

    this.#known.stranded = await strandedPods(context);
    this.#known.savings = await this.#savings.review(this.#known.paused);
    this.#startClocks(this.fleet.snapshot());
    this.#details = this.#plan = undefined;
    if (this.#freshPlan() || !offerings.upToDate) return;
    const withVolumes = new Set((await cluster.volumeAttachments()).map((it) => it.nodeName));
    this.#details = { withVolumes, apiServerVersion: await cluster.version() };
    this.#plan = undefined;
  }

  #startClocks(snapshot: Snapshot): void {
    const { store, recorder } = this.fleet.context;
    const { members, at } = snapshot;
    const time = (clock: "startingSince" | "deletingSince", these: Member[]): void => {
      const names = these.map(({ instance }) => instance.name);
      this.#known[clock] = new Map(names.map((name) => [name, this.#known[clock].get(name) ?? at]));
    };
    const made = members.filter(({ instance }) => instance.server);
    time("startingSince", made.filter(isStarting));
    time(
      "deletingSince",
      made.filter((it) => !isStaying(it)),
    );

    const before = store.get(SHRINKING);
    const pools = oversizePools(snapshot, before);
    for (const { pool, since, warning: message } of pools) {
      if (since === entryOf(before, pool)?.since) continue;
      recorder.record({ reason: "PoolShrinking", message, warning: true, pool });
    }
    const entries = pools.map(({ pool, since, max }) => [pool, { since, max }] as const);
    store.set(SHRINKING, Object.fromEntries(entries));
  }

  /** The plan for the fleet as it is at this moment. Undefined while more has to be read first. */
  #freshPlan(): Plan | undefined {
    const { fleet } = this;
    const { config, store } = fleet.context;
    const snapshot = fleet.snapshot();
    // The image that a new config asks for may simply not have been listed yet.
    if (!fleet.offerings.upToDate || snapshot.config !== config.current) return undefined;
    if (this.#plan?.snapshot !== snapshot) {
      this.#plan = planDisruption({
        ...this.#known,
        ...(this.#details ?? { apiServerVersion: "", withVolumes: new Set() }),
        snapshot,
        healthy: healthyNodesOf(snapshot.nodes),
        shrinking: store.get(SHRINKING),
        buildProblems: store.get(BUILD_PROBLEMS),
      });
    }
    return this.#details || this.#plan.candidates.size === 0 ? this.#plan : undefined;
  }

  #report(plan: Plan): RolloutStatus["state"] {
    const { store, recorder } = this.fleet.context;
    const { snapshot, paused } = plan;
    const leaving = this.#queue.withResults(plan).filter((it) => it.inRollout);
    if (isMoving(leaving, snapshot)) this.#movedAt = snapshot.at;
    const stalled = (member: Member): boolean =>
      snapshot.at - this.#movedAt >= recycleFor(snapshot, member).drainTimeoutMs;
    const { conditions, ...rollout } = describeRollout(leaving, { paused, stalled });
    const target = rolloutTargetOf(snapshot.config);
    store.set(ROLLOUT, { ...rollout, target, answered: this.#ping.answered });
    recorder.setConditions("recycling", conditions);
    return rollout.state;
  }
}
