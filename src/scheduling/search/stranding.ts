// kube-scheduler takes pods in the order of its queue, not the largest first. Small pods can then
// use up the room of a large one, which is stranded on a fleet that would have held them all.
import { addCount, type Counts } from "../../units/count.js";
import { emptyBin, put, roomIn, type BinType, type Item } from "./bins.js";
import type { Packed } from "./greedy.js";

export function shuffled(items: Counts<Item>, random: () => number): Item[] {
  return [...items]
    .flatMap(([item, count]) => Array.from({ length: count }, () => ({ item, at: random() })))
    .toSorted((a, b) => a.at - b.at)
    .map(({ item }) => item);
}

/** Where the pods land. New nodes open one at a time, smallest first, so each fills before the next. */
export function schedule(fleet: Counts<BinType>, queue: readonly Item[]): Packed {
  const bins = [...fleet]
    .toSorted(([a], [b]) => a.free.memoryBytes - b.free.memoryBytes)
    .flatMap(([type, count]) => Array.from({ length: count }, () => emptyBin(type)));
  const left = new Map<Item, number>();
  for (const item of queue) {
    const bin = bins.find((it) => roomIn(it, item) > 0);
    if (bin) put(bin, item, 1);
    else addCount(left, item, 1);
  }
  return { fleet, bins: new Map(bins.map((bin) => [bin, 1])), left };
}
