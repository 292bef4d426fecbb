import { highestMaxOf } from "../config/schedules.js";
import { monthStart } from "../cost/billing.js";
import { costOfMinimums } from "../cost/budget.js";
import { footprintOf } from "../cost/ceilings.js";
import { worstCaseOf } from "../cost/worst-case.js";
import { pricedMinimumsOf } from "../fleet/budget.js";
import { usageOf } from "../fleet/room.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { centsOf, formatMoney } from "../units/money.js";
import { printableLines, table } from "../units/printable.js";
import type { DryRunMarket } from "./market.js";
import { costOf, nameOf, type Cost, type GroupName } from "./purchases.js";

interface PriceList {
  sandbox: boolean;
  currency: string;
  groups: (GroupName & Cost & { min: number; max: number; problem: string | null })[];
  mostMonthly: string;
  /** `max` when every pool can be full at once. */
  limitedBy: string;
}

export function priceListOf(market: DryRunMarket): PriceList {
  const { config, catalog, offerings, neighbours, sandbox } = market.reading;
  const pools = config.pools.map((settings) => ({
    max: highestMaxOf(settings),
    footprints: offerings.flatMap(({ pool, serverType, price }) => {
      const type = catalog.serverTypes.find((it) => it.name === serverType);
      return pool === settings.name && type && price ? footprintOf(type, price.monthly) : [];
    }),
  }));
  const worst = worstCaseOf(pools, config.limits, usageOf([], neighbours).footprint);
  const groups = offerings.map((offering) => {
    const { settings, problem = null } = offering;
    const cost = costOf([{ group: offering, nodeCount: 1 }]);
    return { ...nameOf(offering), min: settings.min, max: settings.max, ...cost, problem };
  });
  const { currency } = catalog.pricing;
  const mostMonthly = formatMoney(worst.monthly);
  return { sandbox, currency, groups, mostMonthly, limitedBy: worst.limit };
}

/** For this calendar month, as if it began with no server. */
export function budgetWarningsOf({
  config: { budget },
  offerings,
  catalog,
  at,
}: Snapshot): string[] {
  if (!budget) return [];
  const start = monthStart(at);
  const cost = costOfMinimums(pricedMinimumsOf(offerings, start), start);
  if (cost <= budget.monthly) return [];
  return [
    `the pools' minimums alone cost ${centsOf(cost, "up")} ${catalog.pricing.currency} a month, which is over ` +
      `budget.monthly of ${centsOf(budget.monthly)}; they are bought all the same, and nothing else is`,
  ];
}

export function describePrices({ groups, currency, mostMonthly, limitedBy }: PriceList): string {
  const header = ["GROUP", "TYPE", "LOCATION", "MIN", "MAX", "HOURLY", "MONTHLY"];
  const rows = groups.map(({ group, pool, serverType, location, min, max, hourly, monthly }) => [
    group,
    serverType,
    location,
    // A pool's groups share its min and max.
    ...(groups.find((it) => it.pool === pool)?.group === group ? [min, max] : ["", ""]),
    hourly ?? "?",
    monthly ?? "?",
  ]);
  const when = limitedBy === "max" ? "with every pool at its max" : `under limits.${limitedBy}`;
  const unpriced = groups.filter(({ monthly }) => monthly === null);
  return printableLines([
    ...table([header, ...rows]).split("\n"),
    "",
    ...groups.flatMap(({ group, problem }) => (problem === null ? [] : `${group}: ${problem}`)),
    `Prices are for one server, in ${currency}, net, with its IPv4 address if it has one.`,
    ...(unpriced.length > 0 && unpriced.length === groups.length
      ? ["No group has a price, so what this config can cost is not known."]
      : [
          `This config can cost at most ${mostMonthly} ${currency} a month, ${when}.`,
          ...(unpriced.length > 0 ? ["That leaves out the groups with no price."] : []),
        ]),
  ]);
}
