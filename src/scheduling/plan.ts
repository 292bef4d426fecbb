import type { Room } from "../model/limits.js";
import type { NodeGroup } from "../model/node-group.js";
import type { NodeShape } from "../model/node.js";
import { cached } from "../units/cached.js";
import { addCount } from "../units/count.js";
import { finish } from "../units/steps.js";
import { dependsOnOthers, largestFirst, podsIn, type Batch } from "./batches.js";
import { packInOrder, remainderOf, type Packing } from "./binpacking.js";
import { cheapestPlan, type Allowance } from "./cheapest-plan.js";
import type { ExpanderSettings, Option } from "./expanders.js";
import { whyUnmodelled } from "./filters.js";
import { decideScaleUp, optionOf, type GroupPacking, type ScaleUpRequest } from "./scale-up.js";
import type { Simulator } from "./simulator.js";

/** What is for sale. A purchase is only supposed, but takes room from the groups that follow. */
export interface Market {
  groups(): readonly NodeGroup[];
  expander(): ExpanderSettings;
  allowances(): readonly Allowance[];
  buy(option: Option): void;
}

/** What one node group could do for the pods, if no ceiling stood in its way. */
export interface Estimate extends Option {
  barred: { batch: string; reason: string }[];
}

export interface Plan {
  /** How many of the pods have room without a purchase. */
  onExistingNodes: number;
  estimates: Estimate[];
  purchases: { option: Option; reason: string }[];
  unplaced: {
    batch: string;
    count: number;
    /** The groups that could run them but have no room. None means that no group can. */
    blocked: { id: string; room: Room }[];
    unmodelled: string | undefined;
  }[];
}

/** Kubernetes supports no more. An estimate beyond it is scaled up, not simulated. */
const MOST_NODES = 5000;

/** Free room first, then one choice of the expander after another, as in the cluster-autoscaler's loops. */
export function planFor(batches: readonly Batch[], simulator: Simulator, market: Market): Plan {
  let left = placeOnFreeRoom(simulator, batches, () => true);
  const onExistingNodes = podsIn(batches) - podsIn(left);
  const orderOn = ordersOf(left);
  const estimates = market.groups().map((group) => estimateOf(simulator, left, group, orderOn));

  const purchases: Plan["purchases"] = [];
  for (;;) {
    const groups = market.groups();
    const sortedOn = ordersOf(left);
    const packInto = ({ template, room }: NodeGroup): Packing =>
      template && room.count > 0
        ? packInOrder(simulator, sortedOn(template), template, room.count)
        : { nodes: [], placed: new Map() };
    const request = {
      simulator,
      batches: left,
      estimates: groups.map((group) => simulator.trial(() => packedInto(group, packInto(group)))),
      expander: market.expander(),
      allowances: market.allowances(),
    };
    const scaleUp = finish(decideScaleUp(request));
    if (!scaleUp) break;
    const { group, reason, plannedFrom } = scaleUp;
    const bought = plannedFrom
      ? buyPlan(request, plannedFrom)
      : [packedInto(group, packInto(group))];
    for (const [at, option] of bought.map(optionOf).entries()) {
      purchases.push({ option, reason: at === 0 ? reason : "the same plan" });
      market.buy(option);
    }
    const placed = new Map<Batch, number>();
    for (const [batch, count] of bought.flatMap((it) => [...it.placed]))
      addCount(placed, batch, count);
    left = placeOnFreeRoom(simulator, remainderOf(left, placed), ({ pod }) => dependsOnOthers(pod));
  }

  const bars = market.groups().map((group) => ({ group, reasons: barsOf(simulator, left, group) }));
  const unplaced = left.map((batch) => ({
    batch: batch.name,
    count: batch.count,
    blocked: bars.filter(({ reasons }) => !reasons.has(batch)).map(({ group }) => group),
    unmodelled: whyUnmodelled(batch.pod),
  }));
  return { onExistingNodes, estimates, purchases, unplaced };
}

type Order = (template: NodeShape) => Batch[];

/** The largest first, sorted once for all groups of one size. */
function ordersOf(batches: readonly Batch[]): Order {
  const orders = new Map<string, Batch[]>();
  return (template) => {
    const key = `${template.allocatable.millicores} ${template.allocatable.memoryBytes}`;
    return cached(orders, key, () => largestFirst(batches, template));
  };
}

function packedInto(group: NodeGroup, { nodes, placed }: Packing): GroupPacking {
  return { group, nodeCount: nodes.length, placed };
}

/** The whole of a mix at once, which CA would take a loop a type for. */
function buyPlan(
  { simulator, batches, allowances }: ScaleUpRequest,
  groups: readonly NodeGroup[],
): GroupPacking[] {
  const { purchases, nodes } = cheapestPlan(simulator, batches, { groups, allowances });
  const batchOf = new Map(batches.map((batch) => [batch.pod, batch]));
  return [...purchases].map(([group, nodeCount]) => {
    const placed = new Map<Batch, number>();
    for (const [pod, count] of nodes.flatMap((it) =>
      it.shape === group.template ? [...it.pods] : [],
    )) {
      const batch = batchOf.get(pod);
      if (batch) addCount(placed, batch, count);
    }
    return { group, nodeCount, placed };
  });
}

/** Returns the pods that are left. */
function placeOnFreeRoom(
  simulator: Simulator,
  batches: readonly Batch[],
  worthTrying: (batch: Batch) => boolean,
): Batch[] {
  const { nodes } = simulator;
  const tried = largestFirst(batches.filter(worthTrying), nodes[0]?.shape);
  const placed = new Map<Batch, number>();
  for (const batch of [...tried, ...tried.filter(({ pod }) => dependsOnOthers(pod))]) {
    const before = placed.get(batch) ?? 0;
    placed.set(batch, before + simulator.place(batch.pod, nodes, batch.count - before));
  }
  return remainderOf(batches, placed);
}

function estimateOf(
  simulator: Simulator,
  batches: readonly Batch[],
  group: NodeGroup,
  orderOn: Order,
): Estimate {
  const { template } = group;
  const placed = new Map<Batch, number>();
  let nodeCount = 0;
  const batchOf = new Map(batches.map((batch) => [batch.pod, batch]));
  for (let full = true; template && full;) {
    const left = remainderOf(orderOn(template), placed);
    const round = simulator.trial(() => packInOrder(simulator, left, template, MOST_NODES));
    full = round.nodes.length === MOST_NODES;
    const repeats = full
      ? Math.min(...[...round.placed].map(([it, count]) => Math.floor(it.count / count)))
      : 1;
    nodeCount += round.nodes.length * repeats;
    for (const [it, count] of round.placed)
      addCount(placed, batchOf.get(it.pod) ?? it, count * repeats);
  }
  const bars = barsOf(
    simulator,
    batches.filter((it) => !placed.has(it) && !whyUnmodelled(it.pod)),
    group,
  );
  const barred = [...bars].map(([{ name }, reason]) => ({ batch: name, reason }));
  return { ...optionOf({ group, nodeCount, placed }), barred };
}

/** For each batch of which not one pod could run on a new node of the group, the reason. */
function barsOf(
  simulator: Simulator,
  batches: readonly Batch[],
  { template, room }: NodeGroup,
): Map<Batch, string> {
  return simulator.trial(() => {
    const node = template && simulator.addNode(template);
    const bars = new Map<Batch, string>();
    for (const batch of batches) {
      const reason = node ? simulator.whyNot(batch.pod, node)?.reason : room.reason;
      if (reason !== undefined) bars.set(batch, reason);
    }
    return bars;
  });
}
