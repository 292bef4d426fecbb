import { expect, it } from "vitest";
import { VirtualClock } from "../../support/virtual-clock.js";
import { hetznerOverHttp } from "../../support/hetzner.js";

// These speak plain HTTP, as a client other than ours would.
async function setUp() {
  const clock = new VirtualClock();
  const { project, endpoint } = await hetznerOverHttp({ clock });
  async function call(path, init = {}) {
    const headers = { authorization: `Bearer ${project.token}` };
    const response = await fetch(endpoint + path, { headers, ...init });
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: text && JSON.parse(text) };
  }
  return { project, clock, call };
}

it("answers the calls of the cluster-autoscaler's own Hetzner provider", async () => {
  const { project, clock, call } = await setUp();
  project.addSnapshot({ createdAt: clock.now() - 1000 });
  const newest = project.addSnapshot();
  project.addSnapshot({ architecture: "arm64" });
  project.addSnapshot({ labels: { os: "other" } });
  const network = project.addNetwork("net");
  const filters = "type=snapshot&status=available&architecture=x86&sort=created%3Adesc";

  expect((await call("/images?name=os%3Dtalos&architecture=x86")).body.images).toEqual([]);
  const { images } = (await call(`/images?${filters}&label_selector=os%3Dtalos`)).body;
  expect(images).toMatchObject([{ id: newest.id, name: null }, {}]);
  expect((await call("/networks?name=net")).body.networks).toMatchObject([{ id: network.id }]);
  expect((await call(`/images/${newest.id}`)).body.image.architecture).toBe("x86");
  expect((await call("/images/1")).body.error).toMatchObject({
    code: "not_found",
    message: "image not found",
  });

  const order = {
    name: "a",
    server_type: 116,
    image: newest.id,
    location: "fsn1",
    networks: [network.id],
  };
  const { status, body } = await call("/servers", { method: "POST", body: JSON.stringify(order) });
  expect(status).toBe(201);
  expect(body).toMatchObject({
    server: { status: "initializing", server_type: { name: "cx43" }, private_net: [] },
    action: { command: "create_server", status: "running", finished: null },
    next_actions: [{ command: "attach_to_network" }, { command: "start_server" }],
    root_password: expect.any(String),
  });
  expect(body.server).not.toHaveProperty("datacenter");
});

it("pages by 25, or by 50 at most", async () => {
  const { project, call } = await setUp();
  for (let n = 0; n < 60; n++) project.addServer();
  expect((await call("/servers?page=x")).body.servers).toHaveLength(25);
  expect((await call("/servers?page=2&per_page=99")).body.meta.pagination).toEqual({
    page: 2,
    per_page: 50,
    previous_page: 1,
    next_page: null,
    last_page: 2,
    total_entries: 60,
  });
});

it("refunds one request a second, and quotes half of the token in a 429", async () => {
  const { project, clock, call } = await setUp();
  project.setRateLimit({ remaining: 1 });
  expect((await call("/pricing", { headers: {} })).status).toBe(401);

  const { status, headers, body } = await call("/pricing");
  expect([status, headers.get("ratelimit-remaining")]).toEqual([429, "0"]);
  expect(Number(headers.get("ratelimit-reset"))).toBe(clock.now() / 1000 + 3600);
  expect(body.error.message).toContain(project.token.slice(0, 32));

  await clock.advance(1000);
  expect([(await call("/pricing")).status, (await call("/pricing")).status]).toEqual([200, 429]);
});

it.each([
  ["/datacenters", {}, 410],
  ["/nothing", {}, 404],
  ["/actions", {}, 422],
  ["/servers?label_selector=a+b", {}, 422],
  ["/servers", { method: "POST", body: "{" }, 400],
  ["/servers", { method: "POST", body: "null" }, 422],
])("answers %s %j with %i", async (path, init, status) => {
  const { call } = await setUp();
  expect(await call(path, init)).toMatchObject({
    status,
    body: { error: { code: expect.any(String) } },
  });
});

it("prices floating IPs, without which hcloud-go panics", async () => {
  const { endpoint, project } = await hetznerOverHttp();
  const headers = { authorization: `Bearer ${project.token}` };
  const { pricing } = await (await fetch(`${endpoint}/pricing`, { headers })).json();
  expect(pricing.floating_ips[0].prices[0].price_monthly.net).toMatch(/^3\./);
});
