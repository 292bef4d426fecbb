import type { Room } from "../model/limits.js";
import type { Price } from "../model/node-group.js";
import { groupBy } from "../units/group-by.js";
import { centsOf, sumOf, type Money } from "../units/money.js";
import { costOfBuying, costOfKeeping, monthStart } from "./billing.js";

export interface Budget {
  /** For a calendar month in UTC. */
  monthly: Money;
  /** How long the fleet is taken to stay when a purchase is judged. Default: to the month's end. */
  reserveMs?: number;
}

/** One of our servers, or an order that has not become one yet. */
interface Holding {
  pool: string;
  price: Price | undefined;
  server?: { createdAt: number };
}

/** What a pool has to keep for the rest of the month. */
export interface Minimum {
  pool: string;
  /** Of the servers that it would buy. */
  price: Price | undefined;
  /** Its min from each time on, in order. The first is in force now. */
  steps: readonly { from: number; min: number }[];
}

interface Month {
  now: number;
  spent: Money;
  holdings: readonly Holding[];
  minimums: readonly Minimum[];
}

/** What the month has cost, and what is set aside for the rest of it. */
export interface Commitment {
  budget: Budget;
  now: number;
  spent: Money;
  setAside: Money;
}

interface Span {
  from: number;
  until: number;
}

/** What a holding adds to the bill if it stays until then. */
export function costUntil({ server, price }: Holding, now: number, until: number): Money {
  if (!server) return costOfBuying(price, now, until);
  return costOfKeeping({ createdAt: server.createdAt, price }, now, until);
}

/** The minimums are paid for to the month's end, and every other server for the reserve. */
export function commitmentOf(
  budget: Budget,
  { now, spent, holdings, minimums }: Month,
): Commitment {
  const reservedUntil = endOfReserve(budget, now);
  const byPool = groupBy(holdings, ({ pool }) => pool);
  const setAside = sumOf([
    ...holdings.map((it) => costUntil(it, now, reservedUntil)),
    ...minimums.map((it) => costOfMinimum(it, byPool.get(it.pool) ?? [], { now, reservedUntil })),
  ]);
  return { budget, now, spent, setAside };
}

/** What the minimums cost in the month that starts then, with no server to begin with. */
export function costOfMinimums(minimums: readonly Minimum[], start: number): Money {
  return sumOf(minimums.map((it) => costOfMinimum(it, [], { now: start, reservedUntil: start })));
}

/** `short` is how many servers the pool lacks to reach its min. Those are never refused. */
export function roomInBudget(
  commitment: Commitment,
  price: Price | undefined,
  short: number,
): Room {
  const { budget, spent, setAside } = commitment;
  if (!price) {
    const reason = "Hetzner names no price for it, so it cannot be bought under budget.monthly";
    return { count: short, limit: "price", reason };
  }
  const each = reserveFor(commitment, price);
  const left = budget.monthly - spent - setAside;
  const affordable = each === 0n ? Infinity : Math.max(0, Number(left / each));
  const needed = affordable === 0 ? ` to ${centsOf(spent + setAside + each, "up")}` : "";
  const reason =
    `budget.monthly is ${centsOf(budget.monthly)}, with ${centsOf(spent)} spent and ` +
    `${centsOf(setAside)} set aside for the servers that stay, and each server adds ` +
    `${centsOf(each)}; raise it${needed}, or lower budget.reserve, to allow more`;
  return { count: short + affordable, limit: "budget", reason };
}

/** What one more server above a min takes of the budget. */
export function reserveFor({ budget, now }: Commitment, price: Price | undefined): Money {
  return costOfBuying(price, now, endOfReserve(budget, now));
}

function endOfReserve({ reserveMs = Infinity }: Budget, now: number): number {
  // A server costs its first hour, however short the reserve.
  return Math.min(now + Math.max(1, reserveMs), monthStart(now, 1));
}

/** What it takes on top of keeping the pool's holdings for the reserve. */
function costOfMinimum(
  { price, steps }: Minimum,
  holdings: readonly Holding[],
  { now, reservedUntil }: { now: number; reservedUntil: number },
): Money {
  const monthEnd = monthStart(now, 1);
  const most = Math.max(0, ...steps.map(({ min }) => min));
  if (most === 0) return 0n;
  // CA chooses which servers go, so the dearest are taken to be those that stay.
  const dearestFirst = holdings
    .map((holding) => ({ holding, cost: costUntil(holding, now, monthEnd) }))
    .toSorted((a, b) => Number(b.cost - a.cost));

  function costOfPlace(place: number): Money {
    const spans = spansNeeding(place, steps, monthEnd);
    const { holding } = dearestFirst[place - 1] ?? {};
    const bought = ({ from, until }: Span): Money =>
      costOfBuying(price, Math.max(now, from), until);
    if (!holding) return sumOf(spans.map(bought));
    const costIfItStays = (time: number): Money => {
      const end = Math.max(time, spans.findLast(({ from }) => from <= time)?.until ?? time);
      return (
        costUntil(holding, now, end) + sumOf(spans.filter(({ from }) => from > time).map(bought))
      );
    };
    // Going between two windows can be dearer than staying, since a new server has a new cap.
    const [staying, going] = [costIfItStays(reservedUntil), costIfItStays(now)];
    return (staying > going ? staying : going) - costUntil(holding, now, reservedUntil);
  }

  const held = Math.min(most, holdings.length);
  let cost = sumOf(Array.from({ length: held }, (_, index) => costOfPlace(index + 1)));
  // The empty places between one min and the next all cost the same, and can be very many.
  let counted = held;
  for (const min of steps.map((step) => step.min).toSorted((a, b) => a - b)) {
    if (min <= counted) continue;
    cost += costOfPlace(min) * BigInt(min - counted);
    counted = min;
  }
  return cost;
}

/** The stretches of time in which the min is at least this. */
function spansNeeding(place: number, steps: Minimum["steps"], end: number): Span[] {
  const spans: Span[] = [];
  for (const [index, { from, min }] of steps.entries()) {
    if (min < place) continue;
    const until = steps[index + 1]?.from ?? end;
    const last = spans.at(-1);
    if (last?.until === from) last.until = until;
    else spans.push({ from, until });
  }
  return spans;
}
