import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { plainPod } from "../../src/model/pod.js";
import { planFor } from "../../src/scheduling/plan.js";
import { Simulator } from "../../src/scheduling/simulator.js";

const resources = (millicores, memoryBytes) => ({ millicores, memoryBytes, storageBytes: 0 });
const allocatable = { ...resources(100, 100), pods: 10 };
const node = { labels: {}, taints: [], capacity: allocatable, allocatable };
const batch = (count, cpu, memory = 0, nodeSelector = {}) => ({
  name: "pods",
  count,
  pod: plainPod({ requests: resources(cpu, memory), nodeSelector, affinity: [], tolerations: [] }),
});

const holding = (ports, { pod, ...rest }) => ({
  ...rest,
  pod: { ...pod, hostPorts: ports.map((port) => ({ port, protocol: "TCP", address: "" })) },
});

/** What `plan` would buy of one group. Without a ceiling, what it estimates. */
function pack(batches, maxNodes?) {
  const group = { id: "a", template: node, room: { count: maxNodes ?? 0 } };
  const { estimates, purchases } = planFor(batches, new Simulator(), {
    groups: () => [group],
    expander: () => ({ chain: [] }),
    allowances: () => [],
    buy: () => (group.room = { count: 0 }),
  });
  return maxNodes === undefined
    ? estimates[0]
    : (purchases[0]?.option ?? { nodeCount: 0, podCount: 0 });
}

/** The same method, a pod at a time. */
function oneByOne(batches, maxNodes) {
  const pods = batches.flatMap(({ count, pod }) =>
    Array(count).fill({ ...pod.requests, ports: pod.hostPorts.map(({ port }) => port) }),
  );
  const distinct = (ports) => new Set(ports).size === ports.length;
  const size = (pod) => pod.millicores / 100 + pod.memoryBytes / 100;
  const nodes = [];
  for (const pod of pods.toSorted((a, b) => size(b) - size(a))) {
    const holds = (all) =>
      all.length <= 10 &&
      distinct(all.flatMap(({ ports }) => ports)) &&
      ["millicores", "memoryBytes"].every((key) => all.reduce((n, p) => n + p[key], 0) <= 100);
    const home = nodes.find((others) => holds([...others, pod]));
    if (home) home.push(pod);
    else if (holds([pod]) && nodes.length < maxNodes) nodes.push([pod]);
  }
  return { nodeCount: nodes.length, podCount: nodes.flat().length };
}

describe("packing", () => {
  it("comes to the same as placing each pod in turn", () => {
    const amount = fc.integer({ min: 0, max: 110 });
    const ports = fc.subarray([80, 443, 53], { maxLength: 2 });
    const batches = fc.array(fc.tuple(ports, fc.nat(25), amount, amount), { maxLength: 6 });
    fc.assert(
      fc.property(batches, fc.nat(40), (rows, maxNodes) => {
        const all = rows.map(([held, ...row]) => holding(held, batch(...row)));
        expect(pack(all, maxNodes)).toMatchObject(oneByOne(all, maxNodes));
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it("fills the gaps that large pods leave, and adds up the requests", () => {
    expect(pack([batch(3, 40), batch(3, 60, 5)])).toMatchObject({
      nodeCount: 3,
      podCount: 6,
      requests: { millicores: 300, memoryBytes: 15 },
    });
  });

  it("takes a million pods", () => {
    expect(pack([batch(1_000_000, 30), batch(1_000_000, 5)]).nodeCount).toBe(333_334 + 33_333);
  });

  it("gives pods that shun each other a node each, and leaves out those that may not run", () => {
    const batches = [holding([80], batch(3, 1)), batch(2, 1, 0, { gpu: "yes" })];
    expect(pack(batches)).toMatchObject({ nodeCount: 3, podCount: 3 });
  });

  it("keeps room for the DaemonSets that run on the node", () => {
    const daemons = [batch(1, 10).pod, batch(1, 50, 0, { gpu: "yes" }).pod];
    expect(new Simulator({ daemons }).addNode(node).free).toMatchObject({
      millicores: 90,
      pods: 9,
    });
  });
});
