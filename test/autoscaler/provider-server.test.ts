import { status } from "@grpc/grpc-js";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { connectProvider } from "../../src/autoscaler/grpc/client.js";
import { startProviderServer } from "../../src/autoscaler/grpc/provider-server.js";
import { Refusal } from "../../src/model/refusal.js";
import { systemClock } from "../../src/runtime/clock.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import {
  connectRaw,
  container,
  fieldAt,
  fieldsOf,
  ListProvider,
  nodeGroup,
  PROVIDER_PATH,
  recordingLog,
  resources,
  wire,
} from "../support/grpc.js";

const log = recordingLog();
const calls = [];
let provider, server, client, raw;
const call = (method, fields = {}) => raw.call(PROVIDER_PATH + method, wire(fields));

beforeAll(async () => {
  server = await startProviderServer({
    listen: "127.0.0.1:0",
    provider: () => provider,
    log,
    clock: systemClock,
    onCall: (...call) => calls.push(call),
  });
  client = connectProvider(server.address);
  raw = connectRaw(server.address);
});
afterAll(async () => {
  client.close();
  raw.close();
  await server.close();
});
beforeEach(() => {
  provider = new ListProvider([
    nodeGroup("a", { targetSize: 2, minSize: 1 }),
    nodeGroup("a/cx43/ash", { pool: "a", location: "ash", hourly: "0.04" }),
  ]);
  provider.members.set("a", [{ id: "hcloud://1", state: "running" }]);
  log.lines.length = calls.length = 0;
});

describe("groups and nodes", () => {
  it("lists each group with its bounds", async () => {
    const [first, second] = fieldsOf(await call("NodeGroups"), 1);
    expect([1, 2, 3].map((field) => String(fieldAt(first, field)))).toEqual(["a", "1", "6"]);
    expect(String(fieldAt(second, 1))).toBe("a/cx43/ash");
    expect(fieldAt(await call("NodeGroupTargetSize", { 1: "a" }), 1)).toBe(2);
  });

  it("names the group of our node, and a group without an id for a foreign one", async () => {
    const groupOf = async (providerID) =>
      fieldAt(await call("NodeGroupForNode", { 1: { 1: providerID, 2: "n" } }), 1);
    expect(String(fieldAt(await groupOf("hcloud://1"), 1))).toBe("a");
    expect(String(fieldAt(await groupOf("hrobot://1"), 1) ?? "")).toBe("");
    expect(await client.nodeGroupForNode({ name: "static" })).toBeUndefined();
  });

  it("shows the provider the whole node when it asks", async () => {
    const node = { name: "n", providerID: "p", labels: { a: "1" }, annotations: { b: "2" } };
    provider.groupOf = (seen) => void provider.asked.push({ ...seen });
    await client.nodeGroupForNode(node);
    expect(provider.asked).toEqual([node]);
  });

  it("answers with a group's new bounds and template once they change", async () => {
    const node = { providerID: "hcloud://1" };
    expect(await client.nodeGroupForNode(node)).toMatchObject({ maxSize: 6 });
    expect((await client.template("a")).capacity.millicores).toBe(8000);
    provider.list = [nodeGroup("a", { room: 1, cores: 2 })];
    expect(await client.nodeGroupForNode(node)).toMatchObject({ maxSize: 1 });
    expect((await client.template("a")).capacity.millicores).toBe(2000);
  });

  it("gives instances their state, and failed ones a code and a class", async () => {
    const failed = (id, code, outOfResources) => ({
      id,
      state: "creating",
      failure: { code, message: "why", outOfResources },
    });
    const members = [
      { id: "r", state: "running" },
      { id: "c", state: "creating" },
      { id: "d", state: "deleting" },
      failed("sold-out", "resource_unavailable", true),
      failed("odd", "", false),
    ];
    provider.members.set("a", members);
    const instances = fieldsOf(await call("NodeGroupNodes", { 1: "a" }), 1);
    expect(instances.map((one) => fieldAt(one, 2, 1))).toEqual([1, 2, 3, 2, 2]);
    expect(instances.slice(2).map((one) => fieldAt(one, 2, 2, 3))).toEqual([undefined, 1, 99]);
    expect(String(fieldAt(instances[4], 2, 2, 1))).toBe("unknown");
    expect((await client.instances("a")).slice(0, 4)).toEqual(members.slice(0, 4));
  });

  it("reads a removed group as empty", async () => {
    expect(await client.targetSize("gone")).toBe(0);
    expect(await client.instances("gone")).toEqual([]);
    expect(await client.options("gone")).toBeUndefined();
  });

  it("has no GPUs and nothing to clean up, even before it leads", async () => {
    provider = undefined;
    expect(String(fieldAt(await call("GPULabel"), 1) ?? "")).toBe("");
    expect(await call("GetAvailableGPUTypes")).toHaveLength(0);
    expect(await call("Cleanup")).toHaveLength(0);
  });
});

describe("the template", () => {
  it("goes out in the old field and the new, as a Ready Kubernetes Node", async () => {
    const reply = await call("NodeGroupTemplateNodeInfo", { 1: "a" });
    const node = fieldAt(reply, 1);
    expect(fieldAt(reply, 2)).toEqual(node);
    const map = (message, field, ...value) =>
      Object.fromEntries(
        fieldsOf(message, field).map((entry) => [fieldAt(entry, 1), `${fieldAt(entry, ...value)}`]),
      );
    expect(map(fieldAt(node, 1), 11, 2)).toEqual(provider.group("a").template.labels);
    expect(fieldAt(node, 2, 5)).toEqual(wire({ 1: "dedicated", 2: "ml", 3: "NoSchedule" }));
    const capacity = { cpu: "8", memory: "16Gi", "ephemeral-storage": "150Gi", pods: "110" };
    expect(map(fieldAt(node, 3), 1, 2, 1)).toEqual(capacity);
    expect(map(fieldAt(node, 3), 2, 2, 1)).toEqual({ ...capacity, cpu: "7950m" });
    expect(map(fieldAt(node, 3), 4, 2)).toEqual({ Ready: "True" });
    expect(await client.template("a")).toEqual(provider.group("a").template);
  });

  it.each(["retired", "gone"])("of a %s group is a node that fits no pod", async (id) => {
    provider.list = [nodeGroup("retired", { template: undefined })];
    expect((await client.template(id)).allocatable).toEqual({ ...resources(0, 0), pods: 0 });
  });
});

describe("options", () => {
  // Group "a", thresholds of 0.5, and times of 10, 20 and 15 minutes, as CA 1.31 sends them.
  const OLD_REQUEST = Buffer.from(
    "0a0161122d09000000000000e03f11000000000000e03f1a070880e0a596bb1122070880c0cbacf6222a070880d0b8e1981a",
    "hex",
  );
  const times = (reply) => ({
    old: [3, 4, 5].map((field) => fieldAt(reply, 1, field, 1) / 60e9),
    new: [8, 9, 10].map((field) => fieldAt(reply, 1, field, 1) / 60),
  });

  it("echoes an old request's defaults in both dialects", async () => {
    const reply = await raw.call(`${PROVIDER_PATH}NodeGroupGetOptions`, OLD_REQUEST);
    expect(times(reply)).toEqual({ old: [10, 20, 15], new: [10, 20, 15] });
    expect([fieldAt(reply, 1, 1), fieldAt(reply, 1, 2)]).toEqual([0.5, 0.5]);
  });

  it("puts a pool's own value over the defaults of either dialect", async () => {
    provider.list = [nodeGroup("a", { scaleDown: { unneededMs: 3 * MINUTE } })];
    const old = { 3: { 1: 60e9 }, 4: { 1: 420e9 }, 5: { 1: 1800e9 }, 7: 1 };
    const current = { 8: { 1: 60 }, 9: { 1: 420 }, 10: { 1: 1800 }, 7: 1 };
    for (const defaults of [old, current]) {
      const reply = await call("NodeGroupGetOptions", { 1: "a", 2: defaults });
      expect(times(reply)).toEqual({ old: [3, 7, 30], new: [3, 7, 30] });
      expect(fieldAt(reply, 1, 7)).toBe(1);
    }
  });

  it("keeps an override of zero, and fractions of a second", async () => {
    provider.list = [nodeGroup("a", { scaleDown: { unneededMs: 0, utilizationThreshold: 0 } })];
    expect(await client.options("a", { unreadyMs: 1500 })).toMatchObject({
      unneededMs: 0,
      utilizationThreshold: 0,
      unreadyMs: 1500,
    });
  });

  it("never answers a request without defaults with a provision time of zero", async () => {
    expect(times(await call("NodeGroupGetOptions", { 1: "a" })).new).toEqual([10, 20, 15]);
  });

  it("gives none while a node of the group is starting", async () => {
    provider.list = [nodeGroup("a", { starting: true, scaleDown: { unneededMs: MINUTE } })];
    expect(await raw.call(`${PROVIDER_PATH}NodeGroupGetOptions`, OLD_REQUEST)).toHaveLength(0);
  });
});

describe("prices", () => {
  const [start, end] = [1_798_000_000, 1_798_003_600].map((at) => ({ 1: at, 2: 123_456_789 }));
  const copyOf = (id) => ({
    2: "template-node-1234",
    3: Object.entries(provider.group(id).template.labels).map(([k, v]) => ({ 1: k, 2: v })),
  });

  it("prices a copy of a template by its location, in both time encodings", async () => {
    const old = await call("PricingNodePrice", { 1: copyOf("a"), 2: start, 3: end });
    const current = await call("PricingNodePrice", { 1: copyOf("a/cx43/ash"), 4: start, 5: end });
    expect([fieldAt(old, 1), fieldAt(current, 1)]).toEqual([0.0256, 0.04]);
  });

  it("prices a real node over several hours exactly", async () => {
    expect(await client.nodePrice({ providerID: "hcloud://1" }, 3 * HOUR)).toBe(0.0768);
  });

  it("prices a pod as its share of a server, in both dialects", async () => {
    const pod = { 1: { 1: "web" }, 2: { 2: container({ cpu: "2", memory: "4Gi" }) } };
    const old = await call("PricingPodPrice", { 1: pod, 2: start, 3: end });
    const current = await call("PricingPodPrice", { 4: pod, 5: start, 6: end });
    expect([fieldAt(old, 1), fieldAt(current, 1)]).toEqual([0.0064, 0.0064]);
    expect(await client.podPrice(resources(4, 8))).toBe(0.0128);
  });

  it("refuses what it cannot price instead of calling it free", async () => {
    const ours = { providerID: "hcloud://1" };
    const refused = (work, code) => expect(work).rejects.toMatchObject({ code });
    await refused(client.nodePrice({ name: "static" }), status.NOT_FOUND);
    await refused(client.nodePrice(ours, -HOUR), status.INVALID_ARGUMENT);
    await refused(call("PricingNodePrice", { 1: copyOf("a") }), status.INVALID_ARGUMENT);
    provider.list = [nodeGroup("a", { price: undefined })];
    await refused(client.nodePrice(ours), status.FAILED_PRECONDITION);
    await refused(client.podPrice(resources(1, 1)), status.FAILED_PRECONDITION);
  });
});

describe("changes", () => {
  it("reach the provider as CA sent them", async () => {
    await call("Refresh");
    await call("NodeGroupIncreaseSize", { 1: 3, 2: "a" });
    await call("NodeGroupDecreaseTargetSize", { 1: -2, 2: "a" });
    const node = { 1: "hcloud://1", 2: "n", 3: { 1: "__proto__", 2: "x" }, 4: { 1: "k", 2: "v" } };
    await call("NodeGroupDeleteNodes", { 1: [node, { 2: "bare" }], 2: "a" });
    const labels = { ["__proto__"]: "x" };
    const nodes = provider.asked.pop()[2];
    expect(provider.asked).toEqual([
      ["refresh"],
      ["increaseSize", "a", 3],
      ["decreaseTargetSize", "a", -2],
    ]);
    expect(nodes.map((one) => [one.providerID, one.name, one.labels, one.annotations])).toEqual([
      ["hcloud://1", "n", labels, { k: "v" }],
      ["", "bare", {}, {}],
    ]);
  });

  it.each([
    ["no-room", "RESOURCE_EXHAUSTED"],
    ["unknown-group", "NOT_FOUND"],
    ["invalid", "INVALID_ARGUMENT"],
    ["not-now", "FAILED_PRECONDITION"],
    ["not-ready", "UNAVAILABLE"],
  ])("turn a %s refusal into %s with its reason", async (kind, code) => {
    provider.increaseSize = () => {
      throw new Refusal(kind, "limits.maxMonthlyCost is 150.00 €");
    };
    await expect(client.increaseSize("a", 1)).rejects.toMatchObject({
      code: status[code],
      details: "limits.maxMonthlyCost is 150.00 €",
    });
    expect(calls).toEqual([["NodeGroupIncreaseSize", code, expect.any(Number)]]);
  });

  it("turn a fault of ours into INTERNAL, log it and go on serving", async () => {
    provider.deleteNodes = () => {
      throw new TypeError("oops");
    };
    await expect(client.deleteNodes("a", [])).rejects.toMatchObject({ code: status.INTERNAL });
    expect(log.lines).toMatchObject([{ level: "error", error: "oops" }]);
    await client.decreaseTargetSize("a", -1);
    expect(calls.at(-1)).toEqual(["NodeGroupDecreaseTargetSize", "OK", expect.any(Number)]);
  });
});

describe("before this process leads", () => {
  it("answers UNAVAILABLE instead of passing for an empty fleet", async () => {
    provider = undefined;
    for (const work of [client.refresh, client.nodeGroups, () => client.targetSize("a")]) {
      await expect(work()).rejects.toMatchObject({ code: status.UNAVAILABLE });
    }
  });

  it("names a node's pool by its label, so that a new CA lifts its old taints", async () => {
    provider = undefined;
    const node = (labels) => ({ name: "n", providerID: "hcloud://1", labels, annotations: {} });
    expect(await client.nodeGroupForNode(node({ "hetzner-autoscaler/pool": "a" }))).toMatchObject({
      id: "a",
    });
    await expect(client.nodeGroupForNode(node({}))).rejects.toMatchObject({
      code: status.UNAVAILABLE,
    });
  });

  it("reports NOT_SERVING to a health check, for the services that it has", async () => {
    const check = async (service) =>
      fieldAt(await raw.call("/grpc.health.v1.Health/Check", wire({ 1: service })), 1);
    expect(await check(PROVIDER_PATH.slice(1, -1))).toBe(1);
    await expect(check("other")).rejects.toMatchObject({ code: status.NOT_FOUND });
    provider = undefined;
    expect(await check("")).toBe(2);
    expect(await client.isServing()).toBe(false);
  });
});
