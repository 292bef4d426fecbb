import { expect, it } from "vitest";
import { billOf } from "../../src/fleet/billing.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { formatMoney, parseMoney } from "../../src/units/money.js";
import { pool, startWorld } from "../support/world.js";

const price = { hourly: parseMoney("0.0264"), monthly: parseMoney("16.49") };
const JANUARY = Date.UTC(2027, 0, 1);

it.each([
  ["before it exists", -1, 0, "0.00"],
  ["its first minute", MINUTE, 1, "0.0264"],
  ["just into its third hour", 2 * HOUR + 1, 3, "0.0792"],
  ["a whole month, at the monthly price", 744 * HOUR - 1, 744, "16.49"],
  ["a month and an hour", 744 * HOUR, 745, "16.5164"],
])("bills %s", (_, ageMs, hours, cost) => {
  const bill = billOf(JANUARY, JANUARY + ageMs, price);
  expect([bill.hours, formatMoney(bill.cost)]).toEqual([hours, cost]);
});

it("counts each pool's hours once, across deletes and restarts", async () => {
  const world = await startWorld({ pools: [pool(), pool({ name: "constructor" })] });
  await world.grow("workers", 2);
  await world.grow("constructor", 1);
  world.provider.deleteNodes("workers", [world.poolNodes("workers")[0]]);
  await world.pass(5 * MINUTE);
  world.process.kill();
  await world.pass(2 * HOUR);
  await world.start();
  await world.pass(2 * MINUTE);
  await world.crashAndRestart();
  await world.pass(2 * MINUTE);

  const bills = [...world.fleet.billing.byPool].map(([name, it]) => [
    name,
    it.hours,
    formatMoney(it.cost),
  ]);
  expect(bills).toEqual([
    ["workers", 1 + 3, "0.1056"],
    ["constructor", 3, "0.0792"],
  ]);
});
