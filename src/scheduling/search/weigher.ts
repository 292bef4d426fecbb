// The price to be expected of a fleet, which includes the nodes that stranded pods would need.
import { cached } from "../../units/cached.js";
import { total, type Counts } from "../../units/count.js";
import { finish } from "../../units/steps.js";
import { keyOf, type BinType, type Item } from "./bins.js";
import { listPrice, packGreedily, valuesOf, type Effort, type Packed } from "./greedy.js";
import { linesOf, queuesOf, schedule, type Line } from "./stranding.js";

/** A stranded pod waits for a second boot, so its node counts for more than its price. */
const STRANDED_WEIGHT = 1.2;
/** A premium is better than a rare bill of more than so many times the lowest price. */
const TOLERATED = 1.2 + 1e-9;
const EXCESS_WEIGHT = 8;
/** A fleet may cost so many times the lowest price, or what the tightest one comes to on average. */
const DEAREST = 1.1;

export interface Search {
  types: readonly BinType[];
  effort: Effort;
  random: () => number;
}

export interface Weighed {
  packed: Packed;
  expected: number;
}

/** Undefined for a fleet that is expected to cost `bar` or more, or for which no packing is found. */
type Weigh = (fleet: Counts<BinType>, bar: number, known?: Packed) => Weighed | undefined;

/** Undefined if there are too many pods to try. A few stranded ones then add little to the bill. */
export function weigher(
  items: Counts<Item>,
  tightest: Counts<BinType>,
  { types, effort, random }: Search,
  /** The lowest price of a fleet for the pods, and that of the nodes which are bought already. */
  { lowest, spent }: { lowest: number; spent: number },
): Weigh | undefined {
  const queues = queuesOf(items, total(tightest), random);
  if (queues.length === 0) return undefined;
  const values = valuesOf(items, types);
  const unlimited = types
    .filter(({ price }) => price > 0)
    .map((type) => ({ ...type, shares: [], room: Infinity }));

  const kinds = [...items.keys()];
  const extras = new Map<string, number>();
  function priceToAdd(left: Counts<Item>): number {
    return cached(extras, keyOf(left, kinds), () =>
      total(finish(packGreedily(left, unlimited, { values, effort })).fleet, listPrice),
    );
  }

  /** The mean price, with each bill for stranded pods weighted. It stops once it is at `toBeat`. */
  function meanOf(line: Line, weightOf: (more: number) => number, toBeat: number): number {
    let sum = line.reduce((price, type) => price + type.price, 0);
    for (const queue of queues) {
      if (sum >= toBeat) break;
      const { left } = schedule(line, queue);
      effort.steps += queue.length * line.length;
      if (left.size > 0) sum += weightOf(priceToAdd(left)) / queues.length;
    }
    return Math.min(sum, toBeat);
  }
  const bestOf = (
    fleet: Counts<BinType>,
    weightOf: (more: number) => number,
    bar: number,
  ): number => linesOf(fleet).reduce((best, line) => meanOf(line, weightOf, best), bar);
  const dearest = Math.max(
    DEAREST * lowest - spent,
    bestOf(tightest, (more) => STRANDED_WEIGHT * more, Infinity),
  );

  function packingOn(fleet: Counts<BinType>): Packed | undefined {
    for (const line of linesOf(fleet)) {
      for (const queue of queues) {
        const scheduled = schedule(line, queue);
        if (scheduled.left.size === 0) return { ...scheduled, fleet };
      }
    }
    const packed = finish(packGreedily(items, types, { values, effort, within: fleet }));
    return packed.left.size === 0 ? { ...packed, fleet } : undefined;
  }

  return (fleet, bar, known) => {
    const price = total(fleet, listPrice);
    if (price > dearest) return undefined;
    const weightOf = (more: number): number =>
      STRANDED_WEIGHT * more +
      (spent + price + more > TOLERATED * lowest ? EXCESS_WEIGHT * lowest : 0);
    const expected = bestOf(fleet, weightOf, bar);
    if (expected >= bar) return undefined;
    const packed = known ?? packingOn(fleet);
    return packed && { packed, expected };
  };
}
