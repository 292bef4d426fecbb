import type { Instance } from "../fleet/instance.js";
import { isStarting, isStaying } from "../fleet/member.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { nodeRef, type Event } from "../state/event-recorder.js";
import type { LeaderContext } from "../state/leader-context.js";
import { MINUTE } from "../units/duration.js";
import type { Retirement } from "./causes.js";
import { rolloutTargetOf } from "./outdated.js";
import { progressOf } from "./progress.js";
import { ROLLOUT, type NodeStatus, type RolloutStatus } from "./status.js";
import type { Outcome } from "./steps.js";

const NODES_SHOWN = 50;
const SLOWEST_DELETE_MS = 5 * MINUTE;
const STEPS_IN_ORDER = ["deleting", "draining", "replacing", "blocked", "waiting"] as const;

type Outcomes = ReadonlyMap<Retirement, Outcome>;

/** Tells the recycle commands, the status page and the Events where the rollout stands. */
export class Report {
  /** When anything last moved, or waited only for what passes by itself. */
  #movedAt: number;
  readonly #deletingSince = new WeakMap<Instance, number>();

  constructor(private readonly context: LeaderContext) {
    this.#movedAt = context.clock.now();
  }

  publish(
    outcomes: Outcomes,
    snapshot: Snapshot,
    { paused, answered }: { paused: boolean; answered: number },
  ): RolloutStatus["state"] {
    if (isMoving(outcomes, snapshot)) this.#movedAt = snapshot.at;
    // Waiting turns into a block once it has lasted as long as a drain may.
    const stalled = snapshot.at - this.#movedAt >= snapshot.config.recycle.drainTimeoutMs;
    const deleting = this.#beingDeleted(snapshot);
    const held = deleting.filter(({ step }) => step === "blocked");
    const statuses = [...outcomes].map(([retirement, outcome]) => {
      const status = statusOf(retirement, outcome, stalled);
      if (status.step === "blocked" || !outcome.passing) held.push(status);
      return status;
    });
    const nodes = [...deleting, ...statuses].toSorted(
      (a, b) => STEPS_IN_ORDER.indexOf(a.step) - STEPS_IN_ORDER.indexOf(b.step),
    );
    const turnedOff = deleting.length === 0 && [...outcomes.values()].every(({ chosen }) => chosen);
    const state = stateOf(nodes[0], paused || turnedOff);
    this.context.store.set(ROLLOUT, {
      state,
      remaining: nodes.length,
      nodes: nodes.slice(0, NODES_SHOWN),
      target: rolloutTargetOf(snapshot.config),
      answered,
    });
    // Many nodes can wait for one reason, which is then given once.
    const reasons = new Map(held.toReversed().map((status) => [status.detail, status]));
    const entries = [...reasons.values()].slice(-NODES_SHOWN).map((it) => this.#entryOf(it));
    this.context.recorder.setConditions("recycling", entries);
    return state;
  }

  #beingDeleted({ members, at, config }: Snapshot): NodeStatus[] {
    return members.flatMap((member): NodeStatus | [] => {
      const { node, instance } = member;
      if (isStaying(member) || !node || !progressOf(node)) return [];
      const since = this.#deletingSince.get(instance) ?? at;
      this.#deletingSince.set(instance, since);
      const about = {
        name: node.name,
        pool: instance.pool,
        cause: "drained",
        why: "it is drained",
      };
      return at - since < Math.max(config.recycle.drainTimeoutMs, SLOWEST_DELETE_MS)
        ? { ...about, step: "deleting", detail: "its server is being deleted" }
        : {
            ...about,
            step: "blocked",
            detail: "its server cannot be deleted; see the DeleteFailed Event",
          };
    });
  }

  #entryOf({ name, pool, step, detail }: NodeStatus): Event {
    const node = this.context.nodes.nodes.get(name);
    const about = { pool, subject: node && nodeRef(node) };
    if (step !== "blocked") {
      return { reason: "RecyclingWaits", message: `Recycling ${name} waits: ${detail}`, ...about };
    }
    const message = `Recycling ${name} is blocked: ${detail}`;
    return { reason: "RecyclingBlocked", message, warning: true, ...about };
  }
}

function isMoving(outcomes: Outcomes, snapshot: Snapshot): boolean {
  const all = [...outcomes.values()];
  const pools = new Set([...outcomes.keys()].map(({ member }) => member.instance.pool));
  return (
    all.every(({ passing }) => passing) ||
    all.some(({ step, passing }) => passing && step !== "waiting") ||
    snapshot.members.some(
      (it) => isStarting(it) && it.instance.server && pools.has(it.instance.pool),
    )
  );
}

function statusOf(
  { member: { instance, node }, cause, why, halt }: Retirement,
  { step, message, passing }: Outcome,
  stalled: boolean,
): NodeStatus {
  const about = { name: node?.name ?? instance.name, pool: instance.pool, cause, why };
  const timedOut = step === "waiting" && !halt && node && progressOf(node)?.obstacle;
  if (timedOut) {
    return {
      ...about,
      step: "blocked",
      detail: passing ? timedOut : `${timedOut}; now ${message}`,
    };
  }
  return { ...about, step: stalled && !passing ? "blocked" : step, detail: message };
}

function stateOf(foremost: NodeStatus | undefined, paused: boolean): RolloutStatus["state"] {
  if (!foremost) return "idle";
  const { step } = foremost;
  if (step !== "blocked" && step !== "waiting") return "running";
  return paused ? "paused" : step;
}
