import { expect, it } from "vitest";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { pool, startWorld } from "../support/world.js";

it("remembers that CA has claimed a server", async () => {
  const slow = { project: { bootMs: 10 * MINUTE } };
  const world = await startWorld({ pools: [pool({ min: 1 })] }, slow);
  await world.until(() => world.servers().length === 1);
  world.provider.increaseSize("workers", 1);
  await world.pass(SECOND);
  await world.crashAndRestart();
  world.provider.increaseSize("workers", 1);
  await world.pass(MINUTE);
  expect(world.servers()).toHaveLength(2);
});

it("goes on with a delete that Hetzner is holding up", async () => {
  const world = await startWorld({ pools: [pool()] });
  await world.grow("workers", 1);
  world.project.lockServer(world.servers()[0].id, 2 * MINUTE);
  world.provider.deleteNodes("workers", world.poolNodes());
  await world.pass(10 * SECOND);
  await world.crashAndRestart();
  expect(world.provider.group("workers").targetSize).toBe(0);
  await world.until(() => world.servers().length === 0, 5 * MINUTE);
});

it("stores the label keys of 200 pools within a ConfigMap's size", async () => {
  const domain = Array(3).fill("d".repeat(60)).join(".");
  const keys = Array.from({ length: 20 }, (_, index) => [
    `${domain}/${"k".repeat(58)}${index}`,
    "",
  ]);
  const labels = Object.fromEntries(keys);
  const pools = Array.from({ length: 200 }, (_, index) => pool({ name: `p${index}`, labels }));
  const world = await startWorld({ pools });
  await world.pass(SECOND);
  expect(JSON.stringify(world.api.objects("configmaps")[0].data).length).toBeLessThan(200_000);
});
