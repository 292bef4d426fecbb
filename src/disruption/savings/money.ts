// What a move is worth, and when it is worth most. Both go by what is left to pay.
import {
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
const LEAD_MS = { deleting: 3 * MINUTE, draining: 6 * MINUTE, buying: 9 * MINUTE };
const LONGEST_PAYBACK_MS = 6 * HOUR;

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

/** Just before the hour of one of its nodes ends: the one at which least is given away, waiting included. */
export function bestStartOf(move: Move, now: number): number {
  const leadMs = leadOf(move);
  const costAt = (start: number): number => givenAwayAt(move, start) + hourlySavingOf(move) * start;
  // With too little of the hour left, the next would be paid for and then given away.
  const starts = move.nodes.map((member) => paidUntilOf(member, now + leadMs / 6) - leadMs);
  return starts.reduce((best, it) => (costAt(it) < costAt(best) ? it : best));
}

/**
 * How long a move has to last to earn the paid time that it gives away. Nobody knows how long it will,
 * so it is made once it has stood for that long: the rule of ski rental.
 */
export function paybackMsOf(move: Move, now: number): number {
  if (move.purchases.length === 0) return 0;
  const givenAway = givenAwayAt(move, bestStartOf(move, now));
  return Math.min(LONGEST_PAYBACK_MS, givenAway / Math.max(Number.EPSILON, hourlySavingOf(move)));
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
