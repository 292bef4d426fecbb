// What a move is worth, and when it is worth most. Both go by what is left to pay.
import {
  billOf,
  costOfBuying,
  costOfKeeping,
  monthStart,
  paidUntil,
  type Billable,
} from "../../cost/billing.js";
import type { Instance } from "../../fleet/instance.js";
import type { Member } from "../../fleet/member.js";
import type { Group } from "../../fleet/snapshot.js";
import { HOUR, MINUTE } from "../../units/duration.js";
import { moneyToNumber } from "../../units/money.js";
import type { Move } from "./move.js";

/** A server from before may still have its older, lower price, which the API does not show. */
const PRICE_RISE = Date.parse("2026-06-15T08:00:00+02:00");
/** Old and new servers both run for about this long. */
const OVERLAP_MS = 5 * MINUTE;
/** How long before the end of a paid hour a move starts, by what it has to do. */
const LEAD_MS = { deleting: 3 * MINUTE, draining: 4 * MINUTE, buying: 9 * MINUTE };
/** In the choice between nodes, a saving that begins this much later is worth half. */
const HALVING_MS = 6 * MINUTE;
/** In that choice, each pod to evict counts as this much of a wait. */
const WAIT_A_POD_MS = MINUTE;
/** A load that has stayed away for a whole day is not expected back. */
const LONGEST_PAYBACK_MS = { paidHours: 6 * HOUR, all: 24 * HOUR };

type Priced = Pick<Billable, "price">;

/** The caps start again with each month, so a move has to pay within the one that it is made for. */
function horizonOf(now: number): number {
  return monthStart(now + 2 * HOUR, 1);
}

export function leftToPayFor({ instance }: Member, now: number): number {
  return moneyToNumber(costOfKeeping(billableOf(instance, now), now, horizonOf(now)));
}

/** With the time for which it runs beside the servers that it replaces. */
export function leftToPayForNew({ price }: Group, now: number): number {
  return moneyToNumber(costOfBuying(price, now - OVERLAP_MS, horizonOf(now)));
}

export function mayHaveOlderPrice({ instance }: Member): boolean {
  return (instance.server?.createdAt ?? Infinity) < PRICE_RISE;
}

export function paidUntilOf({ instance }: Member, now: number): number {
  return paidUntil(billableOf(instance, now), now);
}

/**
 * The cap is a discount that only a server which stays all month gets. This is the share of it that
 * the server has earned in its past hours, and that is lost if it goes and has to be bought again.
 */
export function capEarnedBy({ instance }: Member, now: number): number {
  const [server, start] = [billableOf(instance, now), monthStart(now)];
  const { hours, cost } = billOf(server, start, monthStart(now, 1));
  const discount = moneyToNumber(BigInt(hours) * (server.price?.hourly ?? 0n) - cost);
  return discount && (discount * Number(billOf(server, start, now - HOUR).cost)) / Number(cost);
}

/** From 1 down. A server saves nothing before the end of the paid hour in which its move is ripe. */
export function soonnessOf(
  member: Member,
  { now, ripeAt, pods }: { now: number; ripeAt: number; pods: number },
): number {
  const endsAt = paidUntilOf(member, Math.max(now, ripeAt + MINUTE));
  return soonnessAfter(endsAt - now, pods);
}

/** The same, whenever the paid hour ends. */
export function usualSoonnessOf(pods: number): number {
  return soonnessAfter(HOUR / 2, pods);
}

function soonnessAfter(waitMs: number, pods: number): number {
  return 1 / (1 + (waitMs + pods * WAIT_A_POD_MS) / HALVING_MS);
}

/**
 * When the move has stood for long enough, and when it then starts best. Nobody knows how long it will
 * last, so it stands for as long as it needs to earn what it gives away: the rule of ski rental.
 */
export function timingOf(
  move: Move,
  { now, since }: { now: number; since: number },
): { paysAt: number; startsAt: number } {
  const startsAt = bestStartOf(move, now);
  if (move.purchases.length === 0) return { paysAt: since, startsAt };
  const saving = Math.max(Number.EPSILON, hourlySavingOf(move));
  const hoursMs = Math.min(LONGEST_PAYBACK_MS.paidHours, givenAwayAt(move, startsAt) / saving);
  const capMs = (HOUR * move.nodes.reduce((sum, it) => sum + capEarnedBy(it, since), 0)) / saving;
  return { paysAt: since + Math.min(LONGEST_PAYBACK_MS.all, hoursMs + capMs), startsAt };
}

/** Just before the hour of one of its nodes ends: the one at which least is given away, waiting included. */
function bestStartOf(move: Move, now: number): number {
  const leadMs = leadOf(move);
  const costAt = (start: number): number => givenAwayAt(move, start) + hourlySavingOf(move) * start;
  // With too little of the hour left, the next would be paid for and then given away.
  const starts = move.nodes.map((member) => paidUntilOf(member, now + leadMs / 6) - leadMs);
  return starts.reduce((best, it) => (costAt(it) < costAt(best) ? it : best));
}

function leadOf({ purchases, evictions }: Move): number {
  return LEAD_MS[purchases.length > 0 ? "buying" : evictions > 0 ? "draining" : "deleting"];
}

/** The paid time that the nodes have left, each at its hourly price. */
function givenAwayAt(move: Move, start: number): number {
  return move.nodes.reduce(
    (sum, member) =>
      sum + hourlyOf(member.instance) * (paidUntilOf(member, start + leadOf(move) / 6) - start),
    0,
  );
}

function hourlySavingOf({ nodes, purchases }: Move): number {
  const sum = (all: readonly Priced[]): number =>
    all.reduce((total, it) => total + hourlyOf(it), 0);
  return sum(nodes.map(({ instance }) => instance)) - sum(purchases);
}

function hourlyOf({ price }: Priced): number {
  return moneyToNumber(price?.hourly ?? 0n);
}

function billableOf({ server, price }: Instance, now: number): Billable {
  return { createdAt: server?.createdAt ?? now, price };
}
