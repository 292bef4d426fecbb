import { describe, expect, it } from "vitest";
import { describeStatus } from "../../src/cli/run/status.js";
import { Metrics } from "../../src/monitoring/metrics.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { samplesOf, statusIn } from "../monitoring/scene.js";
import { writeConfig } from "../support/config.js";
import { runCommand } from "../support/processes.js";
import { NEW, rolloutWorld } from "../support/rollout.js";
import { pool, startWorld } from "../support/world.js";

// A cx43 with its address costs 0.0264 an hour and 16.49 a month. A world begins on 1 December.
const roomIn = (world, id = "workers") => {
  const { maxSize, targetSize } = world.provider.group(id);
  return maxSize - targetSize;
};
/** With ten started hours left in the month, so that a server adds 0.264. */
const LATE = { startAt: Date.UTC(2026, 11, 31, 14, 10) };

describe("a budget", () => {
  it("offers CA what it pays for to the month's end, and refuses more with the reason", async () => {
    const world = await startWorld({ budget: { monthly: 40 }, pools: [pool()] });
    expect(roomIn(world)).toBe(2);
    world.provider.increaseSize("workers", 2);
    const reason = /budget.monthly is 40.00, with 0.00 spent and 32.98 set aside.* to 49.47/;
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(reason);
    await world.pass(5 * MINUTE);
    await world.crashAndRestart();
    expect([world.servers().length, roomIn(world)]).toEqual([2, 0]);

    const status = statusIn(world);
    expect(status.month.budget).toEqual({ monthly: "40.00", committed: "32.98" });
    expect(describeStatus(status)).toMatch(/^Budget: +40.00 EUR, with 7.02 left for growth$/m);
    expect(samplesOf(await new Metrics().render(status))).toMatchObject({
      'budget_monthly{currency="EUR"}': 40,
      'budget_committed{currency="EUR"}': 32.98,
      'pool_blocked{pool="workers",limit="budget"}': 1,
    });
  });

  it("sets aside every pool's min first, and buys it even when that is too much", async () => {
    const pools = (min) => [pool(), pool({ name: "base", min })];
    const world = await startWorld({ budget: { monthly: 40 }, pools: pools(1) });
    expect(roomIn(world)).toBe(1);
    world.edit({ budget: { monthly: 40 }, pools: pools(3) });
    await world.until(() => world.poolNodes("base").length === 3);
    expect([roomIn(world), roomIn(world, "base")]).toEqual([0, 0]);
  });

  it("sets aside the windows that are to come", async () => {
    // 31 windows of ten hours and their lead, for 11 started hours each: 9.0024.
    const schedules = [{ schedule: "0 13 * * *", duration: "10h", min: 1 }];
    const pools = [pool(), pool({ name: "office", schedules })];
    const world = await startWorld({ budget: { monthly: 40 }, pools });
    expect([statusIn(world).month.budget.committed, roomIn(world)]).toEqual(["9.0024", 1]);
  });

  it("counts what deleted servers have cost, until the month turns", async () => {
    const world = await startWorld({ budget: { monthly: 0.55 }, pools: [pool()] }, LATE);
    await world.grow("workers", 2);
    world.provider.deleteNodes("workers", world.poolNodes());
    await world.until(() => world.servers().length === 0);
    await world.crashAndRestart();
    expect(roomIn(world)).toBe(1);
  });

  it("lets a burst through for as long as the reserve, and then deletes nothing", async () => {
    const budget = { monthly: 0.22, reserve: "2h" };
    const world = await startWorld({ budget, pools: [pool({ max: 9 })] });
    expect(roomIn(world)).toBe(4);
    await world.grow("workers", 4);
    await world.pass(2 * HOUR + 5 * MINUTE);
    expect([world.servers().length, roomIn(world)]).toEqual([4, 0]);
    expect(statusIn(world).month.spent).toBe("0.3168");
    // Its figures change with every hour that starts, which is no news.
    expect(world.events("CeilingReached").length).toBeLessThanOrEqual(3);
  });

  it("warns when the forecast passes it, and when 80% is spent", async () => {
    const document = (monthly) => ({ budget: { monthly }, pools: [pool({ min: 1 })] });
    const world = await startWorld(document(0.27), LATE);
    const told = () => ["BudgetForecastOver", "BudgetNearlySpent"].map((it) => world.events(it));
    await world.pass(5 * MINUTE);
    expect(told()).toEqual([[], []]);
    world.edit(document(0.06));
    await world.pass(MINUTE);
    expect(told()).toEqual([
      [expect.stringMatching(/forecast for 2026-12, 0.26 EUR, .* 0.06/)],
      [],
    ]);
    await world.pass(HOUR);
    expect(told()[1]).toEqual([
      expect.stringMatching(/^88% of budget.monthly .* 0.05 of 0.06 EUR/),
    ]);
  });

  it("buys nothing above a min at an unknown price", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.project.setPrice("cx43", "fsn1", undefined);
    world.edit({ budget: { monthly: 900 }, pools: [pool({ min: 1 })] });
    await world.until(() => world.poolNodes().length === 1);
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/no price.*budget.monthly/);
  });
});

it("validate and plan say when the minimums alone are over the budget", async () => {
  const file = (monthly) => writeConfig({ budget: { monthly }, pools: [pool({ min: 2 })] });
  const results = await Promise.all([
    runCommand(["validate", "--config", file(30)]),
    runCommand(["plan", "--config", file(30), "--sandbox"]),
    runCommand(["validate", "--config", file(33)]),
  ]);
  const warning = /minimums alone cost 32.98 EUR a month, which is over budget.monthly of 30.00/;
  expect(results.map(({ status, stderr }) => [status, warning.test(stderr)])).toEqual([
    [0, true],
    [0, true],
    [0, false],
  ]);
});

describe("a spent budget", () => {
  const budget = { monthly: 0.01 };

  it.each([
    ["with room for a replacement", 3],
    ["in a pool at its max", 2],
  ])("does not hold up a rollout %s", async (_, max) => {
    const { world, change, isDone, versions } = await rolloutWorld({ size: 2, settings: { max } });
    change(NEW, { budget });
    await world.until(isDone);
    expect(versions()).toEqual([NEW, NEW]);
  });

  it("leaves no room for growth after a rollout whose replacements came first", async () => {
    const { world, change, isDone } = await rolloutWorld({ size: 1 });
    change(NEW, { budget });
    await world.until(isDone);
    world.provider.deleteNodes("workers", world.poolNodes());
    expect(roomIn(world)).toBe(0);
  });

  it.each([3, 2])("does not hold up a repair under a max of %i", async (max) => {
    const { world, change, names } = await rolloutWorld({ size: 2, settings: { max } });
    change("v1.12.6", { budget });
    await world.nodes.goNotReady(names[0]);
    const isRepaired = () =>
      !world.node(names[0]) && world.poolNodes().filter(({ ready }) => ready).length === 2;
    await world.until(isRepaired, HOUR);
    expect(world.servers()).toHaveLength(2);
  });
});

it("sends no queued create that a lowered budget no longer covers", async () => {
  const world = await startWorld({ budget: { monthly: 100 }, pools: [pool()] });
  world.project.configure({ latencyMs: 5 * SECOND });
  world.provider.increaseSize("workers", 4);
  world.edit({ budget: { monthly: 40 }, pools: [pool()] });
  await world.pass(5 * MINUTE);
  expect(world.servers()).toHaveLength(2);
});
