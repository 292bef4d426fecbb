import { describe, expect, it } from "vitest";
import { nodeOf } from "../../src/kubernetes/nodes.js";
import { podOf } from "../../src/kubernetes/pods.js";
import { withNewVolumes } from "../../src/kubernetes/storage.js";
import { CORDON } from "../../src/model/node.js";
import { alikePods } from "../../src/scheduling/batches.js";
import { Simulator } from "../../src/scheduling/simulator.js";
import { pod } from "../support/cluster.js";
import { shunning } from "../support/pod-specs.js";
import { generateCluster } from "./generated-cluster.js";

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

const ZONE = "topology.kubernetes.io/zone";
const labelSelector = { matchLabels: { app: "web" } };
const spreading = (whenUnsatisfiable) => ({
  topologySpreadConstraints: [{ topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable, labelSelector }],
});

describe("the simulator", () => {
  const preferred = [{ podAffinityTerm: { topologyKey: ZONE, labelSelector } }];
  const avoiding = {
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred } },
  };

  it.each([
    ["a hard spread", spreading("DoNotSchedule"), false, [3, 2]],
    ["a soft spread", spreading("ScheduleAnyway"), false, [5, 0]],
    ["a soft spread that counts", spreading("ScheduleAnyway"), true, [3, 2]],
    ["a preferred anti-affinity", avoiding, false, [5, 0]],
    ["a preferred anti-affinity that counts", avoiding, true, [1, 1]],
  ])("shares out five pods with %s", (_, spec, preferencesRequired, shares) => {
    const simulator = new Simulator({ preferencesRequired });
    const nodes = ["a", "b"].map((zone) => simulator.addNode(template({ [ZONE]: zone })));
    const web = tenant("web", { spec });
    simulator.place(web, nodes, 5);
    expect(nodes.map(({ pods }) => pods.get(web) ?? 0)).toEqual(shares);
  });

  it("counts a cordoned node in a spread until it has its taint", () => {
    const [constraint] = spreading("DoNotSchedule").topologySpreadConstraints;
    const web = tenant("web", {
      spec: { topologySpreadConstraints: [{ ...constraint, nodeTaintsPolicy: "Honor" }] },
    });
    const placedBeside = (taints) => {
      const simulator = new Simulator();
      simulator.addNode({ ...template({ [ZONE]: "a" }), cordoned: true, taints });
      simulator.addNode(template({ [ZONE]: "b" }));
      return simulator.place(web, simulator.nodes, 3);
    };
    expect([placedBeside([]), placedBeside([CORDON])]).toEqual([1, 3]);
  });

  it("answers after a trial as it did before", () => {
    for (let seed = 1; seed <= 60; seed++) {
      const { nodes, running, probes } = generateCluster(seed);
      const read = (object) => withNewVolumes(podOf(object));
      const tried = probes.map(({ pods }) => read(pods[0]));
      const [untouched, simulator] = [0, 1].map(() =>
        Simulator.of(nodes.map(nodeOf), running.map(read)),
      );
      simulator.trial(() => {
        const [gone, other] = simulator.nodes;
        simulator.removeNode(gone);
        simulator.addNode({ ...other.shape, name: undefined });
        for (const probe of tried) simulator.place(probe, simulator.nodes, 2);
        simulator.removeNode(other);
      });
      const answersOf = (it) =>
        Object.fromEntries(
          it.nodes.map((node) => [
            node.name,
            [node.free, ...tried.map((probe) => it.whyNot(probe, node)?.filter)],
          ]),
        );
      expect(answersOf(simulator)).toEqual(answersOf(untouched));
    }
  });

  it.each([
    [{ schedulerName: "volcano" }, "it is placed by the scheduler volcano"],
    [{ resourceClaims: [{ name: "gpu" }] }, "it has resource claims"],
    [
      { tolerations: [{ key: "k", operator: "Gt", value: "1" }] },
      "a toleration that compares numbers",
    ],
    [{ volumes: [{ name: "v", rbd: {} }] }, "a volume of the kind rbd"],
    [{ volumes: [{ name: "v", ephemeral: {} }] }, "its volumes were not looked up"],
  ])("does not guess where a pod with %j fits", (spec, cause) => {
    expect(whyApart(tenant("a", { spec }), tenant("b"))).toEqual({
      filter: "Unmodelled",
      reason: expect.stringContaining(cause),
    });
  });

  it("charges a pod that is shrinking in place what it still holds", () => {
    const containerStatuses = [{ name: "main", allocatedResources: { cpu: "8" } }];
    const shrinking = podOf({ ...pod("a"), status: { containerStatuses } });
    expect(whyApart(tenant("b"), shrinking)?.filter).toBe("NodeResourcesFit");
  });
});
