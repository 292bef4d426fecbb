// Finds tight packings first, and then moves from fleet to neighbouring fleet while that lowers
// the price to be expected.
import { choices } from "../../units/combinations.js";
import { addCount, total, type Counts } from "../../units/count.js";
import type { Steps } from "../../units/steps.js";
import { keyOf, roomBeside, type BinType, type Item } from "./bins.js";
import { corrected, listPrice, packGreedily, valuesOf, type Packed } from "./greedy.js";
import { seededRandom } from "./stranding.js";
import { weigher, type Search, type Weighed } from "./weigher.js";

/** A step is one pod tried on one node. All of them take a fraction of a second. */
const PACKING_STEPS = 300_000;
const ALL_STEPS = 4_000_000;
const ROUNDS = 20;

/** The best fleet, then others that place as many pods. It yields often, for a caller with other work. */
export function* search(
  items: Counts<Item>,
  offered: readonly BinType[],
  spent: number,
): Steps<Packed[]> {
  // Of two that are as good, the earlier stays.
  let types: BinType[] = [];
  for (const type of offered) {
    if (types.some((other) => outdoes(other, type))) continue;
    types = [...types.filter((other) => !outdoes(type, other)), type];
    yield;
  }
  const context = { types, effort: { steps: 0 }, random: seededRandom() };
  const found = yield* tightPackings(items, context);
  const [tightest] = found;
  if (!tightest) return [];
  const packings = found.filter(({ left }) => total(left) === total(tightest.left));
  const placed = new Map(items);
  for (const [item, count] of tightest.left) addCount(placed, item, -count);
  let lowest = spent + total(tightest.fleet, listPrice);
  // A mix is bought over several loops, and each has to measure as the first did.
  if (spent > 0) {
    const forSale = types.filter(({ price }) => price > 0);
    const afresh = { types: forSale, effort: { steps: 0 }, random: seededRandom() };
    const [anew] = yield* tightPackings(placed, afresh);
    if (anew?.left.size === 0) lowest = Math.min(lowest, total(anew.fleet, listPrice));
  }
  const weigh = weigher(placed, tightest.fleet, context, { lowest, spent });
  if (!weigh) return packings;

  const ranking: Weighed[] = [];
  const seen = new Set<string>();
  function* consider(fleet: Counts<BinType>, known?: Packed): Steps<void> {
    const key = keyOf(fleet, types);
    if (seen.has(key) || (ranking[0] && context.effort.steps > ALL_STEPS)) return;
    seen.add(key);
    const weighed = weigh?.(fleet, ranking[0]?.expected ?? Infinity, known);
    if (weighed) ranking.unshift(weighed);
    yield;
  }
  for (const packed of packings) yield* consider(packed.fleet, packed);
  for (let from; ranking[0] && ranking[0] !== from;) {
    from = ranking[0];
    for (const fleet of neighbours(from.packed.fleet, types)) {
      if (holds(fleet, placed)) yield* consider(fleet);
    }
  }
  return [...new Set([...ranking.map(({ packed }) => packed), ...packings])];
}

/** Those that place the most pods come first, and of those the cheapest. */
function* tightPackings(items: Counts<Item>, { types, effort, random }: Search): Steps<Packed[]> {
  const found = new Map<string, Packed>();
  const keep = (packed: Packed): void => {
    const key = keyOf(packed.fleet, types);
    if (total(packed.left) < total(found.get(key)?.left ?? items)) found.set(key, packed);
  };
  let values = valuesOf(items, types);
  // What the whole of a limit is priced at. It rises while the limits leave pods without a node.
  let scarcity = 0;
  const priceOf = (type: BinType): number =>
    type.price && type.price + scarcity * Math.max(0, ...type.shares);
  for (let round = 0; round < ROUNDS && (round < 3 || effort.steps < PACKING_STEPS); round++) {
    const packed = yield* packGreedily(items, types, { values, effort, priceOf });
    keep(packed);
    scarcity = packed.left.size > 0 ? 8 * scarcity + total(packed.fleet, listPrice) : scarcity / 2;
    values = corrected(values, packed, random);
    yield;
  }
  for (const only of types) {
    if (effort.steps > 2 * PACKING_STEPS) break;
    keep(
      yield* packGreedily(
        items,
        types.filter((type) => type === only || type.price === 0),
        { values, effort },
      ),
    );
    yield;
  }
  const priceOfFleet = ({ fleet }: Packed): number => total(fleet, listPrice);
  return [...found.values()].toSorted(
    (a, b) => total(a.left) - total(b.left) || priceOfFleet(a) - priceOfFleet(b),
  );
}

/** Whether there is never a reason to buy `b` while `a` is on offer. */
function outdoes(a: BinType, b: BinType): boolean {
  return (
    a.price > 0 &&
    a.price <= b.price &&
    a.free.millicores >= b.free.millicores &&
    a.free.memoryBytes >= b.free.memoryBytes &&
    a.room >= b.room &&
    a.shares.every((share, limit) => share <= (b.shares[limit] ?? 0)) &&
    takesAsMany(a, b)
  );
}

function takesAsMany(a: BinType, b: BinType): boolean {
  for (const [item, count] of b.most) if ((a.most.get(item) ?? 0) < count) return false;
  return true;
}

/** The fleets with up to three nodes taken away and up to two added, the cheapest first. */
function neighbours(fleet: Counts<BinType>, types: readonly BinType[]): Counts<BinType>[] {
  const forSale = types.filter(({ price }) => price > 0);
  const found: Counts<BinType>[] = [];
  for (const out of choices(
    forSale.filter((type) => fleet.has(type)),
    3,
  )) {
    for (const added of choices(
      forSale.filter((type) => !out.includes(type)),
      2,
    )) {
      const next = new Map(fleet);
      for (const type of out) addCount(next, type, -1);
      for (const type of added) addCount(next, type, 1);
      if ([...next].every(([type, count]) => count > 0 && roomBeside(next, type) >= 0))
        found.push(next);
    }
  }
  return found.toSorted((a, b) => total(a, listPrice) - total(b, listPrice));
}

function holds(fleet: Counts<BinType>, items: Counts<Item>): boolean {
  return (["millicores", "memoryBytes"] as const).every(
    (key) => total(fleet, ({ free }) => free[key]) >= total(items, ({ requests }) => requests[key]),
  );
}
