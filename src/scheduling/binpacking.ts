import type { NodeShape } from "../model/node.js";
import { dependsOnOthers, type Batch } from "./batches.js";
import type { SimulatedNode } from "./filters.js";
import { whyNotOn } from "./fit.js";
import type { Simulator } from "./simulator.js";

export interface Packing {
  nodes: SimulatedNode[];
  /** How many pods of each batch found a place. */
  placed: Map<Batch, number>;
}

/** Adds new nodes of one kind for the pods, by first fit. CA 1.31 to 1.36 estimates so, largest first. */
export function packInOrder(
  simulator: Simulator,
  sorted: readonly Batch[],
  template: NodeShape,
  maxNodes: number,
): Packing {
  const nodes: SimulatedNode[] = [];
  const placed = new Map<Batch, number>();
  /** The most CPU that one node has free, once no node can be added. */
  let widest = Infinity;
  const again: Batch[] = [];

  function fill(batch: Batch): void {
    const { pod, count } = batch;
    let left = count - (placed.get(batch) ?? 0);
    left -= simulator.place(pod, nodes, left);
    while (left > 0 && nodes.length < maxNodes && !whyNotOn(pod, template)) {
      const mark = simulator.mark();
      const node = simulator.addNode(template);
      const taken = simulator.place(pod, [node], left);
      if (taken === 0) {
        simulator.rollBack(mark);
        break;
      }
      nodes.push(node);
      left -= taken;
      if (dependsOnOthers(pod)) left -= simulator.place(pod, nodes, left);
    }
    if (left === count) return;
    placed.set(batch, count - left);
    if (nodes.length === maxNodes)
      widest = nodes.reduce((most, { free }) => Math.max(most, free.millicores), 0);
  }

  for (const batch of sorted) {
    if (batch.pod.requests.millicores > widest) continue;
    fill(batch);
    if (dependsOnOthers(batch.pod) && placed.get(batch) !== batch.count) again.push(batch);
  }
  again.forEach(fill);
  return { nodes, placed };
}

/** The pods of the batches that are not placed yet. */
export function remainderOf(
  batches: readonly Batch[],
  placed: ReadonlyMap<Batch, number>,
): Batch[] {
  return batches
    .map((batch) =>
      placed.has(batch) ? { ...batch, count: batch.count - (placed.get(batch) ?? 0) } : batch,
    )
    .filter(({ count }) => count > 0);
}
