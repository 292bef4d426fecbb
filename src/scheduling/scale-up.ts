// One scale-up: which group grows, and by how many. CA 1.31 to 1.36 grows one group a loop, so a mix
// is bought over several loops, and each of them plans again for the pods that are left.
import { ZONE_LABEL } from "../model/names.js";
import type { NodeGroup } from "../model/node-group.js";
import { addResources, NO_RESOURCES, type NodeResources } from "../model/node.js";
import { addCount, total, type Counts } from "../units/count.js";
import { groupBy } from "../units/group-by.js";
import type { Steps } from "../units/steps.js";
import { dependsOnOthers, podsIn, type Batch } from "./batches.js";
import { remainderOf } from "./binpacking.js";
import {
  describePurchases,
  monthlyPriceOf,
  planInSteps,
  type Allowance,
  type CheapestPlan,
  type Supply,
} from "./cheapest-plan.js";
import { chooseOption, type ExpanderSettings, type Option } from "./expanders.js";
import type { Simulator } from "./simulator.js";
import type { AnyPod } from "./topology.js";

/** CA's estimate: so many nodes of one group would take these pods. */
export interface GroupPacking {
  group: NodeGroup;
  nodeCount: number;
  placed: Counts<Batch>;
}

export interface ScaleUpRequest {
  simulator: Simulator;
  /** The pods that CA has found no place for. */
  batches: readonly Batch[];
  estimates: readonly GroupPacking[];
  expander: ExpanderSettings;
  allowances: readonly Allowance[];
  underWay?: {
    /** Every Pending pod, whether or not CA has a place for it. */
    batches: readonly Batch[];
    /** The kinds of which CA has never asked for some. It may be ignoring them. */
    unasked: readonly AnyPod[];
    upcoming: Counts<NodeGroup>;
    /** Some nodes have just opened. */
    opening: boolean;
    /** More pods of the same burst are likely. */
    arriving: boolean;
  };
}

export interface ScaleUp {
  group: NodeGroup;
  nodeCount: number;
  reason: string;
  /** The groups that the plan was made of, if the group's pool chooses its own types. */
  plannedFrom?: readonly NodeGroup[];
}

interface Candidate extends Option {
  /** What this loop buys. The option describes the whole of a plan. */
  buys: number;
  purchases: Counts<NodeGroup>;
  /** The pods that it leaves over. */
  left: () => readonly Batch[];
  plan?: { from: readonly NodeGroup[]; text: string };
}

/** `Price` plans the rest after so many of the options that leave pods over. */
const FOLLOWED_UP = 4;

/** Undefined if nothing is to be bought now. */
export function* decideScaleUp(request: ScaleUpRequest): Steps<ScaleUp | undefined> {
  const { batches, expander } = request;
  const estimates = request.estimates.filter((it) => it.nodeCount > 0 && it.placed.size > 0);
  const plainly = (estimate: GroupPacking): Candidate => ({
    ...optionOf(estimate),
    buys: estimate.nodeCount,
    purchases: new Map([[estimate.group, estimate.nodeCount]]),
    left: () => remainderOf(batches, estimate.placed),
  });
  let candidates = estimates.filter(({ group }) => !group.choosesType).map(plainly);
  for (const rivals of plannedTogether(estimates, expander)) {
    const planned = yield* candidateOf(request, rivals);
    if (planned === "all on their way") return undefined;
    // Where our model cannot place what CA can, CA's estimates stand.
    candidates.push(...(planned ?? rivals.map(plainly)));
  }
  if (candidates.length > 1 && expander.chain.includes("Price")) {
    candidates = yield* withOutlooks(request, candidates);
  }
  const choice = chooseOption(candidates, expander);
  if (!choice) return undefined;
  const { group, buys, plan } = choice.option;
  // A plan for half of a burst and another for the rest cost more than one for the whole.
  if (plan && request.underWay?.arriving)
    return { group, nodeCount: 0, reason: "more pods are arriving", plannedFrom: plan.from };
  const told = choice.reason.includes("the plan is");
  const reasons = [(candidates.length > 1 || !plan) && choice.reason, !told && plan?.text];
  return {
    group,
    nodeCount: buys,
    reason: reasons.filter(Boolean).join("; "),
    plannedFrom: plan?.from,
  };
}

export function optionOf({ group, nodeCount, placed }: GroupPacking): Option {
  const { pods: podCount, ...requests } = sumOf(placed, ({ pod }) => pod.requests);
  return { group, nodeCount, podCount, requests };
}

/** A plan spans what the chain leaves to price: a pool, its groups in one site, or all pools. */
function plannedTogether(
  estimates: readonly GroupPacking[],
  { chain }: ExpanderSettings,
): GroupPacking[][] {
  const before = chain.slice(0, chain.includes("Price") ? chain.indexOf("Price") : undefined);
  const keyOf = ({ group }: GroupPacking): string =>
    [
      before.length > 0 && group.pool,
      before.includes("Spread") && group.template?.labels[ZONE_LABEL],
    ].join();
  return [
    ...groupBy(
      estimates.filter(({ group }) => group.choosesType),
      keyOf,
    ).values(),
  ];
}

function* candidateOf(
  request: ScaleUpRequest,
  rivals: readonly GroupPacking[],
): Steps<Candidate[] | "all on their way" | undefined> {
  const { simulator, batches, allowances } = request;
  const groups = rivals.map(({ group }) => group);
  const asked = yield* tryPlan(simulator, batches, { groups, allowances });
  if (asked.purchases.size === 0) return undefined;
  const { purchases, runnerUp } = (yield* planForAll(request, groups, asked)) ?? asked;
  const [first] = purchases;
  if (!first) return asked.unplaced.length === 0 ? "all on their way" : [];

  const [group, count] = first;
  const placed = new Map(batches.map((batch) => [batch.pod, batch.count]));
  for (const { pod, count } of asked.unplaced) addCount(placed, pod, -count);
  const { pods: podCount, ...requests } = sumOf(placed, (pod) => pod.requests);
  const riskier =
    runnerUp && monthlyPriceOf(runnerUp) < monthlyPriceOf(purchases)
      ? ", which could leave a pod out"
      : "";
  const next = runnerUp?.size ? `, ahead of ${describePurchases(runnerUp)}${riskier}` : "";
  return [
    {
      group,
      nodeCount: total(purchases),
      podCount,
      requests,
      capacity: sumOf(purchases, ({ template }) => template?.capacity ?? NO_RESOURCES),
      buys: Math.min(count, rivals.find((it) => it.group === group)?.nodeCount ?? count),
      purchases,
      left: () => asked.unplaced,
      plan: { from: groups, text: `the plan is ${describePurchases(purchases)}${next}` },
    },
  ];
}

/**
 * CA 1.31 to 1.36 asks for the wrong pods in two cases. It puts Pending pods on starting servers in any
 * order, and asks for those left over. And of pods that spread over zones it asks for a few at a time.
 */
function* planForAll(
  request: ScaleUpRequest,
  groups: readonly NodeGroup[],
  asked: CheapestPlan,
): Steps<CheapestPlan | undefined> {
  const { simulator, batches, allowances, underWay } = request;
  const spreads = batches.some(({ pod }) => dependsOnOthers(pod));
  if (!underWay || !(spreads || underWay.upcoming.size > 0 || underWay.opening)) return undefined;
  const plan = yield* tryPlan(simulator, underWay.batches, {
    groups,
    allowances,
    upcoming: underWay.upcoming,
  });
  // Waiting must come to an end, and pods that CA ignores must not make the plan dearer.
  if (plan.purchases.size === 0)
    return underWay.upcoming.size > 0 || underWay.opening ? plan : undefined;
  const isWanted = underWay.unasked.every((pod) => plan.unplaced.some((it) => it.pod === pod));
  const isCheaper = monthlyPriceOf(plan.purchases) < monthlyPriceOf(asked.purchases);
  return spreads || isWanted || isCheaper ? plan : undefined;
}

/** An option is as good as the cheapest plan that it begins. */
function* withOutlooks(
  request: ScaleUpRequest,
  candidates: readonly Candidate[],
): Steps<Candidate[]> {
  const { simulator, batches, estimates, allowances } = request;
  const priced = candidates.filter(
    ({ group, nodeCount, capacity }) => group.price && (capacity ?? nodeCount <= group.room.count),
  );
  const yieldOf = ({ requests, purchases }: Candidate): number =>
    (requests.millicores + requests.memoryBytes / 2 ** 21) / Number(monthlyPriceOf(purchases));
  const partial = priced
    .filter(({ left }) => left().length > 0)
    .toSorted((a, b) => yieldOf(b) - yieldOf(a));
  const outlooks = new Map<Candidate, Option["outlook"]>();
  for (const candidate of priced) {
    if (partial.indexOf(candidate) >= FOLLOWED_UP) continue;
    const { purchases, left } = candidate;
    const groups = estimates.map(({ group }) => ({
      ...group,
      room: { ...group.room, count: group.room.count - (purchases.get(group) ?? 0) },
    }));
    const remaining = allowances.map(({ left, takes }) => ({
      left: left - total(purchases, takes),
      takes,
    }));
    const rest = yield* tryPlan(simulator, left(), { groups, allowances: remaining });
    const all = new Map([...purchases, ...rest.purchases]);
    const podCount = podsIn(batches) - podsIn(rest.unplaced);
    outlooks.set(candidate, {
      podCount,
      monthly: monthlyPriceOf(all),
      text: describePurchases(all),
    });
  }
  return candidates.map((it) => ({ ...it, outlook: outlooks.get(it) }));
}

/** Leaves the simulator as it was. */
export function* tryPlan(
  simulator: Simulator,
  batches: readonly Batch[],
  supply: Supply<NodeGroup>,
): Steps<CheapestPlan> {
  const mark = simulator.mark();
  const plan = yield* planInSteps(simulator, batches, batches.length > 0 ? supply : { groups: [] });
  simulator.rollBack(mark);
  return plan;
}

function sumOf<Key>(
  counts: Counts<Key>,
  each: (key: Key) => Parameters<typeof addResources>[1],
): NodeResources {
  return [...counts].reduce(
    (sum, [key, count]) => addResources(sum, each(key), count),
    NO_RESOURCES,
  );
}
