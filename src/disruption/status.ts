import { z } from "zod";
import type { StateKey } from "../state/store.js";

// The recycle commands and the serving process talk through these notes.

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

export const ROLLOUT: StateKey<RolloutStatus> = {
  key: "rollout.v1",
  schema: rolloutStatus,
  empty: { state: "idle", remaining: 0, nodes: [], target: "", answered: 0 },
};

export const PAUSED: StateKey<boolean> = { key: "paused.v1", schema: z.boolean(), empty: false };

/** A command raises it and waits for the answer, so that it never reads an old status as new. */
export const PING: StateKey<number> = { key: "ping.v1", schema: z.number(), empty: 0 };
