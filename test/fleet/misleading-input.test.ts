// What the fleet is told can be wrong: the time, the token, a server's labels, or the Nodes.
import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { create, node } from "../support/cluster.js";
import { createWorld, pool, startWorld } from "../support/world.js";

const POOL = "hetzner-autoscaler/pool";

describe("a wrong clock", () => {
  it.each([20, -20])("that is %i minutes ahead leaves a server its time to join", async (ahead) => {
    const world = await createWorld({ pools: [pool()] });
    world.nodes.neverJoin(() => true);
    world.clockErrorMs = ahead * MINUTE;
    await world.start();
    world.provider.increaseSize("workers", 1);
    await world.pass(14 * MINUTE);
    expect(world.servers()).toHaveLength(1);
    await world.until(() => world.servers().length === 0, 2 * MINUTE);
  });

  it("that is ahead leaves a NotReady node its time to recover", async () => {
    const world = await createWorld({ pools: [pool({ min: 1 })] }, { staticNodes: 6 });
    world.clockErrorMs = HOUR;
    await world.start();
    await world.pass(3 * MINUTE);
    await world.nodes.goNotReady(world.poolNodes()[0].name);
    await world.pass(19 * MINUTE);
    expect(world.project.requests("POST /servers")).toHaveLength(1);
  });

  it.each([-5 * MINUTE, -2 * HOUR, 2 * HOUR])(
    "that steps by %i ms crosses no limit",
    async (ms) => {
      const world = await startWorld({ limits: { serverLimit: 5 }, pools: [pool()] });
      world.clockErrorMs = ms;
      await world.pass(20 * SECOND);
      world.project.addServer({ name: "other" });
      world.provider.increaseSize("workers", 2);
      await world.pass(MINUTE);
      expect([world.project.servers().length, world.poolNodes().length]).toEqual([5, 1]);
      expect(world.events("Standstill")).toEqual([]);
    },
  );
});

describe("another project's token", () => {
  async function twoProjects(document, options) {
    const world = await startWorld(document, options);
    const other = world.useOtherProject();
    world.tokenOf = world.project;
    const writes = () => other.requests().filter(({ route }) => !route.startsWith("GET"));
    const use = (project) => (world.tokenOf = project);
    return { world, other, writes, use };
  }

  it.each([3, 0])("takes no server as deleted, with %i static nodes", async (staticNodes) => {
    const { world, other, writes, use } = await twoProjects({ pools: [pool()] }, { staticNodes });
    await world.grow("workers", 1);
    use(other);
    world.provider.deleteNodes("workers", world.poolNodes());
    await world.pass(10 * MINUTE);
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/cluster's own project/);
    expect([world.poolNodes().length, writes()]).toEqual([1, []]);

    use(world.project);
    await world.until(() => world.servers().length + world.poolNodes().length === 0, 6 * MINUTE);
  });

  it("buys nothing after a start with it", async () => {
    const { world, other, writes, use } = await twoProjects({ pools: [pool({ min: 2 })] });
    await world.pass(3 * MINUTE);
    use(other);
    await world.crashAndRestart();
    await world.pass(20 * MINUTE);
    expect([world.poolNodes().length, writes()]).toEqual([2, []]);
    expect(world.events("Standstill")[0]).toMatch(/cluster's own project/);

    use(world.project);
    await world.until(() => world.provider.instances("workers").length === 2, MINUTE);
    await world.pass(5 * MINUTE);
    expect(world.servers()).toHaveLength(2);
  });

  it("buys nothing after a start with it, although every pool is empty", async () => {
    const { world, other, writes, use } = await twoProjects({ pools: [pool()] });
    use(other);
    await world.crashAndRestart();
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/Node static-1 is Ready/);
    expect(writes()).toEqual([]);
  });

  it("buys nothing from that project's catalog once the right token is back", async () => {
    const { world, other, use } = await twoProjects({ pools: [pool()] });
    use(other);
    await world.crashAndRestart();
    use(world.project);
    world.project.failRequests({ route: "GET /images", status: 502, times: 20 });
    await world.until(() => world.provider.group("workers").room.count > 0);
    await world.grow("workers", 1);
    expect(world.events("CreateFailed")).toEqual([]);
  });

  it("buys nothing from a catalog that was read while the token went away and came back", async () => {
    const { world, other, use } = await twoProjects({ pools: [pool()] });
    const lift = world.project.failRequests({ route: "GET /images", status: 502, times: Infinity });
    other.configure({ latencyMs: 20 * SECOND });
    world.fleet.offerings.refresh();
    await world.pass(SECOND / 10);
    use(other);
    await world.pass(5 * SECOND);
    use(world.project);
    lift();
    await world.pass(MINUTE);
    await world.grow("workers", 1);
    expect(world.events("CreateFailed")).toEqual([]);
  });

  it("loses no server that is still booting", async () => {
    const options = { staticNodes: 0, project: { bootMs: 10 * MINUTE } };
    const { world, other, writes, use } = await twoProjects({ pools: [pool({ min: 1 })] }, options);
    await world.pass(MINUTE);
    use(other);
    await world.pass(5 * MINUTE);
    expect([world.events("ServerLost"), writes()]).toEqual([[], []]);
  });

  it("buys no first server where the static nodes' servers are not", async () => {
    const { world, other, writes, use } = await twoProjects({ pools: [pool()] });
    use(other);
    world.provider.increaseSize("workers", 1);
    await world.pass(5 * MINUTE);
    expect(writes()).toEqual([]);
  });
});

describe("two Nodes of one server", () => {
  async function withTwin(ready) {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 1);
    const [live] = world.poolNodes();
    const { providerID, labels } = live;
    await create(world.api, node("twin", { providerID, labels, ready }));
    await world.pass(SECOND);
    return { world, live };
  }

  it("lose only the stale one when CA removes it", async () => {
    const { world, live } = await withTwin(false);
    world.provider.deleteNodes("workers", [{ ...live, name: "twin" }]);
    await world.pass(MINUTE);
    expect([world.servers().length, world.poolNodes().map(({ name }) => name)]).toEqual([
      1,
      [live.name],
    ]);
  });

  it("lose the stale one unasked, once the other cannot be Ready by oversight", async () => {
    const { world, live } = await withTwin(false);
    await world.pass(MINUTE);
    expect(world.poolNodes()).toHaveLength(2);
    await world.pass(MINUTE);
    expect(world.poolNodes().map(({ name }) => name)).toEqual([live.name]);
    expect(world.events("NodeRemoved")).toEqual([expect.stringContaining(`is now ${live.name}`)]);
  });

  it("keep their server while both are Ready", async () => {
    const { world } = await withTwin(true);
    for (const each of world.poolNodes()) {
      expect(() => world.provider.deleteNodes("workers", [each])).toThrow(/also Node/);
    }
    await world.pass(MINUTE);
    expect([world.servers().length, world.poolNodes().length]).toEqual([1, 2]);
  });

  it("keep their server if the second comes while its delete is held up", async () => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 1);
    const [{ name, providerID, labels }] = world.poolNodes();
    world.project.lockServer(world.servers()[0].id, MINUTE);
    world.provider.deleteNodes("workers", world.poolNodes());
    await world.pass(10 * SECOND);
    await world.nodes.goNotReady(name);
    await create(world.api, node("twin", { providerID, labels }));
    await world.pass(10 * MINUTE);
    expect(world.servers()).toHaveLength(1);
  });
});

describe.each([
  [
    "its pool label",
    (labels) => Object.fromEntries(Object.entries(labels).filter(([key]) => key !== POOL)),
  ],
  ["every label", () => ({})],
])("a server that has lost %s", (_, edit) => {
  it("is counted, reported and left alone, also after a restart", async () => {
    const world = await startWorld({ pools: [pool({ min: 1, max: 1 })] });
    await world.pass(3 * MINUTE);
    const [server] = world.servers();
    const { labels } = server;
    server.labels = edit(labels);
    await world.pass(5 * MINUTE);
    await world.crashAndRestart();
    await world.pass(2 * HOUR);
    expect(world.project.servers()).toHaveLength(4);
    expect(world.provider.group("workers").room).toMatchObject({ count: 0, limit: "max" });
    expect(world.fleet.billing.byPool.get("workers").hours).toBe(3);
    expect(world.events("ServerUnlabelled")[0]).toMatch(`${POOL}=workers`);
    expect(() => world.provider.deleteNodes("workers", world.poolNodes())).toThrow(/is not in/);

    server.labels = labels;
    await world.until(() => world.provider.instances("workers").length === 1, 3 * MINUTE);
  });
});

it("removes a deleted Node that a restore of etcd has brought back", async () => {
  const world = await startWorld({ limits: { maxNodesTotal: 5 }, pools: [pool()] });
  await world.grow("workers", 2);
  const [gone] = world.poolNodes();
  const object = world.api.objects("nodes").find(({ metadata }) => metadata.name === gone.name);
  world.provider.deleteNodes("workers", [gone]);
  await world.until(() => world.poolNodes().length === 1);

  world.process.kube.setFault("unreachable");
  await world.pass(SECOND);
  await create(world.api, { ...object, metadata: { ...object.metadata, resourceVersion: "" } });
  world.api.compact();
  world.process.kube.setFault(undefined);
  await world.until(() => world.poolNodes().length === 1, MINUTE);
});

it("does not blame a pool's settings for a server that is deleted by hand while it starts", async () => {
  const hetzner = { network: "net", subnet: "10.0.1.0/24" };
  const world = await startWorld({ pools: [pool({ hetzner })] });
  const route = "POST /servers/{id}/actions/attach_to_network";
  const lift = world.project.failRequests({ route, status: 502, times: Infinity });
  world.provider.increaseSize("workers", 1);
  await world.until(() => world.project.requests(route).length > 0);
  world.project.remove(world.servers()[0].id);
  lift();
  await world.until(() => world.events("ServerGivenUp").length > 0, MINUTE);
  expect(world.events("ServerGivenUp")[0]).toMatch(/someone else has deleted it/);
  expect(world.provider.group("workers").room).toMatchObject({ limit: "max" });
});
