import { z } from "zod";
import type { Price } from "../model/node-group.js";
import { startLoop } from "../runtime/loop.js";
import type { LeaderContext } from "../state/leader-context.js";
import type { StateKey } from "../state/store.js";
import { HOUR, MINUTE } from "../units/duration.js";
import { formatMoney, parseMoney, type Money } from "../units/money.js";
import type { Instance } from "./instance.js";

const REMEMBER_GONE_MS = 24 * HOUR;

export interface Bill {
  hours: number;
  cost: Money;
}

const bills = z.object({
  /** Every server that existed then is counted up to this time. */
  at: z.number(),
  pools: z.record(z.string(), z.object({ hours: z.number(), cost: z.string() })),
});

const BILLS: StateKey<z.infer<typeof bills>> = {
  key: "bills.v1",
  schema: bills,
  empty: { at: 0, pools: {} },
};

/** Every started hour is billed in full, up to the monthly price in each calendar month. */
export function billOf(createdAt: number, until: number, price: Price | undefined): Bill {
  const startedBy = (time: number): number =>
    time < createdAt ? 0 : Math.floor((time - createdAt) / HOUR) + 1;
  const { hourly = 0n, monthly = 0n } = price ?? {};
  const bill = { hours: 0, cost: 0n };
  for (let month = new Date(createdAt); month.getTime() <= until;) {
    month = new Date(Date.UTC(month.getUTCFullYear(), month.getUTCMonth() + 1));
    const hours = startedBy(Math.min(until, month.getTime() - 1)) - bill.hours;
    const cost = hourly * BigInt(hours);
    bill.hours += hours;
    bill.cost += cost < monthly ? cost : monthly;
  }
  return bill;
}

/** Adds up what each pool has been billed, deleted servers included. */
export class Billing {
  /** By server id, since a server that survives its delete comes back as another instance. */
  readonly #countedUntil = new Map<number, number>();
  readonly #countedBefore: number;

  constructor(
    private readonly context: LeaderContext,
    private readonly instances: () => readonly Instance[],
  ) {
    this.#countedBefore = context.store.get(BILLS).at;
  }

  /** Up to this moment, whether or not that has been counted yet. */
  get byPool(): Map<string, Bill> {
    return this.#billsWith(this.instances(), this.context.clock.now()).pools;
  }

  start(): void {
    const pass = async (): Promise<void> => this.count();
    startLoop(this.context, { name: "counting billed hours", intervalMs: MINUTE, pass });
  }

  /** `gone` has just left the ledger, and is counted one last time. */
  count(gone?: Instance): void {
    const { store, clock } = this.context;
    const at = clock.now();
    const instances = gone ? [gone, ...this.instances()] : this.instances();
    const { pools, billed } = this.#billsWith(instances, at);
    if (billed.length === 0) return;
    for (const { server } of billed) if (server) this.#countedUntil.set(server.id, at);
    const live = new Set(instances.map(({ server }) => server?.id));
    for (const [id, until] of this.#countedUntil) {
      if (!live.has(id) && at - until > REMEMBER_GONE_MS) this.#countedUntil.delete(id);
    }
    const stored = [...pools].map(
      ([pool, { hours, cost }]) => [pool, { hours, cost: formatMoney(cost) }] as const,
    );
    store.set(BILLS, { at, pools: Object.fromEntries(stored) });
  }

  /** The stored bills, plus the hours that these instances have started since. */
  #billsWith(
    instances: readonly Instance[],
    now: number,
  ): { pools: Map<string, Bill>; billed: Instance[] } {
    const stored = Object.entries(this.context.store.get(BILLS).pools);
    const pools = new Map(
      stored.map(([pool, { hours, cost }]) => [pool, { hours, cost: parseMoney(cost) ?? 0n }]),
    );
    const billed: Instance[] = [];
    for (const instance of instances) {
      const { hours, cost } = this.#newlyBilled(instance, now);
      if (hours <= 0) continue;
      const before = pools.get(instance.pool) ?? { hours: 0, cost: 0n };
      pools.set(instance.pool, { hours: before.hours + hours, cost: before.cost + cost });
      billed.push(instance);
    }
    return { pools, billed };
  }

  #newlyBilled(instance: Instance, now: number): Bill {
    const { server, price, orderedAt } = instance;
    if (!server) return { hours: 0, cost: 0n };
    const from = this.#countedUntil.get(server.id) ?? (orderedAt ? 0 : this.#countedBefore);
    const hourOf = (time: number): number => Math.floor((time - server.createdAt) / HOUR);
    if (hourOf(from) === hourOf(now)) return { hours: 0, cost: 0n };
    const before = billOf(server.createdAt, from, price);
    const after = billOf(server.createdAt, now, price);
    return { hours: after.hours - before.hours, cost: after.cost - before.cost };
  }
}
