import { z } from "zod";
import { billOf, type Bill } from "../cost/billing.js";
import type { Server } from "../hetzner/resources.js";
import { OUR_DOMAIN } from "../model/names.js";
import type { Labels } from "../model/node.js";
import { startLoop } from "../runtime/loop.js";
import type { LeaderContext } from "../state/leader-context.js";
import type { StateKey } from "../state/store.js";
import { HOUR, MINUTE, SECOND } from "../units/duration.js";
import { formatMoney, parseMoney } from "../units/money.js";
import type { Instance } from "./instance.js";

const REMEMBER_GONE_MS = 24 * HOUR;
/** When `adopt` took the server over, in seconds. Its earlier hours are not ours to count. */
const ADOPTED_LABEL = `${OUR_DOMAIN}/adopted`;

export function adoptionLabels(now: number): Labels {
  return { [ADOPTED_LABEL]: String(Math.floor(now / SECOND)) };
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

/** Adds up what each pool has been billed, deleted servers included. */
export class Billing {
  /** By server id, since a server that survives its delete comes back as another instance. */
  readonly #countedUntil = new Map<number, number>();
  readonly #countedBefore: number;
  readonly #startedAt: number;

  constructor(
    private readonly context: LeaderContext,
    private readonly instances: () => readonly Instance[],
  ) {
    this.#countedBefore = context.store.get(BILLS).at;
    this.#startedAt = context.clock.now();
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
    const { server, pool, price, orderedAt } = instance;
    if (!server) return { hours: 0, cost: 0n };
    const counted = this.#countedUntil.get(server.id) ?? (orderedAt ? 0 : this.#countedBefore);
    const from = Math.max(counted, this.#adoptedAt(server, pool));
    return billOf({ createdAt: server.createdAt, price }, from + 1, now + 1);
  }

  #adoptedAt({ name, labels }: Server, pool: string): number {
    // Release 0.1 left no date. If it never served either, only the in-tree provider's name tells.
    const undated =
      this.#countedBefore === 0 && name.toLowerCase().replace(/-[\da-f]+$/, "") === pool;
    return Number(labels[ADOPTED_LABEL]) * SECOND || (undated ? this.#startedAt : 0);
  }
}
