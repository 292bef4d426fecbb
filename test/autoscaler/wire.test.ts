import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { status } from "@grpc/grpc-js";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { decodeTemplate, encodeTemplate, decodePod } from "../../src/autoscaler/grpc/kubernetes.js";
import { CLOUD_PROVIDER } from "../../src/autoscaler/grpc/protocol.js";
import { startProviderServer } from "../../src/autoscaler/grpc/provider-server.js";
import { systemClock } from "../../src/runtime/clock.js";
import { silentLog } from "../../src/runtime/log.js";
import { MIB } from "../../src/units/quantity.js";
import {
  anyMessage,
  connectRaw,
  container,
  ListProvider,
  PROVIDER_PATH,
  quantities,
  wire,
} from "../support/grpc.js";
import { podNeedsOf, requiring, shunning } from "../support/pod-specs.js";

it("has types that are as `npm run generate` writes them", () => {
  const fresh = mkdtempSync(join(tmpdir(), "proto-types-"));
  onTestFinished(() => rmSync(fresh, { recursive: true }));
  execFileSync("bash", ["scripts/generate-proto-types.sh", fresh]);
  const diff = spawnSync("diff", ["-r", "proto/generated", fresh], { encoding: "utf8" });
  expect(diff).toMatchObject({ stdout: "", status: 0 });
});

describe("bad requests", () => {
  const provider = new ListProvider();
  let server, raw;
  const codeOf = (method, bytes) =>
    raw.call(PROVIDER_PATH + method, bytes).then(
      () => "OK",
      (error) => status[error.code],
    );

  beforeAll(async () => {
    server = await startProviderServer({
      listen: "127.0.0.1:0",
      provider: () => provider,
      log: silentLog,
      clock: systemClock,
    });
    raw = connectRaw(server.address);
  });
  afterAll(async () => {
    raw.close();
    await server.close();
  });

  it("get an answer or a refusal from all 15 calls, whatever the bytes", async () => {
    const methods = Object.keys(CLOUD_PROVIDER.methods);
    expect(methods).toHaveLength(15);
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...methods), anyMessage(), async (method, bytes) => {
        expect(await codeOf(method, bytes)).toMatch(
          /^(OK|INVALID_ARGUMENT|NOT_FOUND|RESOURCE_EXHAUSTED)$/,
        );
      }),
      { numRuns: 500 },
    );
  });

  it("never act on another group when an id is cut off", async () => {
    provider.asked = [];
    const cut = wire({ 1: 1, 2: "ab" }).subarray(0, -1);
    expect(await codeOf("NodeGroupIncreaseSize", cut)).toBe("INVALID_ARGUMENT");
    expect(provider.asked).toEqual([]);
  });

  it("are refused when nested without end", async () => {
    const groupsInGroups = Buffer.alloc(MIB, (15 << 3) | 3);
    expect(await codeOf("NodeGroupForNode", groupsInGroups)).toBe("INVALID_ARGUMENT");
  });

  it("are refused when oversized, and the server goes on", async () => {
    expect(await codeOf("Refresh", wire({ 15: Buffer.alloc(15 * MIB) }))).toBe("OK");
    expect(await codeOf("Refresh", wire({ 15: Buffer.alloc(16 * MIB) }))).toBe(
      "RESOURCE_EXHAUSTED",
    );
    expect(await codeOf("Refresh")).toBe("OK");
  });

  it("get their own status when the reason quotes a huge id", async () => {
    for (const id of ["😀".repeat(100_000), `x${"😀".repeat(100_000)}`]) {
      expect(await codeOf("NodeGroupIncreaseSize", wire({ 1: 1, 2: id }))).toBe("NOT_FOUND");
    }
  });
});

describe("Kubernetes objects", () => {
  it("carry any template without loss", () => {
    const amount = fc.integer({ min: 0, max: 2 ** 50 });
    const always = {
      millicores: amount,
      memoryBytes: amount,
      storageBytes: amount,
      pods: fc.nat(),
    };
    const names = fc.constantFrom("hugepages-2Mi", "example.com/dongle");
    const extended = fc.dictionary(names, fc.integer({ min: 1, max: 2 ** 50 }), { minKeys: 1 });
    const resources = fc.record({ ...always, extended }, { requiredKeys: Object.keys(always) });
    const text = fc.oneof(
      fc.string({ unit: "grapheme" }),
      fc.constantFrom("__proto__", "toString"),
    );
    const templates = fc.record({
      labels: fc.dictionary(text, text),
      taints: fc.array(fc.record({ key: text, value: text, effect: fc.constant("NoExecute") })),
      capacity: resources,
      allocatable: resources,
    });
    fc.assert(
      fc.property(templates, (template) => {
        expect(decodeTemplate(encodeTemplate(template))).toEqual(template);
      }),
    );
  });

  const cpu = (text, restartPolicy) => container({ cpu: text }, restartPolicy);
  it.each([
    ["containers add up", { 2: [cpu("250m"), cpu("1.5"), { 1: "no requests" }] }, 1750],
    ["the largest init container counts", { 2: cpu("1"), 20: [cpu("3"), cpu("2")] }, 3000],
    ["a sidecar runs beside the rest", { 2: cpu("1"), 20: cpu("1", "Always") }, 2000],
    ["and beside later init containers", { 20: [cpu("2"), cpu("1", "Always"), cpu("2")] }, 3000],
    ["overhead comes on top", { 2: cpu("1"), 32: quantities({ cpu: "100m" }) }, 1100],
    ["the pod's own request wins", { 2: cpu("1"), 40: { 2: quantities({ cpu: "4" }) } }, 4000],
    ["limits are not requests", { 2: { 8: { 1: quantities({ cpu: "4" }) } } }, 0],
  ])("give a pod's requests: %s", (_, spec, millicores) => {
    const pod = wire({ 1: { 1: "web" }, 2: spec });
    expect(decodePod(pod).requests.millicores).toBe(millicores);
  });

  it("give the rules that place a pod, as its JSON does", () => {
    const [host, web] = ["kubernetes.io/hostname", { 1: { 1: "app", 2: "web" } }];
    const spec = {
      1: { 1: "data", 2: { 10: { 1: "data-0" } } },
      2: { 6: { 2: 80, 3: 8080, 4: "UDP" } },
      7: { 1: "disk", 2: "ssd" },
      18: {
        1: { 1: { 1: { 1: { 1: "tier", 2: "In", 3: ["a", "b"] } } } },
        3: { 1: { 1: web, 3: host } },
      },
      22: { 1: "gpu", 2: "Exists", 4: "NoSchedule" },
      33: { 1: 2, 2: host, 3: "DoNotSchedule", 4: web },
    };
    const labelSelector = { matchLabels: { app: "web" } };
    const json = podNeedsOf({
      volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data-0" } }],
      containers: [{ ports: [{ hostPort: 80, protocol: "UDP" }] }],
      nodeSelector: { disk: "ssd" },
      affinity: {
        ...requiring({ matchExpressions: [{ key: "tier", operator: "In", values: ["a", "b"] }] })
          .affinity,
        ...shunning({ app: "web" }).affinity,
      },
      tolerations: [{ key: "gpu", operator: "Exists", effect: "NoSchedule" }],
      topologySpreadConstraints: [
        { maxSkew: 2, topologyKey: host, whenUnsatisfiable: "DoNotSchedule", labelSelector },
      ],
    });
    expect(decodePod(wire({ 1: { 3: "default", 5: "u" }, 2: spec }))).toEqual({
      ...json,
      uid: "u",
    });
  });
});
