import { monthStart } from "../cost/billing.js";
import { costUntil } from "../cost/budget.js";
import { byMonth, monthOf, totalsOf, type ByPool } from "../cost/spend.js";
import type { Fleet } from "../fleet/fleet.js";
import { isStaying } from "../fleet/member.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { formatMoney, sumOf } from "../units/money.js";
import { timeOf, type FleetStatus, type PeriodStatus } from "./status.js";

/** What the servers of this moment will add to each pool's bill by the month's end. */
export function stillToPay({ members, at }: Snapshot): ByPool {
  const staying = members.filter(isStaying).map(({ instance }) => instance);
  // A server and its replacement do not both stay.
  const replaced = new Set(staying.map(({ replaces }) => replaces));
  const end = monthStart(at, 1);
  return totalsOf(
    staying
      .filter(({ name }) => !replaced.has(name))
      .map((instance) => ({ pool: instance.pool, cost: costUntil(instance, at, end) })),
  );
}

export function monthStatusOf(fleet: Fleet): Pick<FleetStatus, "month" | "spend"> {
  const snapshot = fleet.snapshot();
  const { spend, coverage } = fleet.billing;
  const periodOf = ([period, pools]: [string, ByPool]): PeriodStatus => ({
    period,
    spent: formatMoney(sumOf(pools.values())),
    lowerBound: Date.parse(period) < coverage.gapUntil,
    pools: [...pools].map(([name, cost]) => ({ name, spent: formatMoney(cost) })),
  });

  const months = byMonth(spend);
  const period = monthOf(snapshot.at);
  const spent = months.get(period) ?? new Map<string, bigint>();
  const toPay = stillToPay(snapshot);
  const pools = [...new Set([...snapshot.pools.keys(), ...spent.keys(), ...toPay.keys()])];
  const month = {
    ...periodOf([period, spent]),
    forecast: formatMoney(sumOf([...spent.values(), ...toPay.values()])),
    countedSince: coverage.since > monthStart(snapshot.at) ? timeOf(coverage.since) : undefined,
    pools: pools.map((name) => ({
      name,
      spent: formatMoney(spent.get(name) ?? 0n),
      forecast: formatMoney((spent.get(name) ?? 0n) + (toPay.get(name) ?? 0n)),
    })),
  };
  const days = [...spend].filter(([day]) => day.length > period.length);
  return { month, spend: { days: days.map(periodOf), months: [...months].map(periodOf) } };
}
