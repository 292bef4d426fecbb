import { monthStart } from "../cost/billing.js";
import { costUntil } from "../cost/budget.js";
import { byMonth, monthOf, type ByPool } from "../cost/spend.js";
import { SAVINGS } from "../disruption/savings/status.js";
import { lastingByPool } from "../fleet/budget.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Snapshot } from "../fleet/snapshot.js";
import type { Event } from "../state/event-recorder.js";
import { centsOf, formatMoney, sumOf } from "../units/money.js";
import { timestampOf, type FleetStatus, type PeriodStatus } from "./status.js";

const WARNING_PERCENT = 80n;

/** What the servers of this moment will add to each pool's bill by the month's end. */
function stillToPay({ members, unlabelled, at }: Snapshot): ByPool {
  const lasting = lastingByPool([...members.map(({ instance }) => instance), ...unlabelled]);
  const end = monthStart(at, 1);
  return new Map(
    [...lasting].map(([pool, own]) => [pool, sumOf(own.map((it) => costUntil(it, at, end)))]),
  );
}

/** Warnings that come before the budget is spent. */
export function budgetConditionsOf(snapshot: Snapshot): Event[] {
  if (!snapshot.usage.budget) return [];
  const { spent, budget } = snapshot.usage.budget;
  const { currency } = snapshot.catalog.pricing;
  const [month, ceiling] = [monthOf(snapshot.at), `${centsOf(budget.monthly)} ${currency}`];
  const forecast = spent + sumOf(stillToPay(snapshot).values());
  const percent = (100n * spent) / budget.monthly;
  const entries: Event[] = [];
  if (forecast > budget.monthly) {
    const message =
      `The forecast for ${month}, ${centsOf(forecast)} ${currency}, is over budget.monthly of ` +
      `${ceiling}. The budget removes no server, so lower a min or a max, or raise it`;
    entries.push({ reason: "BudgetForecastOver", message });
  }
  if (percent >= WARNING_PERCENT) {
    const message = `${percent}% of budget.monthly is spent in ${month}: ${centsOf(spent)} of ${ceiling}`;
    entries.push({ reason: "BudgetNearlySpent", message });
  }
  return entries.map((it) => ({ ...it, key: `${it.reason} ${month} ${ceiling}` }));
}

export function monthStatusOf(fleet: Fleet): Pick<FleetStatus, "month" | "savings" | "spend"> {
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
  const { budget: taken } = snapshot.usage;
  const month = {
    ...periodOf([period, spent]),
    forecast: formatMoney(sumOf([...spent.values(), ...toPay.values()])),
    budget: taken && {
      monthly: formatMoney(taken.budget.monthly),
      committed: formatMoney(taken.spent + taken.setAside),
    },
    countedSince:
      coverage.since > monthStart(snapshot.at) ? timestampOf(coverage.since) : undefined,
    pools: pools.map((name) => ({
      name,
      spent: formatMoney(spent.get(name) ?? 0n),
      forecast: formatMoney((spent.get(name) ?? 0n) + (toPay.get(name) ?? 0n)),
    })),
  };
  const days = [...spend].filter(([day]) => day.length > period.length);
  const stored = fleet.context.store.get(SAVINGS);
  const made = stored.made[period] ?? { moves: 0, monthly: formatMoney(0n) };
  const savings = snapshot.config.savings.enabled ? { ...stored, made } : undefined;
  return { month, savings, spend: { days: days.map(periodOf), months: [...months].map(periodOf) } };
}
