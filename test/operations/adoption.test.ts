import { describe, expect, it } from "vitest";
import { takeReadings } from "../../src/fleet/readings.js";
import { adoptionsOf, relabel, releasesOf } from "../../src/operations/adoption.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { statusIn } from "../monitoring/scene.js";
import { workerConfig } from "../support/config.js";
import { clientFor } from "../support/hetzner.js";
import { CLUSTER_UID, createWorld, pool, startWorld } from "../support/world.js";

const CONFIG = { pools: [pool()] };

/** A server as the in-tree provider makes it. */
function addInTree(world, name, seed = {}) {
  const imageId = world.project.snapshots()[0].id;
  const labels = { "hcloud/node-group": "workers" };
  const defaults = { name, serverType: "cx43", imageId, labels, userData: workerConfig() };
  return world.project.addServer({ ...defaults, ...seed });
}

async function sceneOf(world) {
  await world.pass(MINUTE);
  const hetzner = clientFor(world.project, world.clock);
  const { config, cluster, clock } = world;
  return { hetzner, ...(await takeReadings(config, { hetzner, cluster, clock })) };
}

/** Returns what was said of each server. */
async function adopt(world, { unlisted = false } = {}) {
  const scene = await sceneOf(world);
  const plan = adoptionsOf(scene, { unlisted });
  for (const handover of plan) if (handover.labels) await relabel(scene.hetzner, handover);
  return Object.fromEntries(plan.map(({ name, outcome }) => [name, outcome]));
}

const namesIn = (world) => world.servers().map(({ name }) => name);

describe("adopting", () => {
  it("keeps a current server, counts it towards the minimum, and places its Node", async () => {
    const placement = { region: "eu", tags: [{ name: "gpu", reserved: true }] };
    const world = await createWorld({ pools: [pool({ min: 1, placement })] });
    const labels = { "hcloud/node-group": "Workers", team: "ml" };
    const server = addInTree(world, "workers-1a", { labels });

    expect(await adopt(world)).toEqual({
      "workers-1a": "kept; its Node is tainted with tag.geass.dev/gpu:NoSchedule",
    });
    expect(server.labels).toMatchObject({
      team: "ml",
      "hcloud/node-group": "workers",
      "hetzner-autoscaler/talos": "v1.12.6",
      "hetzner-autoscaler/kubernetes": "v1.34.3",
    });
    await world.start();
    await world.pass(HOUR);
    expect(namesIn(world)).toEqual(["workers-1a"]);
    expect(world.provider.instances("workers")).toEqual([
      { id: `hcloud://${server.id}`, state: "running" },
    ]);
    expect(world.node("workers-1a").labels["topology.kubernetes.io/region"]).toBe("eu");
    expect(await adopt(world)).toEqual({});
  });

  it.each([
    ["before the provider's first start", { serving: false, released: false }],
    ["while the provider runs", { serving: true, released: false }],
    ["by release 0.1, which left no date", { serving: false, released: true }],
  ])("bills an old server only from then, when it is adopted %s", async (_, how) => {
    const world = await createWorld(CONFIG);
    const createdAt = world.clock.now() - 90 * 24 * HOUR - 30 * MINUTE;
    const server = addInTree(world, "workers-1a", { createdAt });
    if (how.serving) await world.start();
    await world.pass(2 * HOUR);
    await adopt(world);
    if (how.released) delete server.labels["hetzner-autoscaler/adopted"];
    if (!how.serving) await world.start();
    await world.pass(2 * HOUR);
    await world.crashAndRestart();
    await world.pass(HOUR);
    expect(statusIn(world).cost).toMatchObject({ billedHours: 3, billed: "0.0792" });
  });

  it("believes the Node over the snapshot, which an upgrade in place leaves behind", async () => {
    const world = await createWorld({ ...CONFIG, talos: { version: "v1.12.7" } });
    const old = world.project.addSnapshot({ labels: { os: "talos", version: "v1.12.6" } });
    addInTree(world, "upgraded", { imageId: old.id, talosVersion: "v1.12.7" });
    addInTree(world, "behind", { imageId: old.id });
    expect(await adopt(world)).toEqual({
      upgraded: "kept",
      behind: "replaced: Talos v1.12.6 is to become v1.12.7",
    });
    await world.start();
    await world.pass(HOUR);
    expect(namesIn(world)).toEqual(["upgraded"]);
  });

  const sysctls = {
    "worker.yaml": workerConfig({ machine: { sysctls: { "vm.swappiness": "1" } } }),
  };
  it.each([
    ["Talos v1.12.6 is to become v1.12.7", { talos: { version: "v1.12.7" } }],
    ["Kubernetes v1.34.3 is to become v1.34.2", { talos: { kubernetesVersion: "v1.34.2" } }],
    ["the machine config has changed", {}, sysctls],
    ["the network settings have changed", { hetzner: { firewalls: ["wall"] } }],
    ["is to become", { talos: { image: "os=newer" } }],
  ])("still replaces it later, when %s", async (why, change, files) => {
    const world = await startWorld(CONFIG);
    addInTree(world, "workers-1a");
    await adopt(world);
    await world.pass(20 * MINUTE);
    expect(world.provider.group("workers").targetSize).toBe(1);

    world.edit({ ...CONFIG, ...change }, files);
    await world.until(() => namesIn(world).length === 0);
    expect(world.events("Recycled")).toEqual([expect.stringContaining(why)]);
  });

  it("does to each server what it said that it would", async () => {
    const world = await createWorld({ pools: [pool({ fallbacks: [{ location: "hel1" }] })] });
    const kubelet = { image: "ghcr.io/siderolabs/kubelet:v1.33.5" };
    addInTree(world, "fallback", { location: "hel1" });
    addInTree(world, "other-type", { serverType: "cx33" });
    addInTree(world, "other-place", { location: "nbg1" });
    addInTree(world, "old-kubelet", { userData: workerConfig({ machine: { kubelet } }) });
    const untouched = [
      addInTree(world, "other-cluster", { userData: "" }),
      addInTree(world, "other-pool", { labels: { "hcloud/node-group": "batch" } }),
      addInTree(world, "no-group", { labels: {} }),
      Object.assign(world.project.servers()[0], { labels: { "hcloud/node-group": "workers" } }),
    ];
    const before = structuredClone(untouched.map(({ labels }) => labels));

    expect(await adopt(world)).toEqual({
      fallback: "kept",
      "other-type": "replaced: its pool no longer lists cx33 in fsn1",
      "other-place": "replaced: its pool no longer lists cx43 in nbg1",
      "old-kubelet": "replaced: Kubernetes v1.33.5 is to become v1.34.3",
      "other-cluster": "left alone: it has no Node in this cluster",
      "other-pool": expect.stringMatching(/^left alone: its pool is not in the config; add it/),
      "static-1": "left alone: it is a control-plane node",
    });
    await world.start();
    await world.pass(HOUR);
    expect(namesIn(world)).toEqual(["fallback"]);
    expect(untouched.map(({ id }) => world.project.server(id)?.labels)).toEqual(before);
  });

  it("does not take a server for its namesake's Node", async () => {
    const world = await createWorld(CONFIG);
    addInTree(world, "workers-1a", { userData: "" });
    await world.nodes.addStaticNode({ name: "workers-1a", serverId: 999 });
    expect(await adopt(world)).toEqual({ "workers-1a": expect.stringMatching(/^left alone/) });
  });

  it("has the servers of an unlisted pool removed when asked to, and warns of a surplus", async () => {
    const world = await createWorld({ pools: [pool({ max: 1 })] });
    addInTree(world, "batch-1", { labels: { "hcloud/node-group": "batch" } });
    for (const name of ["workers-1", "workers-2"]) addInTree(world, name);
    expect(await adopt(world, { unlisted: true })).toMatchObject({
      "batch-1": "drained and deleted after 10 minutes: its pool is not in the config",
      "workers-1": "kept; but 1 of the pool's 2 will be drained, as its max is 1",
    });
    await world.start();
    await world.pass(HOUR);
    expect(namesIn(world)).toEqual([expect.stringMatching(/^workers-/)]);
  });

  it("judges a surplus by the max that a schedule has put in force", async () => {
    const schedules = [{ schedule: "0 * * * *", duration: "2h", max: 1 }];
    const world = await createWorld({ pools: [pool({ max: 4, schedules })] });
    for (const name of ["workers-1", "workers-2"]) addInTree(world, name);
    expect((await adopt(world))["workers-1"]).toContain("1 of the pool's 2 will be drained");
  });

  it("says that a server whose Node is not Ready will go", async () => {
    const world = await createWorld(CONFIG);
    addInTree(world, "workers-1a");
    await world.pass(MINUTE);
    await world.nodes.goNotReady("workers-1a");
    expect(await adopt(world)).toEqual({ "workers-1a": expect.stringMatching(/^removed unless/) });
    await world.start();
    await world.until(() => namesIn(world).length === 0);
  });

  it("takes over our own servers after the cluster was restored under a new UID", async () => {
    const world = await createWorld(CONFIG);
    const labels = {
      "hcloud/node-group": "workers",
      "hetzner-autoscaler/cluster": "prod",
      "hetzner-autoscaler/cluster-uid": "before",
      "hetzner-autoscaler/replaces": "long-gone",
    };
    const server = addInTree(world, "prod-workers-1a", { labels });
    await adopt(world);
    expect(server.labels["hetzner-autoscaler/cluster-uid"]).toBe(CLUSTER_UID);
    expect(server.labels).not.toHaveProperty(["hetzner-autoscaler/replaces"]);
  });
});

it("hands back no server that would be stuck behind our start-up taint or our hold", async () => {
  const world = await startWorld({ pools: [pool({ placement: { region: "eu" } })] });
  await world.grow("workers", 1);
  world.fleet.order("workers", 1, { demand: "web" });
  await world.pass(2 * MINUTE);
  world.nodes.holdCcm();
  world.provider.increaseSize("workers", 1);
  await world.until(() => world.poolNodes().length === 3);
  expect(releasesOf(await sceneOf(world)).map(({ outcome }) => outcome)).toEqual([
    "handed back",
    expect.stringMatching(/^left alone: .* held back from scale-down/),
    expect.stringMatching(/^left alone: it has not joined/),
  ]);
});
