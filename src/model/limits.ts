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
  limit: Limit;
  /** In the user's words, with what to do. */
  reason: string;
}

const CEILINGS = [...LIMIT_NAMES, "max", "network", "budget"] as const;
const SHORTAGES = ["stock", "quota", "price", "budget"] as const;
type Fault = "settings" | "token" | "hetzner" | "kubernetes" | "backoff" | "removed" | "enabled";

/** Everything that can stop a purchase. The names are public, in `/status` and in metrics. */
export type Limit = (typeof CEILINGS)[number] | (typeof SHORTAGES)[number] | Fault;

export function noRoom(limit: Limit, reason: string): Room {
  return { count: 0, limit, reason };
}

/** Whether removing a server could make room, as it cannot when the type is sold out. */
export function isCeiling({ limit }: Room): boolean {
  return CEILINGS.some((it) => it === limit);
}

/** As CA means it: something has run out, and nothing is broken. */
export function isOutOfResources(room: Room): boolean {
  return isCeiling(room) || SHORTAGES.some((it) => it === room.limit);
}
