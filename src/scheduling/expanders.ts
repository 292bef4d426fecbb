import { ZONE_LABEL } from "../model/names.js";
import type { ExpanderName, NodeGroup } from "../model/node-group.js";
import { addResources, NO_RESOURCES, type Resources } from "../model/node.js";
import { counted } from "../units/count.js";
import { formatMoney, type Money } from "../units/money.js";

/** One way to make room for pending pods: so many nodes of one group. */
export interface Option {
  group: NodeGroup;
  nodeCount: number;
  /** The pods that those nodes would take, and the sum of their requests. */
  podCount: number;
  requests: Resources;
  /** Set for a planned mix of types that begins with the group. `nodeCount` then counts the whole mix. */
  capacity?: Resources;
  /** The cheapest plan for all Pending pods that begins with this option. */
  outlook?: { podCount: number; monthly: Money; text: string };
}

export interface ExpanderSettings {
  chain: readonly ExpanderName[];
  nodesBySite: ReadonlyMap<string, number>;
  /** From 0 up to but not including 1. */
  random: () => number;
}

/** Narrows the options, never to none, and says what speaks for one that it kept. */
interface Step {
  name: string;
  keep(options: readonly Option[]): readonly Option[];
  explain(option: Option, beaten: readonly Option[]): string;
}

/** Undefined when no option would place a pod. The reason lists the steps that ruled others out. */
export function chooseOption<T extends Option>(
  options: readonly T[],
  settings: ExpanderSettings,
): { option: T; reason: string } | undefined {
  const useful = options.filter(({ nodeCount, podCount }) => nodeCount > 0 && podCount > 0);
  const expanders = expandersFor(settings);
  const chain = settings.chain.map((name) => expanders[name]);
  const steps = [
    ROOM,
    STOCK,
    FALLBACK_ORDER,
    CHEAPEST_TYPE,
    ...chain,
    { ...expanders.Random, name: "tie" },
  ];

  let left: readonly Option[] = useful.map(withinRoom);
  const deciding = new Map<Step, readonly Option[]>();
  for (const step of steps) {
    if (left.length <= 1) break;
    const kept = step.keep(left);
    if (kept.length < left.length)
      deciding.set(
        step,
        left.filter((it) => !kept.includes(it)),
      );
    left = kept;
  }
  const [chosen] = left;
  const option = useful.find(({ group }) => group === chosen?.group);
  if (!chosen || !option) return undefined;
  const reasons = [...deciding].map(
    ([step, beaten]) => `${step.name}: ${step.explain(chosen, beaten)}`,
  );
  return { option, reason: reasons.join("; ") || "the only option" };
}

/** The shares of CPU and memory that would stay idle, from 0 to 1. Undefined without a template. */
export function wasteOf(option: Option): { cpu: number; memory: number } | undefined {
  const { group, nodeCount, requests } = option;
  if (!group.template) return undefined;
  const capacity =
    option.capacity ?? addResources(NO_RESOURCES, group.template.capacity, nodeCount);
  // A pool's `allocatable` can promise more than the server has.
  const idle = (key: "millicores" | "memoryBytes"): number =>
    capacity[key] > 0 ? Math.max(0, capacity[key] - requests[key]) / capacity[key] : 1;
  return { cpu: idle("millicores"), memory: idle("memoryBytes") };
}

/** Room can shrink within CA's loop, so an option is judged by the part of it that can be bought. */
function withinRoom(option: Option): Option {
  const { group, nodeCount, podCount, requests } = option;
  const room = group.room.count;
  if (room <= 0 || room >= nodeCount || option.capacity) return option;
  const part = (amount: number): number => Math.ceil((amount * room) / nodeCount);
  return {
    group,
    nodeCount: room,
    podCount: part(podCount),
    requests: {
      millicores: part(requests.millicores),
      memoryBytes: part(requests.memoryBytes),
      storageBytes: part(requests.storageBytes),
    },
  };
}

const ROOM: Step = {
  name: "room",
  keep: lowest(({ group }) => (group.room.count > 0 ? 0 : 1)),
  explain: () => "others have none",
};

const STOCK: Step = {
  name: "stock",
  keep: lowest(({ group }) => (group.flaggedUnavailable ? 1 : 0)),
  explain: () => "Hetzner flags others as unavailable",
};

const FALLBACK_ORDER: Step = {
  name: "fallbacks",
  keep: (options) =>
    options.filter(({ group }) =>
      options.every((other) => other.group.pool !== group.pool || other.group.rank >= group.rank),
    ),
  explain: ({ group }) =>
    group.rank === 0 ? "its pool's first choice" : "its pool's earliest usable fallback",
};

/** For options that come without a plan, as Geass's do. */
const CHEAPEST_TYPE: Step = {
  name: "price",
  keep(options) {
    const unplanned = options.filter(({ group, capacity }) => group.choosesType && !capacity);
    const isDearer = (option: Option): boolean =>
      unplanned.some((it) => it.group.pool === option.group.pool && byCostPerPod(it, option) < 0);
    return options.filter((option) => !unplanned.includes(option) || !isDearer(option));
  },
  explain: () => "its pool's cheapest type for these pods",
};

function expandersFor({ nodesBySite, random }: ExpanderSettings): Record<ExpanderName, Step> {
  const nodesAtSite = (option: Option): number => {
    const site = siteOf(option);
    return site === undefined ? Infinity : (nodesBySite.get(site) ?? 0);
  };
  return {
    LeastNodes: {
      name: "LeastNodes",
      // Pods first: an option that a ceiling cut short has few nodes only because it does less.
      keep: best((a, b) => b.podCount - a.podCount || a.nodeCount - b.nodeCount),
      explain: ({ podCount, nodeCount }) =>
        `${counted(podCount, "pod")} on ${counted(nodeCount, "node")}`,
    },
    LeastWaste: {
      name: "LeastWaste",
      keep: lowest(idleShare),
      explain: (option) => `${Math.round(idleShare(option) * 100)}% of CPU and memory idle`,
    },
    Price: {
      name: "Price",
      keep: best(byOutlook),
      explain(option, beaten) {
        const { outlook, podCount } = option;
        if (!outlook)
          return `${formatMoney(hourlyCost(option) ?? 0n)} an hour for ${counted(podCount, "pod")}`;
        const next = beaten
          .toSorted(byOutlook)
          .find((it) => it.outlook?.text !== outlook.text)?.outlook;
        return `the plan is ${outlook.text}${next ? `, ahead of ${next.text}` : ""}`;
      },
    },
    Spread: {
      name: "Spread",
      keep: lowest(nodesAtSite),
      explain: (option) => `${siteOf(option)} has ${counted(nodesAtSite(option), "node")}`,
    },
    Random: {
      name: "Random",
      keep(options) {
        const index = Math.floor(random() * options.length);
        return options.slice(index, index + 1);
      },
      explain: () => "drawn at random",
    },
  };
}

function idleShare(option: Option): number {
  const waste = wasteOf(option);
  return waste ? (waste.cpu + waste.memory) / 2 : Infinity;
}

/** Placing the pods comes before the price. */
function byOutlook(a: Option, b: Option): number {
  if (a.outlook && b.outlook) {
    return b.outlook.podCount - a.outlook.podCount || Number(a.outlook.monthly - b.outlook.monthly);
  }
  return Number(!a.outlook) - Number(!b.outlook) || byCostPerPod(a, b);
}

/** Cross-multiplied, so that equal costs tie exactly. An unknown price comes last. */
function byCostPerPod(a: Option, b: Option): number {
  const [costA, costB] = [hourlyCost(a), hourlyCost(b)];
  if (costA === undefined || costB === undefined) {
    return Number(costA === undefined) - Number(costB === undefined);
  }
  return Number(costA * BigInt(b.podCount) - costB * BigInt(a.podCount));
}

function hourlyCost({ group, nodeCount }: Option): Money | undefined {
  return group.price && group.price.hourly * BigInt(nodeCount);
}

function siteOf({ group }: Option): string | undefined {
  return group.template?.labels[ZONE_LABEL];
}

/** Keeps the options that no other comes before. */
function best(compare: (a: Option, b: Option) => number): Step["keep"] {
  return (options) => {
    const first = options.reduce((a, b) => (compare(b, a) < 0 ? b : a));
    return options.filter((option) => compare(option, first) === 0);
  };
}

function lowest(score: (option: Option) => number): Step["keep"] {
  return best((a, b) => (score(a) === score(b) ? 0 : score(a) - score(b)));
}
