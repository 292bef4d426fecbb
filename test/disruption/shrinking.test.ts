import { expect, it } from "vitest";
import { SCALE_DOWN_DISABLED } from "../../src/model/names.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { attachmentTo, create, scale } from "../support/cluster.js";
import { NEW, OLD, rolloutWorld } from "../support/rollout.js";
import { pool } from "../support/world.js";

const other = pool({ name: "other", serverType: "cx53" });

it("drains a removed pool after an Event and ten minutes, which a restart does not renew", async () => {
  const limits = { maxNodesTotal: 9 };
  const { world, seen, change, names } = await rolloutWorld({ document: { limits } });
  change(OLD, { pools: [other] });
  await world.pass(5 * MINUTE);
  await world.crashAndRestart();
  await world.pass(3 * MINUTE);

  expect(world.events("PoolShrinking")).toEqual([
    expect.stringMatching(
      /^3 node.* in 10 minutes, because pool workers is no longer in the config/,
    ),
  ]);
  expect(
    world.provider.groups().map((it) => [it.id, it.minSize, it.targetSize, it.maxSize]),
  ).toEqual([
    ["other", 0, 0, 3],
    ["workers/cx43/fsn1", 0, 3, 3],
  ]);
  expect(seen.mostCordoned).toBe(0);

  await world.until(() => seen.deleted.length > 0, 2 * MINUTE);
  await world.until(() => world.servers("workers").length === 0);
  expect(seen).toMatchObject({ deleted: names.toReversed(), fewestPods: 2, mostCordoned: 1 });
});

it("says how long the slip can still be undone", async () => {
  const { world, change } = await rolloutWorld({ size: 1 });
  change(OLD, { pools: [] });
  await world.pass(3.5 * MINUTE);
  expect(world.rollout().nodes[0].detail).toBe(
    "pool workers is no longer in the config, which can be undone for 7 more minutes",
  );
});

it("touches nothing when the slip is undone in time", async () => {
  const { world, seen, change } = await rolloutWorld();
  for (let slips = 0; slips < 2; slips++) {
    change(OLD, { pools: [] });
    await world.pass(9 * MINUTE);
    change(OLD);
    await world.pass(MINUTE);
  }
  await world.pass(HOUR);
  expect(seen).toMatchObject({ mostCordoned: 0, deleted: [] });
});

it("drains a pool down to a lowered max, and no further", async () => {
  const { world, seen, change, names } = await rolloutWorld();
  await scale(world.api, "web", 1);
  change(OLD, { pools: [pool({ max: 1 })] });
  await world.pass(HOUR);
  expect(seen.deleted).toEqual([names[2], names[1]]);
  expect(world.pods().map(({ spec }) => spec.nodeName)).toEqual([names[0]]);
});

it("reaches a lowered max without the node that the user keeps", async () => {
  const { world, seen, change, names } = await rolloutWorld();
  await scale(world.api, "web", 0);
  const annotations = { [SCALE_DOWN_DISABLED]: "true" };
  await world.cluster.changeNode(world.node(names[2]), { annotations });
  change(OLD, { pools: [pool({ max: 2 })] });
  await world.pass(HOUR);
  expect([seen.deleted, world.rollout().state]).toEqual([[names[1]], "idle"]);
});

it("holds a version change in a pool whose max was lowered until the ten minutes are over", async () => {
  const { world, seen, change, versions } = await rolloutWorld();
  await scale(world.api, "web", 0);
  change(NEW, { pools: [pool({ max: 2 })] });
  await world.pass(9 * MINUTE);
  expect(seen.mostCordoned).toBe(0);
  await world.until(() => versions().length === 0, 3 * MINUTE);
});

it("stops when the evicted pods have nowhere to run, and says which", async () => {
  const { world, seen, change } = await rolloutWorld();
  change(OLD, { pools: [] });
  await world.pass(HOUR);
  expect(seen.deleted).toHaveLength(1);
  expect(world.events("RecyclingBlocked")[0]).toMatch(/pod default\/web-.*has no node to run on/);
});

it("keeps the last home of a volume until another pool can buy one there", async () => {
  const { world, seen, change, names, cordoned } = await rolloutWorld({ size: 1 });
  await create(world.api, attachmentTo(names[0]));
  change(OLD, { pools: [{ ...other, location: "nbg1" }] });
  await world.pass(HOUR);
  expect(seen.mostCordoned).toBe(0);
  change(OLD, { pools: [other] });
  await world.until(() => cordoned().length === 1, MINUTE);
});
