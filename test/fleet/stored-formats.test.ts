// What a release has stored must open in every later one. These literals are never updated.
import { expect, it } from "vitest";
import { MINUTE } from "../../src/units/duration.js";
import { formatMoney } from "../../src/units/money.js";
import { CLUSTER_UID, createWorld, pool } from "../support/world.js";

const FORMAT_1 = {
  "hcloud/node-group": "workers",
  "hetzner-autoscaler/cluster": "prod",
  "hetzner-autoscaler/cluster-uid": CLUSTER_UID,
  "hetzner-autoscaler/pool": "workers",
  "hetzner-autoscaler/format": "1",
  "hetzner-autoscaler/talos": "v1.12.6",
  "hetzner-autoscaler/image": "17",
  "hetzner-autoscaler/kubernetes": "v1.34.3",
  "hetzner-autoscaler/config": "1018b7b2379d533ca815da99b21dfc0f",
  "hetzner-autoscaler/network": "08280f7ab8421dac",
  "hetzner-autoscaler/hourly": "0.0264",
  "hetzner-autoscaler/monthly": "16.49",
};

async function worldWith(labels, { annotations = {}, store = {}, version = "v1.12.6" } = {}) {
  const world = await createWorld({ talos: { version }, pools: [pool({ max: 1 })] });
  const { id, name } = world.project.addServer({ name: "old", serverType: "cx43", labels });
  await world.nodes.addStaticNode({ name, serverId: id, labels: { team: "ml", mine: "too" } });
  await world.cluster.changeNode(await world.cluster.getNode(name), { annotations });
  await world.cluster.writeState(store);
  await world.start();
  return world;
}

it("finds a server of format 1 current under the config that it was built from", async () => {
  const world = await worldWith(FORMAT_1);
  await world.pass(5 * MINUTE);
  const { instance } = world.fleet.snapshot().member("old");
  expect(instance.record).toEqual({
    ...world.fleet.offerings.current[0].launchSpec.record,
    image: "17",
  });
  expect(world.rollout().state).toBe("idle");
});

it.each([
  ["of format 1", FORMAT_1, 0],
  ["of an unknown format", { ...FORMAT_1, "hetzner-autoscaler/format": "2" }, 1],
  ["without a record", Object.fromEntries(Object.entries(FORMAT_1).slice(0, 4)), 1],
])("after a version change, a server %s is ours and %i is left", async (_, labels, left) => {
  const world = await worldWith(labels, { version: "v1.12.7" });
  expect(world.provider.group("workers").targetSize).toBe(1);
  await world.pass(5 * MINUTE);
  expect(world.servers()).toHaveLength(left);
});

it("reads the annotations of version 1", async () => {
  const annotations = {
    "hetzner-autoscaler/applied.v1": '{"labels":{"team":"ml"},"taints":[]}',
    "hetzner-autoscaler/joined": "2026-12-01T10:00:00.000Z",
    "hetzner-autoscaler/recycle.v1":
      '{"step":"draining","since":1,"began":1,"keepThree":true,"cordoned":true,"excluded":true}',
  };
  const world = await worldWith(FORMAT_1, { annotations });
  world.process.kill();
  await world.cluster.changeNode(await world.cluster.getNode("old"), {
    annotations,
    cordoned: true,
  });
  await world.start();
  await world.pass(MINUTE);

  const { labels, cordoned } = world.node("old");
  expect([labels.team, labels.mine, cordoned]).toEqual([undefined, "too", false]);
});

it("reads the notes of version 1, and starts afresh from one that is damaged", async () => {
  const store = {
    "bills.v1": '{"at":1796126400000,"pools":{"workers":{"hours":40,"cost":"1.056"}}}',
    "capacities.v1": '{"cx43":{"millicores":8000,"memoryBytes":16e9,"storageBytes":15e10}}',
    "images.v1": "{not json",
    "shrinking.v1": "[]",
  };
  const world = await worldWith({}, { store });
  expect(formatMoney(world.fleet.billing.byPool.get("workers").cost)).toBe("1.056");
  expect(world.provider.group("workers").template.capacity.memoryBytes).toBe(16e9);
  await world.grow("workers", 1);
  expect(world.servers()).toHaveLength(1);
});
