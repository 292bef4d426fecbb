import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { httpExchange } from "../../src/hetzner/exchange.js";
import { listenProject } from "../../src/sandbox/hetzner/listen.js";
import { parseMoney } from "../../src/units/money.js";
import {
  failureOf,
  hetznerInProcess,
  hetznerOverHttp,
  hurriedClock,
  serverRequest,
} from "../support/hetzner.js";

const never = new AbortController().signal;

describe("over HTTP", () => {
  const overHttp = () =>
    hetznerOverHttp({ clock: hurriedClock(), client: { requestTimeoutMs: 3_600_000 } });

  it("takes a server from create to delete", async () => {
    const { api, project } = await overHttp();
    const image = project.addSnapshot({ architecture: "arm64" });
    const network = project.addNetwork("net");
    const [firewall, key] = [project.addFirewall("wall"), project.addSshKey("key")];
    const group = await api.createPlacementGroup("racks", { owner: "us" });

    const { server, actions } = await api.createServer(
      serverRequest({
        serverType: "cax21",
        location: "hel1",
        image: image.id,
        userData: "machine: {} # é",
        networkIds: [network.id],
        firewallIds: [firewall.id],
        sshKeyIds: [key.id],
        placementGroupId: group.id,
        publicIPv4: false,
      }),
    );
    await api.waitForActions(actions, never);
    await api.relabelServer(server.id, { pool: "b" });

    expect(await api.getServer(server.id)).toMatchObject({
      name: "prod-pool-a1",
      status: "running",
      location: "hel1",
      serverType: { name: "cax21", cores: 4, memoryGb: 8, diskGb: 80, architecture: "arm64" },
      imageId: image.id,
      ipv4: undefined,
      networkIds: [network.id],
      placementGroup: { id: group.id, name: "racks" },
    });
    expect((await api.findServer("prod-pool-a1")).labels).toEqual({ pool: "b" });
    expect(project.server(server.id)).toMatchObject({
      userData: "machine: {} # é",
      firewallIds: [firewall.id],
      sshKeyIds: [key.id],
    });
    expect(await api.listNetworks()).toMatchObject([
      {
        name: "net",
        serverIds: [server.id],
        subnets: [{ ipRange: "10.0.1.0/24", networkZone: "eu-central" }],
      },
    ]);
    expect(await api.listPlacementGroups()).toMatchObject([{ id: group.id, name: "racks" }]);
    expect(await api.listFirewalls()).toEqual([
      {
        id: firewall.id,
        name: "wall",
        labels: {},
        rules: [],
        selectors: [],
        serverIds: [server.id],
      },
    ]);

    await api.deleteServer(server.id);
    await api.deletePlacementGroup(group.id);
    expect([project.servers(), project.placementGroups()]).toEqual([[], []]);
  });

  it("adopts its server after the connection is reset", async () => {
    const { api, project } = await overHttp();
    project.loseReplies({ route: "POST /servers" });
    const { server } = await api.createServer(serverRequest());
    expect(project.servers().map(({ id }) => id)).toEqual([server.id]);
    expect(project.requests("POST /servers")).toMatchObject([{ status: 0 }]);
  });

  it("reads a compressed reply, and follows no redirect", async () => {
    const paths = [];
    const server = createServer(({ url, headers }, response) => {
      paths.push(url);
      response.writeHead(307, { "content-encoding": headers["accept-encoding"], location: "/b" });
      response.end(gzipSync('{"name":"Zoë"}'));
    });
    onTestFinished(() => void server.close());
    await once(server.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${server.address().port}/a`;
    const response = await httpExchange(
      { method: "GET", url, headers: {} },
      new AbortController().signal,
    );
    expect(response).toMatchObject({ status: 307, body: { name: "Zoë" } });
    expect(paths).toEqual(["/a"]);
  });

  it("knows that a refused connection made nothing", async () => {
    const closed = await listenProject(hetznerInProcess().project);
    await closed.close();
    const client = { endpoint: closed.endpoint, requestTimeoutMs: 3_600_000 };
    const { api } = await hetznerOverHttp({ clock: hurriedClock(), client });
    expect(await failureOf(api.createServer(serverRequest()))).toMatchObject({
      errorClass: "transient",
      outcomeUnknown: false,
      message: expect.stringContaining("ECONNREFUSED"),
    });
  });
});

it("reads exact net prices, stock flags and deprecation by location", async () => {
  const { api, project } = hetznerInProcess();
  const unavailableAfter = Date.UTC(2027, 2, 1);
  project.setStockFlag("cx43", "nbg1", false);
  project.deprecateType("cx43", "hel1", unavailableAfter);

  const cx43 = (await api.listServerTypes()).find(({ name }) => name === "cx43");
  expect(cx43.prices[0]).toEqual({
    location: "fsn1",
    hourly: parseMoney("0.0256"),
    monthly: parseMoney("15.99"),
  });
  expect(cx43.locations).toEqual([
    { name: "fsn1", available: true },
    { name: "nbg1", available: false },
    { name: "hel1", available: true, unavailableAfter },
  ]);
  const { currency, ipv4 } = await api.getPricing();
  expect([currency, ipv4[0].monthly]).toEqual(["EUR", parseMoney("0.50")]);
});

it("lists and deletes servers of a type that has left the catalogue", async () => {
  const { api, project } = hetznerInProcess();
  const { id } = project.addServer({ serverType: "cx33" });
  project.retireType("cx33");
  expect((await api.listServerTypes()).map(({ name }) => name)).not.toContain("cx33");
  expect(await api.listServers()).toMatchObject([{ id, serverType: { name: "cx33", cores: 4 } }]);
  await api.deleteServer(id);
  expect(project.servers()).toEqual([]);
});

it("pins a subnet, and repeats an attach that is locked", async () => {
  const { api, project, clock } = hetznerInProcess();
  const network = project.addNetwork("net", { subnets: ["10.0.1.0/24", "10.0.2.0/24"] });
  const { server, actions } = await api.createServer(serverRequest({ start: false }));
  await clock.run(api.waitForActions(actions, never));
  project.lockServer(server.id, 2000);

  const attach = await clock.run(api.attachToNetwork(server.id, network.id, "10.0.1.0/24"));
  await clock.run(api.waitForActions([attach], never));

  expect(project.requests("POST /servers/{id}/actions/attach_to_network")[0].status).toBe(423);
  expect(project.server(server.id)).toMatchObject({
    status: "off",
    networks: [{ ip: "10.0.1.2" }],
  });
  expect(await api.attachToNetwork(server.id, network.id)).toBeUndefined();
});

it("makes a snapshot by way of the rescue system", async () => {
  const { api, project, clock } = hetznerInProcess();
  const finish = async (action) => clock.run(api.waitForActions([await action], never));
  const changes = [];
  project.onMachine((_, change) => changes.push(change));
  const key = await api.createSshKey({
    name: "builder",
    publicKey: "ssh-ed25519 AAAA",
    labels: {},
  });
  const { server, actions } = await api.createServer(serverRequest({ start: false }));
  await finish(actions[0]);
  await finish(api.enableRescue(server.id, key.id));
  await finish(api.powerOn(server.id));
  await finish(api.powerOff(server.id));
  const labels = { "hetzner-autoscaler/talos": "v1.13.1" };
  const { image, action } = await api.createSnapshot(server.id, { description: "Talos", labels });
  await finish(action);

  expect(changes).not.toContain("booted");
  expect(project.snapshots()).toMatchObject([{ talosVersion: "v1.13.1" }]);
  expect(await api.listImages(["snapshot"])).toMatchObject([
    { id: image.id, name: "", status: "available", diskGb: 40, labels },
  ]);
  expect(await api.listImages(["snapshot", "system"])).toHaveLength(3);

  await api.deleteImage(image.id);
  await api.deleteSshKey(key.id);
  expect([await api.listImages(["snapshot"]), await api.listSshKeys()]).toEqual([[], []]);
});

it("counts what Hetzner does not know as gone, but not what a proxy does not know", async () => {
  const { api, project } = hetznerInProcess();
  await expect(api.deleteServer(7)).resolves.toBeUndefined();
  await expect(api.getServer(7)).resolves.toBeUndefined();

  project.failRequests({ status: 404, times: 2 });
  expect(await failureOf(api.getServer(7))).toMatchObject({ code: "http_404" });
  expect(await failureOf(api.deleteServer(7))).toMatchObject({ code: "http_404" });
});

describe.each([
  [200, undefined],
  [200, { ok: true }],
  [204, undefined],
  [404, undefined],
  [404, { message: "no route" }],
])("an answer that is not Hetzner's (%i, %j)", (status, body) => {
  it.each([
    ["deleteServer", 7],
    ["deleteImage", 7],
    ["deleteSshKey", 7],
    ["deletePlacementGroup", 7],
    ["relabelServer", 7, {}],
    ["getServer", 7],
    ["powerOn", 7],
    ["listServers"],
  ])("fails %s", async (call, ...args) => {
    const exchange = async () => ({ status, headers: {}, body });
    const { api, clock } = hetznerInProcess({ client: { exchange } });
    const error = await failureOf(clock.run(api[call](...args)));
    expect(error.message).toMatch(/did not come from Hetzner's API|cannot be read/);
  });
});

it.each([200, 204])("deletes again after a gateway's page with status %i", async (status) => {
  const { api, project, clock } = hetznerInProcess();
  const [server, image] = [project.addServer(), project.addSnapshot()];
  project.failRequests({ status, times: 2 });
  await clock.run(Promise.all([api.deleteServer(server.id), api.deleteImage(image.id)]));
  expect([project.servers(), project.snapshots()]).toEqual([[], []]);
});

it("sorts every list but that of the server types, which takes no sort", async () => {
  const { api, project } = hetznerInProcess();
  await Promise.all([api.listServerTypes(), api.listServers()]);
  expect(project.requests().map(({ query }) => query.get("sort"))).toEqual([null, "id:asc"]);
});

it("reads a firewall that has no labels", async () => {
  const { api, project } = hetznerInProcess();
  project.addFirewall("wall");
  expect(await api.listFirewalls()).toMatchObject([{ name: "wall", labels: {} }]);
});

it.each(["create", "restart"])("masks and cuts the error of an action after a %s", async (when) => {
  const { api, project, clock } = hetznerInProcess();
  const userData = "token: abcdef.0123456789abcdef\npassword: open sesame";
  const message = `bad ${project.token} in ${userData} ${"x ".repeat(5000)}`;
  project.failActions({ command: "create_server", error: { code: "action_failed", message } });
  const created = await api.createServer(serverRequest({ userData }));
  const actions =
    when === "create" ? created.actions : await api.listServerActions(created.server.id);

  const error = await failureOf(
    clock.run(api.waitForActions(actions, new AbortController().signal)),
  );
  expect(error.message).toMatch(/^Hetzner action create_server failed: bad \[redacted\]/);
  expect(error.message).not.toMatch(
    when === "create" ? /sandbox0|abcdef|sesame/ : /sandbox0|abcdef/,
  );
  expect(error.message.length).toBeLessThan(700);
});
