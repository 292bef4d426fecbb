import { z } from "zod";
import { minimumsOf, poolAt } from "../config/schedules.js";
import { commitmentOf, reserveFor, type Commitment, type Minimum } from "../cost/budget.js";
import { byChoice } from "../model/node-group.js";
import { entryOf } from "../model/stored.js";
import type { Offering } from "../offerings/offering.js";
import { recordKey, type StateReader, type StateStore } from "../state/store.js";
import { HOUR } from "../units/duration.js";
import { groupBy } from "../units/group-by.js";
import type { Instance } from "./instance.js";
import type { Snapshot, SnapshotSource } from "./snapshot.js";

/** By pool: the size that it had before a rollout or a repair deleted a server, and when that was. */
const VACANCIES = recordKey("vacancies.v1", z.object({ size: z.number(), at: z.number() }));

/** Time enough for CA to ask for the successor, also after a refusal and its back-off. */
const VACANCY_MS = HOUR;

/** How much of the budget is taken. */
export interface BudgetUsage extends Commitment {
  /** By pool: the servers that it lacks for its min or a vacancy, which are never refused. */
  short: ReadonlyMap<string, number>;
}

/** Undefined without a budget. */
export function budgetUsageOf(source: SnapshotSource): BudgetUsage | undefined {
  const { at, config, instances, offerings } = source;
  if (!config.budget) return undefined;
  const lasting = lastingByPool(instances);
  const short = config.pools.map((pool) => {
    const size = lasting.get(pool.name)?.length ?? 0;
    const due = Math.max(poolAt(pool, at).min, vacatedSizeOf(source.state, pool.name, at));
    return [pool.name, Math.max(0, due - size)] as const;
  });
  const minimums = pricedMinimumsOf(offerings, at);
  const month = { now: at, spent: source.spent(), holdings: instances, minimums };
  return { ...commitmentOf(config.budget, month), short: new Map(short) };
}

/**
 * In a full pool, a server is deleted first and CA asks for the next. That is no growth. A server
 * whose replacement is there already leaves no vacancy.
 */
export function allowSuccessor(store: StateStore, snapshot: Snapshot, instance: Instance): void {
  const { at, config, members } = snapshot;
  const { pool } = instance;
  if (!config.budget) return;
  const lasting = lastingByPool(members.map((it) => it.instance)).get(pool) ?? [];
  if (!lasting.some(({ name }) => name === instance.name)) return;
  const size = Math.max(lasting.length, vacatedSizeOf(store, pool, at));
  store.keepEntries(VACANCIES, (_, it) => at - it.at < VACANCY_MS);
  store.setEntry(VACANCIES, pool, { size, at });
}

function vacatedSizeOf(state: StateReader, pool: string, now: number): number {
  const vacancy = entryOf(state.get(VACANCIES), pool);
  return vacancy && now - vacancy.at < VACANCY_MS ? vacancy.size : 0;
}

/** A server and its replacement count as one. */
export function lastingByPool(instances: readonly Instance[]): Map<string, Instance[]> {
  const staying = instances.filter(({ phase }) => phase !== "deleting");
  const replaced = new Set(staying.map(({ replaces }) => replaces));
  const lasting = staying.filter(({ name }) => !replaced.has(name));
  return groupBy(lasting, ({ pool }) => pool);
}

/** After buying so many. A negative count gives back servers that were bought for a min. */
export function budgetUsageWith(
  usage: BudgetUsage,
  { pool, price }: Offering,
  count: number,
): BudgetUsage {
  const short = usage.short.get(pool) ?? 0;
  const forMin = Math.min(short, count);
  const setAside = usage.setAside + reserveFor(usage, price) * BigInt(count - forMin);
  return { ...usage, setAside, short: new Map(usage.short).set(pool, short - forMin) };
}

/** To the month's end, each at the price of the pool's first choice. */
export function pricedMinimumsOf(offerings: readonly Offering[], from: number): Minimum[] {
  return [...groupBy(offerings, ({ settings }) => settings)].map(([pool, own]) => {
    const price = own.toSorted(byChoice).find((it) => it.price)?.price;
    return { pool: pool.name, price, steps: minimumsOf(pool, from) };
  });
}
