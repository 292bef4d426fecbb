import type { NodeShape } from "../model/node.js";
import { addCount, total, type Counts } from "../units/count.js";
import { finish } from "../units/steps.js";
import { podsIn, type Batch } from "./batches.js";
import type { BinType, Item } from "./search/bins.js";
import { capacityOf, partsOf } from "./search/problem.js";
import { linesOf, queuesOf, schedule, seededRandom } from "./search/stranding.js";
import type { Simulator } from "./simulator.js";

/** Pods times nodes. In a larger burst a few stranded pods add little to the bill. */
export const MOST_TRIES = 5000;

/**
 * Which of some new nodes to open next, so that the scheduler is least likely to strand one of the
 * Pending pods. Of two that are as good, it is the earlier.
 */
export function firstToOpen(
  simulator: Simulator,
  batches: readonly Batch[],
  nodes: readonly NodeShape[],
): NodeShape | undefined {
  const closed = new Map<NodeShape, number>();
  for (const shape of nodes) addCount(closed, shape, 1);
  const shapes = [...closed.keys()];
  if (shapes.length < 2 || podsIn(batches) * nodes.length > MOST_TRIES) return nodes[0];
  const parts = finish(partsOf(simulator, batches, shapes));
  const types = [...closed].map(([shape, room]) => ({
    ...capacityOf(simulator, shape, parts),
    shape,
    room,
    price: 0,
    shares: [],
  }));
  const placeable = parts.filter((part) => types.some(({ most }) => most.has(part)));
  const queues = queuesOf(
    new Map(placeable.map((it) => [it, it.count])),
    nodes.length,
    seededRandom(),
  );
  /** One for the second boot, and each pod's share of the node that takes the most like it. */
  const harmOf = (left: Counts<Item>): number =>
    left.size &&
    1 + total(left, (item) => 1 / Math.max(...types.map(({ most }) => most.get(item) ?? 0)));
  const risks = types.map((first) => {
    const rest = new Map<BinType, number>(types.map((it) => [it, it.room]));
    addCount(rest, first, -1);
    const harms = linesOf(rest).map((line) =>
      queues.reduce((sum, queue) => sum + harmOf(schedule([first, ...line], queue).left), 0),
    );
    return Math.min(...harms);
  });
  return shapes[risks.indexOf(Math.min(...risks))];
}
