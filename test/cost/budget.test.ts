import { expect, it } from "vitest";
import { commitmentOf, costOfMinimums, roomInBudget } from "../../src/cost/budget.js";
import { HOUR } from "../../src/units/duration.js";
import { formatMoney, parseMoney } from "../../src/units/money.js";

// Round prices, so that each figure can be checked in the head. The cap comes after 600 hours.
const price = { hourly: parseMoney("1"), monthly: parseMoney("600") };
const END = Date.UTC(2027, 1, 1);
const now = END - 100 * HOUR;
const server = (ageHours, own = price) => ({
  pool: "web",
  price: own,
  server: { createdAt: now - ageHours * HOUR },
});
const steps = (...pairs) => pairs.map(([hours, min]) => ({ from: now + hours * HOUR, min }));

function commitment({ holdings = [], mins = steps([0, 0]), reserveHours = Infinity }) {
  const budget = { monthly: parseMoney("500"), reserveMs: reserveHours * HOUR };
  const minimums = [{ pool: "web", price, steps: mins }];
  return commitmentOf(budget, { now, spent: parseMoney("150"), holdings, minimums });
}

const dear = { hourly: parseMoney("2"), monthly: parseMoney("1200") };
it.each([
  ["nothing for an empty fleet", {}, 0],
  ["the unpaid hours of a server", { holdings: [server(0)] }, 99],
  ["every hour of an order", { holdings: [{ pool: "web", price }] }, 100],
  ["no more than a server's cap", { holdings: [server(589)] }, 10],
  ["only the reserve, above the min", { holdings: [server(0)], reserveHours: 10 }, 9],
  [
    "the whole month, for a min",
    { holdings: [server(0)], mins: steps([0, 1]), reserveHours: 10 },
    99,
  ],
  ["servers that a min lacks", { holdings: [server(0)], mins: steps([0, 3]) }, 299],
  [
    "the dearest server as the one that stays",
    { holdings: [server(0), server(0, dear)], mins: steps([0, 1]), reserveHours: 1 },
    198,
  ],
  ["each window to come", { mins: steps([0, 0], [10, 2], [20, 0], [50, 3], [55.5, 0]) }, 38],
  [
    "a window only once, if a server covers it",
    { holdings: [server(0)], mins: steps([0, 0], [10, 1], [20, 0]) },
    99,
  ],
  [
    "a window past the reserve",
    { holdings: [server(0)], mins: steps([0, 0], [10, 1], [20, 0]), reserveHours: 5 },
    14,
  ],
  [
    "a window that a free server may not stay for",
    { holdings: [server(620)], mins: steps([0, 0], [10, 1], [20, 0]) },
    10,
  ],
  ["a million servers, at once", { mins: steps([0, 1e6]) }, 1e8],
])("sets aside %s", (_, month, expected) => {
  expect(formatMoney(commitment(month).setAside)).toBe(`${expected}.00`);
});

it.each([
  ["what is left pays for", {}, 0, 3],
  ["a shorter reserve pays for", { reserveHours: 10 }, 0, 35],
  ["pay for their first hour, with no reserve", { reserveHours: 0 }, 0, 350],
  ["a min lacks, however far over", { mins: steps([0, 9]) }, 9, 9],
])("has room for the servers that %s", (_, month, short, count) => {
  expect(roomInBudget(commitment(month), price, short)).toMatchObject({ count, limit: "budget" });
});

it("says how high it must go", () => {
  expect(roomInBudget(commitment({ mins: steps([0, 3]) }), price, 0).reason).toMatch(
    /^budget.monthly is 500.00, with 150.00 spent and 300.00 set aside.* adds 100.00; raise it to 550.00/,
  );
});

it("buys only a min at an unknown price", () => {
  expect(roomInBudget(commitment({}), undefined, 2)).toMatchObject({ count: 2, limit: "price" });
});

it("prices a whole month's minimums at the cap", () => {
  const start = Date.UTC(2027, 0, 1);
  const minimums = [{ pool: "web", price, steps: [{ from: start, min: 2 }] }];
  expect(formatMoney(costOfMinimums(minimums, start))).toBe("1200.00");
});
