import { describe, expect, it } from "vitest";
import { failureOf, hetznerInProcess, serverRequest } from "../../support/hetzner.js";

function setUp(options = {}) {
  const hetzner = hetznerInProcess(options);
  let count = 0;
  const create = async (request = {}) =>
    (await hetzner.api.createServer(serverRequest({ name: `s${++count}`, ...request }))).server;
  const outcomes = async (id) =>
    (await hetzner.api.listServerActions(id)).map(({ command, status }) => `${command} ${status}`);
  return { ...hetzner, create, outcomes };
}

describe("a server", () => {
  it("boots what its image holds after the boot time, and is seen to stop and go", async () => {
    const { project, clock, create } = setUp({ bootMs: 20_000 });
    const start = clock.now();
    const seen = [];
    project.onServer((_, change) => seen.push([change, project.servers().length]));
    project.onMachine((it, change) =>
      seen.push([change, clock.now() - start, it.talosVersion, it.userData]),
    );
    const image = project.addSnapshot({
      labels: { talos_version: "v1.13.0" },
      talosVersion: "v1.11.0",
    });

    const { id } = await create({ image: image.id, userData: "config" });
    await clock.advance(25_000);
    project.setPower(id, "off");
    project.remove(id);

    expect(id).toBeGreaterThan(2 ** 32);
    expect(seen).toEqual([
      ["created", 1],
      ["booted", 20_000, "v1.11.0", "config"],
      ["stopped", 25_000, "v1.11.0", "config"],
      ["deleted", 0],
      ["deleted", 25_000, "v1.11.0", "config"],
    ]);
  });

  it.each(["create_server", "attach_to_network", "start_server"])(
    "stays off when %s fails",
    async (command) => {
      const { project, clock, create, outcomes } = setUp();
      project.failActions({ command });
      const { id } = await create({ networkIds: [project.addNetwork("net").id] });
      await clock.advance(60_000);
      expect(project.server(id).status).toBe("off");
      expect(await outcomes(id)).toEqual(
        expect.arrayContaining([`${command} error`, "start_server error"]),
      );
    },
  );

  it("can be removed by Hetzner when its create fails", async () => {
    const { project, clock, create } = setUp();
    project.failActions({ command: "create_server", removesServer: true });
    await create();
    await clock.advance(60_000);
    expect(project.servers()).toEqual([]);
  });

  it("never boots when its create stalls", async () => {
    const { project, clock, create, outcomes } = setUp();
    project.stallActions({ command: "create_server" });
    const { id } = await create();
    await clock.advance(3_600_000);
    expect(project.server(id).status).toBe("initializing");
    expect(await outcomes(id)).toEqual(["create_server running", "start_server running"]);
  });

  it("does not boot after it was deleted", async () => {
    const { api, project, clock, create } = setUp();
    const changes = [];
    project.onMachine((_, change) => changes.push(change));
    await api.deleteServer((await create()).id);
    await clock.advance(60_000);
    expect(changes).toEqual(["deleted"]);
  });

  it("can be locked against deletion while it is made, or protected", async () => {
    const { api, project, clock, create } = setUp({ locksDeletes: true, bootMs: 60_000 });
    const [busy, guarded] = [await create(), project.addServer({ protected: true })];
    expect((await failureOf(clock.run(api.deleteServer(busy.id)))).code).toBe("locked");
    expect((await failureOf(api.deleteServer(guarded.id))).code).toBe("protected");
  });
});

describe("a create", () => {
  it("follows the stock and not the flag", async () => {
    const { project, create } = setUp();
    project.setStockFlag("cx23", "fsn1", false);
    project.setStock("cx23", "fsn1", 1);
    await create();
    expect((await failureOf(create())).code).toBe("resource_unavailable");
    expect((await create({ location: "nbg1" })).location).toBe("nbg1");
  });

  it("works for a deprecated type until its last day", async () => {
    const { project, clock, create } = setUp();
    project.deprecateType("cx23", "fsn1", clock.now() + 1000);
    await create();
    await clock.advance(1000);
    await expect(create()).rejects.toThrow("unsupported location for server type");
  });

  it.each([
    [{ servers: 1 }, "cx23", "server limit"],
    [{ sharedCores: 3 }, "cx23", "shared core limit"],
    [{ dedicatedCores: 3 }, "ccx13", "dedicated core limit"],
    [{ primaryIps: 3 }, "cx23", "Primary IP limit"],
  ])("counts strangers' servers against the quota %j", async (quota, serverType, message) => {
    const { project, create } = setUp({ quota });
    const { id } = project.addServer({ serverType });
    await expect(create({ serverType })).rejects.toThrow(message);
    project.remove(id);
    await create({ serverType });
  });

  it.each([
    [() => ({ name: "not_a_host" }), "'name'"],
    [() => ({ labels: { at: "12:00" } }), "'labels'"],
    [() => ({ labels: { "hetzner.cloud/x": "y" } }), "'labels'"],
    [() => ({ serverType: "cx22" }), "'server_type'"],
    [() => ({ location: "ash" }), "unsupported location"],
    [() => ({ firewallIds: [9] }), "'firewalls'"],
    [() => ({ publicIPv4: false, publicIPv6: false }), "no network interface"],
    [(project) => ({ image: project.addSnapshot({ architecture: "arm64" }).id }), "'image'"],
    [(project) => ({ image: project.addSnapshot({ diskGb: 80 }).id }), "image disk is bigger"],
    [
      (project) => ({ networkIds: [project.addNetwork("n", { networkZone: "us-east" }).id] }),
      "no_subnet_available",
    ],
  ])("is refused and leaves nothing: case %#", async (request, message) => {
    const { project, clock, create } = setUp();
    await expect(clock.run(create(request(project)))).rejects.toThrow(message);
    expect(project.servers()).toEqual([]);
  });

  it("cannot be the eleventh in a placement group", async () => {
    const { project, create } = setUp();
    const placementGroupId = project.addPlacementGroup("racks").id;
    for (let n = 0; n < 9; n++) project.addServer({ placementGroupId });
    await create({ placementGroupId });
    await expect(create({ placementGroupId })).rejects.toThrow("contains already 10 servers");
  });

  it("cannot be the 101st in a network, whether the request or the action says so", async () => {
    const { project, clock, create, outcomes } = setUp();
    const networkIds = [project.addNetwork("net").id];
    for (let n = 0; n < 99; n++) project.addServer({ networkIds });
    await create({ networkIds });
    await expect(create({ networkIds })).rejects.toThrow("network server limit");

    project.configure({ fullNetworkFails: "action" });
    const { id } = await create({ networkIds });
    await clock.advance(60_000);
    expect(await outcomes(id)).toContain("attach_to_network error");
  });

  it("lands in the newest subnet", async () => {
    const { project, create } = setUp();
    const network = project.addNetwork("net", { subnets: ["10.0.1.0/24", "10.0.2.0/24"] });
    const { id } = await create({ networkIds: [network.id] });
    expect(project.server(id).networks).toMatchObject([{ ip: "10.0.2.2" }]);
  });

  it("can take effect after its caller has given up", async () => {
    const { project, clock } = setUp();
    project.delayEffects({ route: "POST /servers", delayMs: 40_000 });
    const reply = await project.exchange(
      {
        method: "POST",
        url: `${project.endpoint}/servers`,
        headers: { authorization: `Bearer ${project.token}` },
        body: { name: "late", server_type: "cx23", image: "ubuntu-24.04" },
      },
      new AbortController().signal,
    );
    expect([reply.status, project.servers()]).toEqual([504, []]);
    await clock.advance(40_000);
    expect(project.servers()).toMatchObject([{ name: "late" }]);
  });
});

it("can list servers as they were a while ago, while a direct read is true", async () => {
  const { api, project, clock, create } = setUp({ listLagMs: 10_000 });
  const names = async () => (await api.listServers()).map(({ name }) => name);
  const old = project.addServer({ name: "old" });
  await clock.advance(10_000);
  project.remove(old.id);
  await create({ name: "new" });

  expect([await names(), await api.getServer(old.id)]).toEqual([["old"], undefined]);
  await clock.advance(10_000);
  expect(await names()).toEqual(["new"]);
});

it("hides a server from lists until the fault is lifted", async () => {
  const { api, project } = setUp();
  const lift = project.hideServer(project.addServer().id);
  expect(await api.listServers()).toEqual([]);
  lift();
  expect(await api.listServers()).toHaveLength(1);
});

it("changes and withdraws prices", async () => {
  const { api, project } = setUp();
  project.setPrice("cx23", "fsn1", undefined);
  project.setPrice("cx23", "nbg1", { hourly: 0.01, monthly: 7 });
  const { prices } = (await api.listServerTypes()).find(({ name }) => name === "cx23");
  expect(prices[0]).toEqual({ location: "nbg1", hourly: 100_000_000n, monthly: 70_000_000_000n });
});

it("refuses a fault for a route that does not exist", () => {
  expect(() => setUp().project.failRequests({ route: "POST /server" })).toThrow(
    "route POST /server",
  );
});
