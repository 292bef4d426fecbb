import { z } from "zod";
import type { Instance } from "../fleet/instance.js";
import { entryOf } from "../model/stored.js";
import { recordKey, type StateStore } from "../state/store.js";

const receipt = z.object({
  /** How many servers the purchase is to come to. */
  wanted: z.number(),
  /** The names of those that came to exist, whether or not they still do. */
  servers: z.array(z.string()),
  retried: z.boolean(),
});

type Receipt = z.infer<typeof receipt>;

const RECEIPTS = recordKey("geass-receipts.v1", receipt);

const BLANK: Receipt = { wanted: 0, servers: [], retried: false };

/** What has been done for each demand, so that nothing is done twice, also across restarts. */
export class Receipts {
  constructor(
    private readonly store: StateStore,
    private readonly instances: () => readonly Instance[],
  ) {}

  /** A server's own label counts even if a crash has lost the receipt. */
  enterServers(): void {
    for (const { demand, name, server } of this.instances()) {
      if (demand === undefined || !server) continue;
      const { servers } = this.#of(demand);
      if (!servers.includes(name)) this.#change(demand, { servers: [...servers, name] });
    }
  }

  isKnown(id: string): boolean {
    return this.#of(id) !== BLANK;
  }

  /** An order that never became a server cost nothing, and may be placed again. */
  isSpent(id: string): boolean {
    const bought = this.#bought(id);
    // Buying the rest of an order again whenever a part of it has idled away would never end.
    const someAreGone = bought > this.#present(id).length;
    return someAreGone || (bought > 0 && bought >= this.#of(id).wanted);
  }

  wasRetried(id: string): boolean {
    return this.#of(id).retried;
  }

  /** To be called just after the order. */
  ordered(id: string): void {
    this.#change(id, { wanted: this.#bought(id) });
  }

  retried(id: string): void {
    this.#change(id, { retried: true });
  }

  /** Forgets the workloads and generations that are gone, once their servers are too. */
  keepOnly(ids: readonly string[]): void {
    const kept = new Set([...ids, ...this.instances().map(({ demand }) => demand)]);
    this.store.keepEntries(RECEIPTS, (id) => kept.has(id));
  }

  #bought(id: string): number {
    return new Set([...this.#of(id).servers, ...this.#present(id)]).size;
  }

  #present(id: string): string[] {
    return this.instances().flatMap(({ demand, name }) => (demand === id ? name : []));
  }

  #of(id: string): Receipt {
    return entryOf(this.store.get(RECEIPTS), id) ?? BLANK;
  }

  #change(id: string, change: Partial<Receipt>): void {
    this.store.setEntry(RECEIPTS, id, { ...this.#of(id), ...change });
  }
}
