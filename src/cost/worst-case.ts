import type { LimitName, Limits } from "../model/limits.js";
import { CENT, type Money } from "../units/money.js";
import { ceilingsOf, type Footprint } from "./ceilings.js";

interface PoolCost {
  max: number;
  /** One server of each of its offerings. */
  footprints: readonly Footprint[];
}

/**
 * A monthly cost that the pools cannot pass, and the limit that sets it. Each limit is spent on the
 * servers that cost the most for it. That is exact for a count, and errs high for the others.
 */
export function worstCaseOf(
  pools: readonly PoolCost[],
  limits: Limits,
  takenByOthers: Footprint,
): { monthly: Money; limit: LimitName | "max" } {
  const bounds = ceilingsOf(limits).map(({ name, ceiling }) => ({
    limit: name,
    monthly: boundUnder(name, ceiling - takenByOthers[name], pools),
  }));
  const full = pools.reduce((sum, pool) => sum + costWhenFull(pool), 0n);
  return bounds.reduce<ReturnType<typeof worstCaseOf>>(
    (least, bound) => (bound.monthly < least.monthly ? bound : least),
    { limit: "max", monthly: full },
  );
}

function costWhenFull({ max, footprints }: PoolCost): Money {
  const costs = footprints.map(({ maxMonthlyCost }) => maxMonthlyCost);
  return costs.reduce((most, cost) => (cost > most ? cost : most), 0n) * BigInt(max);
}

function boundUnder(name: LimitName, budget: bigint, pools: readonly PoolCost[]): Money {
  const dearestFirst = (a: Footprint, b: Footprint): number =>
    Number(b.maxMonthlyCost * a[name] - a.maxMonthlyCost * b[name]);
  const ranked = pools
    .flatMap((pool) => {
      const [each] = pool.footprints.filter((it) => it.maxMonthlyCost > 0n).toSorted(dearestFirst);
      return each ? { each, full: costWhenFull(pool) } : [];
    })
    .toSorted((a, b) => dearestFirst(a.each, b.each));

  let cost = 0n;
  let left = budget > 0n ? budget : 0n;
  for (const { each, full } of ranked) {
    const takes = (full * each[name]) / each.maxMonthlyCost;
    if (takes > left) {
      const [spent, perCent] = [left * each.maxMonthlyCost, each[name] * CENT];
      return cost + ((spent + perCent - 1n) / perCent) * CENT;
    }
    cost += full;
    left -= takes;
  }
  return cost;
}
