// The few new servers that a move might buy.
import type { NodeMember } from "../../fleet/member.js";
import { usageWith, type Usage } from "../../fleet/room.js";
import {
  groupOfInstance,
  groupsOfPool,
  roomAt,
  type Group,
  type Snapshot,
} from "../../fleet/snapshot.js";
import { isCeiling } from "../../model/limits.js";
import { addResources, NO_RESOURCES, type NodeResources } from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import { batchesOf } from "../../scheduling/batches.js";
import { cheapestPlan } from "../../scheduling/cheapest-plan.js";
import { requestsOfAll, unmetTerms, whyNotAdmitted } from "../../scheduling/fit.js";
import { choices } from "../../units/combinations.js";
import { counted } from "../../units/count.js";
import { groupBy } from "../../units/group-by.js";
import { moneyToNumber } from "../../units/money.js";
import { groupKey } from "../command.js";
import { leftToPayForNew } from "./money.js";
import type { Rehearsal } from "./rehearsal.js";

/** Larger changes come about as several moves, each of which needs little room and can be undone. */
const MOST_SERVERS = 3;
/** What one search for the cheapest plan costs, in the steps of a rehearsal. */
const PLAN_STEPS = 2_000_000;

export interface Basket {
  purchases: readonly Group[];
  monthly: number;
  leftToPay: number;
  /** What the servers have for pods, all together. */
  free: NodeResources;
  /** Why they cannot be bought now. */
  obstacle: () => string | undefined;
}

export class Baskets {
  readonly #byGroups = new Map<string, Basket[]>();
  readonly #singles = new Map<Group, Omit<Basket, "obstacle">>();

  /** `resting`: by group key, why savings do not try to buy there now. */
  constructor(
    private readonly rehearsal: Rehearsal,
    private readonly resting: ReadonlyMap<string, string>,
  ) {}

  /** For each type the one group to buy it in. A pool's order of fallbacks is never gone against. */
  groupsFor(
    nodes: readonly NodeMember[],
    pods: readonly Pod[],
    { evenIfBarred }: { evenIfBarred: boolean },
  ): Group[] {
    const { snapshot } = this.rehearsal;
    const [{ instance: first }] = nodes as [NodeMember];
    const rank = Math.min(
      ...nodes.map(({ instance }) => groupOfInstance(snapshot, instance)?.rank ?? Infinity),
    );
    const anchored = pods.filter(({ volumes }) => volumes.length > 0);
    const suits = ({ template }: Group): boolean =>
      template !== undefined &&
      (pods.length === 0 || pods.some((pod) => !whyNotAdmitted(pod, template))) &&
      anchored.every(({ volumes }) => volumes.every((it) => !unmetTerms(it.affinity, template)));
    const isBarred = (group: Group): boolean =>
      Boolean(group.barrier) || this.resting.has(groupKey(group));
    const isAway = ({ location }: Group): boolean => location !== first.location;
    const usable = groupsOfPool(snapshot, first.pool)
      .filter((it) => it.rank <= rank && it.price && it.offering?.launchSpec && suits(it))
      .filter((it) => evenIfBarred || !isBarred(it))
      .sort((a, b) => +isBarred(a) - +isBarred(b) || a.rank - b.rank || +isAway(a) - +isAway(b));
    return [...groupBy(usable, ({ serverType }) => serverType).values()].flatMap(
      ([best]) => best ?? [],
    );
  }

  /** Every small basket of these, the cheapest first, beginning with the empty one. */
  among(groups: readonly Group[]): Basket[] {
    const key = groups.map(({ id }) => id).join();
    let baskets = this.#byGroups.get(key);
    baskets ??= choices(groups, MOST_SERVERS)
      .map((it) => this.of(it))
      .sort((a, b) => a.monthly - b.monthly);
    this.#byGroups.set(key, baskets);
    return baskets;
  }

  /** For pods that only more servers than that would hold cheaply. */
  largeFor(pods: readonly Pod[], groups: readonly Group[]): Basket | undefined {
    const { simulator } = this.rehearsal;
    const need = requestsOfAll(pods);
    const serversFor = (group: Group): number => {
      const { free } = this.#single(group);
      return Math.max(need.millicores / free.millicores, need.memoryBytes / free.memoryBytes);
    };
    const priceOf = (group: Group): number => serversFor(group) * this.#single(group).monthly;
    const [best] = groups.toSorted((a, b) => priceOf(a) - priceOf(b));
    if (!best || serversFor(best) < MOST_SERVERS * 0.8) return undefined;
    const batches = batchesOf(pods);
    const unlimited = new Map(
      groups.map((it) => [{ ...it, room: { ...it.room, count: pods.length } }, it]),
    );
    const plan = simulator.trial(() =>
      cheapestPlan(simulator, batches, { groups: [...unlimited.keys()] }),
    );
    this.rehearsal.steps += PLAN_STEPS;
    return this.of(
      [...plan.purchases].flatMap(([it, length]) =>
        Array.from({ length }, () => unlimited.get(it) ?? it),
      ),
    );
  }

  of(purchases: readonly Group[]): Basket {
    const each = purchases.map((group) => this.#single(group));
    let obstacle: [string | undefined] | undefined;
    return {
      purchases,
      monthly: each.reduce((sum, it) => sum + it.monthly, 0),
      leftToPay: each.reduce((sum, it) => sum + it.leftToPay, 0),
      free: each.reduce((sum, it) => addResources(sum, it.free), NO_RESOURCES),
      obstacle: () =>
        (obstacle ??= [
          purchases.map((it) => this.resting.get(groupKey(it))).find(Boolean) ??
            whyNoRoom(this.rehearsal.snapshot, purchases),
        ])[0],
    };
  }

  #single(group: Group): Omit<Basket, "obstacle"> {
    const { simulator, snapshot } = this.rehearsal;
    const { template, price } = group;
    const single = this.#singles.get(group) ?? {
      purchases: [group],
      monthly: moneyToNumber(price?.monthly ?? 0n),
      leftToPay: leftToPayForNew(group, snapshot.at),
      free: template ? simulator.trial(() => simulator.addNode(template).free) : NO_RESOURCES,
    };
    this.#singles.set(group, single);
    return single;
  }
}

/** The new servers come before the old ones go, so they need room beside them. The budget refuses no saving. */
export function whyNoRoom(snapshot: Snapshot, purchases: readonly Group[]): string | undefined {
  let usage: Usage = { ...snapshot.usage, budget: undefined };
  for (const group of purchases) {
    const room = roomAt(snapshot, group, usage);
    if (room.count < 1)
      return isCeiling(room)
        ? `it needs room for ${counted(purchases.length, "more server")}: ${room.reason}`
        : room.reason;
    usage = usageWith(usage, group.offering, 1);
  }
  return undefined;
}
