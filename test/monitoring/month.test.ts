import { describe, expect, it } from "vitest";
import { describeStatus } from "../../src/cli/run/status.js";
import { Metrics } from "../../src/monitoring/metrics.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { pool, startWorld } from "../support/world.js";
import { samplesOf, statusIn } from "./scene.js";

// A cx43 with its address costs 0.0264 an hour and 16.49 a month, and a cx23 0.0096 and 5.99.
const CONFIG = { pools: [pool(), pool({ name: "small", serverType: "cx23" })] };

describe("the month", () => {
  it("has its spend and forecast by pool, and begins again on the first", async () => {
    const world = await startWorld(CONFIG, { startAt: Date.UTC(2026, 11, 31, 20, 30) });
    await world.grow("workers", 2);
    await world.grow("small", 1);
    world.provider.deleteNodes("workers", [world.poolNodes("workers")[0]]);
    await world.pass(HOUR);
    expect(statusIn(world).month).toMatchObject({
      period: "2026-12",
      spent: "0.0984",
      forecast: "0.1704",
      lowerBound: false,
      countedSince: expect.stringMatching(/^2026-12-31T20:3/),
      pools: [
        { name: "workers", spent: "0.0792", forecast: "0.132" },
        { name: "small", spent: "0.0192", forecast: "0.0384" },
      ],
    });

    await world.pass(2 * HOUR);
    await world.crashAndRestart();
    await world.pass(HOUR);
    const status = statusIn(world);
    expect(status.month).toMatchObject({ period: "2027-01", spent: "0.036", forecast: "22.48" });
    expect(status.spend).toMatchObject({
      days: [
        { period: "2026-12-31", spent: "0.1704" },
        { period: "2027-01-01", spent: "0.036" },
      ],
      months: [{ period: "2026-12", spent: "0.1704", lowerBound: false }, { period: "2027-01" }],
    });
    expect([status.cost.billed, status.month.countedSince]).toEqual(["0.2064", undefined]);
    expect(describeStatus(status)).toMatch(
      /^Spent: +0.04 EUR in January 2027\nForecast: +22.48 EUR.*^small +0.01 +5.99$.*^2026-12 +0.17$/ms,
    );
    expect(samplesOf(await new Metrics().render(status))).toMatchObject({
      'month_spent{pool="workers",currency="EUR"}': 0.0264,
      'month_forecast{pool="small",currency="EUR"}': 5.99,
      month_lower_bound: 0,
    });
  });

  it("is forecast without the server that a replacement stands beside", async () => {
    const world = await startWorld({ pools: [pool({ min: 1 })] });
    await world.until(() => statusIn(world).servers[0]?.state === "ready");
    world.edit({ pools: [pool({ min: 1, talos: { kubernetesVersion: "v1.34.2" } })] });
    await world.until(() => world.servers().length === 2);
    expect(statusIn(world).month.forecast).toBe("16.5164");
  });

  const record = (change) => (text) => JSON.stringify({ ...JSON.parse(text), ...change });
  it.each([
    ["lost with the whole ConfigMap", () => null, { "bills.v1": null }],
    ["lost", () => null],
    ["cut off", (text) => text.slice(0, 40)],
    ["edited to a negative amount", record({ periods: { "2026-12-01": ["-5"] } })],
    ["dated next year", record({ at: Date.UTC(2028, 0, 1) })],
  ])("is rebuilt as a lower bound when its record is %s", async (_, damage, others = {}) => {
    const world = await startWorld(CONFIG);
    await world.grow("workers", 2);
    world.provider.deleteNodes("workers", [world.poolNodes()[0]]);
    await world.pass(2 * HOUR + 5 * MINUTE);
    expect(statusIn(world).month).toMatchObject({ spent: "0.1056", lowerBound: false });

    world.process.kill();
    const stored = await world.cluster.readState();
    await world.cluster.writeState({ "spend.v1": damage(stored["spend.v1"]), ...others });
    await world.start();
    await world.pass(MINUTE);
    await world.crashAndRestart();
    await world.pass(MINUTE);
    const status = statusIn(world);
    expect(status.month).toMatchObject({ spent: "0.0792", lowerBound: true });
    expect(status.cost.billed).toBe("bills.v1" in others ? "0.0792" : "0.1056");
    expect(describeStatus(status)).toMatch(/^Spent: +at least 0.08 EUR.*Rebuilt from the living/m);
    expect(world.events("SpendRebuilt")).toHaveLength(1);
  });

  it("is rebuilt from servers of our own that are named like the in-tree provider's", async () => {
    const world = await startWorld({ ...CONFIG, hetzner: { serverName: "{pool}-{hex}" } });
    await world.grow("workers", 1);
    world.process.kill();
    await world.cluster.writeState({ "spend.v1": null, "bills.v1": null });
    await world.pass(HOUR);
    await world.start();
    expect(statusIn(world).month).toMatchObject({ spent: "0.0528", lowerBound: true });
  });

  it("catches up, as a lower bound, after a release that keeps only the totals", async () => {
    const world = await startWorld(CONFIG);
    await world.grow("workers", 1);
    await world.pass(5 * MINUTE);
    const { "spend.v1": behind } = await world.cluster.readState();
    await world.pass(2 * HOUR);
    world.process.kill();
    await world.cluster.writeState({ "spend.v1": behind });
    await world.start();
    expect(statusIn(world)).toMatchObject({
      month: { spent: "0.0792", lowerBound: true },
      cost: { billed: "0.0792" },
    });
  });
});
