import type { NodeGroup } from "../model/node-group.js";
import type { NodeShape } from "../model/node.js";
import { addCount, joinedWithAnd, total, type Counts } from "../units/count.js";
import { formatMoney, moneyToNumber, sumOf, type Money } from "../units/money.js";
import { finish, type Steps } from "../units/steps.js";
import { podsIn, type Batch } from "./batches.js";
import { remainderOf } from "./binpacking.js";
import type { SimulatedNode } from "./filters.js";
import type { BinType } from "./search/bins.js";
import type { Packed } from "./search/greedy.js";
import { capacityOf, partsOf, type Part } from "./search/problem.js";
import { search } from "./search/search.js";
import type { Simulator } from "./simulator.js";

/** What is left under a limit that several groups draw on, and what one server takes of it. */
export interface Allowance {
  left: number;
  takes: (group: NodeGroup) => number;
}

export interface Supply<Group extends NodeGroup> {
  /** Each is bought within its own room. Of two that are as good, the earlier is. */
  groups: readonly Group[];
  allowances?: readonly Allowance[];
  /** How many servers of each group are already on their way, and so cost nothing more. */
  upcoming?: Counts<NodeGroup>;
}

export interface CheapestPlan<Group extends NodeGroup = NodeGroup> {
  /** How many servers of each group, the smallest type first. */
  purchases: Counts<Group>;
  /** As they now stand in the simulator, upcoming ones included. */
  nodes: SimulatedNode[];
  unplaced: Batch[];
  runnerUp: Counts<Group> | undefined;
}

/**
 * The mix of new nodes that places the most pods, at the lowest price to be expected once the
 * scheduler has spread them. The nodes are added to the simulator, and the pods bound to them.
 */
export function cheapestPlan<Group extends NodeGroup>(
  simulator: Simulator,
  batches: readonly Batch[],
  supply: Supply<Group>,
): CheapestPlan<Group> {
  return finish(planInSteps(simulator, batches, supply));
}

export function* planInSteps<Group extends NodeGroup>(
  simulator: Simulator,
  batches: readonly Batch[],
  supply: Supply<Group>,
): Steps<CheapestPlan<Group>> {
  const purchases = new Map<Group, number>();
  const nodes: SimulatedNode[] = [];
  const placed = new Map<Batch, number>();
  let runnerUp: Counts<Group> | undefined;
  // The search knows no rule between nodes. What such a rule leaves over is planned in a new round.
  for (let first = true; ; first = false) {
    const offers = offersOf(first ? supply : { ...supply, upcoming: undefined }, purchases);
    const open = new Map(
      batches.map((it) => [{ ...it, count: it.count - (placed.get(it) ?? 0) }, it]),
    );
    const wanted = [...open.keys()].filter(({ count }) => count > 0);
    const parts = yield* partsOf(
      simulator,
      wanted,
      offers.map(({ template }) => template),
    );
    const types = new Map<BinType, Offer<Group>>();
    for (const offer of offers) {
      types.set({ ...offer, ...capacityOf(simulator, offer.template, parts) }, offer);
      yield;
    }
    const spent = moneyToNumber(monthlyPriceOf(supply.upcoming ?? new Map()));
    const items = new Map(parts.map((it) => [it, it.count]));
    const [best, second] = yield* search(items, [...types.keys()], spent);
    if (!best) break;
    const round = yield* build(simulator, best, { types, wanted, earlier: nodes });
    for (const [node, { group }] of round.nodes) {
      nodes.push(node);
      if (group) addCount(purchases, group, 1);
    }
    for (const [part, whole] of open) addCount(placed, whole, round.placed.get(part) ?? 0);
    if (first && second) runnerUp = purchasesOf(second, types);
    if (round.placed.size === 0 || total(round.placed) === podsIn(wanted)) break;
  }
  return {
    purchases: smallestFirst(purchases),
    nodes,
    unplaced: remainderOf(batches, placed),
    runnerUp,
  };
}

export function monthlyPriceOf(purchases: Counts<NodeGroup>): Money {
  return sumOf([...purchases].map(([{ price }, count]) => (price?.monthly ?? 0n) * BigInt(count)));
}

/** Such as "1 × cx33 and 2 × cx53 for 68.97 a month". */
export function describePurchases(purchases: Counts<NodeGroup>): string {
  const several = new Set([...purchases.keys()].map(({ location }) => location)).size > 1;
  const counts = new Map<string, number>();
  for (const [{ serverType, location }, count] of purchases) {
    addCount(counts, several ? `${serverType} in ${location}` : serverType, count);
  }
  const servers = [...counts].map(([name, count]) => `${count} × ${name}`);
  return `${joinedWithAnd(servers)} for ${formatMoney(monthlyPriceOf(purchases))} a month`;
}

interface Offer<Group> extends Omit<BinType, "free" | "most"> {
  template: NodeShape;
  /** Undefined for servers that are already bought. */
  group?: Group;
}

function offersOf<Group extends NodeGroup>(
  { groups, allowances = [], upcoming = new Map() }: Supply<Group>,
  bought: Counts<Group>,
): Offer<Group>[] {
  const free = [...upcoming].flatMap(([{ template }, room]) =>
    template ? { template, room, price: 0, shares: [] } : [],
  );
  const drawnOn = allowances.filter(({ takes }) => groups.some((group) => takes(group) > 0));
  const forSale = groups.flatMap((group) => {
    const { template, price } = group;
    const shares = drawnOn.map(
      ({ left, takes }) => takes(group) && takes(group) / Math.max(0, left - total(bought, takes)),
    );
    const room = group.room.count - (bought.get(group) ?? 0);
    if (!template || !price || room <= 0 || shares.some((share) => share > 1)) return [];
    return { group, template, room, shares, price: moneyToNumber(price.monthly) };
  });
  return [...free, ...forSale];
}

/** Adds the nodes and places the pods as planned, as far as the simulator agrees. */
function* build<Group>(
  simulator: Simulator,
  { fleet, bins }: Packed,
  {
    types,
    wanted,
    earlier,
  }: {
    types: ReadonlyMap<BinType, Offer<Group>>;
    wanted: readonly Batch[];
    earlier: readonly SimulatedNode[];
  },
): Steps<{ nodes: Map<SimulatedNode, Offer<Group>>; placed: Counts<Batch> }> {
  const nodes = new Map<SimulatedNode, Offer<Group>>();
  const seats: { node: SimulatedNode; batch: Batch; count: number }[] = [];
  for (const [type, offer] of types) {
    const fillings = [...bins].flatMap(([bin, copies]) =>
      bin.type === type ? Array<typeof bin>(copies).fill(bin) : [],
    );
    for (let at = 0; at < (fleet.get(type) ?? 0); at++) {
      const node = simulator.addNode(offer.template);
      nodes.set(node, offer);
      for (const [part, count] of fillings[at]?.items ?? [])
        seats.push({ node, batch: (part as Part).batch, count });
    }
  }
  const placed = new Map<Batch, number>();
  // A spread lets a node take more only once the others have theirs.
  for (let before = -1; total(placed) > before;) {
    before = total(placed);
    for (const seat of seats) {
      const count = seat.count && simulator.place(seat.batch.pod, [seat.node], seat.count);
      seat.count -= count;
      addCount(placed, seat.batch, count);
    }
    yield;
  }
  for (const batch of wanted) {
    const left = batch.count - (placed.get(batch) ?? 0);
    if (left > 0)
      addCount(placed, batch, simulator.place(batch.pod, [...earlier, ...nodes.keys()], left));
    yield;
  }
  const pods = new Set(wanted.map(({ pod }) => pod));
  for (const { node } of seats) {
    const inVain = ![...node.pods.keys()].some((pod) => pods.has(pod));
    if (inVain && nodes.delete(node)) simulator.removeNode(node);
  }
  return { nodes, placed };
}

function purchasesOf<Group extends NodeGroup>(
  { fleet }: Packed,
  types: ReadonlyMap<BinType, Offer<Group>>,
): Counts<Group> {
  const purchases = new Map<Group, number>();
  for (const [type, { group }] of types)
    if (group) addCount(purchases, group, fleet.get(type) ?? 0);
  return smallestFirst(purchases);
}

/** CA 1.31 to 1.36 offers a small type only while some of the pods that it cannot place are small. */
function smallestFirst<Group extends NodeGroup>(purchases: Counts<Group>): Counts<Group> {
  const sizeOf = ({ template }: Group): number => template?.allocatable.memoryBytes ?? 0;
  return new Map([...purchases].toSorted(([a], [b]) => sizeOf(a) - sizeOf(b)));
}
