import { z } from "zod";
import { stateKey } from "../../state/store.js";

// `doctor --launch` buys a trial server. The command and the Lease's holder talk through these keys.

export const STEPS = [
  "create",
  "register",
  "initialize",
  "ready",
  "place",
  "compare",
  "delete",
] as const;
export type Step = (typeof STEPS)[number];

const request = z.object({
  /** Also tells one request from the next. */
  askedAt: z.number(),
  /** A pool, or one of its node groups. */
  pool: z.string(),
  cancelled: z.boolean(),
});

const trial = z.object({
  askedAt: z.number(),
  startedAt: z.number(),
  /** Its server is the one that carries this expiry. */
  expiresAt: z.number(),
  /** What a bug report needs, such as the server type and the versions. */
  facts: z.record(z.string(), z.string()),
  /** The steps that are done, and how long after the start. */
  steps: z.array(z.object({ step: z.enum(STEPS), afterMs: z.number() })),
  allocatable: z.array(z.object({ resource: z.string(), template: z.string(), node: z.string() })),
  failures: z.array(z.object({ step: z.enum(STEPS), message: z.string() })),
  /** When the outcome was known. Only the delete is left after that. */
  decidedAt: z.number().optional(),
  ended: z.boolean(),
});

export type TrialRequest = z.infer<typeof request>;
export type Trial = z.infer<typeof trial>;

/** Only the command writes it. */
export const TRIAL_REQUEST = stateKey("trial-request.v1", request.optional(), undefined);

/** The latest trial. Only the Lease's holder writes it. */
export const TRIAL = stateKey("trial.v1", trial.optional(), undefined);
