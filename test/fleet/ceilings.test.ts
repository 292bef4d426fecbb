import { describe, expect, it } from "vitest";
import { NEEDS } from "../../src/offerings/learned.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { formatMoney } from "../../src/units/money.js";
import { createWorld, pool, startWorld } from "../support/world.js";

// A cx43 has 8 cores, 16 GB and a disk of 160 GB, and costs 16.49 a month with its address.
describe("a ceiling", () => {
  it.each([
    [{ maxNodesTotal: 5 }, 2, /limits.maxNodesTotal is 5, with 3 in use/],
    [{ serverLimit: 6 }, 3, /limits.serverLimit is 6, with 3 in use/],
    [{ maxMonthlyCost: 49.47 }, 3, /limits.maxMonthlyCost is 49.47, .* adds 16.49/],
    [{ maxMonthlyCost: 49.46 }, 2, /limits.maxMonthlyCost/],
    [{ maxCores: 15 }, 1, /limits.maxCores is 15/],
    [{ maxMemory: "32Gi" }, 2, /limits.maxMemory is 32Gi/],
    [{ maxDisk: "500Gi" }, 3, /limits.maxDisk is 500Gi/],
    [{}, 4, /its max is 4/],
  ])("%j leaves room for %i, and one more is refused whole", async (limits, room, reason) => {
    const world = await startWorld({ limits, pools: [pool()] });
    expect(world.provider.group("workers").maxSize).toBe(room);
    expect(() => world.provider.increaseSize("workers", room + 1)).toThrow(reason);
    expect(world.provider.group("workers").targetSize).toBe(0);

    await world.grow("workers", room);
    expect(world.servers()).toHaveLength(room);
    expect(world.provider.group("workers").maxSize).toBe(room);
  });

  it("is shared by pools whose maximums add up to far more", async () => {
    const pools = ["a", "b", "c", "d"].map((name) => pool({ name, max: 100 }));
    const world = await startWorld({ limits: { serverLimit: 100 }, pools }, { staticNodes: 0 });
    world.provider.increaseSize("a", 60);
    expect(() => world.provider.increaseSize("b", 60)).toThrow(/room for 40 more, not 60/);
    expect(world.provider.groups().map(({ maxSize }) => maxSize)).toEqual([100, 40, 40, 40]);
  });

  it("counts a server once, before and after it has a Node", async () => {
    const world = await startWorld({ limits: { maxNodesTotal: 6 }, pools: [pool()] });
    world.provider.increaseSize("workers", 2);
    for (let seconds = 0; seconds < 60; seconds++) {
      expect(world.provider.group("workers").maxSize).toBe(3);
      await world.pass(SECOND);
    }
    expect(world.poolNodes()).toHaveLength(2);
  });

  it("counts a server that someone else made since the last list", async () => {
    const world = await startWorld({ limits: { serverLimit: 5 }, pools: [pool()] });
    await world.pass(MINUTE);
    world.project.addServer();
    world.provider.increaseSize("workers", 2);
    await world.pass(MINUTE);

    expect(world.project.servers()).toHaveLength(5);
    expect(world.provider.instances("workers")[1].failure).toMatchObject({
      code: "serverLimit",
      outOfResources: true,
    });
  });

  it("that is lowered stops the creates still queued, and deletes nothing", async () => {
    const world = await startWorld({ pools: [pool({ max: 10 })] });
    await world.grow("workers", 3);
    world.provider.increaseSize("workers", 5);
    world.edit({ limits: { maxCores: 8 }, pools: [pool({ max: 10 })] });
    await world.pass(HOUR);
    expect(world.servers()).toHaveLength(3);
    expect(world.provider.group("workers")).toMatchObject({ targetSize: 3, maxSize: 3 });
  });

  it("that holds a pool back shows as one Event", async () => {
    const world = await startWorld({ limits: { maxMonthlyCost: 20 }, pools: [pool()] });
    await world.grow("workers", 1);
    await world.pass(10 * MINUTE);
    expect(world.events("CeilingReached")).toEqual([
      expect.stringMatching(/^workers cannot grow: limits.maxMonthlyCost is 20.00, with 16.49/),
    ]);
  });

  it("of 100 servers in a network is explained, and stops only that network's pools", async () => {
    const pools = [pool({ hetzner: { network: "net" } }), pool({ name: "public" })];
    const world = await createWorld({ pools }, { seedProject: false });
    world.project.addSnapshot();
    const { id } = world.project.addNetwork("net");
    for (let count = 0; count < 99; count++) world.project.addServer({ networkIds: [id] });
    await world.start();
    await world.grow("workers", 1);

    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/100 servers in a network/);
    expect(world.provider.group("public").maxSize).toBe(4);
  });

  it("covers a slot that is held for a server outside the pools, and counts it once", async () => {
    const world = await startWorld({ limits: { serverLimit: 5 }, pools: [pool()] });
    const release = world.fleet.reserveSlot("builder");
    expect(world.provider.group("workers").maxSize).toBe(1);
    const { id } = world.project.addServer({ name: "builder" });
    await world.pass(3 * MINUTE);
    expect(world.provider.group("workers").maxSize).toBe(1);

    world.provider.increaseSize("workers", 1);
    expect(() => world.fleet.reserveSlot("another")).toThrow(/limits.serverLimit is 5/);
    world.project.remove(id);
    release();
    await world.until(() => world.provider.group("workers").maxSize === 2);
  });
});

describe("money", () => {
  const runRate = (world) => formatMoney(world.fleet.snapshot().usage.footprint.maxMonthlyCost);

  it("buys no offering without a price under a cost ceiling, but does without one", async () => {
    const world = await createWorld({ limits: { maxMonthlyCost: 100 }, pools: [pool()] });
    world.project.setPrice("cx43", "fsn1", undefined);
    await world.start();
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/names no price for cx43/);
    world.edit({ pools: [pool()] });
    expect(world.provider.group("workers").maxSize).toBe(4);
  });

  it("leaves the address out of the price of a server without one", async () => {
    const hetzner = { publicIPv4: false, network: "net" };
    const world = await startWorld({ hetzner, pools: [pool()] });
    await world.grow("workers", 2);
    await world.crashAndRestart();
    expect(runRate(world)).toBe("31.98");
  });

  it("follows a price change, but counts a retired type at what it was bought for", async () => {
    const pools = [pool(), pool({ name: "small", serverType: "cx23" })];
    const world = await startWorld({ pools });
    await world.grow("workers", 1);
    await world.grow("small", 1);
    world.project.setPrice("cx43", "fsn1", { hourly: 0.05, monthly: 30 });
    world.project.setPrice("cx23", "fsn1", { hourly: 0.05, monthly: 30 });
    world.project.retireType("cx23");
    await world.crashAndRestart();
    expect(runRate(world)).toBe(formatMoney(305_000_000_000n + 59_900_000_000n));
  });
});

describe("minSize", () => {
  const withFallback = (overrides) => pool({ fallbacks: [{ location: "nbg1" }], ...overrides });
  const minSizes = (world) => world.provider.groups().map(({ minSize }) => minSize);

  it("shares the pool's min among its groups, so that CA cannot go below it", async () => {
    const world = await startWorld({ pools: [withFallback()] });
    await world.grow("workers", 1);
    await world.grow("workers/cx43/nbg1", 3);
    world.edit({ pools: [withFallback({ min: 3 })] });
    expect(minSizes(world)).toEqual([1, 2]);
  });

  it("is never above maxSize", async () => {
    const world = await createWorld({ limits: { maxNodesTotal: 4 }, pools: [pool({ min: 3 })] });
    await world.start();
    expect(world.provider.group("workers")).toMatchObject({ minSize: 1, maxSize: 1 });
  });

  it.each([
    [{ scaleDownUnneededTime: "2h" }, 3],
    [{ scaleDownUtilizationThreshold: 0.2 }, 3],
    [{ scaleDownUnneededTime: "2m" }, 0],
  ])("stands in for a pool's %j while a node starts", async (settings, minSize) => {
    const world = await startWorld({ pools: [pool(settings)] });
    await world.grow("workers", 2);
    world.provider.increaseSize("workers", 1);
    expect(minSizes(world)).toEqual([minSize]);
    await world.until(() => !world.provider.group("workers").starting);
    expect(minSizes(world)).toEqual([0]);
  });

  it("keeps a floor of healthy nodes across all groups, which take turns to shrink", async () => {
    const world = await startWorld({ pools: [withFallback()] }, { staticNodes: 1 });
    await world.grow("workers", 2);
    await world.grow("workers/cx43/nbg1", 1);
    world.fleet.context.store.set(NEEDS, { requiredTags: [], healthyFloor: 3 });
    const seen = [];
    for (let minute = 0; minute < 100; minute++) {
      seen.push(minSizes(world).join());
      await world.pass(MINUTE);
    }
    expect(new Set(seen)).toEqual(new Set(["2,0", "1,1"]));
    for (const sizes of ["2,0", "1,1"]) expect(seen.join("")).toContain(sizes.repeat(25));
  });
});
