import type { NodeMember } from "../../fleet/member.js";
import { addResources, type NodeResources, type Resources } from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import type { SimulatedNode } from "../../scheduling/filters.js";
import { requestsOfAll, whyNotOn } from "../../scheduling/fit.js";
import { byLargestRequest } from "../evictable.js";
import type { Basket } from "./baskets.js";
import { mayHaveOlderPrice } from "./money.js";
import type { Hold } from "./move.js";
import { STEPS_A_POD, type Rehearsal } from "./rehearsal.js";

/** The pods that first fit leaves over may be more than the best packing would. */
const LEFT_OVER_AT_LEAST = 0.7;
/** Of a month: under a daily load, a saving lasts some three hours before the load is back. */
const USUAL_LIFE = 0.005;

/** From 1 down: the discount for the wait until a node could go, by what the move does. */
export type Soonness = Record<"deleting" | "replacing", number>;

/** A node that could be part of a move. */
export interface Source {
  member: NodeMember;
  pods: Pod[];
  requests: NodeResources;
  monthly: number;
  leftToPay: number;
  capEarned: number;
  soonness: Soonness;
  /** The larger of the shares of its CPU and memory that its pods request. */
  used: number;
  hold: Hold | undefined;
}

/** Some nodes that might go together, and the cheap questions that spare most baskets a rehearsal. */
export class Selection {
  /** In the order in which they would be drained. */
  readonly nodes: NodeMember[];
  readonly pods: Pod[];
  readonly #monthly: number;
  readonly #leftToPay: number;
  readonly #capEarned: number;
  readonly #used: number;
  readonly #soonness: Soonness;
  readonly #targets: SimulatedNode[];
  /** What the pods request beyond all the free room of the nodes that stay. */
  readonly #lacking: Resources;
  #leftOver: Pod[] | undefined;

  constructor(
    private readonly sources: readonly Source[],
    private readonly rehearsal: Rehearsal,
  ) {
    const inOrder = sources.toSorted(byLargestFirstPod);
    this.nodes = inOrder.map(({ member }) => member);
    this.pods = inOrder.flatMap(({ pods }) => pods);
    const sum = (key: "monthly" | "leftToPay" | "capEarned" | "used"): number =>
      sources.reduce((total, it) => total + it[key], 0);
    [this.#monthly, this.#leftToPay, this.#used] = [sum("monthly"), sum("leftToPay"), sum("used")];
    this.#capEarned = sum("capEarned");
    const mean = (key: keyof Soonness): number =>
      sources.reduce((total, it) => total + it.monthly * it.soonness[key], 0) / this.#monthly;
    this.#soonness = { deleting: mean("deleting"), replacing: mean("replacing") };
    this.#targets = rehearsal.roomFor(this.pods, this.nodes);
    this.#lacking = this.#targets.reduce(
      (total, { free }) => addResources(total, free, -1),
      requestsOfAll(sources),
    );
  }

  /** At list prices. Since every move lowers those, none can be undone by another. */
  savesEnough({ monthly }: Basket): boolean {
    return this.#isEnoughBelow(monthly, this.#monthly);
  }

  /**
   * By what is left to pay, then by list price, and the more the sooner it begins to save: what is passed
   * over can still be done afterwards. Of moves that save about the same, the smaller wins. And
   * young servers go before those that are on their way to the cap, which the lowest load needs anyway.
   */
  worthOf({ monthly, leftToPay, purchases }: Basket, { paysNow }: { paysNow: boolean }): number {
    const soonness = this.#soonness[purchases.length > 0 ? "replacing" : "deleting"];
    const saving = (paysNow ? this.#leftToPay - leftToPay : 0) + (this.#monthly - monthly) / 100;
    const earnsCapBack = this.#capEarned / ((this.#monthly - monthly) * USUAL_LIFE);
    return (saving * soonness) / (1 + 0.03 * this.#used) / (1 + earnsCapBack);
  }

  mightFit({ free }: Basket): boolean {
    return holds(free, this.#lacking, 1);
  }

  takesLeftOver({ purchases, free }: Basket): boolean {
    const [largest] = this.leftOver();
    if (!largest) return true;
    if (!holds(free, requestsOfAll(this.leftOver()), LEFT_OVER_AT_LEAST)) return false;
    return purchases.some(({ template }) => template && !whyNotOn(largest, template));
  }

  /** The pods that find no room on the nodes that stay. */
  leftOver(): Pod[] {
    const { rehearsal, pods } = this;
    const { simulator } = rehearsal;
    return (this.#leftOver ??= simulator.trial(() => {
      rehearsal.steps += pods.length * (this.#targets.length + STEPS_A_POD);
      for (const member of this.nodes) simulator.removeNode(rehearsal.nodeOf(member));
      return pods.filter((pod) => simulator.place(pod, this.#targets) === 0);
    }));
  }

  /** Of several holds, one that will not end by itself is named. */
  holdWith(basket: Basket): Hold | undefined {
    const own = this.sources.flatMap(({ hold }) => hold ?? []);
    const lasting = own.find(({ runsOut }) => !runsOut);
    if (lasting || basket.purchases.length === 0) return lasting ?? own[0];
    const message = this.#whyNotBuy(basket);
    return message ? { message } : own[0];
  }

  #whyNotBuy(basket: Basket): string | undefined {
    const old = this.nodes.find(mayHaveOlderPrice)?.node.name;
    if (old)
      return `${old} was created before 15 June 2026, and may have a lower price than today's`;
    if (this.#isEnoughBelow(basket.leftToPay, this.#leftToPay)) return basket.obstacle();
    return "it would save too little of what is left to pay this month, so it waits for the next";
  }

  #isEnoughBelow(after: number, before: number): boolean {
    return (
      after < before && after <= before * (1 - this.rehearsal.snapshot.config.savings.minSaving)
    );
  }
}

function holds(free: Resources, requests: Resources, share: number): boolean {
  return (
    free.millicores >= requests.millicores * share &&
    free.memoryBytes >= requests.memoryBytes * share
  );
}

/** Large pods move first, while there is most room. */
function byLargestFirstPod({ pods: [a] }: Source, { pods: [b] }: Source): number {
  return a && b ? byLargestRequest(a, b) : Number(!a) - Number(!b);
}
