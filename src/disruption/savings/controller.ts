import type { Fleet } from "../../fleet/fleet.js";
import type { Snapshot } from "../../fleet/snapshot.js";
import type { Workloads } from "../../kubernetes/workloads.js";
import { messageOf } from "../../runtime/log.js";
import { startLoop, type Loop } from "../../runtime/loop.js";
import { runInSteps } from "../../runtime/steps.js";
import { during } from "../../state/leader-context.js";
import { MINUTE, SECOND } from "../../units/duration.js";
import { formatMoney, parseMoney } from "../../units/money.js";
import { groupKey, progressOf } from "../command.js";
import { qualifiedName } from "../evictable.js";
import { advance, ATTEMPTS, restingAt, withDoubtfulFirst } from "./attempts.js";
import { deletionCostsFor } from "./deletion-costs.js";
import {
  isEmptiness,
  isSteered,
  namesOf,
  NO_SAVINGS,
  nodesOfMove,
  type Move,
  type Savings,
} from "./move.js";
import { isLasting } from "./rehearsal.js";
import { movesUnderWay, review } from "./review.js";
import { findMoves } from "./search.js";
import { latestOf, standingsAfter, type Standings } from "./standing.js";
import { openSavingsOf, SAVINGS, timeOf, waitOf } from "./status.js";
import { rankByAge, steeringOf, type Steering } from "./steering.js";

const INTERVAL_MS = 10 * SECOND;
/** Searches are at least so far apart, and for what changes with time alone at most so far. */
const SEARCH_GAP_MS = { least: 30 * SECOND, most: 10 * MINUTE };
/** More could not start before the next review. Empty nodes are cheap to review, and are not counted. */
const MOVES_REVIEWED = 20;
const MONTHS_KEPT = 13;
/** Deletion costs are written for so long after a search, and the rest after the next. */
const WRITING_MS = 2 * SECOND;

const FORBIDDEN =
  "Savings may evict more pods than they need to, because the account may not patch pods/status to set deletion costs; grant that permission, upgrade the chart, or turn savings.podDeletionCost off";

/** Searches in a loop of its own, so that a long search delays no repair. The queue makes the moves. */
export class SavingsController {
  readonly #loop: Loop;
  #cancelTimer = (): void => {};
  #moves: readonly Move[] = [];
  #standings: Standings = new Map();
  #ranks: Steering = new Map();
  #searched: { at: number; workloads: Workloads; fleet: string } | undefined;
  #nodeChanges = 0;
  #paused = false;

  /** `hurry` wakes the queue. */
  constructor(
    private readonly fleet: Fleet,
    private readonly hurry: () => void,
  ) {
    const { context } = fleet;
    during(context, () => this.#cancelTimer());
    this.#loop = startLoop(context, {
      name: "looking for savings",
      intervalMs: INTERVAL_MS,
      pass: () => this.#pass(),
    });
    during(
      context,
      context.nodes.onChange(() => this.#nodeChanges++),
    );
    during(
      context,
      context.config.onChange(() => {
        this.#searched = undefined;
        this.#loop.wake();
      }),
    );
  }

  /** For each pass of the queue: what may start, and what must not go on. */
  async review(paused: boolean): Promise<Savings> {
    this.#paused = paused;
    const savings = this.fleet.snapshot().config.savings.enabled
      ? await this.#review().catch((error: unknown) => this.#giveUp(messageOf(error)))
      : NO_SAVINGS;
    this.#count(savings.unsafe);
    return savings;
  }

  async #review(): Promise<Savings> {
    const { fleet } = this;
    const attempts = fleet.context.store.get(ATTEMPTS);
    const resting = restingAt(attempts, fleet.snapshot().at);
    const isResting = (move: Move): boolean =>
      [...namesOf(move), ...move.purchases.map(groupKey)].some((it) => resting.has(it));
    const steered = this.#current(fleet.snapshot()).filter((it) => isSteered(it) && !isResting(it));
    const due = steered.filter((move) => !this.#waitOf(move, fleet.snapshot()));
    const underWay = movesUnderWay(fleet.snapshot());
    const steering = steeringOf(steered, this.#ranks);
    if (due.length + underWay.length === 0) return { ...NO_SAVINGS, steered, steering };

    const workloads = await this.fleet.context.workloads.read();
    if (typeof workloads === "string") return this.#giveUp(workloads);
    const reviewed = [
      ...due.filter(isEmptiness),
      ...due.filter((it) => !isEmptiness(it)).slice(0, MOVES_REVIEWED),
    ].map((move) => withDoubtfulFirst(move, attempts));
    return {
      steered,
      steering,
      ...(await runInSteps(review(fleet.snapshot(), workloads, reviewed), fleet.context)),
    };
  }

  /** What cannot be reviewed does not go on, and the queue's other work does. */
  #giveUp(why: string): Savings {
    this.fleet.context.signal.throwIfAborted();
    const names = movesUnderWay(this.fleet.snapshot()).flatMap(({ command }) => command.nodes);
    this.fleet.context.log.warn({ error: why, servers: names }, "savings cannot be reviewed");
    return { ...NO_SAVINGS, unsafe: new Map(names.map((name) => [name, why])) };
  }

  #count(unsafe: Savings["unsafe"]): void {
    const { store, recorder } = this.fleet.context;
    const snapshot = this.fleet.snapshot();
    const before = store.get(ATTEMPTS);
    const { attempts, made } = advance(before, snapshot, unsafe);
    store.set(ATTEMPTS, attempts);
    // What was found before a move ended says nothing of its nodes now.
    const ended = before.running.filter(
      (it) => !attempts.running.some(({ nodes }) => nodes.join() === it.nodes.join()),
    );
    this.#moves = this.#moves.filter(
      (move) => !ended.some(({ nodes }) => namesOf(move).some((name) => nodes.includes(name))),
    );
    for (const { pool, what, monthly } of made) {
      const status = store.get(SAVINGS);
      const month = timeOf(snapshot.at).slice(0, 7);
      const { moves = 0, monthly: earlier = "0" } = status.made[month] ?? {};
      const sum = formatMoney((parseMoney(earlier) ?? 0n) + (parseMoney(monthly) ?? 0n));
      const months = Object.entries({
        ...status.made,
        [month]: { moves: moves + 1, monthly: sum },
      });
      store.set(SAVINGS, { ...status, made: Object.fromEntries(months.slice(-MONTHS_KEPT)) });
      const message = `Saved ${monthly} ${snapshot.catalog.pricing.currency} a month by the move to ${what}`;
      recorder.record({ reason: "Saved", message, pool });
    }
  }

  async #pass(): Promise<void> {
    const { store, recorder, config, clock } = this.fleet.context;
    const { enabled, afterMs } = config.current.savings;
    this.#cancelTimer();
    if (enabled && afterMs < 2 * INTERVAL_MS)
      this.#cancelTimer = clock.after(afterMs / 2, () => this.#loop.wake());
    const workloads = enabled ? await this.fleet.context.workloads.read() : undefined;
    if (typeof workloads === "object") await this.#search(workloads);
    else [this.#moves, this.#ranks, this.#searched] = [[], new Map(), undefined];
    if (!workloads) this.#standings = new Map();

    const snapshot = this.fleet.snapshot();
    if (this.#current(snapshot).some((move) => !this.#waitOf(move, snapshot))) this.hurry();
    const problem = typeof workloads === "string" ? workloads : undefined;
    const open = openSavingsOf(
      this.#current(snapshot),
      (move) => this.#waitOf(move, snapshot) ?? waitOfQueue(move, snapshot),
    );
    store.set(SAVINGS, { made: store.get(SAVINGS).made, ...open, problem });
    const message = `No saving can be looked for: ${problem}`;
    recorder.setConditions(
      "savings",
      problem ? [{ reason: "SavingsBlocked", message, warning: true }] : [],
    );
  }

  async #search(workloads: Workloads): Promise<void> {
    const { context } = this.fleet;
    const snapshot = this.fleet.snapshot();
    const { at, groups, pools, config } = snapshot;
    const resting = restingAt(context.store.get(ATTEMPTS), at);
    const fleet = JSON.stringify([
      [
        this.#nodeChanges,
        snapshot.healthyFloor,
        [...resting.keys()],
        [...pools.values()].map(({ min, spare }) => [min, spare]),
      ],
      [...groups.values()].map((it) => [
        it.id,
        it.targetSize,
        it.room.count,
        String(it.price?.monthly),
      ]),
    ]);
    const last = this.#searched;
    const changed = last?.workloads !== workloads || last.fleet !== fleet;
    const gapMs = changed
      ? Math.min(SEARCH_GAP_MS.least, config.savings.afterMs / 2)
      : SEARCH_GAP_MS.most;
    if (last && at < last.at + gapMs) return;

    this.#searched = { at, workloads, fleet };
    this.#ranks = rankByAge(snapshot, workloads.pods);
    const standings = this.#standings;
    this.#moves = await runInSteps(findMoves(snapshot, workloads, { standings, resting }), context);
    const tookMs = context.clock.now() - at;
    context.log[tookMs >= SECOND || !last ? "info" : "debug"](
      { moves: this.#moves.length, tookMs },
      "looked for savings",
    );
    this.#standings = standingsAfter(standings, this.#moves, snapshot);
    if (config.savings.podDeletionCost) await this.#writeDeletionCosts(workloads);
  }

  /** They are only hints, so nothing here fails. */
  async #writeDeletionCosts({ pods }: Workloads): Promise<void> {
    const { cluster, clock, recorder, log, signal } = this.fleet.context;
    const endsAt = clock.now() + WRITING_MS;
    for (const { pod, cost } of deletionCostsFor(this.fleet.snapshot(), pods)) {
      if (clock.now() >= endsAt || signal.aborted) return;
      const error = await cluster.setDeletionCost(pod, cost).catch(messageOf);
      // RBAC's wording. An admission webhook may refuse one pod with a 403 too.
      if (error?.includes("cannot patch"))
        return recorder.record({ reason: "CannotSteer", message: FORBIDDEN, warning: true });
      if (error) log.warn({ error, pod: qualifiedName(pod) }, "could not set a deletion cost");
    }
  }

  /** Without the moves that have begun, or have lost a node. */
  #current(snapshot: Snapshot): Move[] {
    return this.#moves.filter(
      (move) =>
        nodesOfMove(move, snapshot).filter(({ node }) => isLasting(snapshot, node)).length ===
        move.nodes.length,
    );
  }

  #waitOf(move: Move, snapshot: Snapshot): string | undefined {
    const fresh = { since: snapshot.at, savingSince: snapshot.at };
    const standing = latestOf(namesOf(move).map((name) => this.#standings.get(name) ?? fresh));
    return waitOf(move, snapshot, { standing, paused: this.#paused });
  }
}

function waitOfQueue(move: Move, snapshot: Snapshot): string {
  const obstacle = nodesOfMove(move, snapshot)
    .map(({ node }) => progressOf(node)?.obstacle)
    .find(Boolean);
  return obstacle
    ? `it rests, since ${obstacle}`
    : "it waits for its turn under recycle.maxUnavailable";
}
