// SCHEDULER_CASES=2000 runs that many generated clusters in place of the quick set.
import { expect, it, vi } from "vitest";
import { listAll } from "../../src/kubernetes/api.js";
import { nodeOf } from "../../src/kubernetes/nodes.js";
import { NODES, PODS } from "../../src/kubernetes/objects.js";
import { podOf } from "../../src/kubernetes/pods.js";
import { listClaims, withVolumes } from "../../src/kubernetes/storage.js";
import { Simulator } from "../../src/scheduling/simulator.js";
import { create, pathOf, pod } from "../support/cluster.js";
import { hasControlPlane, startControlPlane } from "../support/control-plane.js";
import { DRIVER, generateCluster, VOLUME_LIMIT } from "./generated-cluster.js";

const CASES = Number(process.env.SCHEDULER_CASES ?? 40);
/** The scheduler looks at every node for each pod, so a control plane takes only so many. */
const CASES_AT_ONCE = 200;

it.skipIf(!hasControlPlane)(
  "places no pod where kube-scheduler refuses it",
  { timeout: 120_000 + CASES * 2000 },
  async () => {
    const verdicts = [];
    for (let first = 1; first <= CASES; first += CASES_AT_ONCE) {
      const length = Math.min(CASES_AT_ONCE, CASES + 1 - first);
      const { api, stop } = await startControlPlane({ controllers: false });
      const clusters = Array.from({ length }, (_, i) => generateCluster(first + i));
      verdicts.push(...(await compare(api, clusters).finally(stop)));
    }

    const stricter = verdicts.filter(({ model, real }) => model < real);
    if (process.env.SCHEDULER_CASES) console.log(summaryOf(verdicts, stricter));
    expect(verdicts.filter(({ model, real }) => model > real)).toEqual([]);
    // The model does not read the labels of namespaces, and knows no other cause to be stricter.
    expect(stricter.filter(({ readsNamespaces }) => !readsNamespaces)).toEqual([]);
    // The cases prove little unless they fall on both sides, for many reasons.
    expect(verdicts.filter(({ model }) => model > 0).length).toBeGreaterThan(verdicts.length / 4);
    expect(new Set(verdicts.map(({ refusal }) => refusal?.filter)).size).toBeGreaterThan(9);
  },
);

/** For each probe, how many of its pods the model and the scheduler put on its node. */
async function compare(api, clusters) {
  await setUp(api, clusters);
  const claims = await listClaims(api);
  const read = (object) => withVolumes([podOf(object)], claims)[0];
  const { simulator, nodes } = await simulatorOf(api, clusters, read);

  const verdicts = [];
  for (const round of clusters[0].probes.keys()) {
    const probes = clusters.map(({ probes: all }) => all[round]);
    const decided = await schedule(
      api,
      probes.flatMap(({ pods }) => pods),
    );
    for (const [at, { nodeName, pods }] of probes.entries()) {
      const copies = pods.map(({ metadata }) => decided.get(metadata.name));
      const real = copies.filter(({ spec }) => spec.nodeName).length;
      const [probe, node] = [read(copies[0]), nodes.get(nodeName)];
      const verdict = simulator.trial(() => {
        const model = simulator.place(probe, [node], pods.length);
        return { model, refusal: model < pods.length ? simulator.whyNot(probe, node) : undefined };
      });
      const readsNamespaces = JSON.stringify(clusters[at]).includes('"key":"team"');
      const says = copies.find(({ spec }) => !spec.nodeName)?.status.conditions[0].message;
      verdicts.push({
        pod: probe.name,
        asked: pods.length,
        real,
        says,
        readsNamespaces,
        ...verdict,
      });
      if (real > 0) simulator.bind(probe, node, real);
    }
  }
  return verdicts;
}

async function setUp(api, clusters) {
  await api.request("POST", "/apis/node.k8s.io/v1/runtimeclasses", {
    metadata: { name: "heavy" },
    handler: "heavy",
    overhead: { podFixed: { cpu: "250m", memory: "1Gi" } },
  });
  await eachOf(clusters, async ({ nodes, storage }) => {
    const csiNodes = nodes.map(({ metadata: { name } }) => ({
      apiVersion: "storage.k8s.io/v1",
      kind: "CSINode",
      metadata: { name },
      spec: { drivers: [{ name: DRIVER, nodeID: name, allocatable: { count: VOLUME_LIMIT } }] },
    }));
    await create(api, ...nodes, ...csiNodes, ...storage);
  });
  // Pods come last. The scheduler learns of them in order, and by then of all of the above.
  await eachOf(clusters, async ({ id, nodes, running, terminating, daemon }) => {
    const daemons = nodes.flatMap(({ metadata: { name: nodeName } }) => {
      const options = { labels: { daemon: id }, spec: { ...daemon, nodeName } };
      return daemon ? pod(`daemon-${nodeName}`, options) : [];
    });
    await create(api, ...running, ...daemons);
    for (const leaving of terminating) await api.request("DELETE", pathOf(leaving));
  });
}

async function simulatorOf(api, clusters, read) {
  const pods = await listAll(api, PODS, read);
  const daemons = clusters.flatMap(({ id }) => {
    const sample = pods.find(({ labels }) => labels.daemon === id);
    return sample ? { ...sample, name: id } : [];
  });
  const simulator = new Simulator({ daemons });
  const nodes = new Map();
  for (const node of await listAll(api, NODES, nodeOf)) {
    const { name, taints, capacity, allocatable } = node;
    const { "kubernetes.io/hostname": _, ...labels } = node.labels;
    const isNew = clusters.some(({ newNode }) => newNode === name);
    const own = pods.filter((it) => it.nodeName === name && !it.labels.daemon);
    nodes.set(
      name,
      simulator.addNode(isNew ? { labels, taints, capacity, allocatable } : node, own),
    );
  }
  return { simulator, nodes };
}

/** The pods by name, as the scheduler left them. Those that it refused are deleted. */
async function schedule(api, pods) {
  await eachOf(pods, (it) => create(api, it));
  const decided = new Map();
  await eachOf(pods, (it) =>
    vi.waitFor(
      async () => {
        const object = await api.request("GET", pathOf(it));
        const outcome = object.spec.nodeName ? "Bound" : object.status.conditions?.[0].reason;
        expect(["Bound", "Unschedulable"]).toContain(outcome);
        decided.set(it.metadata.name, object);
      },
      { timeout: 100_000, interval: 100 },
    ),
  );
  const refused = [...decided.values()].filter(({ spec }) => !spec.nodeName);
  await eachOf(refused, (it) => api.request("DELETE", pathOf(it)));
  return decided;
}

async function eachOf(items, work) {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: 8 }, worker));
}

function summaryOf(verdicts, stricter) {
  const sum = (key, among = verdicts) => among.reduce((total, it) => total + it[key], 0);
  const byFilter = (among) => {
    const counts = {};
    for (const { refusal } of among)
      if (refusal) counts[refusal.filter] = (counts[refusal.filter] ?? 0) + 1;
    return counts;
  };
  return {
    cases: CASES,
    pods: sum("asked"),
    boundByScheduler: sum("real"),
    ofThoseRefusedByModel: sum("real", stricter) - sum("model", stricter),
    refusals: byFilter(verdicts),
    stricterRefusals: byFilter(stricter),
  };
}
