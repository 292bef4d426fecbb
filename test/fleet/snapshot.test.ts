import { expect, it } from "vitest";
import { snapshotOf, takeReadings } from "../../src/fleet/readings.js";
import { planMinimums } from "../../src/provisioning/minimums.js";
import { MINUTE } from "../../src/units/duration.js";
import { configOf, workerConfig } from "../support/config.js";
import { clientFor } from "../support/hetzner.js";
import { createWorld, pool, startWorld } from "../support/world.js";

it("stays as it was while the fleet moves on", async () => {
  const world = await startWorld({ pools: [pool()] });
  world.provider.increaseSize("workers", 1);
  const before = world.fleet.snapshot();
  await world.pass(2 * MINUTE);
  expect(before.members).toMatchObject([{ instance: { phase: "queued" }, node: undefined }]);
  expect([before.nodes.size, world.fleet.snapshot().nodes.size]).toEqual([3, 4]);
});

it("is the same for a one-off command, also with a pool on its last good image", async () => {
  const document = (version) => ({ talos: { version }, pools: [pool({ min: 1 })] });
  const world = await startWorld(document("v1.12.6"));
  await world.pass(3 * MINUTE);
  world.config = configOf(document("v1.12.7"));
  await world.crashAndRestart();

  const { clock, cluster } = world;
  const hetzner = clientFor(world.project, clock);
  const readings = await clock.run(takeReadings(world.config, { hetzner, cluster, clock }));
  const gist = ({ groups, usage }) => {
    const { room, template, targetSize, offering } = groups.get("workers");
    return { usage, room, template, targetSize, image: offering.launchSpec.image.id };
  };
  expect(gist(snapshotOf(readings))).toEqual(gist(world.fleet.snapshot()));
  expect(world.fleet.snapshot().offerings[0].missingSnapshot).toBeDefined();
});

it("does not teach one pool's small disk to a pool with another machine config", async () => {
  const files = {
    "worker.yaml": workerConfig(),
    "small.yaml": workerConfig({ machine: { sysctls: { "vm.swappiness": "1" } } }),
  };
  const pools = [pool(), pool({ name: "small", talos: { machineConfig: "small.yaml" } })];
  const world = await startWorld({ pools }, { files });
  const disks = () => world.provider.groups().map(({ template }) => template.capacity.storageBytes);
  const [estimate] = disks();
  await world.grow("small", 1);
  const status = { capacity: { "ephemeral-storage": "20Gi" } };
  await world.api.request("PATCH", `/api/v1/nodes/${world.poolNodes()[0].name}/status`, { status });
  await world.pass(MINUTE);
  expect(disks()).toEqual([estimate, 20 * 2 ** 30]);
});

it("plans every pool's min within the room that the pools before it leave", async () => {
  const pools = ["a", "b", "c"].map((name) => pool({ name, min: 2 }));
  const world = await createWorld({ limits: { maxCores: 24 }, pools });
  const { clock, cluster } = world;
  const hetzner = clientFor(world.project, clock);
  const readings = await clock.run(takeReadings(world.config, { hetzner, cluster, clock }));
  const launches = planMinimums(snapshotOf(readings));
  expect(launches.map(({ group, count }) => [group.id, count])).toEqual([
    ["a", 2],
    ["b", 1],
  ]);
});
