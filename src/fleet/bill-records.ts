import { z } from "zod";
import type { Bill } from "../cost/billing.js";
import { spendOf, type Spend } from "../cost/spend.js";
import type { StateKey } from "../state/store.js";
import { formatMoney, parseMoney } from "../units/money.js";

// Both are stored state. In each, every server that existed at `at` is counted up to that time.

const bills = z.object({
  at: z.number(),
  pools: z.record(z.string(), z.object({ hours: z.number(), cost: z.string() })),
});

const spend = z
  .object({
    at: z.number(),
    /** When this record was begun. */
    since: z.number(),
    /** Servers that were deleted before this time may be missing from it. */
    gapUntil: z.number(),
    pools: z.array(z.string()),
    /** One amount for each of `pools`, so that their names are stored only once. */
    periods: z.record(
      z.string().regex(/^\d{4}-(0[1-9]|1[0-2])(-[0-3]\d)?$/),
      z.array(z.string().refine((text) => parseMoney(text) !== undefined)),
    ),
  })
  .refine(({ pools, periods }) => Object.values(periods).every((it) => it.length === pools.length));

type BillsRecord = z.infer<typeof bills>;
export type SpendRecord = z.infer<typeof spend>;

/** Each pool's totals, which never reset. */
export const BILLS: StateKey<BillsRecord> = {
  key: "bills.v1",
  schema: bills,
  empty: { at: 0, pools: {} },
};

export const SPEND: StateKey<SpendRecord> = {
  key: "spend.v1",
  schema: spend,
  empty: { at: 0, since: 0, gapUntil: 0, pools: [], periods: {} },
};

export function readBills({ pools }: BillsRecord): Map<string, Bill> {
  return new Map(
    Object.entries(pools).map(([pool, { hours, cost }]) => [
      pool,
      { hours, cost: parseMoney(cost) ?? 0n },
    ]),
  );
}

export function writeBills(byPool: ReadonlyMap<string, Bill>): BillsRecord["pools"] {
  return Object.fromEntries(
    [...byPool].map(([pool, { hours, cost }]) => [pool, { hours, cost: formatMoney(cost) }]),
  );
}

export function readSpend({ pools, periods }: SpendRecord): Spend {
  const charges = Object.entries(periods).flatMap(([period, amounts]) =>
    pools.map((pool, column) => ({ period, pool, cost: parseMoney(amounts[column] ?? "") ?? 0n })),
  );
  return spendOf(charges.filter(({ cost }) => cost > 0n));
}

export function writeSpend(byPeriod: Spend): Pick<SpendRecord, "pools" | "periods"> {
  const pools = [...new Set([...byPeriod.values()].flatMap((it) => [...it.keys()]))];
  const rows = [...byPeriod].map(
    ([period, it]) => [period, pools.map((pool) => formatMoney(it.get(pool) ?? 0n))] as const,
  );
  return { pools, periods: Object.fromEntries(rows) };
}
