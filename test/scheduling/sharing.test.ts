import { describe, expect, it } from "vitest";
import { podOf } from "../../src/kubernetes/pods.js";
import { likenessAmong, whyApart } from "../../src/scheduling/sharing.js";
import { pod } from "../support/cluster.js";
import { shunning } from "../support/pod-specs.js";

const tenant = (name, options = {}) => podOf(pod(name, options));
const listening = (port, more = {}) => ({ containers: [{ ports: [port] }], ...more });
const init = (restartPolicy) => ({
  initContainers: [{ restartPolicy, ports: [{ hostPort: 80 }] }],
});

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
    expect(whyApart(holder, tenant("b", { spec }))).toBe(apart ? "host port 80" : undefined);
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
    const reason = apart ? "a pod anti-affinity" : undefined;
    expect([whyApart(a, b), whyApart(b, a)]).toEqual([reason, reason]);
  });

  it("are alike unless an anti-affinity can tell them apart", () => {
    const pods = [
      tenant("db", { labels: { index: "0" } }),
      tenant("db", { labels: { index: "1" } }),
      tenant("web"),
      tenant("web", { spec: shunning({ app: "db" }) }),
    ];
    const keys = pods.map(likenessAmong(pods));
    expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 3]);
  });
});
