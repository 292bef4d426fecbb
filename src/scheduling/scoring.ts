import type { SimulatedNode } from "./filters.js";
import { copiesIn } from "./fit.js";
import type { Simulator } from "./simulator.js";
import type { AnyPod } from "./topology.js";

/**
 * Binds the pod to the node that the default scheduler would pick for its resources. The scores of
 * LeastAllocated and BalancedAllocation add up to the scarcer share that would be left, from 0 to 1.
 */
export function schedule(
  simulator: Simulator,
  pod: AnyPod,
  nodes: readonly SimulatedNode[],
  penaltyOn?: (node: SimulatedNode) => number,
): SimulatedNode | undefined {
  const { millicores, memoryBytes } = pod.requests;
  let best: SimulatedNode | undefined;
  let highest = -Infinity;
  for (const node of nodes) {
    const { free, shape } = node;
    const left = Math.min(
      (free.millicores - millicores) / shape.allocatable.millicores,
      (free.memoryBytes - memoryBytes) / shape.allocatable.memoryBytes,
    );
    if (!(left > highest) || copiesIn(free, pod.requests) === 0) continue;
    const score = left - (penaltyOn?.(node) ?? 0);
    if (score > highest && simulator.fits(pod, node)) [best, highest] = [node, score];
  }
  if (best) simulator.bind(pod, best);
  return best;
}
