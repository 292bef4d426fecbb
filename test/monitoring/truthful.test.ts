// What the page, /status and the status command say must be true at the moment that they say it.
import { describe, expect, it } from "vitest";
import { describeStatus } from "../../src/cli/run/status.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { createWorld, pool, startWorld } from "../support/world.js";
import { samplesOf, serve, statusIn } from "./scene.js";

/** Each of the three as it is served now, and the two that people read as plain text. */
async function look(world) {
  const url = await serve(() => statusIn(world));
  const get = async (path) => (await fetch(url + path)).text();
  const status = JSON.parse(await get("/status"));
  const page = (await get("/")).replace(/<style>.*<\/style>/s, "").replaceAll(/<[^>]*>/g, " ");
  const texts = [page, describeStatus(status)].map((text) => text.replaceAll(/\s+/g, " "));
  const inTheWay = status.conditions.map(({ message }) => message);
  return { status, texts, inTheWay, samples: samplesOf(await get("/metrics")) };
}

const both = (pattern) => [expect.stringMatching(pattern), expect.stringMatching(pattern)];

describe("while Hetzner fails", () => {
  it.each([
    ["hangs", (project) => project.loseReplies({ hang: true, times: Infinity })],
    ["answers 503", (project) => project.failRequests({ status: 503, times: Infinity })],
  ])("there is a warning within seconds when it %s, and none afterwards", async (_, fail) => {
    const world = await startWorld({ pools: [pool()] });
    const lift = fail(world.project);
    world.provider.increaseSize("workers", 1);
    await world.pass(12 * SECOND);
    expect((await look(world)).texts).toEqual(both(/Hetzner has not answered for 1\ds/));
    lift();
    await world.pass(3 * MINUTE);
    expect((await look(world)).texts.join()).not.toMatch(/not answered/);
  });

  it("prices whose read timed out are not called fresh", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.project.loseReplies({ route: "GET /pricing", hang: true, times: Infinity });
    await world.pass(20 * MINUTE);
    const { texts } = await look(world);
    expect(texts).toEqual(both(/prices could not be read for 20m/));
    expect(texts[0]).toMatch(/prices 20m ago/);
  });

  it("one refused request is no reason for a warning", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.project.failRequests({ route: "POST /servers", code: "invalid_input" });
    world.provider.increaseSize("workers", 1);
    await world.pass(30 * SECOND);
    expect((await look(world)).texts.join()).not.toMatch(/not answered/);
  });
});

describe("a pool whose first choice is sold out", () => {
  async function soldOut(...locations) {
    const world = await startWorld({ pools: [pool({ fallbacks: [{ location: "nbg1" }] })] });
    for (const location of locations) {
      world.project.setStock("cx43", location, 0);
      world.provider.increaseSize(location === "fsn1" ? "workers" : "workers/cx43/nbg1", 1);
    }
    await world.pass(30 * SECOND);
    return world;
  }

  it("is not said to be unable to grow while its fallback has room", async () => {
    const world = await soldOut("fsn1");
    const { texts, status } = await look(world);
    expect(texts.join() + world.events("PoolStopped").join()).not.toMatch(/cannot grow/);
    expect(texts).toEqual(both(/workers can grow, but not with cx43 in fsn1: cx43 is sold out/));
    expect(status.conditions).toMatchObject([{ reason: "OfferingUnavailable", warning: false }]);
  });

  it("cannot grow once the fallback is sold out too", async () => {
    expect((await look(await soldOut("fsn1", "nbg1"))).inTheWay).toEqual([
      expect.stringMatching(/^workers cannot grow: cx43 is sold out in fsn1/),
      expect.stringMatching(/^workers cannot grow: cx43 is sold out in nbg1/),
    ]);
  });

  it("is no longer sold out once it has room again, though the alert's gauge stays", async () => {
    const world = await soldOut("fsn1");
    await world.pass(9 * MINUTE);
    const { status, samples } = await look(world);
    expect(status.pools[0].groups[0]).toMatchObject({ stock: "available", room: { count: 4 } });
    expect(samples['group_sold_out{pool="workers",server_type="cx43",location="fsn1"}']).toBe(1);
  });
});

describe("full ceilings", () => {
  it("are in the way at the moment that they fill, and no longer than they are full", async () => {
    const world = await startWorld({ limits: { maxNodesTotal: 4 }, pools: [pool()] });
    world.provider.increaseSize("workers", 1);
    expect((await look(world)).inTheWay).toEqual([expect.stringMatching(/maxNodesTotal is 4/)]);
    await world.pass(MINUTE);
    const { status } = await look(world);
    expect(Date.parse(status.at) - Date.parse(status.conditions[0].at)).toBeGreaterThan(40_000);
    world.edit({ limits: { maxNodesTotal: 9 }, pools: [pool()] });
    expect((await look(world)).inTheWay).toEqual([]);
  });

  it("are all named, each with how high it must go", async () => {
    const limits = { maxNodesTotal: 5, maxMonthlyCost: 40, maxMemory: "40Gi", maxCores: 99 };
    const world = await startWorld({ limits, pools: [pool()] });
    await world.grow("workers", 2);
    const { status, texts } = await look(world);
    const advice =
      /maxNodesTotal is 5.* to 6 .*maxMonthlyCost is 40.00.* to 49.47 .*maxMemory is 40Gi.* to 48Gi /;
    expect(texts).toEqual(both(advice));
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(advice);
    const holding = status.ceilings.filter(({ holdsBack }) => holdsBack.includes("workers"));
    expect(holding.map(({ name }) => name)).toEqual([
      "maxNodesTotal",
      "maxMonthlyCost",
      "maxMemory",
    ]);
  });

  it("are named once for a pool, however many fallbacks it has", async () => {
    const fallbacks = [{ location: "nbg1" }, { serverType: "cx53" }];
    const world = await startWorld({ limits: { maxCores: 7 }, pools: [pool({ fallbacks })] });
    expect((await look(world)).inTheWay).toEqual([
      expect.stringMatching(/^workers cannot grow: limits.maxCores is 7.* to 8 /),
    ]);
  });
});

describe("a pool", () => {
  it("is shown as short while it is below its min", async () => {
    const world = await startWorld({ pools: [pool({ min: 3 })] });
    await world.until(() => world.poolNodes().length === 3);
    expect((await look(world)).texts.join()).not.toMatch(/short of/);
    world.edit({ limits: { maxCores: 24 }, pools: [pool({ min: 4 })] });
    await world.pass(MINUTE);
    const { status, texts } = await look(world);
    expect(status.pools[0].short).toBe(1);
    expect(texts).toEqual(
      both(/3 ready, 1 short of its min.*is 1 short of its min of 4 and cannot/),
    );
  });

  it("has no max to show once it has left the config", async () => {
    const world = await startWorld({ pools: [pool({ name: "old" })] });
    await world.grow("old", 4);
    world.edit({ pools: [pool()] });
    await world.pass(MINUTE);
    const [page, text] = (await look(world)).texts;
    expect(page).toMatch(/old removed cx43 in fsn1 4 left 4 ready/);
    expect(text).toMatch(/old \(removed\) - - 4 ready/);
  });
});

it.each([60, -60])("ages are right on a machine whose clock is %i minutes ahead", async (ahead) => {
  const world = await createWorld({ pools: [pool()] });
  world.clockErrorMs = ahead * MINUTE;
  await world.start();
  const { samples, texts } = await look(world);
  expect(Math.abs(samples['data_age_seconds{data="catalog"}'])).toBeLessThan(10);
  expect(texts.join()).not.toContain("could not be read");
});

it("savings are shown while they are open, and once they are made", async () => {
  const savings = { enabled: true, after: "1m", paidHours: false };
  const world = await startWorld({ pools: [pool()] });
  await world.grow("workers", 1);
  expect((await look(world)).status.savings).toBeUndefined();
  world.edit({ savings, pools: [pool()] });
  await world.until(() => statusIn(world).savings.open.length > 0);
  const open = await look(world);
  expect(open.texts).toEqual(both(/(Open|To save): 16.49 EUR a month.*by savings.after/));
  expect(open.samples['savings_monthly{state="open",currency="EUR"}']).toBe(16.49);

  await world.until(() => statusIn(world).savings.made.moves > 0);
  const made = await look(world);
  expect(made.texts).toEqual(both(/16.49 EUR a month off the run rate, by 1 move this month/));
  expect(made.samples['savings_monthly{state="made",currency="EUR"}']).toBe(16.49);
});
