import { describe, expect, it } from "vitest";
import { rolloutTargetOf } from "../../src/disruption/methods/drift.js";
import {
  askToRecycle,
  followRollout,
  nodesToRecycle,
  pauseRecycling,
} from "../../src/disruption/requests.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { budget, pathOf } from "../support/cluster.js";
import { configOf } from "../support/config.js";
import { NEW, OLD, rolloutWorld } from "../support/rollout.js";
import { createWorld, pool } from "../support/world.js";

function follow({ cluster, clock }, options = {}) {
  const lines = [];
  const all = { clock, timeoutMs: HOUR, onProgress: (line) => lines.push(line), ...options };
  return clock.run(followRollout(cluster, all)).then((end) => ({ ...end, lines }));
}

it("replaces the node that an operator asks for, and only that", async () => {
  const { world, names, seen } = await rolloutWorld();
  await askToRecycle(world.cluster, names[0], world.clock.now());
  const { state, lines } = await follow(world);
  expect([state, seen.deleted, world.servers().length]).toEqual(["idle", [names[0]], 3]);
  expect(lines).toContainEqual(expect.stringMatching(/^1 to go; prod-workers-\w+ is replacing/));
});

it.each([
  [{ names: ["static-1"] }, /static-1 is in none of our pools/],
  [{ names: ["workers"] }, /does not exist; for the pool, say --pool/],
  [{ names: [], pool: "worker" }, /pool worker has no nodes; these have: workers/],
])("refuses to recycle %j", async (wanted, message) => {
  const { world } = await rolloutWorld({ size: 1 });
  await expect(nodesToRecycle(world.cluster, wanted, 0)).rejects.toThrow(message);
});

it("uncordons on a pause, stays paused through a restart, and goes on after it", async () => {
  const { world, change, cordoned, seen, isDone } = await rolloutWorld();
  change();
  await world.until(() => cordoned().length > 0);
  await pauseRecycling(world.cluster, true);
  expect((await follow(world)).state).toBe("paused");
  await world.crashAndRestart();
  await world.pass(HOUR);
  expect([cordoned(), seen.deleted]).toEqual([[], []]);

  await pauseRecycling(world.cluster, false);
  await world.until(isDone);
  expect(world.project.requests("POST /servers")).toHaveLength(6);
});

it("stays paused when the ConfigMap is deleted, also through a later restart", async () => {
  const { world, change, seen } = await rolloutWorld({ size: 1 });
  await pauseRecycling(world.cluster, true);
  change();
  await world.pass(MINUTE);
  await world.api.request("DELETE", pathOf(world.api.objects("configmaps")[0]));
  await world.pass(MINUTE);
  await world.crashAndRestart();
  await world.pass(10 * MINUTE);
  expect([world.rollout().state, seen.mostServers]).toEqual(["paused", 1]);
});

describe("waiting for a rollout", () => {
  it("ends when it is blocked", async () => {
    const { world, change } = await rolloutWorld();
    await world.api.request("PATCH", pathOf(budget("web", {})), { spec: { maxUnavailable: 0 } });
    change();
    expect(await follow(world)).toMatchObject({ state: "blocked", timedOut: false });
  });

  it("does not take the status of a dead provider for an answer", async () => {
    const { world } = await rolloutWorld({ size: 1 });
    world.process.kill();
    expect(await follow(world, { timeoutMs: MINUTE })).toMatchObject({
      current: false,
      timedOut: true,
    });
  });

  it.each([
    ["a version", { talos: { version: NEW } }],
    ["a maxAge", { recycle: { maxAge: "2h" } }],
  ])("waits for %s that has yet to reach the provider", async (_, more) => {
    const { world, change, seen, names } = await rolloutWorld({ size: 1 });
    await world.pass(2 * HOUR);
    const target = rolloutTargetOf(
      configOf({ talos: { version: OLD }, pools: [pool({ max: 2 })], ...more }),
    );
    world.clock.after(2 * MINUTE, () => change(OLD, more));
    const { state, lines } = await follow(world, { target });
    expect([state, seen.deleted]).toEqual(["idle", names]);
    expect(lines).toContain("Waiting for the provider to load this config");
  });

  it("does not end on a block that the config on its way lifts", async () => {
    const options = { settings: { max: 3 }, staticNodes: 0 };
    const limitsOf = (maxMonthlyCost) => ({ pools: [pool()], limits: { maxMonthlyCost } });
    const { world, change } = await rolloutWorld(options);
    change(NEW, limitsOf(1));
    await world.until(() => world.rollout().state === "blocked");
    const target = rolloutTargetOf(configOf({ talos: { version: NEW }, ...limitsOf(500) }));
    world.clock.after(MINUTE, () => change(NEW, limitsOf(500)));
    expect((await follow(world, { target })).state).toBe("idle");
  });

  it("sees a snapshot that was made just before", async () => {
    const world = await createWorld({ pools: [pool({ min: 1 })] }, { seedProject: false });
    world.project.addSnapshot({ labels: { os: "talos" } });
    await world.start();
    await world.pass(2 * MINUTE);
    const [{ id }] = world.servers();
    world.project.addSnapshot({ labels: { os: "talos" } });
    expect((await follow(world)).state).toBe("idle");
    expect(world.servers().map((server) => server.id === id)).toEqual([false]);
  });
});
