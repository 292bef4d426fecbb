import type { Price } from "../model/node-group.js";
import { HOUR } from "../units/duration.js";
import type { Money } from "../units/money.js";

// Hetzner bills every started hour in full, up to a server's monthly price in each calendar month:
// https://docs.hetzner.com/cloud/billing/faq. That hours run from the server's creation, and that
// each belongs to the UTC month in which it starts, is our reading; the page does not say.

/** All that a server's bill depends on. One that is yet to be bought is created when it would be. */
export interface Billable {
  createdAt: number;
  /** Its hours are counted even without one. */
  price: Price | undefined;
}

export interface Bill {
  hours: number;
  cost: Money;
}

/** The hours that start at `from` or later and before `until`, and what they add to the invoices. */
export function billOf(server: Billable, from: number, until: number): Bill {
  const { createdAt, price: { hourly = 0n, monthly = 0n } = {} } = server;
  const startedBefore = (time: number): number => Math.max(0, Math.ceil((time - createdAt) / HOUR));
  const bill = { hours: 0, cost: 0n };
  for (let start = Math.max(from, createdAt); start < until; start = monthAround(start).end) {
    const month = monthAround(start);
    const earlierMonths = startedBefore(month.start);
    const invoicedBy = (time: number): Money => {
      const cost = hourly * BigInt(startedBefore(time) - earlierMonths);
      return cost < monthly ? cost : monthly;
    };
    const end = Math.min(until, month.end);
    bill.hours += startedBefore(end) - startedBefore(start);
    bill.cost += invoicedBy(end) - invoicedBy(start);
  }
  return bill;
}

/** What is left to pay for keeping a server until then. The hour that it is in is paid for. */
export function costOfKeeping(server: Billable, now: number, until: number): Money {
  return billOf(server, Math.max(now, server.createdAt) + 1, until).cost;
}

/** What a server costs that is bought now and kept until then. */
export function costOfBuying(price: Price | undefined, now: number, until: number): Money {
  return billOf({ createdAt: now, price }, now, until).cost;
}

/** When keeping it next costs anything: at its hour's end, or next month if it has reached its cap. */
export function paidUntil(server: Billable, now: number): number {
  const { createdAt, price } = server;
  const nextHour = (time: number): number =>
    createdAt + Math.max(1, Math.ceil((time - createdAt) / HOUR)) * HOUR;
  const next = nextHour(now + 1);
  const capped = price && price.hourly > 0n && billOf(server, next, next + 1).cost === 0n;
  return capped ? nextHour(monthStart(next, 1)) : next;
}

/** The start of the calendar month that holds this time, or of one so many months later. */
export function monthStart(time: number, monthsLater = 0): number {
  const date = new Date(time);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + monthsLater);
}

let lastMonth = { start: 0, end: 0 };

/** A budget asks for the same month thousands of times in a row, and dates are slow. */
function monthAround(time: number): { start: number; end: number } {
  if (time >= lastMonth.start && time < lastMonth.end) return lastMonth;
  return (lastMonth = { start: monthStart(time), end: monthStart(time, 1) });
}
