// kube-scheduler takes pods in the order of its queue, not the largest first. Small pods can then
// use up the room of a large one, which is stranded on a fleet that would have held them all.
import { addCount, total, type Counts } from "../../units/count.js";
import { emptyBin, put, roomIn, type BinType, type Item } from "./bins.js";
import type { Packed } from "./greedy.js";

/** The most orders in which the pods are scheduled on a fleet, and the steps that they may take. */
const ORDERS = 128;
const STEPS = 200_000;
/** In one of so many orders the pods come a workload at a time, as from one `kubectl apply`. */
const TOGETHER_EVERY = 8;

/** The orders to try on a fleet of so many nodes. None if there are too many pods to try. */
export function queuesOf(items: Counts<Item>, nodes: number, random: () => number): Item[][] {
  const length = Math.min(ORDERS, Math.floor(STEPS / (total(items) * nodes)));
  return Array.from({ length }, (_, turn) =>
    [...items]
      .flatMap(([item, count]) => {
        const together = turn % TOGETHER_EVERY === TOGETHER_EVERY - 1 && random();
        return Array.from({ length: count }, () => ({ item, at: together || random() }));
      })
      .toSorted((a, b) => a.at - b.at)
      .map(({ item }) => item),
  );
}

/** The nodes of a fleet, in the order in which they open. */
export type Line = readonly BinType[];

/**
 * Small nodes that open first take the small pods out of the way. Large ones that open first are
 * packed tightly, while there are still pods of every size to fill their gaps.
 */
export function linesOf(fleet: Counts<BinType>): Line[] {
  const smallestFirst = [...fleet]
    .toSorted(([a], [b]) => a.free.memoryBytes - b.free.memoryBytes)
    .flatMap(([type, count]) => Array<BinType>(count).fill(type));
  return fleet.size > 1 ? [smallestFirst, smallestFirst.toReversed()] : [smallestFirst];
}

/** Where the pods land. New nodes open one at a time, so each fills before the next. */
export function schedule(line: Line, queue: readonly Item[]): Omit<Packed, "fleet"> {
  const bins = line.map(emptyBin);
  const left = new Map<Item, number>();
  for (const item of queue) {
    const bin = bins.find((it) => roomIn(it, item) > 0);
    if (bin) put(bin, item, 1);
    else addCount(left, item, 1);
  }
  return { bins: new Map(bins.map((bin) => [bin, 1])), left };
}

/** The same question always gets the same answer. The generator is Park and Miller's. */
export function seededRandom(): () => number {
  let state = 1;
  return () => (state = (state * 48_271) % 0x7fffffff) / 0x7fffffff;
}
