// Packs by sequential value correction (Belov and Scheithauer, 2007): each node bought is the one
// whose pods are worth the most for its price, and a pod that was dear to place is worth more in
// the next round, so that it is placed earlier.
import { addCount, total, type Counts } from "../../units/count.js";
import type { Steps } from "../../units/steps.js";
import { emptyBin, put, roomBeside, roomIn, type Bin, type BinType, type Item } from "./bins.js";

export interface Packed {
  fleet: Counts<BinType>;
  /** How many nodes are filled in each way. */
  bins: Counts<Bin>;
  left: Counts<Item>;
}

/** Counts the steps taken, so that the search ends at the same point on every machine. */
export interface Effort {
  steps: number;
}

export type Values = Map<Item, number>;

/** What each pod would cost on nodes that hold only its like. */
export function valuesOf(items: Counts<Item>, types: readonly BinType[]): Values {
  const bought = types.filter(({ price }) => price > 0);
  const valueOf = (item: Item): number => {
    const least = Math.min(...bought.map((type) => type.price / (type.most.get(item) ?? 0)));
    return least === Infinity ? 1 : least;
  };
  return new Map([...items.keys()].map((item) => [item, valueOf(item)]));
}

export function listPrice(type: BinType): number {
  return type.price;
}

export function* packGreedily(
  items: Counts<Item>,
  types: readonly BinType[],
  how: { values: Values; effort: Effort; priceOf?: typeof listPrice; within?: Counts<BinType> },
): Steps<Packed> {
  const { values, effort, priceOf = listPrice, within } = how;
  const valueOf = (item: Item): number => values.get(item) ?? 0;
  const left = new Map([...items].toSorted(([a], [b]) => valueOf(b) - valueOf(a)));
  const fleet = new Map<BinType, number>();
  const bins = new Map<Bin, number>();
  const roomOf = (type: BinType): number =>
    within ? (within.get(type) ?? 0) - (fleet.get(type) ?? 0) : roomBeside(fleet, type);
  while (left.size > 0) {
    const filled = types
      .filter((it) => roomOf(it) > 0)
      .map((it) => fill(it, left, valueOf, effort));
    const worth = (bin: Bin): number => total(bin.items, valueOf) / priceOf(bin.type);
    const [bin] = filled.filter((it) => it.items.size > 0).toSorted((a, b) => worth(b) - worth(a));
    if (!bin) break;
    let copies = roomOf(bin.type);
    for (const [item, count] of bin.items) {
      copies = Math.min(copies, Math.floor((left.get(item) ?? 0) / count));
    }
    for (const [item, count] of bin.items) addCount(left, item, -count * copies);
    addCount(fleet, bin.type, copies);
    bins.set(bin, copies);
    yield;
  }
  return { fleet, bins, left };
}

/** Each pod's value moves toward its share of the price of the nodes that it was put on. */
export function corrected(values: Values, { bins, left }: Packed, random: () => number): Values {
  const paid = new Map<Item, number>();
  const placed = new Map<Item, number>();
  for (const [{ type, items }, copies] of bins) {
    const markup = type.price / total(items, (item) => values.get(item) ?? 0) || 1;
    for (const [item, count] of items) {
      addCount(paid, item, markup * count * copies);
      addCount(placed, item, count * copies);
    }
  }
  const markupOf = (item: Item): number =>
    left.has(item) ? 1.5 : (paid.get(item) ?? 1) / (placed.get(item) ?? 1);
  const next = ([item, value]: [Item, number]): [Item, number] => [
    item,
    value * Math.sqrt(markupOf(item)) * (0.9 + 0.2 * random()),
  ];
  return new Map([...values].map(next));
}

/** How many of the first items on a node are tried in smaller numbers too. */
const ITEMS_VARIED = 4;
/** Each try walks every item, so the more there are the fewer are varied, and past this many none. */
const MANY_ITEMS = 1000;

/** The most valuable first; then again with fewer of one item, which may leave a better gap. */
function fill(
  type: BinType,
  left: Counts<Item>,
  valueOf: (item: Item) => number,
  effort: Effort,
): Bin {
  function attempt(limited?: Item, limit = 0): Bin {
    const bin = emptyBin(type);
    for (const [item, count] of left) {
      put(bin, item, Math.min(item === limited ? limit : count, roomIn(bin, item)));
    }
    effort.steps += left.size;
    return bin;
  }
  let best = attempt();
  const varied = left.size === 1 ? 0 : Math.min(ITEMS_VARIED, Math.floor(MANY_ITEMS / left.size));
  for (const [item, count] of [...best.items].slice(0, varied)) {
    for (const limit of new Set([count - 1, Math.floor(count / 2), Math.floor(count / 4)])) {
      const bin = attempt(item, limit);
      if (total(bin.items, valueOf) > total(best.items, valueOf)) best = bin;
    }
  }
  return best;
}
