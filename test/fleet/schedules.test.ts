import { describe, expect, it } from "vitest";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { statusIn } from "../monitoring/scene.js";
import { budget, create, deployment } from "../support/cluster.js";
import { pool, startWorld } from "../support/world.js";

// A world begins at noon in UTC, which is 13:00 in Berlin.
const OPENS_AT = Date.UTC(2026, 11, 1, 12, 20);
const WINDOW = { schedule: "20 13 * * *", duration: "30m", timeZone: "Europe/Berlin" };

const passUntil = (world, time) => world.pass(time - world.clock.now());
const sizesOf = (world) => {
  const { minSize, maxSize } = world.provider.group("workers");
  return [minSize, maxSize];
};

describe("a scheduled min", () => {
  const document = { pools: [pool({ max: 1, schedules: [{ ...WINDOW, min: 2, max: 3 }] })] };

  it("has its servers Ready when the window opens, and holds them until it closes", async () => {
    const world = await startWorld(document);
    await passUntil(world, OPENS_AT - 11 * MINUTE);
    expect([world.servers(), sizesOf(world)]).toEqual([[], [0, 1]]);
    await passUntil(world, OPENS_AT);
    expect(statusIn(world).pools[0]).toMatchObject({ min: 2, max: 3, servers: { ready: 2 } });
    await passUntil(world, OPENS_AT + 20 * MINUTE);
    await world.crashAndRestart();
    expect(sizesOf(world)).toEqual([2, 3]);

    await passUntil(world, OPENS_AT + 33 * MINUTE);
    expect([world.servers().length, sizesOf(world)]).toEqual([1, [0, 1]]);
  });

  it("is no change of config: it replaces no node and lifts no back-off", async () => {
    const world = await startWorld({ ...document, joinTimeout: "2m" });
    const { target } = world.rollout();
    world.nodes.neverJoin(() => true);
    await passUntil(world, OPENS_AT - MINUTE);
    const before = world.provider.group("workers").room;
    expect(before.limit).toBe("backoff");
    await passUntil(world, OPENS_AT + 10_000);
    expect(world.provider.group("workers").room.limit).toBe("backoff");
    expect(world.rollout().target).toBe(target);
  });
});

describe("a scheduled max of zero", () => {
  async function busy() {
    const document = { pools: [pool({ min: 2, schedules: [{ ...WINDOW, max: 0 }] })] };
    const world = await startWorld(document);
    await world.until(() => statusIn(world).pools[0].servers.ready === 2);
    await create(world.api, deployment("web", { replicas: 2, cpu: "5" }));
    return world;
  }

  it("drains at once, although the pods stay Pending, and gives the min back", async () => {
    const world = await busy();
    await passUntil(world, OPENS_AT - 1000);
    expect(world.poolNodes().filter(({ cordoned }) => !cordoned)).toHaveLength(2);
    await passUntil(world, OPENS_AT + 5 * MINUTE);
    expect(world.servers()).toEqual([]);
    expect(world.pods().map(({ status }) => status.phase)).toEqual(["Pending", "Pending"]);
    expect(world.events("PoolShrinking")).toEqual([]);

    await passUntil(world, OPENS_AT + 30 * MINUTE);
    expect(world.pods().map(({ status }) => status.phase)).toEqual(["Running", "Running"]);
  });

  it("honours a disruption budget", async () => {
    const world = await busy();
    await create(world.api, budget("web", { minAvailable: 1 }));
    await passUntil(world, OPENS_AT + 15 * MINUTE);
    expect(world.servers()).toHaveLength(1);
    expect(world.pods().filter(({ status }) => status.phase === "Running")).toHaveLength(1);
  });
});

it("a max that is lowered in the file keeps its ten minutes, in a pool with schedules too", async () => {
  const document = (max) => ({ pools: [pool({ max, schedules: [{ ...WINDOW, min: 1 }] })] });
  const world = await startWorld(document(4), { startAt: OPENS_AT + HOUR });
  await world.grow("workers", 3);
  world.edit(document(1));
  await world.pass(9 * MINUTE);
  expect([world.servers().length, world.events("PoolShrinking").length]).toEqual([3, 1]);
});
