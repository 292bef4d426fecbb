import fc from "fast-check";
import { expect, it } from "vitest";
import { billOf, costOfBuying, costOfKeeping, paidUntil } from "../../src/cost/billing.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { formatMoney, parseMoney } from "../../src/units/money.js";

// Its 625th hour in a month reaches the monthly price.
const price = { hourly: parseMoney("0.0264"), monthly: parseMoney("16.49") };
const JANUARY = Date.UTC(2027, 0, 1);
const FEBRUARY = Date.UTC(2027, 1, 1);

it.each([
  ["no time", JANUARY, 0, 0, "0.00"],
  ["its first minute", JANUARY, MINUTE, 1, "0.0264"],
  ["two hours", JANUARY, 2 * HOUR, 2, "0.0528"],
  ["just into its third hour", JANUARY, 2 * HOUR + 1, 3, "0.0792"],
  ["a whole month, at the monthly price", JANUARY, 744 * HOUR, 744, "16.49"],
  ["a month and an hour", JANUARY, 745 * HOUR, 745, "16.5164"],
  ["as long in two months, under neither cap", FEBRUARY - 372 * HOUR, 744 * HOUR, 744, "19.6416"],
])("bills %s", (_, createdAt, ageMs, hours, cost) => {
  const bill = billOf({ createdAt, price }, 0, createdAt + ageMs);
  expect([bill.hours, formatMoney(bill.cost)]).toEqual([hours, cost]);
});

it("gives the same bill however the time is cut up", () => {
  const time = fc.integer({ min: JANUARY, max: JANUARY + 2400 * HOUR });
  fc.assert(
    fc.property(time, fc.tuple(time, time, time), (createdAt, times) => {
      const [server, [a, b, c]] = [{ createdAt, price }, times.toSorted((x, y) => x - y)];
      const [first, second] = [billOf(server, a, b), billOf(server, b, c)];
      const sum = { hours: first.hours + second.hours, cost: first.cost + second.cost };
      expect(sum).toEqual(billOf(server, a, c));
    }),
  );
});

it.each([
  ["the rest of its hour", 0, HOUR, "0.00"],
  ["a moment longer", 10 * MINUTE, HOUR + 1, "0.0264"],
  ["the hour that reaches its cap", 623.5 * HOUR, 700 * HOUR, "0.0164"],
  ["the days after its cap", 625 * HOUR, 744 * HOUR, "0.00"],
  ["those days and two hours of the next month", 625 * HOUR, 746 * HOUR, "0.0528"],
])("has left to pay for %s", (_, ageMs, untilMs, cost) => {
  const server = { createdAt: JANUARY, price };
  expect(formatMoney(costOfKeeping(server, JANUARY + ageMs, JANUARY + untilMs))).toBe(cost);
});

it("charges a new server its first hour, and nothing without a price", () => {
  expect(costOfBuying(price, JANUARY, JANUARY + 1)).toBe(price.hourly);
  expect(costOfBuying(undefined, JANUARY, FEBRUARY)).toBe(0n);
});

it("is paid until the last moment to which keeping it is free", () => {
  const ageMs = fc.integer({ min: 0, max: 1500 * HOUR });
  fc.assert(
    fc.property(ageMs, ageMs, (sinceJanuary, age) => {
      const server = { createdAt: JANUARY + sinceJanuary, price };
      const now = server.createdAt + age;
      const until = paidUntil(server, now);
      expect(costOfKeeping(server, now, until)).toBe(0n);
      expect(costOfKeeping(server, now, until + 1)).toBeGreaterThan(0n);
    }),
  );
  const old = { createdAt: JANUARY + MINUTE, price };
  expect(paidUntil(old, FEBRUARY - 100 * HOUR)).toBe(FEBRUARY + MINUTE);
});
