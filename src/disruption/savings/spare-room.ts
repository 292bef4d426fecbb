import type { Pool } from "../../config/model.js";
import { sparePodsOf } from "../../provisioning/spare.js";
import type { Batch } from "../../scheduling/batches.js";
import type { SimulatedNode } from "../../scheduling/filters.js";
import { copiesIn } from "../../scheduling/fit.js";

/** The room that pools keep for pods which do not exist yet. A move may not use it up. */
export class SpareRoom {
  readonly #byPool = new Map<string, { batch: Batch; nodes: Set<SimulatedNode> }>();

  constructor(pools: Iterable<Pool>) {
    for (const pool of pools) {
      const batch = sparePodsOf(pool);
      if (batch) this.#byPool.set(pool.name, { batch, nodes: new Set() });
    }
  }

  add(pool: string, node: SimulatedNode): void {
    this.#byPool.get(pool)?.nodes.add(node);
  }

  delete(pool: string, node: SimulatedNode): void {
    this.#byPool.get(pool)?.nodes.delete(node);
  }

  /** For each pool, how many of its spare pods could start, with this change to one of them. */
  count(change?: {
    pool: string;
    gone: readonly SimulatedNode[];
    added: readonly SimulatedNode[];
  }): number[] {
    return [...this.#byPool].map(([pool, { batch, nodes }]) => {
      const { gone = [], added = [] } = change?.pool === pool ? change : {};
      const holding = [...nodes, ...added].filter((node) => !gone.includes(node));
      const room = holding.reduce((sum, { free }) => sum + copiesIn(free, batch.pod.requests), 0);
      return Math.min(batch.count, room);
    });
  }
}
