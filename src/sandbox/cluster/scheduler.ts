import { nodeOf } from "../../kubernetes/nodes.js";
import type { NodeObject } from "../../kubernetes/objects.js";
import { podOf, type PodObject } from "../../kubernetes/pods.js";
import { ZONE_LABEL } from "../../model/names.js";
import { addResources, type Node } from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import { memoize } from "../../runtime/memoize.js";
import { tolerates, whyNotOn } from "../../scheduling/fit.js";
import { hasEnded } from "./disruption.js";
import type { Store } from "./store.js";

/** Stored objects never change, so each is read only once, however long a pod stays Pending. */
const readPod = memoize(podOf);
const readNode = memoize(nodeOf);

/**
 * Binds each waiting pod to the Ready node that kube-scheduler would prefer, of those on which it
 * fits. A pod's own affinities to pods, spread constraints, volumes and priority are not looked at.
 *
 * A nominated pod has its room kept, and tries that node first. If it fits nowhere it loses the
 * nomination, but only on a `retry`: the real scheduler waits for a change that could help the pod.
 */
export function schedulePods(store: Store, retry: boolean): void {
  const pods = store.all<PodObject>("pods").filter((pod) => !hasEnded(pod));
  const waiting = pods.filter((pod) => !pod.spec.nodeName);
  if (waiting.length === 0) return;
  const ready = store
    .all<NodeObject>("nodes")
    .map(readNode)
    .filter((node) => node.ready);
  const nodes = new Map(ready.map((node) => [node.name, emptyOf(node)]));
  for (const pod of pods) {
    const node = nodes.get(pod.spec.nodeName ?? "");
    if (node) bind(readPod(pod), node);
  }
  const nominatedFor = (pod: Pod): Occupied | undefined => nodes.get(pod.nominatedNodeName ?? "");
  for (const pod of waiting.map(readPod)) reserve(pod, nominatedFor(pod), 1);
  for (const object of waiting) {
    const pod = readPod(object);
    if (pod.nominatedNodeName && !retry) continue;
    const nominated = nominatedFor(pod);
    reserve(pod, nominated, -1);
    const fitting = [...nodes.values()].filter(
      ({ left }) => left.allocatable.pods > 0 && whyNotOn(pod, left) === undefined,
    );
    const best = fitting.find((it) => it === nominated) ?? bestOf(fitting, pod);
    if (pod.nominatedNodeName) store.patch("pods", object, { status: { nominatedNodeName: null } });
    if (!best) continue;
    bind(pod, best);
    store.patch("pods", object, { spec: { nodeName: best.node.name } });
  }
}

function emptyOf(node: Node): Occupied {
  return { node, left: { ...node }, pods: [] };
}

function bind(pod: Pod, node: Occupied): void {
  reserve(pod, node, 1);
  node.pods.push(pod);
}

function reserve({ requests }: Pod, node: Occupied | undefined, count: number): void {
  if (node) node.left.allocatable = addResources(node.left.allocatable, requests, -count);
}

// How kube-scheduler 1.34 ranks nodes in its default profile. Each plugin gives from 0 to 1 here.

interface Occupied {
  node: Node;
  /** The node, with only what its pods leave as allocatable. */
  left: Node;
  pods: Pod[];
}

type Plugin = (nodes: readonly Occupied[], pod: Pod) => number[];

const SPREAD_BY_DEFAULT = new Set(["ReplicaSet", "StatefulSet"]);

const leastAllocated: Plugin = (nodes, pod) =>
  nodes.map((it) => freeShares(it, pod)).map(({ cpu, memory }) => (cpu + memory) / 2);

const balancedAllocation: Plugin = (nodes, pod) =>
  nodes.map((it) => freeShares(it, pod)).map(({ cpu, memory }) => 1 - Math.abs(cpu - memory) / 2);

const taintToleration: Plugin = (nodes, pod) => {
  const counts = nodes.map(
    ({ node }) =>
      node.taints.filter(
        (it) => it.effect === "PreferNoSchedule" && !tolerates(pod.tolerations, it),
      ).length,
  );
  const most = Math.max(1, ...counts);
  return counts.map((count) => 1 - count / most);
};

/** The built-in soft constraints: a skew of 3 among hosts, and of 5 among zones. */
const topologySpread: Plugin = (nodes, { controller }) => {
  if (!controller || !SPREAD_BY_DEFAULT.has(controller.kind)) return nodes.map(() => 0);
  const replicasOn = ({ pods }: Occupied): number =>
    pods.filter((it) => it.controller?.uid === controller.uid && !it.deletesAt).length;
  const zones = new Map<string | undefined, number>();
  for (const it of nodes) {
    const zone = it.node.labels[ZONE_LABEL];
    zones.set(zone, (zones.get(zone) ?? 0) + replicasOn(it));
  }
  const crowding = nodes.map((it) => {
    const byHost = replicasOn(it) * Math.log(nodes.length + 2) + (3 - 1);
    const inZone = zones.get(it.node.labels[ZONE_LABEL]) ?? 0;
    return Math.round(byHost + inZone * Math.log(zones.size + 2) + (5 - 1));
  });
  const [least, most] = [Math.min(...crowding), Math.max(...crowding)];
  return crowding.map((it) => (most + least - it) / most);
};

const WEIGHTS: [Plugin, number][] = [
  [taintToleration, 3],
  [topologySpread, 2],
  [leastAllocated, 1],
  [balancedAllocation, 1],
];

/** The first of equals, where the real scheduler draws one. */
function bestOf(nodes: readonly Occupied[], pod: Pod): Occupied | undefined {
  if (nodes.length <= 1) return nodes[0];
  const scores = WEIGHTS.map(([plugin, weight]) => plugin(nodes, pod).map((it) => it * weight));
  const totals = nodes.map((_, at) => scores.reduce((sum, each) => sum + (each[at] ?? 0), 0));
  return nodes[totals.indexOf(Math.max(...totals))];
}

/** Once the pod is there. */
function freeShares({ node, left }: Occupied, { requests }: Pod): { cpu: number; memory: number } {
  const share = (key: "millicores" | "memoryBytes"): number =>
    (left.allocatable[key] - requests[key]) / (node.allocatable[key] || 1);
  return { cpu: share("millicores"), memory: share("memoryBytes") };
}
