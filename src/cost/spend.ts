import { DAY } from "../units/duration.js";
import type { Money } from "../units/money.js";
import { billOf, monthStart, type Billable } from "./billing.js";

const MONTHS_KEPT = 13;
/** Twice what a config can hold, since pools that were removed keep their history. */
const POOLS_KEPT = 400;
/** No pool can have this name. */
const OTHER_POOLS = "(other pools)";

export type ByPool = ReadonlyMap<string, Money>;

/** By period in UTC: a day (`2026-12-03`) in this month and the last, and a month (`2026-10`) before. */
export type Spend = ReadonlyMap<string, ByPool>;

export interface Charge {
  period: string;
  pool: string;
  cost: Money;
}

export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

export function monthOf(time: number): string {
  return dayOf(time).slice(0, 7);
}

/** A server's bill from one time until another, cut up into the periods that are kept then. */
export function chargesOf(
  server: Billable & { pool: string },
  from: number,
  until: number,
): Charge[] {
  const charges: Charge[] = [];
  let start = Math.max(from, server.createdAt, monthStart(until, 1 - MONTHS_KEPT));
  while (start < until) {
    const byDay = start >= monthStart(until, -1);
    const end = byDay ? start - (start % DAY) + DAY : monthStart(start, 1);
    const { cost } = billOf(server, start, Math.min(end, until));
    const period = byDay ? dayOf(start) : monthOf(start);
    if (cost > 0n) charges.push({ period, pool: server.pool, cost });
    start = end;
  }
  return charges;
}

/** Also merges the days that have grown old into their month, and forgets what is older still. */
export function addCharges(spend: Spend, charges: readonly Charge[], now: number): Spend {
  const firstByDay = monthOf(monthStart(now, -1));
  const firstKept = monthOf(monthStart(now, 1 - MONTHS_KEPT));
  const kept = [...chargesIn(spend), ...charges].filter(({ period }) => period >= firstKept);
  const totals = spendOf(kept.map((it) => ({ ...it, period: "all" }))).get("all") ?? [];
  const largest = [...totals].toSorted(([, a], [, b]) => Number(b - a));
  const named = new Set(largest.slice(0, POOLS_KEPT).map(([pool]) => pool));
  return spendOf(
    kept.map(({ period, pool, cost }) => ({
      period: period < firstByDay ? period.slice(0, 7) : period,
      pool: named.has(pool) ? pool : OTHER_POOLS,
      cost,
    })),
  );
}

export function byMonth(spend: Spend): Spend {
  return spendOf(chargesIn(spend).map((it) => ({ ...it, period: it.period.slice(0, 7) })));
}

/** The oldest period comes first. */
export function spendOf(charges: readonly Charge[]): Spend {
  const spend = new Map<string, Map<string, Money>>();
  for (const { period, pool, cost } of charges) {
    const pools = spend.get(period) ?? new Map<string, Money>();
    spend.set(period, pools.set(pool, (pools.get(pool) ?? 0n) + cost));
  }
  return new Map([...spend].toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

function chargesIn(spend: Spend): Charge[] {
  return [...spend].flatMap(([period, pools]) =>
    [...pools].map(([pool, cost]) => ({ period, pool, cost })),
  );
}
