import { z } from "zod";
import { savingsStatus } from "../disruption/savings/status.js";
import { rolloutStatus } from "../disruption/status.js";
import { LIMIT_NAMES } from "../model/limits.js";
import { purchase } from "../provisioning/purchases.js";

// What /status serves. The page, the status command and the gauges are all drawn from it.

export const SERVER_STATES = ["ready", "notReady", "starting", "ordered", "deleting"] as const;

/** Exact, which a JSON number would not be. */
const decimal = z.string().regex(/^\d+(\.\d+)?$/);
const time = z.iso.datetime();

const cost = z.object({
  /** The run rate: what the servers of this moment cost if they stay. */
  hourly: decimal,
  monthly: decimal,
  /** Servers that are missing from the run rate, because their price is not known. */
  unpriced: z.number(),
  /** Every started hour so far, those of deleted servers included. */
  billedHours: z.number(),
  billed: decimal,
});

const spent = z.object({ name: z.string(), spent: decimal });

const period = z.object({
  /** A day such as `2026-12-03`, or a month such as `2026-12`, in UTC. */
  period: z.string(),
  spent: decimal,
  /** Servers that were deleted may be missing from it. */
  lowerBound: z.boolean(),
  pools: z.array(spent),
});

const month = period.extend({
  /** At its end, if the servers of this moment stay. */
  forecast: decimal,
  /** `committed` is what is spent, and what is set aside for the servers that stay. */
  budget: z.object({ monthly: decimal, committed: decimal }).optional(),
  /** When the record was begun, if that was in this month. */
  countedSince: time.optional(),
  pools: z.array(spent.extend({ forecast: decimal })),
});

const ceiling = z.object({
  name: z.enum(LIMIT_NAMES),
  limit: decimal.optional(),
  used: decimal,
  /** The groups that have no room because of it. */
  holdsBack: z.array(z.string()),
});

const group = z.object({
  id: z.string(),
  serverType: z.string(),
  location: z.string(),
  size: z.number(),
  monthlyPrice: decimal.optional(),
  stock: z.enum(["available", "flagged", "soldOut"]),
  /** Hetzner refused its last create for lack of stock, within the last half hour. */
  recentlySoldOut: z.boolean().optional(),
  room: z.object({ count: z.number(), limit: z.string(), reason: z.string() }),
});

const pool = z.object({
  name: z.string(),
  /** False for a pool that has left the config, but still has servers or a bill. */
  configured: z.boolean(),
  min: z.number(),
  max: z.number(),
  size: z.number(),
  /** How many servers it lacks to reach its min, if any. */
  short: z.number().optional(),
  /** For how many pods it keeps room now, and how many of them would start at once. */
  spare: z.object({ pods: z.number(), room: z.number() }).optional(),
  servers: z.record(z.enum(SERVER_STATES), z.number()),
  /** What stops its first choice, when none of its groups has room. */
  blockedBy: z.string().optional(),
  cost,
  groups: z.array(group),
});

const server = z.object({
  name: z.string(),
  id: z.number().optional(),
  pool: z.string(),
  serverType: z.string(),
  location: z.string(),
  state: z.enum(SERVER_STATES),
  createdAt: time.optional(),
  talos: z.string().optional(),
  kubernetes: z.string().optional(),
  monthlyPrice: decimal.optional(),
  boughtFor: z.string().optional(),
});

/** The cluster's Nodes of one site and one pair of versions. */
const nodeCount = z.object({
  site: z.string(),
  os: z.string(),
  kubernetes: z.string(),
  autoscaled: z.number(),
  static: z.number(),
});

const entry = z.object({
  at: time,
  reason: z.string(),
  message: z.string(),
  warning: z.boolean(),
  pool: z.string().optional(),
});

const fleet = z.object({
  currency: z.string(),
  month,
  /** While `savings` is on. `made` is of this month. */
  savings: savingsStatus.extend({ made: savingsStatus.shape.made.valueType }).optional(),
  spend: z.object({ days: z.array(period), months: z.array(period) }),
  cost,
  ceilings: z.array(ceiling),
  pools: z.array(pool),
  servers: z.array(server),
  nodes: z.array(nodeCount),
  rollout: rolloutStatus.pick({ state: true, remaining: true, nodes: true }),
  standstill: z.object({ limit: z.string(), reason: z.string() }).optional(),
  /** Since when requests to Hetzner have gone unanswered, once that is worth a warning. */
  hetznerSilentSince: time.optional(),
  /** When CA last began a loop, and since when it has been silent, once that is a fault. */
  autoscaler: z.object({ lastCalledAt: time.optional(), silentSince: time.optional() }).optional(),
  conditions: z.array(entry),
  decisions: z.array(entry),
  purchases: z.array(purchase.extend({ at: time })),
  readAt: z.object({ servers: time, nodes: time, catalog: time }),
});

const common = z.object({
  cluster: z.string(),
  at: time,
  /** The last reload met a fault, so an earlier config is in force. */
  configFaulty: z.boolean(),
  configFault: z.string().optional(),
  certificates: z.array(z.object({ port: z.string(), expiresAt: time })),
});

export const statusSchema = z.discriminatedUnion("leading", [
  common.extend({ leading: z.literal(true), ...fleet.shape }),
  common.extend({ leading: z.literal(false), whyNotLeading: z.string() }),
]);

export type Status = z.infer<typeof statusSchema>;
export type LeaderStatus = Extract<Status, { leading: true }>;
export type FleetStatus = z.infer<typeof fleet>;
export type CostStatus = z.infer<typeof cost>;
export type PeriodStatus = z.infer<typeof period>;
export type MonthStatus = z.infer<typeof month>;
export type SavingsOfMonth = NonNullable<FleetStatus["savings"]>;
export type CeilingStatus = z.infer<typeof ceiling>;
export type GroupStatus = z.infer<typeof group>;
export type PoolStatus = z.infer<typeof pool>;
export type ServerStatus = z.infer<typeof server>;
export type NodeCount = z.infer<typeof nodeCount>;
export type EntryStatus = z.infer<typeof entry>;

export function timestampOf(at: number): string {
  // What has never been read is dated minus infinity.
  return new Date(Math.max(0, at)).toISOString();
}

export function optionalTimestampOf(at: number | undefined): string | undefined {
  return at === undefined ? undefined : timestampOf(at);
}
