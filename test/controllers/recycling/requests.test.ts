import { describe, expect, it } from "vitest";
import { rolloutTargetOf } from "../../../src/controllers/recycling/outdated.js";
import {
  askToRecycle,
  followRollout,
  nodesToRecycle,
  pauseRecycling,
} from "../../../src/controllers/recycling/requests.js";
import { HOUR, MINUTE } from "../../../src/runtime/clock.js";
import { budget, pathOf } from "../../support/cluster.js";
import { configOf } from "../../support/config.js";
import { NEW, rolloutWorld } from "../../support/rollout.js";
import { pool } from "../../support/world.js";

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

  it("waits for a config that has yet to reach the provider", async () => {
    const { world, change, versions } = await rolloutWorld({ size: 1 });
    const target = rolloutTargetOf(
      configOf({ talos: { version: NEW }, pools: [pool({ max: 2 })] }),
    );
    world.clock.after(2 * MINUTE, change);
    const { state, lines } = await follow(world, { target });
    expect([state, versions()]).toEqual(["idle", [NEW]]);
    expect(lines).toContain("Waiting for the provider to load this config");
  });
});
