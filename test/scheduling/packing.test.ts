import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { afterDaemons, pack } from "../../src/scheduling/packing.js";

const resources = (millicores, memoryBytes) => ({ millicores, memoryBytes, storageBytes: 0 });
const allocatable = { ...resources(100, 100), pods: 10 };
const node = { labels: {}, taints: [], capacity: allocatable, allocatable };
const batch = (count, cpu, memory = 0, nodeSelector = {}) => ({
  name: "pods",
  count,
  needs: { requests: resources(cpu, memory), nodeSelector, affinity: [], tolerations: [] },
});

const holding = (...ports) => ({
  namespace: "default",
  labels: {},
  hostPorts: ports.map((port) => ({ port, protocol: "TCP", address: "" })),
  antiAffinity: [],
});

/** The same method, a pod at a time. */
function oneByOne(batches, maxNodes) {
  const pods = batches.flatMap(({ count, needs, tenant }) =>
    Array(count).fill({ ...needs.requests, ports: tenant.hostPorts.map(({ port }) => port) }),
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
        const all = rows.map(([held, ...row]) => ({ ...batch(...row), tenant: holding(...held) }));
        expect(pack(all, node, maxNodes)).toMatchObject(oneByOne(all, maxNodes));
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it("fills the gaps that large pods leave, and adds up the requests", () => {
    expect(pack([batch(3, 40), batch(3, 60, 5)], node)).toMatchObject({
      nodeCount: 3,
      podCount: 6,
      requests: { millicores: 300, memoryBytes: 15 },
    });
  });

  it("takes a million pods", () => {
    expect(pack([batch(1_000_000, 30), batch(1_000_000, 5)], node).nodeCount).toBe(
      333_334 + 33_333,
    );
  });

  it("gives pods that shun each other a node each, and leaves out those that may not run", () => {
    const batches = [{ ...batch(3, 1), tenant: holding(80) }, batch(2, 1, 0, { gpu: "yes" })];
    expect(pack(batches, node)).toMatchObject({ nodeCount: 3, podCount: 3 });
  });

  it("keeps room for the DaemonSets that run on the node", () => {
    const daemons = [batch(1, 10).needs, batch(1, 50, 0, { gpu: "yes" }).needs];
    expect(afterDaemons(node, daemons).allocatable).toMatchObject({ millicores: 90, pods: 9 });
  });
});
