import { describe, expect, it } from "vitest";
import { askToRecycle, pauseRecycling } from "../../src/disruption/requests.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { attachmentTo, create, deployment, pod } from "../support/cluster.js";
import { madeUpNode } from "../support/stand-in-autoscaler.js";
import { createWorld, pool, startWorld } from "../support/world.js";

const creates = (world) => world.project.requests("POST /servers").length;

describe("a server that does not join", () => {
  async function failingWorld(settings = pool({ min: 1 })) {
    const world = await createWorld({ pools: [settings] });
    world.nodes.neverJoin(() => true);
    await world.start();
    return world;
  }

  it("is deleted after joinTimeout, at min and while paused too, as a failed instance", async () => {
    const world = await failingWorld();
    await pauseRecycling(world.cluster, true);
    await world.pass(14 * MINUTE);
    const [{ id, name }] = world.servers();
    await world.until(() => !world.project.server(id), 90 * SECOND);

    const failed = world.provider.instances("workers").filter(({ failure }) => failure);
    expect(failed).toMatchObject([{ failure: { code: "join_timeout", outOfResources: false } }]);
    expect(world.events("ServerGivenUp")).toEqual([
      expect.stringMatching(new RegExp(`${name}.*15m.*Likely causes: the machine config`)),
    ]);
  });

  it("backs its pool off for longer and longer, across restarts", async () => {
    const world = await failingWorld();
    await world.pass(32 * MINUTE);
    expect(creates(world)).toBe(2);
    await world.crashAndRestart();
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/failed to join 2 times/);
    // Pauses of 10, 20, 40, 80 and 160 minutes, where none would allow 24 tries.
    await world.pass(5.5 * HOUR);
    expect(creates(world)).toBe(6);
  });

  it("counts a whole batch as one failure, and is forgiven when the pool changes", async () => {
    const world = await failingWorld(pool({ min: 3 }));
    await world.pass(17 * MINUTE);
    expect(creates(world)).toBe(6);
    await world.pass(15 * MINUTE);
    expect(world.servers()).toEqual([]);

    world.nodes.neverJoin(undefined);
    world.edit({ talos: { kubernetesVersion: "v1.34.4" }, pools: [pool({ min: 3 })] });
    await world.until(() => world.poolNodes().length === 3, MINUTE);
  });

  it("slows its pool as well when it is CA that gives it up", async () => {
    const world = await failingWorld();
    for (let round = 0; round < 2; round++) {
      await world.pass(2 * MINUTE);
      world.provider.deleteNodes("workers", [madeUpNode(`hcloud://${world.servers()[0].id}`)]);
    }
    await world.pass(5 * MINUTE);
    expect([creates(world), world.servers()]).toEqual([2, []]);
  });

  it("but has a Node is drained first, and the Event blames the CCM", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.nodes.holdCcm();
    await create(
      world.api,
      deployment("agent", {
        spec: {
          tolerations: [{ operator: "Exists" }],
          nodeSelector: { "hcloud/node-group": "workers" },
        },
      }),
    );
    world.provider.increaseSize("workers", 1);
    await world.until(() => world.pods()[0].spec.nodeName);
    const { uid } = world.pods()[0].metadata;
    let outlivedServer;
    world.project.onServer(
      () => (outlivedServer = world.pods().some((it) => it.metadata.uid === uid)),
    );
    // The pod's successors tolerate the cordon too, and must not keep the server alive.
    await world.until(() => world.servers().length === 0, 16 * MINUTE);

    expect(outlivedServer).toBe(false);
    expect(world.events("ServerGivenUp")[0]).toMatch(/No cloud controller has initialised/);
  });
});

it("keeps a server that joined under another providerID, shows CA that id, and says so", async () => {
  const world = await startWorld({ pools: [pool({ placement: {} })] });
  world.nodes.joinAs(({ name }) => `rke2://${name}`);
  await world.grow("workers", 1);
  const [node] = world.poolNodes();
  world.provider.deleteNodes("workers", [madeUpNode(`hcloud://${world.servers()[0].id}`)]);
  await world.crashAndRestart();
  await world.pass(30 * MINUTE);

  expect(world.provider.instances("workers")).toEqual([
    { id: `rke2://${node.name}`, state: "running" },
  ]);
  expect(world.events("ProviderIdMismatch")[0]).toContain(node.providerID);
  world.provider.deleteNodes("workers", [node]);
  await world.until(() => world.servers().length + world.poolNodes().length === 0, MINUTE);
});

it("gives up a server whose Node somebody deleted, and does not blame its machine config", async () => {
  const world = await startWorld({ pools: [pool()] });
  await world.grow("workers", 1);
  await world.cluster.deleteNode(world.poolNodes()[0]);
  await world.until(() => world.servers().length === 0);
  expect(world.events("ServerGivenUp")).toEqual([expect.stringMatching(/Node has been deleted/)]);
});

it("reports a node that CA closed and never removed", async () => {
  const world = await startWorld({ pools: [pool()] });
  await world.grow("workers", 1);
  const value = String(Math.floor(world.clock.now() / SECOND));
  const taints = [{ key: "ToBeDeletedByClusterAutoscaler", value, effect: "NoSchedule" }];
  await world.cluster.changeNode(world.poolNodes()[0], { taints });
  await world.pass(29 * MINUTE);
  expect(world.events("ScaleDownStuck")).toEqual([]);
  await world.pass(2 * MINUTE);
  expect(world.events("ScaleDownStuck")).toEqual([expect.stringMatching(/restart the cluster-a/)]);
});

describe("a Node whose server is gone", () => {
  it.each([false, true])(
    "is removed, and min refilled (provider down meanwhile: %s)",
    async (down) => {
      const world = await startWorld({ pools: [pool({ min: 1 })] }, { ccm: "talos" });
      await world.pass(2 * MINUTE);
      const [{ id, name }] = world.servers();
      if (down) world.process.kill();
      world.project.remove(id);
      if (down) await world.start();
      await world.until(() => !world.node(name), MINUTE);
      await world.until(() => world.poolNodes().length === 1, MINUTE);
      expect(world.events("NodeRemoved")).toEqual([expect.stringContaining(name)]);
    },
  );

  it("is kept while it works, since the token may be another project's", async () => {
    const world = await createWorld({ pools: [pool()] }, { ccm: "talos" });
    const labels = { "hetzner-autoscaler/cluster": "prod", "hetzner-autoscaler/pool": "workers" };
    await world.nodes.addStaticNode({ name: "elsewhere", serverId: 42, labels });
    await world.nodes.addStaticNode({ name: "not-ours", serverId: 43 });
    await world.nodes.goNotReady("not-ours");
    await world.start();
    await world.pass(HOUR);
    expect([world.node("elsewhere"), world.node("not-ours")]).not.toContain(undefined);
  });
});

describe("a node that stays NotReady", () => {
  async function worldOf(size) {
    const world = await startWorld({
      recycle: { enabled: false },
      pools: [pool({ min: size, max: size + 1 })],
    });
    await world.pass(2 * MINUTE);
    return world;
  }

  it("is replaced after notReadyTimeout, and its pods hold nothing up past their grace period", async () => {
    const world = await worldOf(2);
    await create(world.api, deployment("web", { replicas: 2, cpu: "5" }));
    await world.pass(SECOND);
    const [{ name }] = world.poolNodes();
    await create(world.api, attachmentTo(name));
    await world.nodes.goNotReady(name);
    await world.pass(19 * MINUTE);
    expect(creates(world)).toBe(2);

    await world.until(() => !world.node(name), 4 * MINUTE);
    expect(world.poolNodes().map(({ ready }) => ready)).toEqual([true, true]);
  });

  it("is replaced at a ceiling although Hetzner flags its type as unavailable", async () => {
    const world = await createWorld({ pools: [pool({ min: 3, max: 3 })] });
    world.project.setStockFlag("cx43", "fsn1", false);
    await world.start();
    await world.pass(2 * MINUTE);
    await world.nodes.goNotReady(world.poolNodes()[0].name);
    await world.pass(25 * MINUTE);
    expect(world.poolNodes().map(({ ready }) => ready)).toEqual([true, true, true]);
  });

  it("is kept if it recovers", async () => {
    const world = await worldOf(2);
    const [{ name }] = world.poolNodes();
    await world.nodes.goNotReady(name);
    await world.pass(19 * MINUTE);
    await world.nodes.recover(name);
    await world.pass(HOUR);
    expect([world.node(name).ready, creates(world)]).toEqual([true, 2]);
  });

  it("is kept while more than a fifth of the cluster is unhealthy", async () => {
    const world = await worldOf(2);
    const [{ name }] = world.poolNodes();
    await world.nodes.goNotReady(name);
    await world.nodes.goNotReady("static-1");
    await world.pass(HOUR);
    expect(world.rollout().nodes).toMatchObject([
      { name, detail: expect.stringMatching(/2 of 5.*fifth/) },
    ]);

    await world.nodes.recover("static-1");
    await world.until(() => !world.node(name), 5 * MINUTE);
  });

  it("is replaced in a small cluster once an operator asks", async () => {
    const world = await worldOf(1);
    const [{ name }] = world.poolNodes();
    await world.nodes.goNotReady(name);
    await world.pass(HOUR);
    expect(world.rollout().nodes[0].detail).toMatch(/1 of 4 .*recycle start/);
    await askToRecycle(world.cluster, name, world.clock.now());
    await world.until(() => !world.node(name), 2 * MINUTE);
  });

  it("is not taken for one that never joined after a restart", async () => {
    const world = await worldOf(2);
    const [{ name }] = world.poolNodes();
    await create(world.api, pod("bare", { spec: { nodeName: name } }));
    await world.pass(HOUR);
    await world.nodes.goNotReady(name);
    await world.crashAndRestart();
    await world.pass(10 * MINUTE);
    expect(world.rollout().state).toBe("idle");
  });
});
