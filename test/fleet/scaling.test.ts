import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { madeUpNode } from "../support/stand-in-autoscaler.js";
import { CLUSTER_UID, createWorld, pool, startWorld } from "../support/world.js";

describe("growing", () => {
  it("raises the target at once, and turns each instance into a labelled server and a Node", async () => {
    const world = await startWorld({ pools: [pool()], hetzner: { serverLabels: { team: "ml" } } });
    world.provider.increaseSize("workers", 2);

    expect(world.provider.group("workers")).toMatchObject({ targetSize: 2, starting: true });
    expect(world.project.requests("POST /servers")).toEqual([]);
    await world.until(() => !world.provider.group("workers").starting);

    const servers = world.servers();
    expect(world.provider.instances("workers")).toEqual(
      servers.map(({ id }) => ({ id: `hcloud://${id}`, state: "running" })),
    );
    expect(world.poolNodes().map(({ name }) => name)).toEqual(servers.map(({ name }) => name));
    expect(servers[0].name).toMatch(/^prod-workers-[a-z0-9]{8}$/);
    expect(servers[0].labels).toMatchObject({
      team: "ml",
      "hcloud/node-group": "workers",
      "hetzner-autoscaler/cluster": "prod",
      "hetzner-autoscaler/cluster-uid": CLUSTER_UID,
      "hetzner-autoscaler/format": "1",
      "hetzner-autoscaler/kubernetes": "v1.34.3",
      "hetzner-autoscaler/monthly": "16.49",
    });
  });

  it("shortens a long name to a DNS label", async () => {
    const name = "a".repeat(48) + "-" + "b".repeat(14);
    const world = await startWorld({ pools: [pool({ name })] });
    await world.grow(name, 1);
    expect(world.servers()[0].name).toMatch(/^prod-a{48}-[a-z0-9]{8}$/);
  });

  it("sends one create first, and the batch only when Hetzner has accepted it", async () => {
    const world = await startWorld({ pools: [pool({ max: 30 })] });
    world.project.configure({ latencyMs: 4 * SECOND });
    world.provider.increaseSize("workers", 30);
    const creating = () =>
      world.fleet.snapshot().members.filter((it) => it.instance.phase === "creating");

    await world.pass(SECOND);
    expect(creating()).toHaveLength(1);
    await world.pass(4 * SECOND);
    expect(creating()).toHaveLength(8);
  });

  it("gives CA the servers that it started for min, and does not buy them twice", async () => {
    const world = await startWorld({ pools: [pool({ min: 2 })] });
    await world.until(() => world.servers().length === 2);
    world.provider.increaseSize("workers", 1);
    world.provider.increaseSize("workers", 2);
    await world.pass(5 * MINUTE);
    expect(world.servers()).toHaveLength(3);
  });

  it("still tells its own servers from CA's after a restart", async () => {
    const world = await startWorld(
      { pools: [pool({ min: 1 })] },
      { project: { bootMs: 5 * MINUTE } },
    );
    await world.until(() => world.servers().length === 1);
    world.edit({ pools: [pool({ min: 1, max: 9 })] });
    world.fleet.order("workers", 2, { claimed: true });
    await world.until(() => world.servers().length === 3);
    await world.crashAndRestart();
    world.provider.increaseSize("workers", 3);
    expect(world.provider.group("workers").targetSize).toBe(3 + 2);
  });

  it.each([0, -1])("refuses an increase by %i", async (delta) => {
    const world = await startWorld({ pools: [pool()] });
    expect(() => world.provider.increaseSize("workers", delta)).toThrow(/must be positive/);
  });

  it("answers at once and keeps its target while Hetzner is slow and its lists are stale", async () => {
    const world = await startWorld({ limits: { serverLimit: 20 }, pools: [pool()] });
    await world.grow("workers", 1);
    const [first] = world.poolNodes();
    world.project.configure({ latencyMs: 20 * SECOND, listLagMs: 25 * SECOND });

    world.provider.increaseSize("workers", 3);
    world.provider.deleteNodes("workers", [first]);
    world.provider.decreaseTargetSize("workers", -1);

    expect(world.provider.instances("workers").map(({ state }) => state)).toEqual([
      "deleting",
      "creating",
      "creating",
    ]);
    for (let seconds = 0; seconds < 600; seconds += 5) {
      expect(world.provider.group("workers").targetSize).toBe(2);
      await world.pass(5 * SECOND);
    }
    expect(world.servers()).toHaveLength(2);
  });
});

describe("shrinking", () => {
  it.each(["hetzner", "talos", "none"])(
    "deletes the server and then its Node, CCM: %s",
    async (ccm) => {
      const world = await startWorld({ pools: [pool()] }, { ccm });
      await world.grow("workers", 2);
      const [leaving, staying] = world.poolNodes();
      let nodeOutlivedServer;
      world.project.onServer(() => (nodeOutlivedServer = world.node(leaving.name) !== undefined));

      world.provider.deleteNodes("workers", [leaving]);
      expect(world.provider.group("workers").targetSize).toBe(1);
      await world.pass(SECOND);

      expect(nodeOutlivedServer).toBe(true);
      expect(world.poolNodes().map(({ name }) => name)).toEqual([staying.name]);
      expect(world.servers().map(({ name }) => name)).toEqual([staying.name]);
      expect(() => world.provider.deleteNodes("workers", [leaving])).not.toThrow();
    },
  );

  it("accepts a placeholder id after its server exists", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.provider.increaseSize("workers", 1);
    const [{ id }] = world.provider.instances("workers");
    await world.until(() => world.servers().length === 1);

    expect(world.provider.groupOf(madeUpNode(id)).id).toBe("workers");
    world.provider.deleteNodes("workers", [madeUpNode(id)]);
    await world.until(() => world.servers().length === 0, 10 * SECOND);
  });

  it("deletes a server whose create was on its way when CA gave it up", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.project.configure({ latencyMs: 10 * SECOND });
    world.provider.increaseSize("workers", 1);
    await world.pass(SECOND);
    world.provider.deleteNodes("workers", [madeUpNode(world.provider.instances("workers")[0].id)]);
    await world.pass(3 * MINUTE);
    expect(world.project.requests("POST /servers")).toHaveLength(1);
    expect(world.servers()).toEqual([]);
  });

  it("keeps a server that joins while its delete is waiting for another try", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.provider.increaseSize("workers", 1);
    await world.pass(30 * SECOND);
    const [{ id }] = world.servers();
    const route = "DELETE /servers/{id}";
    world.project.failRequests({ route, status: 503, code: "unavailable", times: 2 });
    world.provider.deleteNodes("workers", [madeUpNode(`hcloud://${id}`)]);
    await world.pass(MINUTE);
    expect(world.project.requests(route).length).toBeGreaterThan(0);
    expect(world.provider.instances("workers")).toEqual([
      { id: `hcloud://${id}`, state: "running" },
    ]);
  });

  it("keeps a drained node that is opened again before Hetzner takes its delete", async () => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 2);
    const taints = [{ key: "ToBeDeletedByClusterAutoscaler", value: "1", effect: "NoSchedule" }];
    for (const node of world.poolNodes()) await world.cluster.changeNode(node, { taints });
    for (const { id } of world.servers()) world.project.lockServer(id, 2 * MINUTE);
    await world.pass(SECOND);
    world.provider.deleteNodes("workers", world.poolNodes());
    await world.pass(MINUTE);

    const [reopened] = world.poolNodes();
    await world.cluster.changeNode(reopened, { taints: [] });
    await world.pass(10 * MINUTE);
    expect(world.servers().map(({ name }) => name)).toEqual([reopened.name]);
    expect(world.provider.group("workers").targetSize).toBe(1);
  });

  it("keeps a server that has joined since CA found it unregistered", async () => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 1);
    world.provider.deleteNodes("workers", [madeUpNode(`hcloud://${world.servers()[0].id}`)]);
    await world.pass(MINUTE);
    expect(world.servers()).toHaveLength(1);
  });

  it("cancels only creates that have not been sent, and does not fail for the rest", async () => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 1);
    world.provider.increaseSize("workers", 2);
    world.provider.decreaseTargetSize("workers", -3);
    await world.pass(2 * MINUTE);
    expect(world.provider.group("workers").targetSize).toBe(1);
    expect(world.project.requests("POST /servers")).toHaveLength(1);
  });

  it("never refuses a drained node: not at min, and not after its pool was removed", async () => {
    const world = await startWorld({ pools: [pool({ min: 2 })] });
    await world.until(() => world.poolNodes().length === 2);
    const [first, second] = world.poolNodes();
    world.provider.deleteNodes("workers", [first]);
    world.edit({ pools: [] });
    world.provider.deleteNodes("workers", [second]);
    await world.until(() => world.servers().length === 0, MINUTE);
  });

  it("keeps trying a delete that Hetzner refuses, and counts the server meanwhile", async () => {
    const world = await startWorld({ pools: [pool({ max: 1 })] });
    await world.grow("workers", 1);
    world.project.lockServer(world.servers()[0].id, 3 * MINUTE);
    world.provider.deleteNodes("workers", world.poolNodes());

    await world.pass(2 * MINUTE);
    expect(world.provider.group("workers")).toMatchObject({ targetSize: 0, maxSize: 0 });
    expect(world.events("DeleteFailed")[0]).toMatch(/locked/);
    await world.until(() => world.provider.group("workers").maxSize === 1);
    expect(world.servers()).toEqual([]);
  });
});

describe("what is not ours", () => {
  it("knows no group for static, Robot, other clouds' and other clusters' nodes", async () => {
    const world = await createWorld({ pools: [pool()] });
    const labels = { "hetzner-autoscaler/pool": "workers", "hcloud/node-group": "workers" };
    const other = world.project.addServer({
      labels: { ...labels, "hetzner-autoscaler/cluster": "test" },
    });
    await world.start();

    const ids = [`hcloud://${other.id}`, "hrobot://7", "hcloud://bm-7", "aws:///eu/i-1", ""];
    const nodes = ids.map((providerID) => ({ name: "n", providerID, labels, annotations: {} }));
    for (const node of [...nodes, world.node("static-1")]) {
      expect(world.provider.groupOf(node)).toBeUndefined();
    }
    expect(() => world.provider.deleteNodes("workers", [nodes[0]])).toThrow(/is not in workers/);
  });

  it("refuses a whole delete that names a foreign node or another pool's", async () => {
    const world = await startWorld({ pools: [pool(), pool({ name: "other" })] });
    await world.grow("workers", 1);
    const [ours] = world.poolNodes();
    const both = [ours, world.node("static-1")];
    expect(() => world.provider.deleteNodes("workers", both)).toThrow(/static-1/);
    expect(() => world.provider.deleteNodes("other", [ours])).toThrow(/is not in other/);
    await world.pass(MINUTE);
    expect(world.project.servers()).toHaveLength(4);
  });

  it("counts and reports the servers of an earlier cluster of our name, and never touches them", async () => {
    const world = await createWorld({ limits: { serverLimit: 5 }, pools: [pool()] });
    const labels = {
      "hetzner-autoscaler/cluster": "prod",
      "hetzner-autoscaler/cluster-uid": "an-earlier-one",
      "hetzner-autoscaler/pool": "workers",
    };
    const stray = world.project.addServer({ name: "prod-workers-old", labels });
    await world.start();
    await world.pass(HOUR);

    expect(world.provider.group("workers")).toMatchObject({ targetSize: 0, maxSize: 1 });
    expect(world.project.server(stray.id)).toBeDefined();
    expect(world.events("StrayServers")[0]).toContain("prod-workers-old");
  });

  it("reports the servers that the cluster got under an earlier name", async () => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 1);
    world.process.kill();
    world.edit({ cluster: "production", pools: [pool()] });
    await world.start();
    await world.pass(MINUTE);
    expect(world.servers()).toHaveLength(1);
    expect(world.events("StrayServers")).toEqual([expect.stringMatching(/back to prod,/)]);
  });

  it("lets go of a server whose labels were removed just before its delete", async () => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 1);
    const [server] = world.servers();
    server.labels = {};
    world.provider.deleteNodes("workers", world.poolNodes());
    await world.pass(5 * MINUTE);
    expect(world.project.server(server.id)).toBeDefined();
    expect(world.provider.instances("workers")).toEqual([]);
  });
});

describe("enabled: false", () => {
  it("creates and deletes nothing, and tells CA so through the sizes", async () => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 2);
    world.edit({
      enabled: false,
      talos: { kubernetesVersion: "v1.34.4" },
      pools: [pool({ min: 3 })],
    });
    await world.pass(HOUR);

    expect(world.provider.group("workers")).toMatchObject({ minSize: 2, maxSize: 2 });
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/enabled: false/);
    expect(() => world.provider.deleteNodes("workers", world.poolNodes())).toThrow(
      /enabled: false/,
    );
    expect(world.project.requests("POST /servers")).toHaveLength(2);
    expect(world.servers()).toHaveLength(2);
  });
});
