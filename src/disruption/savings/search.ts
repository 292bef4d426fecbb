// Looks for moves among a few nodes at a time, the most wasteful first, and takes the best it finds.
import { isPromised, isSurge, type NodeMember } from "../../fleet/member.js";
import type { Snapshot } from "../../fleet/snapshot.js";
import type { Workloads } from "../../kubernetes/workloads.js";
import type { NodeShape, Taint } from "../../model/node.js";
import { requestsOfAll } from "../../scheduling/fit.js";
import { subsetsOf } from "../../units/combinations.js";
import { groupBy } from "../../units/group-by.js";
import { moneyToNumber } from "../../units/money.js";
import type { Steps } from "../../units/steps.js";
import { isEmptying, withoutSteering } from "../command.js";
import { joinedMembers } from "../replacement.js";
import { Baskets, type Basket } from "./baskets.js";
import { Floors } from "./floors.js";
import { capEarnedBy, leftToPayFor, soonnessOf, usualSoonnessOf } from "./money.js";
import type { Hold, Move } from "./move.js";
import { isLasting, Rehearsal, softTaintsOf, STEPS_A_POD } from "./rehearsal.js";
import { movesUnderWay } from "./review.js";
import { Selection, type Soonness, type Source } from "./selection.js";
import { steadyPools, type Standings } from "./standing.js";

/** A search ends here, after a few seconds. The nodes that it has not reached waste the least. */
const MOST_STEPS = 45_000_000;
/** Every subset of so many nodes is tried. In a large pool, a good partner is never far. */
const WINDOW = { small: 8, large: 4 };
const SMALL_POOL = 24;
const MOST_REHEARSALS = 40;

/**
 * First the moves that can be made. Then the nodes that could go once their Jobs end. Last, and only
 * to be shown, what else would be saved.
 */
const ROUNDS = ["free", "runsOut", "held"] as const;
type Round = (typeof ROUNDS)[number];

interface Found {
  move: Move;
  worth: number;
}

export interface Memory {
  /** Of the last search's moves. Steered servers win a near tie, so that a choice stands. */
  standings?: Standings;
  /** By group key or server name, why savings do not try again there yet. */
  resting?: ReadonlyMap<string, string>;
}

/** No two of them share a node, and each can be made without the others. */
export function* findMoves(
  snapshot: Snapshot,
  workloads: Workloads,
  memory: Memory = {},
): Steps<Move[]> {
  const rehearsal = yield* Rehearsal.of(snapshot, workloads, lastingTaintsOf);
  for (const { move, arrived } of movesUnderWay(snapshot)) rehearsal.accept(move, arrived);
  return yield* new Search(rehearsal, memory).run();
}

/** A move that counted on the steering of the last search's moves would end that steering, and so itself. */
function lastingTaintsOf(shape: NodeShape): Taint[] {
  const all = softTaintsOf(shape);
  return isEmptying(shape) ? withoutSteering(all) : all;
}

class Search {
  readonly #moves: Move[] = [];
  readonly #taken = new Set<NodeMember>();
  readonly #baskets: Baskets;
  readonly #floors: Floors;
  readonly #snapshot: Snapshot;
  readonly #steady: ReadonlySet<string>;
  /** Whether a move was passed over for what its rehearsal showed. */
  #sawHarm = false;

  constructor(
    private readonly rehearsal: Rehearsal,
    private readonly memory: Memory,
  ) {
    this.#snapshot = rehearsal.snapshot;
    this.#baskets = new Baskets(rehearsal, memory.resting ?? new Map());
    this.#floors = new Floors(rehearsal.snapshot);
    this.#steady = steadyPools(memory.standings ?? new Map(), rehearsal.snapshot.at);
  }

  *run(): Steps<Move[]> {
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
    const dueFrom = ({ member, leftToPay }: Source): number => leftToPay * this.#loyalty([member]);
    for (const { member } of empty.sort((a, b) => dueFrom(b) - dueFrom(a))) {
      const move = { nodes: [member], purchases: [], evictions: 0 };
      if (this.#floors.fewestToBuy(move.nodes) === 0 && this.rehearsal.judge(move) === true)
        this.#accept(move);
      if (this.rehearsal.needsPause()) yield;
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

  *#searchPool(sources: readonly Source[], round: Round, lastStep: number): Steps<void> {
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

  *#bestAmong(window: readonly Source[], round: Round): Steps<Move | undefined> {
    let best: Found | undefined;
    for (const sources of subsetsOf(window)) {
      const selection = new Selection(sources, this.rehearsal);
      best = this.#bestFor(selection, round, best?.worth ?? -Infinity) ?? best;
      if (this.rehearsal.needsPause()) yield;
    }
    return best?.move;
  }

  /** The cheapest basket with which the nodes can go, if that move is worth more than `toBeat`. */
  #bestFor(selection: Selection, round: Round, toBeat: number): Found | undefined {
    const { nodes, pods } = selection;
    const evenIfBarred = round === "held";
    const groups =
      round === "runsOut" ? [] : this.#baskets.groupsFor(nodes, pods, { evenIfBarred });
    const fewest = this.#floors.fewestToBuy(nodes);
    const worthOf = (basket: Basket): number =>
      this.#loyalty(nodes) * selection.worthOf(basket, { paysNow: round !== "held" });
    const isPromising = (basket: Basket, bar: number): boolean =>
      basket.purchases.length >= fewest &&
      selection.savesEnough(basket) &&
      worthOf(basket) > bar &&
      selection.mightFit(basket) &&
      this.#belongsTo(round, selection.holdWith(basket));

    let found: Found | undefined;
    let rehearsals = 0;
    for (const basket of this.#baskets.among(groups)) {
      if (found || !selection.savesEnough(basket) || rehearsals >= MOST_REHEARSALS) break;
      this.rehearsal.steps++;
      if (!isPromising(basket, toBeat) || !selection.takesLeftOver(basket)) continue;
      rehearsals++;
      const move = this.#rehearse(selection, basket, round);
      found = move && { move, worth: worthOf(basket) };
    }
    if (nodes.length > 1 || selection.mightFit(this.#baskets.of([]))) return found;
    const large = this.#baskets.largeFor(selection.leftOver(), groups);
    if (!large || !isPromising(large, found?.worth ?? toBeat)) return found;
    const move = this.#rehearse(selection, large, round);
    return move ? { move, worth: worthOf(large) } : found;
  }

  /** The last round tries a move without a hold again only if the first saw one do harm. */
  #belongsTo(round: Round, hold: Hold | undefined): boolean {
    return round === "free" ? !hold : round === "runsOut" || hold !== undefined || this.#sawHarm;
  }

  #rehearse(selection: Selection, basket: Basket, round: Round): Move | undefined {
    const move = {
      nodes: selection.nodes,
      purchases: basket.purchases,
      evictions: selection.pods.length,
    };
    const verdict = this.rehearsal.judge(move);
    if (verdict === false) return undefined;
    if (verdict === true) return { ...move, hold: selection.holdWith(basket) };
    this.#sawHarm = true;
    return round === "held" ? { ...move, hold: verdict } : undefined;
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
    const { standings } = this.memory;
    return nodes.every(({ instance }) => standings?.get(instance.name)?.isSteered) ? 1.1 : 1;
  }

  #soonnessOf(member: NodeMember, pods: number): Soonness {
    const { at: now, config, pools } = this.#snapshot;
    if (!config.savings.paidHours) return { deleting: 1, replacing: 1 };
    const { name, pool } = member.instance;
    const since = this.memory.standings?.get(name)?.since ?? now;
    const unneededMs = pools.get(pool)?.scaleDown.unneededMs ?? 0;
    const ripeAt = since + Math.max(config.savings.afterMs, unneededMs);
    const deleting = soonnessOf(member, { now, ripeAt, pods });
    return { deleting, replacing: this.#steady.has(pool) ? usualSoonnessOf(pods) : deleting };
  }

  #sourceOf(member: NodeMember): Source {
    const pods = this.rehearsal.podsOn(member);
    const requests = requestsOfAll(pods);
    const { millicores, memoryBytes } = member.node.allocatable;
    const resting = this.memory.resting?.get(member.instance.name);
    const now = this.#snapshot.at;
    this.rehearsal.steps += STEPS_A_POD * pods.length;
    return {
      member,
      pods,
      requests,
      monthly: moneyToNumber(member.instance.price?.monthly ?? 0n),
      soonness: this.#soonnessOf(member, pods.length),
      leftToPay: leftToPayFor(member, now),
      capEarned: capEarnedBy(member, now),
      used: Math.max(requests.millicores / millicores, requests.memoryBytes / memoryBytes) || 0,
      hold: resting ? { message: resting } : this.rehearsal.holdOn(member),
    };
  }
}
