import { describe, expect, it } from "vitest";
import { nodeOf } from "../../src/kubernetes/nodes.js";
import { podTemplateOf } from "../../src/kubernetes/pods.js";
import { tolerates, whyNotOn } from "../../src/scheduling/fit.js";
import { GIB, MIB } from "../../src/units/quantity.js";

const room = { millicores: 3950, memoryBytes: 7000.5 * MIB, storageBytes: 60 * GIB, pods: 110 };
const node = { labels: { region: "eu", rank: "5" }, taints: [], capacity: room, allocatable: room };
const none = { millicores: 0, memoryBytes: 0, storageBytes: 0 };
const needs = (more) => ({
  requests: none,
  nodeSelector: {},
  affinity: [],
  tolerations: [],
  ...more,
});
const term = (key, operator, ...values) => ({ key, operator, values });
const hipaa = { key: "hipaa", value: "compliance", effect: "NoSchedule" };

describe("whyNotOn", () => {
  it.each([
    ["asks for exactly what is there", { requests: room, nodeSelector: { region: "eu" } }],
    ["meets one term of several", { affinity: [[term("a", "Exists")], [term("rank", "Gt", "4")]] }],
    ["avoids a label that is absent", { affinity: [[term("constructor", "NotIn", "x")]] }],
  ])("has nothing against a pod that %s", (_name, pod) => {
    expect(whyNotOn(needs(pod), node)).toBeUndefined();
  });

  it.each([
    [{ nodeSelector: { region: "us" } }, "selects region=us, and the node has region=eu"],
    [
      { nodeSelector: { constructor: "x" } },
      "selects constructor=x, and the node has no such label",
    ],
    [
      {
        affinity: [
          [term("rank", "Exists"), term("region", "In", "us", "ap")],
          [term("a", "Exists")],
        ],
      },
      "needs region In (us, ap), and the node has region=eu; or it needs the label a",
    ],
    [{ affinity: [[]] }, "has an empty term"],
    [{ requests: { ...none, millicores: 4000 } }, "requests 4 CPU, and the node has 3950m"],
    [
      { requests: { ...room, memoryBytes: room.memoryBytes + 1 } },
      "7001Mi of memory, and the node has 7000Mi",
    ],
    [{ requests: { ...none, storageBytes: 61 * GIB } }, "61Gi of ephemeral storage"],
  ])("explains %j", (pod, reason) => {
    expect(whyNotOn(needs(pod), node)).toContain(reason);
  });

  it("minds every taint but PreferNoSchedule", () => {
    const why = (taint) => whyNotOn(needs({}), { ...node, taints: [taint] });
    expect(why(hipaa)).toBe("the pod does not tolerate the taint hipaa=compliance:NoSchedule");
    expect(why({ ...hipaa, value: "", effect: "NoExecute" })).toContain("taint hipaa:NoExecute");
    expect(why({ ...hipaa, effect: "PreferNoSchedule" })).toBeUndefined();
  });
});

describe("tolerates", () => {
  it.each([
    [{}, true],
    [{ effect: "" }, true],
    [{ operator: "Exists", value: "" }, true],
    [{ operator: "Exists", key: "", value: "", effect: "" }, true],
    [{ value: "reserved" }, false],
    [{ key: "other" }, false],
    [{ effect: "NoExecute" }, false],
  ])("with %j is %s", (difference, expected) => {
    expect(tolerates([{ ...hipaa, operator: "Equal", ...difference }], hipaa)).toBe(expected);
  });
});

it.for([
  [{ "hugepages-2Mi": "1Gi" }, { "hugepages-2Mi": "1Gi" }, undefined],
  [{ "hugepages-2Mi": "1Gi" }, {}, "requests 1Gi of hugepages-2Mi, and the node has 0 for pods"],
  [{ "example.com/x": 3 }, { "example.com/x": "2" }, "3 of example.com/x, and the node has 2"],
  [{ "example.com/x": 0 }, {}, undefined],
])("a pod with the limits %j on a node that has %j", ([limits, allocatable, reason]) => {
  const pod = podTemplateOf(
    { namespace: "default", labels: {} },
    { containers: [{ resources: { limits } }] },
  );
  const why = whyNotOn(
    pod,
    nodeOf({ metadata: {}, status: { allocatable: { pods: "1", ...allocatable } } }),
  );
  expect(why).toEqual(reason && expect.stringContaining(reason));
});
