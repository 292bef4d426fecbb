import { expect, it } from "vitest";
import { leaseHolder } from "../../src/kubernetes/lease.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { pool, startWorld } from "../support/world.js";

const holderIn = (world) =>
  leaseHolder(world.api, { clock: world.clock, namespace: "kube-system" });

it("keeps a second copy from doing anything until the first has stopped", async () => {
  const world = await startWorld({ pools: [pool({ min: 2, max: 2 })] });
  const first = world.process.leadership;
  const second = world.spawn().leadership;
  await world.pass(5 * MINUTE);
  expect([first.provider !== undefined, second.provider !== undefined]).toEqual([true, false]);
  expect(second.whyNotReady).toMatch(/waiting for the Lease/);

  await world.clock.run(first.stop());
  expect(await holderIn(world)).toBeUndefined();
  await world.until(() => second.provider, 5 * SECOND);
  expect(second.provider.group("workers").targetSize).toBe(2);
  expect(world.project.requests("POST /servers")).toHaveLength(2);
});

it("leaves the Lease standing when it stops with a create unanswered", async () => {
  const world = await startWorld({ pools: [pool({ min: 0, max: 1 })] });
  world.project.delayEffects({ route: "POST /servers", delayMs: 25 * SECOND, times: Infinity });
  world.provider.increaseSize("workers", 1);
  await world.pass(SECOND);
  await world.clock.run(world.process.leadership.stop());
  await world.start();
  expect(world.provider.group("workers")).toMatchObject({ targetSize: 1, maxSize: 1 });
});

it("sends no create that could outlast its Lease, and sends it once the Lease is safe again", async () => {
  const world = await startWorld({ pools: [pool()] });
  world.process.kube.setFault("unreachable");
  await world.pass(30 * SECOND);
  world.provider.increaseSize("workers", 1);
  await world.pass(10 * SECOND);
  expect(world.project.requests("POST /servers")).toEqual([]);

  world.process.kube.setFault(undefined);
  await world.until(() => world.poolNodes().length === 1, 2 * MINUTE);
});

it("stands by when it has lost the Lease, and rebuilds everything when it has it again", async () => {
  const world = await startWorld({ pools: [pool()] });
  await world.grow("workers", 2);
  const before = world.provider.instances("workers");
  world.process.kube.setFault("silent");
  await world.until(() => !world.provider, MINUTE + SECOND);

  world.process.kube.setFault(undefined);
  await world.until(() => world.provider);
  expect(world.provider.instances("workers")).toEqual(before);
});

it("takes room between CA's loops, never in the middle of one", async () => {
  const world = await startWorld({ pools: [pool({ max: 2 })] });
  world.provider.refresh();
  const { maxSize } = world.provider.group("workers");
  world.edit({ pools: [pool({ min: 1, max: 2 })] });
  await world.pass(9 * SECOND);
  expect(world.provider.group("workers")).toMatchObject({ targetSize: 0, maxSize });

  world.provider.refresh();
  expect(world.provider.group("workers").targetSize).toBe(1);
});
