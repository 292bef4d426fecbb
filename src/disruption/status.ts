import { z } from "zod";
import { isStarting, type Member } from "../fleet/member.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { nodeRef, type Event } from "../state/event-recorder.js";
import { stateKey } from "../state/store.js";
import { progressOf } from "./command.js";
import type { Decision } from "./planner.js";

// The recycle commands and the serving process talk through these keys of the ConfigMap.

const nodeStatus = z.object({
  name: z.string(),
  pool: z.string(),
  cause: z.string(),
  why: z.string(),
  step: z.enum(["waiting", "replacing", "draining", "deleting", "blocked"]),
  /** What it is waiting for, or what blocks it. */
  detail: z.string(),
});

export const rolloutStatus = z.object({
  state: z.enum(["idle", "running", "waiting", "blocked", "paused"]),
  /** How many servers have to go. `nodes` has the first of them. */
  remaining: z.number(),
  nodes: z.array(nodeStatus),
  /** Names the config that is being rolled out. */
  target: z.string(),
  /** The last ping that had been seen when this was worked out. */
  answered: z.number(),
});

export type NodeStatus = z.infer<typeof nodeStatus>;
export type RolloutStatus = z.infer<typeof rolloutStatus>;

const IDLE: RolloutStatus = { state: "idle", remaining: 0, nodes: [], target: "", answered: 0 };
export const ROLLOUT = stateKey("rollout.v1", rolloutStatus, IDLE);
export const PAUSED = stateKey("paused.v1", z.boolean(), false);

/** A command raises it and waits for the answer, so that it never reads an old status as new. */
export const PING = stateKey("ping.v1", z.number(), 0);

const NODES_SHOWN = 50;
const STEPS_IN_ORDER = ["deleting", "draining", "replacing", "blocked", "waiting"] as const;

/** Whether anything moves, or waits only for what ends by itself. */
export function isMoving(decisions: readonly Decision[], { members }: Snapshot): boolean {
  const waiting = decisions.filter(({ candidate }) => candidate);
  const pools = new Set(waiting.map(({ member }) => member.instance.pool));
  return (
    waiting.every(({ temporary }) => temporary) ||
    decisions.some(({ temporary, step }) => temporary && step !== "waiting") ||
    members.some((it) => isStarting(it) && it.instance.server && pools.has(it.instance.pool))
  );
}

/** With `stalled`, nothing has moved for as long as a drain may take, and waiting has become a block. */
export function describeRollout(
  decisions: readonly Decision[],
  { paused, stalled }: { paused: boolean; stalled: (member: Member) => boolean },
): Pick<RolloutStatus, "state" | "remaining" | "nodes"> & { conditions: Event[] } {
  const rows = decisions.map((it) => ({ ...it, status: describeNode(it, stalled(it.member)) }));
  const nodes = rows.map(({ status }) => status);
  nodes.sort((a, b) => STEPS_IN_ORDER.indexOf(a.step) - STEPS_IN_ORDER.indexOf(b.step));
  // Many nodes can wait for one reason, which is then given once.
  const held = rows.filter(({ status, temporary }) => status.step === "blocked" || !temporary);
  const reasons = new Map(held.toReversed().map((it) => [it.status.detail, it]));
  return {
    state: rolloutState(nodes[0], paused || decisions.every((it) => it.paused)),
    remaining: nodes.length,
    nodes: nodes.slice(0, NODES_SHOWN),
    conditions: [...reasons.values()].slice(-NODES_SHOWN).map(conditionOf),
  };
}

function describeNode(decision: Decision, stalled: boolean): NodeStatus {
  const { member, candidate, step, message, temporary } = decision;
  const about = {
    name: member.node?.name ?? member.instance.name,
    pool: member.instance.pool,
    cause: candidate?.method.name ?? "drained",
    why: candidate?.why ?? "it is drained",
  };
  const timedOut = step === "waiting" && !candidate?.wait && progressOf(member.node)?.obstacle;
  const now = temporary ? "" : `; now ${message}`;
  if (timedOut) return { ...about, step: "blocked", detail: timedOut + now };
  return { ...about, step: stalled && !temporary ? "blocked" : step, detail: message };
}

function rolloutState(foremost: NodeStatus | undefined, paused: boolean): RolloutStatus["state"] {
  if (!foremost) return "idle";
  const { step } = foremost;
  if (step !== "blocked" && step !== "waiting") return "running";
  return paused ? "paused" : step;
}

function conditionOf({ status, member: { node } }: { status: NodeStatus; member: Member }): Event {
  const { name, pool, step, detail } = status;
  const about = { pool, subject: node && nodeRef(node) };
  if (step !== "blocked") {
    return { reason: "RecyclingWaits", message: `Recycling ${name} waits: ${detail}`, ...about };
  }
  const message = `Recycling ${name} is blocked: ${detail}`;
  return { reason: "RecyclingBlocked", message, warning: true, ...about };
}
