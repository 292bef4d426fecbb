import { describe, expect, it } from "vitest";
import { podOf } from "../../src/kubernetes/pods.js";
import { alikePods } from "../../src/scheduling/batches.js";
import { Simulator } from "../../src/scheduling/simulator.js";
import { pod } from "../support/cluster.js";
import { shunning } from "../support/pod-specs.js";

const tenant = (name, options = {}) => podOf(pod(name, options));
const listening = (port, more = {}) => ({ containers: [{ ports: [port] }], ...more });
const init = (restartPolicy) => ({
  initContainers: [{ restartPolicy, ports: [{ hostPort: 80 }] }],
});

const allocatable = { millicores: 8000, memoryBytes: 2 ** 34, storageBytes: 0, pods: 110 };
const template = (labels = {}) => ({ labels, taints: [], capacity: allocatable, allocatable });

function whyApart(newcomer, resident) {
  const simulator = new Simulator();
  return simulator.whyNot(newcomer, simulator.addNode(template(), [resident]));
}

describe("pods that may not share a node", () => {
  it.each([
    ["the same port", listening({ hostPort: 80, protocol: "TCP" }), true],
    ["every address", listening({ hostPort: 80, hostIP: "0.0.0.0" }), true],
    ["the host's network", listening({ containerPort: 80 }, { hostNetwork: true }), true],
    ["a sidecar's port", init("Always"), true],
    ["an init step's port", init(undefined), false],
    ["a container's own port", listening({ containerPort: 80 }), false],
    ["another port", listening({ hostPort: 81 }), false],
    ["another protocol", listening({ hostPort: 80, protocol: "UDP" }), false],
    ["another address", listening({ hostPort: 80, hostIP: "10.0.0.2" }), false],
  ])("by host port, with %s", (_, spec, apart) => {
    const holder = tenant("a", { spec: listening({ hostPort: 80, hostIP: "10.0.0.1" }) });
    expect(whyApart(holder, tenant("b", { spec }))?.reason).toBe(
      apart ? "host port 80 keeps the pod apart from the pod default/b" : undefined,
    );
  });

  const other = { namespace: "other" };
  const named = (name) => ({ matchLabels: { "kubernetes.io/metadata.name": name } });
  it.each([
    ["a match", {}, {}, true],
    ["other labels", {}, { labels: { app: "c" } }, false],
    ["no selector", { labelSelector: undefined }, {}, false],
    ["another topology", { topologyKey: "rack" }, {}, false],
    ["another namespace", {}, other, false],
    ["that namespace listed", { namespaces: ["other"] }, other, true],
    ["only another listed", { namespaces: ["other"] }, {}, false],
    ["every namespace", { namespaceSelector: {} }, other, true],
    ["a third namespace selected", { namespaceSelector: named("third") }, other, false],
    ["matchLabelKeys", { matchLabelKeys: ["team"] }, { labels: { team: "y" } }, false],
    ["mismatchLabelKeys", { mismatchLabelKeys: ["team"] }, { labels: { team: "x" } }, false],
  ])("by anti-affinity, either way round, with %s", (_, term, options, apart) => {
    const a = tenant("a", { labels: { team: "x" }, spec: shunning({ app: "b" }, term) });
    const b = tenant("b", options);
    const reason = apart ? "PodAntiAffinity" : undefined;
    expect([whyApart(a, b)?.filter, whyApart(b, a)?.filter]).toEqual([reason, reason]);
  });

  it("are alike unless an anti-affinity can tell them apart", () => {
    const pods = [
      tenant("db", { labels: { index: "0" } }),
      tenant("db", { labels: { index: "1" } }),
      tenant("web"),
      tenant("web", { spec: shunning({ app: "db" }) }),
    ];
    expect(alikePods(pods)).toEqual([[pods[0], pods[1]], [pods[2]], [pods[3]]]);
  });
});
