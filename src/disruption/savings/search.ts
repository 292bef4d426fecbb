// Looks for moves among a few nodes at a time, the most wasteful first, and takes the best it finds.
import { isPromised, isSurge, type NodeMember } from "../../fleet/member.js";
import type { Snapshot } from "../../fleet/snapshot.js";
import type { Workloads } from "../../kubernetes/workloads.js";
import {
  addResources,
  NO_RESOURCES,
  type NodeResources,
  type Resources,
} from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import type { SimulatedNode } from "../../scheduling/filters.js";
import { whyNotOn } from "../../scheduling/fit.js";
import { subsetsOf } from "../../units/combinations.js";
import { groupBy } from "../../units/group-by.js";
import { moneyToNumber } from "../../units/money.js";
import { byLargestRequest } from "../evictable.js";
import { joinedMembers } from "../replacement.js";
import { Baskets, type Basket } from "./baskets.js";
import { Floors } from "./floors.js";
import { leftToPayFor, mayHaveOlderPrice } from "./money.js";
import type { Hold, Move } from "./move.js";
import { isLasting, Rehearsal, STEPS_A_POD } from "./rehearsal.js";
import { movesUnderWay } from "./review.js";

/** A search ends here, after about two seconds. The nodes that it has not reached waste the least. */
const MOST_STEPS = 45_000_000;
/** Every subset of so many nodes is tried. In a large pool, a good partner is never far. */
const WINDOW = { small: 8, large: 4 };
const SMALL_POOL = 24;
const MOST_REHEARSALS = 40;
/** The pods that first fit leaves over may be more than the best packing would. */
const LEFT_OVER_AT_LEAST = 0.7;

/**
 * First the moves that can be made. Then the nodes that could go once their Jobs end. Last, and only
 * to be shown, what else would be saved.
 */
const ROUNDS = ["free", "runsOut", "held"] as const;
type Round = (typeof ROUNDS)[number];

export interface Memory {
  /** The servers of the last search's moves, which win a near tie so that a choice stands. */
  standing?: ReadonlySet<string>;
  /** By group key or server name, why savings do not try again there yet. */
  resting?: ReadonlyMap<string, string>;
}

/** A node that could be part of a move. */
interface Source {
  member: NodeMember;
  pods: Pod[];
  requests: NodeResources;
  monthly: number;
  leftToPay: number;
  /** The larger of the shares of its CPU and memory that its pods request. */
  used: number;
  hold: Hold | undefined;
}

/** No two of them share a node, and each can be made without the others. */
export function* findMoves(
  snapshot: Snapshot,
  workloads: Workloads,
  memory: Memory = {},
): Generator<void, Move[]> {
  const rehearsal = yield* Rehearsal.of(snapshot, workloads);
  for (const { move, arrived } of movesUnderWay(snapshot)) rehearsal.accept(move, arrived);
  return yield* new Search(rehearsal, memory).run();
}

class Search {
  readonly #moves: Move[] = [];
  readonly #taken = new Set<NodeMember>();
  readonly #baskets: Baskets;
  readonly #floors: Floors;
  readonly #snapshot: Snapshot;
  /** Whether a move was passed over for what its rehearsal showed. */
  #sawHarm = false;

  constructor(
    private readonly rehearsal: Rehearsal,
    private readonly memory: Memory,
  ) {
    this.#snapshot = rehearsal.snapshot;
    this.#baskets = new Baskets(rehearsal, memory.resting ?? new Map());
    this.#floors = new Floors(rehearsal.snapshot);
  }

  *run(): Generator<void, Move[]> {
    const sources: Source[] = [];
    for (const { member } of joinedMembers(this.#snapshot)) {
      const free = isLasting(this.#snapshot, member.node) && !isPromised(this.#snapshot, member);
      if (free && member.instance.price && !isSurge(this.#snapshot, member))
        sources.push(this.#sourceOf(member));
      if (this.rehearsal.needsPause()) yield;
    }
    const waste = ({ monthly, used, member }: Source): number =>
      monthly * (1.1 - used) * this.#loyalty([member]);
    sources.sort((a, b) => waste(b) - waste(a));

    const empty = sources.filter(({ pods, hold }) => pods.length === 0 && !hold);
    // Of equal servers, the one with the most left to pay goes.
    for (const { member } of empty.sort(
      (a, b) => this.#loyalty([b.member]) * b.leftToPay - this.#loyalty([a.member]) * a.leftToPay,
    )) {
      const move = { nodes: [member], purchases: [], evictions: 0 };
      if (this.#floors.fewestToBuy(move.nodes) === 0) this.#accept(move);
    }
    const pools = [...groupBy(sources, ({ member }) => member.instance.pool).values()];
    for (const [at, round] of ROUNDS.entries()) {
      const mayTakePart = ({ hold }: Source): boolean =>
        !hold || round === "held" || (round === "runsOut" && hold.runsOut === true);
      for (const [index, own] of pools.entries()) {
        // Each round and each pool leaves the later ones a share.
        const left = MOST_STEPS * (0.7 + 0.15 * at) - this.rehearsal.steps;
        yield* this.#searchPool(
          own.filter(mayTakePart),
          round,
          this.rehearsal.steps + left / (pools.length - index),
        );
      }
    }
    return this.#moves;
  }

  *#searchPool(sources: readonly Source[], round: Round, lastStep: number): Generator<void> {
    const size = sources.length > SMALL_POOL ? WINDOW.large : WINDOW.small;
    let todo = sources;
    while (this.rehearsal.steps < lastStep) {
      todo = todo.filter(({ member }) => this.#isUntouched(member));
      if (round === "runsOut") todo = todo.filter(({ hold }) => hold);
      const move = yield* this.#bestAmong(todo.slice(0, size), round);
      if (move) this.#accept(move);
      else if (todo.length <= size) return;
      else todo = todo.slice(size / 2);
    }
  }

  *#bestAmong(window: readonly Source[], round: Round): Generator<void, Move | undefined> {
    let best: { move: Move; worth: number } | undefined;
    for (const sources of subsetsOf(window)) {
      best = this.#bestFor(sources, round, best?.worth ?? -Infinity) ?? best;
      if (this.rehearsal.needsPause()) yield;
    }
    return best?.move;
  }

  /** The cheapest basket with which these nodes can go, if that move is worth more than `toBeat`. */
  #bestFor(
    sources: readonly Source[],
    round: Round,
    toBeat: number,
  ): { move: Move; worth: number } | undefined {
    const { rehearsal } = this;
    const { minSaving } = this.#snapshot.config.savings;
    const inOrder = sources.toSorted(byLargestFirstPod);
    const nodes = inOrder.map(({ member }) => member);
    const pods = inOrder.flatMap((it) => it.pods);
    const sum = (key: "monthly" | "leftToPay"): number =>
      sources.reduce((total, it) => total + it[key], 0);
    const [monthly, leftToPay] = [sum("monthly"), sum("leftToPay")];
    const used = sources.reduce((total, it) => total + it.used, 0);
    // Of moves that save about the same, the one that evicts the least is taken.
    const weight = this.#loyalty(nodes) / (1 + 0.03 * used);
    const worthOf = (basket: Basket): number =>
      weight *
      ((round === "held" ? 0 : leftToPay - basket.leftToPay) + (monthly - basket.monthly) / 100);

    const targets = rehearsal.roomFor(pods, nodes);
    const requests = sources.reduce((total, it) => addResources(total, it.requests), NO_RESOURCES);
    const lacking = targets.reduce((total, { free }) => addResources(total, free, -1), requests);
    const fewest = this.#floors.fewestToBuy(nodes);
    const groups =
      round === "runsOut"
        ? []
        : this.#baskets.groupsFor(nodes, pods, { evenIfBarred: round === "held" });
    const saves = (basket: Basket): boolean =>
      basket.monthly < monthly &&
      basket.monthly <= monthly * (1 - minSaving) &&
      worthOf(basket) > toBeat;
    const holdWith = (basket: Basket): Hold | undefined => holdOfMove(sources, basket, minSaving);
    const isNew = (hold: Hold | undefined): boolean =>
      round === "free" ? !hold : round === "runsOut" || hold !== undefined || this.#sawHarm;

    let leftOver: Pod[] | undefined;
    const leftOverPods = (): Pod[] => (leftOver ??= this.#leftOver(nodes, pods, targets));
    const attempt = (basket: Basket): { move: Move; worth: number } | undefined => {
      const move = { nodes, purchases: basket.purchases, evictions: pods.length };
      const verdict = rehearsal.judge(move);
      if (verdict === false) return undefined;
      if (verdict !== true) this.#sawHarm = true;
      if (verdict !== true && round !== "held") return undefined;
      return {
        move: { ...move, hold: verdict === true ? holdWith(basket) : verdict },
        worth: worthOf(basket),
      };
    };

    const mayDo = (basket: Basket): boolean =>
      saves(basket) &&
      basket.purchases.length >= fewest &&
      holds(basket.free, lacking, 1) &&
      isNew(holdWith(basket));
    let rehearsals = 0;
    let found: { move: Move; worth: number } | undefined;
    for (const basket of this.#baskets.among(groups)) {
      if (found || basket.monthly >= monthly || rehearsals >= MOST_REHEARSALS) break;
      rehearsal.steps++;
      if (!mayDo(basket) || !couldTake(basket, leftOverPods())) continue;
      rehearsals++;
      found = attempt(basket);
    }
    const large =
      sources.length === 1 &&
      (lacking.millicores > 0 || lacking.memoryBytes > 0) &&
      this.#baskets.largeFor(leftOverPods(), groups);
    return (
      (large && mayDo(large) && worthOf(large) > (found?.worth ?? toBeat) && attempt(large)) ||
      found
    );
  }

  /** The pods that find no room on the nodes that stay. */
  #leftOver(
    nodes: readonly NodeMember[],
    pods: readonly Pod[],
    targets: readonly SimulatedNode[],
  ): Pod[] {
    const { simulator } = this.rehearsal;
    this.rehearsal.steps += pods.length * (targets.length + STEPS_A_POD);
    return simulator.trial(() => {
      for (const member of nodes) simulator.removeNode(this.rehearsal.nodeOf(member));
      return pods.filter((pod) => simulator.place(pod, targets) === 0);
    });
  }

  /** Deletes are made one by one, since each node has its own paid hour. */
  #accept(move: Move): void {
    this.#floors.take(move);
    const apart = move.purchases.length === 0 && move.nodes.length > 1;
    const parts = apart
      ? move.nodes.map((member) => ({
          nodes: [member],
          purchases: [],
          evictions: this.rehearsal.podsOn(member).length,
          hold: this.#sourceOf(member).hold ?? move.hold,
        }))
      : [move];
    this.rehearsal.accept(move);
    for (const member of move.nodes) this.#taken.add(member);
    this.#moves.push(...parts);
  }

  #isUntouched(member: NodeMember): boolean {
    return !this.#taken.has(member) && !this.rehearsal.receiving.has(this.rehearsal.nodeOf(member));
  }

  #loyalty(nodes: readonly NodeMember[]): number {
    return nodes.every(({ instance }) => this.memory.standing?.has(instance.name)) ? 1.1 : 1;
  }

  #sourceOf(member: NodeMember): Source {
    const pods = this.rehearsal.podsOn(member);
    const requests = pods.reduce((total, pod) => addResources(total, pod.requests), NO_RESOURCES);
    const { millicores, memoryBytes } = member.node.allocatable;
    const resting = this.memory.resting?.get(member.instance.name);
    this.rehearsal.steps += STEPS_A_POD * pods.length;
    return {
      member,
      pods,
      requests,
      monthly: moneyToNumber(member.instance.price?.monthly ?? 0n),
      leftToPay: leftToPayFor(member, this.#snapshot.at),
      used: Math.max(requests.millicores / millicores, requests.memoryBytes / memoryBytes) || 0,
      hold: resting ? { message: resting } : this.rehearsal.holdOn(member),
    };
  }
}

/** Of several holds the one that will not end by itself is named. */
function holdOfMove(
  sources: readonly Source[],
  basket: Basket,
  minSaving: number,
): Hold | undefined {
  const own = sources.flatMap(({ hold }) => hold ?? []);
  const lasting = own.find(({ runsOut }) => !runsOut);
  if (lasting || basket.purchases.length === 0) return lasting ?? own[0];
  const old = sources.find(({ member }) => mayHaveOlderPrice(member));
  if (old)
    return {
      message: `${old.member.node.name} was created before 15 June 2026, and may have a lower price than today's`,
    };
  const leftToPay = sources.reduce((total, it) => total + it.leftToPay, 0);
  if (basket.leftToPay >= leftToPay * (1 - minSaving)) {
    return {
      message:
        "it would save too little of what is left to pay this month, so it waits for the next",
    };
  }
  const obstacle = basket.obstacle();
  return obstacle ? { message: obstacle } : own[0];
}

function holds(free: Resources, requests: Resources, share: number): boolean {
  return (
    free.millicores >= requests.millicores * share &&
    free.memoryBytes >= requests.memoryBytes * share
  );
}

/** A quick test, which spares most baskets a rehearsal. */
function couldTake({ purchases, free }: Basket, pods: readonly Pod[]): boolean {
  const [largest] = pods;
  const requests = pods.reduce((total, pod) => addResources(total, pod.requests), NO_RESOURCES);
  if (!holds(free, requests, LEFT_OVER_AT_LEAST)) return false;
  return !largest || purchases.some(({ template }) => template && !whyNotOn(largest, template));
}

/** Large pods move first, while there is most room. */
function byLargestFirstPod({ pods: [a] }: Source, { pods: [b] }: Source): number {
  return a && b ? byLargestRequest(a, b) : Number(!a) - Number(!b);
}
