import { z } from "zod";
import type { Fleet } from "../fleet/fleet.js";
import { isStarting, isStaying, type Member } from "../fleet/member.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { BUILD_PROBLEMS } from "../images/controller.js";
import { entryOf } from "../model/stored.js";
import { startLoop } from "../runtime/loop.js";
import { during } from "../state/leader-context.js";
import { recordKey, valueIn } from "../state/store.js";
import { SECOND } from "../units/duration.js";
import { isUnderWay, recycleFor } from "./command.js";
import { strandedPods } from "./drain.js";
import type { Input } from "./method.js";
import { rolloutTargetOf } from "./methods/drift.js";
import { oversizePools } from "./methods/surplus.js";
import { blankInput, planDisruption, type Plan } from "./planner.js";
import { Queue } from "./queue.js";
import { SavingsController } from "./savings/controller.js";
import { describeRollout, isMoving, PAUSED, PING, ROLLOUT, type RolloutStatus } from "./status.js";

const IDLE_MS = 10 * SECOND;
const BUSY_MS = 2 * SECOND;

const SHRINKING = recordKey("shrinking.v1", z.object({ since: z.number(), max: z.number() }));

/** Reads what the planner has to know beside the Snapshot, runs the queue, and reports. */
export function startDisruption(fleet: Fleet): void {
  const { context, offerings } = fleet;
  const { cluster, config, store, recorder, clock } = context;
  const timing = { intervalMs: IDLE_MS, gapMs: SECOND / 10 };
  const { wake } = startLoop(context, { name: "recycling", ...timing, pass });
  const queue = new Queue(fleet, freshPlan, wake);
  const savings = new SavingsController(fleet, wake);
  during(context, config.onChange(wake));

  const known: Partial<Input> = {};
  /** Not read while no node has to go. */
  let details: Pick<Input, "apiServerVersion" | "withVolumes"> | undefined;
  let plan: Plan | undefined;
  let ping = { value: store.get(PING), seenAt: -Infinity, answered: store.get(PING) };
  let movedAt = clock.now();

  async function pass(): Promise<number> {
    await read();
    await queue.run();
    const after = freshPlan();
    const busy =
      !after ||
      report(after) === "running" ||
      after.snapshot.members.some(({ node }) => isUnderWay(node));
    return busy || ping.answered !== ping.value ? BUSY_MS : IDLE_MS;
  }

  async function read(): Promise<void> {
    const stored = await store.reread();
    known.paused = valueIn(stored, PAUSED);
    // Whoever asks may just have made a snapshot, so the answer waits for a new catalog.
    const value = valueIn(stored, PING);
    if (value !== ping.value) {
      ping = { ...ping, value, seenAt: clock.now() };
      offerings.refresh();
    } else if (offerings.triedAt >= ping.seenAt) ping.answered = value;

    known.buildProblems = store.get(BUILD_PROBLEMS);
    known.stranded = await strandedPods(context);
    known.savings = await savings.review(known.paused);
    startClocks(fleet.snapshot());
    details = plan = undefined;
    if (freshPlan() || !offerings.upToDate) return;
    const withVolumes = new Set((await cluster.volumeAttachments()).map((it) => it.nodeName));
    details = { withVolumes, apiServerVersion: await cluster.version() };
    plan = undefined;
  }

  function startClocks(snapshot: Snapshot): void {
    const made = snapshot.members.filter(({ instance }) => instance.server);
    const dated = (before: Input["startingSince"] | undefined, test: (it: Member) => boolean) =>
      new Map(
        made.filter(test).map(({ instance: { name } }) => [name, before?.get(name) ?? snapshot.at]),
      );
    known.startingSince = dated(known.startingSince, isStarting);
    known.deletingSince = dated(known.deletingSince, (it) => !isStaying(it));

    const before = store.get(SHRINKING);
    const pools = oversizePools(snapshot, before);
    for (const { pool, since, warning: message } of pools) {
      if (since === entryOf(before, pool)?.since) continue;
      recorder.record({ reason: "PoolShrinking", message, warning: true, pool });
    }
    const entries = pools.map(({ pool, since, max }) => [pool, { since, max }] as const);
    store.set(SHRINKING, (known.shrinking = Object.fromEntries(entries)));
  }

  /** The plan for the fleet as it is at this moment. Undefined while more has to be read first. */
  function freshPlan(): Plan | undefined {
    const snapshot = fleet.snapshot();
    // The image that a new config asks for may simply not have been listed yet.
    if (!offerings.upToDate || snapshot.config !== config.current) return undefined;
    if (plan?.snapshot !== snapshot) {
      plan = planDisruption({ ...blankInput(snapshot), ...known, ...details });
    }
    return details || plan.candidates.size === 0 ? plan : undefined;
  }

  function report(latest: Plan): RolloutStatus["state"] {
    const { snapshot, paused } = latest;
    const leaving = queue.withResults(latest).filter((it) => it.inRollout);
    if (isMoving(leaving, snapshot)) movedAt = snapshot.at;
    const stalled = (member: Member): boolean =>
      snapshot.at - movedAt >= recycleFor(snapshot, member).drainTimeoutMs;
    const { conditions, ...rollout } = describeRollout(leaving, { paused, stalled });
    const target = rolloutTargetOf(snapshot.config);
    store.set(ROLLOUT, { ...rollout, target, answered: ping.answered });
    recorder.setConditions("recycling", conditions);
    return rollout.state;
  }
}
