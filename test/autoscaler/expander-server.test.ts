import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { status } from "@grpc/grpc-js";
import fc from "fast-check";
import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import { startExpanderServer } from "../../src/autoscaler/grpc/expander-server.js";
import { systemClock } from "../../src/runtime/clock.js";
import { createAuthority, writeCertificates } from "../support/certificates.js";
import {
  anyMessage,
  connectExpander,
  connectRaw,
  container,
  fieldAt,
  fieldsOf,
  ListProvider,
  nodeGroup,
  recordingLog,
  resources,
  wire,
} from "../support/grpc.js";

const PATH = "/grpcplugin.Expander/BestOptions";
const directory = mkdtempSync(join(tmpdir(), "grpc-expander-"));
const log = recordingLog();
const choices = [];
let provider, server, client, raw;

const idsOf = (reply) => fieldsOf(reply, 1).map((option) => String(fieldAt(option, 1)));
const eightPods = Array(8).fill(resources(1, 2));
const both = [
  { id: "a", nodeCount: 2, pods: eightPods },
  { id: "b", nodeCount: 1, pods: eightPods },
];

beforeAll(async () => {
  const leaf = await (await createAuthority()).issue();
  const { cert, key } = writeCertificates(directory, leaf);
  server = await startExpanderServer({
    listen: "127.0.0.1:0",
    provider: () => provider,
    log,
    clock: systemClock,
    tls: { cert, key },
    onChoice: (choice) => choices.push(choice),
  });
  client = connectExpander(server.address, { ca: leaf.ca });
  raw = connectRaw(server.address, leaf.ca);
});
afterAll(async () => {
  client.close();
  raw.close();
  await server.close();
  rmSync(directory, { recursive: true });
});
beforeEach(() => {
  provider = new ListProvider([
    nodeGroup("a"),
    nodeGroup("b", { cores: 16, memoryGib: 64, hourly: "0.1", site: "hetzner-nbg1" }),
  ]);
  log.lines.length = choices.length = 0;
});

it("follows the chain in force, and logs each choice with its reason", async () => {
  expect(await client.bestOptions(both)).toEqual(["b"]);
  provider.chain = ["Price"];
  expect(await client.bestOptions(both)).toEqual(["a"]);
  provider.chain = ["Spread"];
  provider.sites = new Map([["hetzner-fsn1", 3]]);
  expect(await client.bestOptions(both)).toEqual(["b"]);
  expect(choices).toEqual([
    { id: "b", reason: "LeastNodes: 8 pods on 1 node" },
    {
      id: "a",
      reason:
        "Price: the plan is 2 × cx43 for 31.9488 a month, ahead of 1 × cx43 for 62.40 a month",
    },
    { id: "b", reason: "Spread: hetzner-nbg1 has 0 nodes" },
  ]);
  expect(log.lines).toMatchObject(choices.map(({ id, reason }) => ({ group: id, reason })));
});

it.each([
  ["old", [4]],
  ["new", [5]],
  ["mixed", [4, 5]],
])("reads the pods of the %s dialect once", async (_, fields) => {
  provider.chain = ["LeastWaste"];
  const pod = { 2: { 2: container({ cpu: "6", memory: "12Gi" }) } };
  const pods = Object.fromEntries(fields.map((field) => [field, pod]));
  const options = ["b", "a"].map((id) => ({ 1: id, 2: 1, ...pods }));
  const templates = { 1: "a", 2: { 1: { 1: "template" } } };
  expect(idsOf(await raw.call(PATH, wire({ 1: options, 2: templates, 3: templates })))).toEqual([
    "a",
  ]);
  expect(choices[0].reason).toBe("LeastWaste: 25% of CPU and memory idle");
});

it("passes over a group that was removed or filled, and stops the scale-up if all were", async () => {
  provider.list = [nodeGroup("a")];
  expect(await client.bestOptions(both)).toEqual(["a"]);
  provider.list = [nodeGroup("a", { room: 0 })];
  expect(await client.bestOptions(both)).toEqual([]);
});

it("fails before this process leads, so that CA asks its next expander", async () => {
  provider = undefined;
  await expect(client.bestOptions(both)).rejects.toMatchObject({ code: status.UNAVAILABLE });
});

it("takes 5,000 pods in each of 10 options, far past gRPC's usual limit", async () => {
  provider.list = Array.from({ length: 10 }, (_, i) => nodeGroup(`g${i}`, { room: 1000 }));
  const pod = wire({ 1: { 1: "x".repeat(500) }, 2: { 2: container({ cpu: "100m" }) } });
  const pods = Array(5000).fill(pod);
  const options = provider.list.map(({ id }, i) => ({ 1: id, 2: i === 7 ? 70 : 80, 5: pods }));
  expect(idsOf(await raw.call(PATH, wire({ 1: options })))).toEqual(["g7"]);
  expect(choices[0].reason).toBe("LeastNodes: 5000 pods on 70 nodes");
});

it("answers any bytes with at most one of our groups, or with INVALID_ARGUMENT", async () => {
  provider.chain = ["Price", "LeastWaste", "LeastNodes"];
  const option = fc.record({
    1: fc.constantFrom("a", "b", "c"),
    2: fc.integer(),
    5: anyMessage().map((bytes) => Buffer.from(bytes)),
  });
  const nearlyRight = fc.array(option, { maxLength: 3 }).map((options) => wire({ 1: options }));
  await fc.assert(
    fc.asyncProperty(fc.oneof(anyMessage(), nearlyRight), async (bytes) => {
      const outcome = await raw.call(PATH, bytes).then(idsOf, (error) => status[error.code]);
      expect(String(outcome)).toMatch(/^(|a|b|INVALID_ARGUMENT)$/);
    }),
    { numRuns: 200 },
  );
});
