import { expect, it } from "vitest";
import { describeStatus } from "../../src/cli/run/status.js";
import { MINUTE } from "../../src/units/duration.js";
import { create, pod } from "../support/cluster.js";
import { pool, startWorld } from "../support/world.js";
import { statusIn } from "./scene.js";

const ofWeb = (name) =>
  pod(name, {
    cpu: "3",
    labels: { "pod-template-hash": "5d8f" },
    owner: { kind: "ReplicaSet", name: "web-5d8f", uid: "1" },
  });
const ofJob = pod("reindex-x", { cpu: "2", owner: { kind: "Job", name: "reindex", uid: "2" } });
const boughtFor = (world) => statusIn(world).purchases.map((it) => [it.count, it.boughtFor]);

it("names the workloads that each purchase was for, also after a restart", async () => {
  const world = await startWorld({ pools: [pool()] });
  await create(world.api, ofWeb("a"), ofWeb("b"), ofJob, pod("too-large", { cpu: "30" }));
  world.provider.increaseSize("workers", 2);
  await world.pass(10_000);
  await create(world.api, pod("late", { cpu: "7" }));
  await world.grow("workers", 1);
  await world.crashAndRestart();

  const first = "Deployment default/web (2 pods), Job default/reindex";
  expect(boughtFor(world)).toEqual([
    [1, "Pod default/late"],
    [2, first],
  ]);
  expect(world.events("BoughtForPods")).toContain(`Pool workers got 2 cx43 in fsn1 for ${first}`);
  const status = statusIn(world);
  expect(status.servers.filter((it) => it.boughtFor === first)).toHaveLength(2);
  expect(describeStatus(status)).toMatch(/^workers +\w+ +1 cx43 in fsn1 +Pod default\/late$/m);
});

it("says when it was for a min or a rollout, and leaves out what Hetzner refused", async () => {
  const world = await startWorld({ pools: [pool({ min: 1 })] });
  await world.pass(2 * MINUTE);
  const [{ name }] = world.servers();
  world.edit({ pools: [pool({ min: 1, talos: { kubernetesVersion: "v1.34.2" } })] });
  await world.until(() => !world.node(name));
  world.project.setStock("cx43", "fsn1", 1);
  world.provider.increaseSize("workers", 2);
  await world.pass(MINUTE);
  expect(boughtFor(world)).toEqual([
    [1, "the cluster-autoscaler, with no Pending pod seen"],
    [1, `the replacement of ${name}`],
    [1, "its min of 1"],
  ]);
});
