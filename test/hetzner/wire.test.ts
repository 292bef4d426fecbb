import { expect, it } from "vitest";
import { failureOf, hetznerInProcess } from "../support/hetzner.js";

const type = { id: 1, name: "cx99", cores: 1, memory: 0.5, disk: 10, architecture: "x86" };
const server = {
  id: Number.MAX_SAFE_INTEGER,
  name: "a",
  status: "hibernating",
  created: "2026-12-01T10:00:00+01:00",
  labels: { constructor: "x" },
  location: { name: "new1" },
  server_type: type,
};

function answering(body) {
  return hetznerInProcess({
    client: { exchange: async () => ({ status: 200, headers: {}, body }) },
  });
}

it("reads a server with few fields, unknown fields and an unknown status", async () => {
  const { api } = answering({
    servers: [{ ...server, novelty: {}, private_net: [{}], image: null }],
  });
  expect(await api.listServers()).toMatchObject([
    {
      id: Number.MAX_SAFE_INTEGER,
      status: "hibernating",
      createdAt: Date.UTC(2026, 11, 1, 9),
      labels: { constructor: "x" },
      location: "new1",
      networkIds: [],
      serverType: { memoryGb: 0.5, prices: [], locations: [] },
    },
  ]);
});

it("leaves out a price that it cannot read", async () => {
  const price = (location, net) => ({ location, price_hourly: { net }, price_monthly: { net } });
  const prices = [price("fsn1", "n/a"), price("nbg1", "1.5"), price("hel1", null)];
  const [read] = await answering({ server_types: [{ ...type, prices }] }).api.listServerTypes();
  expect(read.prices.map(({ location }) => location)).toEqual(["nbg1"]);
});

it("uses the type's deprecation only where a location says nothing", async () => {
  const deprecation = { unavailable_after: "2027-01-01T00:00:00Z" };
  const locations = [{ name: "fsn1" }, { name: "nbg1", deprecation: null }];
  const { api } = answering({ server_types: [{ ...type, deprecation, locations }] });
  const [read] = await api.listServerTypes();
  expect(read.locations.map((it) => it.unavailableAfter)).toEqual([
    Date.UTC(2027, 0, 1),
    undefined,
  ]);
});

it.each([
  [undefined, "its body"],
  [{}, "servers"],
  [{ servers: [server, { ...server, labels: undefined }] }, "servers.1.labels"],
  [{ servers: [{ ...server, created: "lately" }] }, "servers.0.created"],
])("does not take %j for a list of servers", async (body, field) => {
  const { api, clock } = answering(body);
  expect(await failureOf(clock.run(api.listServers()))).toMatchObject({
    code: "bad_response",
    message: expect.stringContaining(`cannot be read at ${field} `),
  });
});
