import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { WORKER_SECRETS } from "../support/config.js";
import { madeUpNode, startStandInAutoscaler } from "../support/stand-in-autoscaler.js";
import { createWorld, pool, startWorld } from "../support/world.js";

const creates = (world) => world.project.requests("POST /servers").length;
const failures = (world, id) => world.provider.instances(id).filter(({ failure }) => failure);
const twoPools = [pool(), pool({ name: "other", serverType: "cx53" })];

describe("a sold-out offering", () => {
  it("costs one create, fails the batch as out of resources, and leaves other pools alone", async () => {
    const world = await startWorld({ pools: twoPools });
    world.project.setStock("cx43", "fsn1", 0);
    world.provider.increaseSize("workers", 3);
    await world.pass(SECOND);

    expect(creates(world)).toBe(1);
    const failed = failures(world, "workers");
    expect(failed.map(({ state, failure }) => [state, failure.outOfResources])).toEqual(
      Array(3).fill(["creating", true]),
    );
    expect(new Set(failed.map(({ id }) => id)).size).toBe(3);
    expect(world.provider.group("workers")).toMatchObject({ targetSize: 3, maxSize: 3 });
    expect(world.events("CreateFailed")).toEqual([
      expect.stringMatching(/cx43 is sold out in fsn1/),
    ]);

    const madeUp = failed.map(({ id }) => madeUpNode(id, "create-error"));
    expect(world.provider.groupOf(madeUp[0]).id).toBe("workers");
    world.provider.deleteNodes("workers", madeUp);
    expect(world.provider.group("workers")).toMatchObject({ targetSize: 0, maxSize: 0 });
    await world.grow("other", 1);
    expect(world.servers("other")).toHaveLength(1);
  });

  it("keeps the servers that it did get, and has room again after a few minutes", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.project.setStock("cx43", "fsn1", 1);
    world.provider.increaseSize("workers", 3);
    await world.pass(2 * MINUTE);
    expect(world.poolNodes()).toHaveLength(1);
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/sold out/);

    world.project.setStock("cx43", "fsn1", Infinity);
    await world.pass(4 * MINUTE);
    expect(failures(world, "workers")).toEqual([]);
    await world.grow("workers", 1);
    expect(world.servers()).toHaveLength(2);
  });

  it("is still tried when only Hetzner's flag says so", async () => {
    const world = await createWorld({ pools: [pool()] });
    world.project.setStockFlag("cx43", "fsn1", false);
    await world.start();
    expect(world.provider.group("workers").flaggedUnavailable).toBe(true);
    await world.grow("workers", 1);
    expect(world.servers()).toHaveLength(1);
  });

  it("makes min go to the fallback, which shares the pool's max and has its own site", async () => {
    const fallbacks = [{ location: "nbg1" }];
    const world = await createWorld({
      pools: [pool({ min: 2, max: 3, fallbacks, placement: {} })],
    });
    world.project.setStock("cx43", "fsn1", 0);
    await world.start();
    await world.pass(6 * MINUTE);

    const zones = world.poolNodes().map(({ labels }) => labels["topology.kubernetes.io/zone"]);
    expect(zones).toEqual(["hetzner-nbg1", "hetzner-nbg1"]);
    expect(creates(world)).toBe(3);
    expect(world.provider.groups().map(({ id, maxSize }) => [id, maxSize])).toEqual([
      ["workers", 1],
      ["workers/cx43/nbg1", 3],
    ]);
  });
});

it("stops every pool for a while when the account's quota is spent, and names it", async () => {
  const world = await startWorld({ pools: twoPools }, { project: { quota: { servers: 3 } } });
  world.provider.increaseSize("workers", 2);
  await world.pass(SECOND);
  expect(() => world.provider.increaseSize("other", 1)).toThrow(/account's quota is spent/);
  await world.pass(3 * MINUTE);
  expect(world.provider.group("other").maxSize).toBe(4);
});

it.each([
  [{ dedicatedCores: 4 }, "db", ["db"]],
  [{ sharedCores: 12 }, "workers", ["workers"]],
  [{ primaryIps: 6 }, "workers", ["db", "workers", "small", "small-db"]],
])("pauses only the pools that need what the quota %j limits", async (quota, asked, paused) => {
  const hetzner = { network: "private", publicIPv4: false, publicIPv6: false };
  const pools = [
    pool({ name: "db", serverType: "ccx33" }),
    pool(),
    pool({ name: "small", serverType: "cx23" }),
    pool({ name: "small-db", serverType: "ccx13" }),
    pool({ name: "private", serverType: "cx23", hetzner }),
  ];
  const world = await startWorld({ pools }, { project: { quota } });
  world.provider.increaseSize(asked, 1);
  await world.pass(SECOND);
  const stopped = world.provider.groups().filter(({ room }) => room.limit === "quota");
  expect(stopped.map(({ id }) => id)).toEqual(paused);
});

it("shows Hetzner's words for a step of the start that keeps failing", async () => {
  const hetzner = { network: "private", subnet: "10.0.2.0/24" };
  const world = await startWorld({ pools: [pool({ hetzner })] });
  const route = "POST /servers/{id}/actions/attach_to_network";
  world.project.failRequests({ route, code: "unavailable", times: Infinity });
  world.provider.increaseSize("workers", 1);
  await world.pass(3 * MINUTE);
  expect(world.events("StartFailing")).toEqual([expect.stringMatching(/attach.*unavailable/)]);
});

it("cancels only CA's own orders when CA lowers a target size", async () => {
  const world = await startWorld({ pools: [pool()] });
  world.provider.increaseSize("workers", 1);
  world.fleet.order("workers", 1, { demand: "database" });
  world.provider.decreaseTargetSize("workers", -2);
  await world.pass(MINUTE);
  expect(world.servers().map(({ labels }) => labels["hetzner-autoscaler/demand"])).toEqual([
    "database",
  ]);
});

it.each([
  ["maintenance", 70],
  ["unavailable", 300],
])("slows its creates while they keep failing with %s", async (code, mostCreates) => {
  const world = await createWorld({ pools: [pool({ min: 4 })] });
  const lift = world.project.failRequests({ route: "POST /servers", code, times: Infinity });
  await world.start();
  startStandInAutoscaler(world);
  await world.pass(HOUR);
  expect(creates(world)).toBeLessThan(mostCreates);
  expect(world.events("PoolStopped")[0]).toMatch(/keeps failing to make a cx43 in fsn1/);
  lift();
  await world.until(() => world.servers().length === 4, 2 * MINUTE);
});

describe("a create without a clear answer", () => {
  const route = "POST /servers";
  it.each([
    ["a reset", (project) => project.loseReplies({ route })],
    ["silence", (project) => project.loseReplies({ route, hang: true })],
    ["a late effect", (project) => project.delayEffects({ route, delayMs: 20 * SECOND })],
    ["only late effects", (project) => project.delayEffects({ route, delayMs: 40_000, times: 9 })],
  ])("gives one server after %s", async (_, fault) => {
    const world = await startWorld({ pools: [pool({ max: 1 })] });
    fault(world.project);
    await world.grow("workers", 1);
    await world.pass(5 * MINUTE);
    expect(world.servers()).toHaveLength(1);
    expect(world.provider.instances("workers")).toEqual([
      { id: `hcloud://${world.servers()[0].id}`, state: "running" },
    ]);
  });

  it("holds its room until a look-up shows that it made nothing", async () => {
    const world = await startWorld({ pools: [pool({ max: 1 })] });
    world.project.failRequests({ route, status: 500, code: "server_error", times: Infinity });
    world.provider.increaseSize("workers", 1);
    await world.pass(MINUTE);
    expect(world.provider.group("workers").room.count).toBe(0);
    await world.until(() => failures(world, "workers").length === 1, 2 * MINUTE);
    expect(world.provider.group("workers").room.count).toBe(1);
  });

  it("does not free its room on the word of one look-up", async () => {
    const world = await startWorld({ pools: [pool({ max: 1 })] });
    world.project.delayEffects({ route, delayMs: 25 * SECOND, times: Infinity });
    let reveal;
    world.project.onServer(({ id }) => (reveal = world.project.hideServer(id)));
    world.nodes.neverJoin(() => true);
    world.provider.increaseSize("workers", 1);
    await world.pass(50 * SECOND);
    reveal();
    await world.pass(30 * SECOND);
    expect(world.provider.instances("workers")).toEqual([
      { id: `hcloud://${world.servers()[0].id}`, state: "creating" },
    ]);
  });

  it("keeps the name taken until the first try can no longer land", async () => {
    const world = await startWorld({ pools: [pool({ max: 1 })] });
    world.project.delayEffects({ route, delayMs: 25 * SECOND });
    world.nodes.neverJoin(() => true);
    world.provider.increaseSize("workers", 1);
    await world.until(() => world.servers().length === 1);
    const [{ id }] = world.provider.instances("workers");
    world.provider.deleteNodes("workers", [madeUpNode(id)]);
    await world.pass(100 * SECOND);
    expect(world.servers().length).toBe(0);
  });
});

describe("after the 201", () => {
  it.each([
    { command: "create_server" },
    { command: "create_server", removesServer: true },
    { command: "start_server" },
    { command: "attach_to_network" },
  ])("a failed action is cleaned up and becomes a failed instance: %j", async (fault) => {
    const world = await startWorld({ hetzner: { network: "net" }, pools: [pool()] });
    world.project.failActions(fault);
    world.provider.increaseSize("workers", 1);
    await world.pass(2 * MINUTE);
    expect(world.servers()).toEqual([]);
    expect(world.provider.instances("workers")).toMatchObject([
      { failure: { message: expect.stringContaining(fault.command), outOfResources: false } },
    ]);
  });

  it.each(["action_failed", "resource_unavailable", "resource_limit_exceeded"])(
    "%s bills an hour each time, so the pool backs off",
    async (code) => {
      const world = await createWorld({ pools: [pool({ min: 1 })] });
      const error = { code, message: "no" };
      world.project.failActions({ command: "start_server", times: Infinity, error });
      await world.start();
      await world.pass(2 * HOUR);
      // At once, again, and then after pauses of 10, 20 and 40 minutes.
      expect(creates(world)).toBe(5);
    },
  );

  it.each([270 * SECOND, 8 * MINUTE])("a boot of %i ms is not a failure", async (bootMs) => {
    const world = await startWorld({ pools: [pool()] }, { project: { bootMs } });
    await world.grow("workers", 1);
    expect(creates(world)).toBe(1);
    expect(world.poolNodes()).toHaveLength(1);
  });

  it("a create that never ends is given up at the join timeout", async () => {
    const world = await startWorld({ pools: [pool()] });
    world.project.stallActions({ command: "create_server" });
    world.provider.increaseSize("workers", 1);
    await world.pass(14 * MINUTE);
    expect(world.servers()).toHaveLength(1);
    await world.pass(2 * MINUTE);
    expect(world.servers()).toEqual([]);
  });
});

describe("an outage", () => {
  it.each([
    { status: 503, code: "unavailable" },
    { status: 429, code: "rate_limit_exceeded" },
    { status: 401, code: "unauthorized" },
  ])("with $status leaves reads served, deletes nothing and ends by itself", async (error) => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 1);
    world.nodes.neverJoin(() => true);
    world.provider.increaseSize("workers", 1);
    await world.pass(5 * SECOND);
    const before = world.provider.instances("workers");

    const lift = world.project.failRequests({ ...error, times: Infinity });
    await world.pass(30 * MINUTE);
    expect(world.provider.instances("workers")).toEqual(before);
    expect(world.provider.group("workers")).toMatchObject({ minSize: 2, maxSize: 2 });
    expect(world.project.requests("DELETE /servers/{id}")).toEqual([]);
    expect(world.events("Standstill")[0]).toMatch(/Hetzner/);

    lift();
    await world.until(
      () => world.servers().length === 1 && world.fleet.snapshot().members.length === 1,
    );
    expect(world.provider.group("workers").room.count).toBe(3);
  });

  it("at start leaves the provider not ready, with the reason, until it is over", async () => {
    const world = await createWorld({ pools: [pool()] });
    const lift = world.project.failRequests({ status: 401, code: "unauthorized", times: Infinity });
    const { leadership } = world.spawn();
    await world.pass(MINUTE);
    expect(world.provider).toBeUndefined();
    expect(leadership.whyNotReady).toMatch(/could not load.*unauthorized/);
    lift();
    await world.until(() => world.provider, MINUTE);
  });

  it("of the lists alone loses no server: a look-up has to confirm it", async () => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 1);
    world.project.hideServer(world.servers()[0].id);
    await world.pass(HOUR);
    expect(world.provider.group("workers").targetSize).toBe(1);
    expect(world.poolNodes()).toHaveLength(1);
  });
});

it("lets no secret into the log or the Events, even when Hetzner quotes them", async () => {
  const world = await startWorld({ pools: [pool()] });
  await world.grow("workers", 1);
  const { userData } = world.servers()[0];
  const message = `${world.project.token} ${userData}`;
  world.project.failRequests({
    route: "POST /servers",
    status: 422,
    code: "invalid_input",
    message,
  });
  world.provider.increaseSize("workers", 1);
  await world.pass(MINUTE);

  const said = JSON.stringify([
    world.logs,
    world.api.objects("events"),
    failures(world, "workers"),
  ]);
  expect(said).toContain("invalid_input");
  for (const secret of [...WORKER_SECRETS, world.project.token.slice(0, 32)]) {
    expect(said).not.toContain(secret);
  }
});

it("writes its notes again when their ConfigMap is deleted", async () => {
  const world = await startWorld({ pools: [pool({ min: 1 })] });
  await world.pass(5 * MINUTE);
  await world.crashAndRestart();
  await world.pass(MINUTE);
  const before = await world.cluster.readState();
  await world.api.request("DELETE", "/api/v1/namespaces/kube-system/configmaps/hetzner-autoscaler");
  await world.pass(15 * SECOND);
  expect(before).toHaveProperty(["capacities.v1"]);
  expect(await world.cluster.readState()).toEqual(before);
});

it.each([200, 204, 404])(
  "keeps counting a server whose delete a gateway answers with %i",
  async (status) => {
    const world = await startWorld({ pools: [pool({ max: 1 })] });
    await world.grow("workers", 1);
    const lift = world.project.failRequests({
      route: "DELETE /servers/{id}",
      status,
      times: Infinity,
    });
    world.provider.deleteNodes("workers", world.poolNodes());
    await world.pass(MINUTE);
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/max is 1/);
    expect(world.events("DeleteFailed")).not.toEqual([]);
    lift();
    await world.until(() => world.servers().length === 0);
  },
);

it("counts the server that a late try has made in place of one whose create failed", async () => {
  const world = await startWorld({ pools: [pool({ max: 1 })] });
  world.project.failRequests({ route: "POST /servers", status: 504, times: 1 });
  world.project.failActions({ command: "create_server" });
  world.provider.increaseSize("workers", 1);
  await world.until(() => world.servers().length === 1);
  const [{ id, name, labels }] = world.servers();
  await world.until(() => world.events("ServerGivenUp").length === 1);
  world.project.remove(id);
  world.project.addServer({ name, labels, serverType: "cx43" });
  for (let second = 0; second < 150; second++) {
    await world.pass(SECOND);
    expect(world.provider.group("workers").room.count).toBe(1 - world.servers().length);
  }
});
