import { expect, it } from "vitest";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { formatMoney } from "../../src/units/money.js";
import { pool, startWorld } from "../support/world.js";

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
