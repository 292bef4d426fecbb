import type { Money } from "../units/money.js";

/** An absent limit is no limit. */
export interface Limits {
  maxNodesTotal?: number;
  serverLimit?: number;
  maxMonthlyCost?: Money;
  maxCores?: number;
  maxMemoryBytes?: number;
  maxDiskBytes?: number;
}

export const LIMIT_NAMES = [
  "maxNodesTotal",
  "serverLimit",
  "maxMonthlyCost",
  "maxCores",
  "maxMemory",
  "maxDisk",
] as const;

export type LimitName = (typeof LIMIT_NAMES)[number];

/** How many more servers may be bought, and what stops the one after that. */
export interface Room {
  count: number;
  /** A config key such as `maxNodesTotal` or `max`, or a state such as `stock`. */
  limit: string;
  /** In the user's words, with what to do. */
  reason: string;
}
