import { z } from "zod";
import { billOf, type Bill, type Billable } from "../cost/billing.js";
import {
  addCharges,
  byMonth,
  chargesOf,
  monthOf,
  spendOf,
  type Charge,
  type Spend,
} from "../cost/spend.js";
import type { Server } from "../hetzner/resources.js";
import { OUR_DOMAIN } from "../model/names.js";
import type { Labels } from "../model/node.js";
import { DEFAULT_SERVER_NAME } from "../model/server-name.js";
import { startLoop } from "../runtime/loop.js";
import { memoize } from "../runtime/memoize.js";
import type { LeaderContext } from "../state/leader-context.js";
import { stateKey, type StateReader } from "../state/store.js";
import { DAY, HOUR, MINUTE, SECOND } from "../units/duration.js";
import { formatMoney, parseMoney, sumOf, type Money } from "../units/money.js";
import type { Instance } from "./instance.js";

// In both records, every server that existed at `at` is counted up to that time.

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

type SpendRecord = z.infer<typeof spend>;

/** Each pool's totals, which never reset. */
const BILLS = stateKey("bills.v1", bills, { at: 0, pools: {} });

const NOT_BEGUN = { at: 0, since: 0, gapUntil: 0, pools: [], periods: {} };
export const SPEND = stateKey("spend.v1", spend, NOT_BEGUN);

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

const REMEMBER_GONE_MS = DAY;
/** When `adopt` took the server over, in seconds. Its earlier hours are not ours to count. */
const ADOPTED_LABEL = `${OUR_DOMAIN}/adopted`;

export function adoptionLabels(now: number): Labels {
  return { [ADOPTED_LABEL]: String(Math.floor(now / SECOND)) };
}

/** A budget asks at every Snapshot, and the spend changes once a minute at most. */
const monthsOf = memoize(byMonth);

function spentInMonth(counted: Spend, uncounted: readonly Charge[], now: number): Money {
  const month = monthOf(now);
  const since = uncounted.filter(({ period }) => period.startsWith(month)).map(({ cost }) => cost);
  return sumOf([...(monthsOf(counted).get(month)?.values() ?? []), ...since]);
}

/** This month's, for a command that reads the record and does not keep it. */
export function storedSpendOf(state: StateReader, instances: Instance[], now: number): Money {
  const record = state.get(SPEND);
  const uncounted = instances.flatMap(({ server, pool, price }) =>
    server ? chargesOf({ createdAt: server.createdAt, pool, price }, record.at + 1, now + 1) : [],
  );
  return spentInMonth(readSpend(record), uncounted, now);
}

/** A server that has started an hour since it was last counted, which was just before `from`. */
type Uncounted = Billable & { id: number; pool: string; from: number };

const hourOf = (ageMs: number): number => Math.max(-1, Math.floor(ageMs / HOUR));

/** Adds up what each pool has been billed, deleted servers included. */
export class Billing {
  /** By server id, since a server that survives its delete comes back as another instance. */
  readonly #countedUntil = new Map<number, number>();
  /** How far each record had come when we began to lead. Zero for one that was missing. */
  readonly #countedBefore: { bills: number; spend: number };
  readonly #startedAt: number;
  #coverage: { since: number; gapUntil: number };
  #spend: Spend;

  constructor(
    private readonly context: LeaderContext,
    private readonly instances: () => readonly Instance[],
  ) {
    const { store, clock } = context;
    this.#startedAt = clock.now();
    // One that is dated far ahead would stop all counting until then.
    const record = store.get(SPEND).at < this.#startedAt + DAY ? store.get(SPEND) : SPEND.empty;
    this.#countedBefore = { bills: store.get(BILLS).at, spend: record.at };
    this.#coverage = { since: record.since || this.#startedAt, gapUntil: record.gapUntil };
    this.#spend = readSpend(record);
  }

  // What can be read goes up to this moment, whether or not that has been counted yet.

  get byPool(): Map<string, Bill> {
    return this.#billsOf(this.instances(), this.context.clock.now());
  }

  get spend(): Spend {
    const now = this.context.clock.now();
    return addCharges(this.#spend, this.#chargesOf(this.instances(), now), now);
  }

  get spentThisMonth(): Money {
    const now = this.context.clock.now();
    return spentInMonth(this.#spend, this.#chargesOf(this.instances(), now), now);
  }

  /** When the record of spend was begun, and until when deleted servers may be missing from it. */
  get coverage(): Readonly<{ since: number; gapUntil: number }> {
    return this.#coverage;
  }

  /** Once the servers have been listed. */
  start(): void {
    this.#noticeGap();
    const pass = async (): Promise<void> => this.count();
    startLoop(this.context, { name: "counting billed hours", intervalMs: MINUTE, pass });
  }

  /** `gone` has just left the ledger, and is counted one last time. */
  count(gone?: Instance): void {
    const { store, clock } = this.context;
    const at = clock.now();
    const instances = gone ? [gone, ...this.instances()] : this.instances();
    const before = Math.min(...Object.values(this.#countedBefore));
    const uncounted = new Set(this.#uncounted(instances, before, at).map(({ id }) => id));
    const { since, gapUntil } = store.get(SPEND);
    const recorded = since === this.#coverage.since && gapUntil === this.#coverage.gapUntil;
    if (uncounted.size === 0 && recorded) return;

    const due = instances.filter(({ server }) => server && uncounted.has(server.id));
    this.#spend = addCharges(this.#spend, this.#chargesOf(due, at), at);
    store.set(SPEND, { at, ...this.#coverage, ...writeSpend(this.#spend) });
    const totals = [...this.#billsOf(due, at)].map(
      ([pool, { hours, cost }]) => [pool, { hours, cost: formatMoney(cost) }] as const,
    );
    store.set(BILLS, { at, pools: Object.fromEntries(totals) });
    for (const id of uncounted) this.#countedUntil.set(id, at);
    if (gone) return;
    const live = new Set(instances.map(({ server }) => server?.id));
    for (const [id, until] of this.#countedUntil) {
      if (!live.has(id) && at - until > REMEMBER_GONE_MS) this.#countedUntil.delete(id);
    }
  }

  /** The record is lost or damaged, or release 0.1 has served, which keeps only the totals. */
  #noticeGap(): void {
    const { bills, spend } = this.#countedBefore;
    const rebuilt = spend === 0 && this.#uncounted(this.instances(), 0, this.#startedAt).length > 0;
    if (!rebuilt && bills <= spend) return;
    this.#coverage = { ...this.#coverage, gapUntil: this.#startedAt };
    const message =
      "The record of spend was missing, damaged or behind, and is made up from the servers that " +
      "exist. This month's spend is a lower bound, since it lacks those that were deleted";
    this.context.recorder.record({ reason: "SpendRebuilt", message });
  }

  #billsOf(instances: readonly Instance[], now: number): Map<string, Bill> {
    const totals = new Map<string, Bill>();
    const add = (pool: string, { hours, cost }: Bill): void => {
      const before = totals.get(pool) ?? { hours: 0, cost: 0n };
      totals.set(pool, { hours: before.hours + hours, cost: before.cost + cost });
    };
    for (const [pool, { hours, cost }] of Object.entries(this.context.store.get(BILLS).pools))
      add(pool, { hours, cost: parseMoney(cost) ?? 0n });
    for (const it of this.#uncounted(instances, this.#countedBefore.bills, now))
      add(it.pool, billOf(it, it.from, now + 1));
    return totals;
  }

  #chargesOf(instances: readonly Instance[], now: number): Charge[] {
    const uncounted = this.#uncounted(instances, this.#countedBefore.spend, now);
    return uncounted.flatMap((it) => chargesOf(it, it.from, now + 1));
  }

  #uncounted(instances: readonly Instance[], countedBefore: number, now: number): Uncounted[] {
    const uncounted: Uncounted[] = [];
    for (const { server, pool, price, orderedAt } of instances) {
      if (!server) continue;
      const { id, createdAt } = server;
      const until =
        this.#countedUntil.get(id) ??
        (orderedAt ? 0 : Math.max(countedBefore, this.#adoptedAt(server, pool)));
      if (hourOf(until - createdAt) < hourOf(now - createdAt))
        uncounted.push({ id, pool, price, createdAt, from: until + 1 });
    }
    return uncounted;
  }

  #adoptedAt({ name, labels }: Server, pool: string): number {
    const dated = Number(labels[ADOPTED_LABEL]) * SECOND;
    if (dated || this.#countedBefore.bills > 0) return dated || 0;
    // Release 0.1 left no date. If it never served either, only the in-tree provider's name tells.
    const settings = this.context.config.current.pools.find((it) => it.name === pool);
    const mayBeOurs = settings && settings.hetzner.serverName !== DEFAULT_SERVER_NAME;
    const inTree = name.toLowerCase().replace(/-[\da-f]+$/, "") === pool;
    return inTree && !mayBeOurs ? this.#startedAt : 0;
  }
}
