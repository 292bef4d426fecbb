import { nodeOf } from "../../kubernetes/nodes.js";
import type { NodeObject } from "../../kubernetes/objects.js";
import { podOf, type PodObject } from "../../kubernetes/pods.js";
import { addResources, type Node } from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import { memoize } from "../../runtime/memoize.js";
import { whyNotOn } from "../../scheduling/fit.js";
import { hasEnded } from "./disruption.js";
import { bestOf, type Occupied } from "./scores.js";
import type { Store } from "./store.js";

/** Stored objects never change, so each is read only once, however long a pod stays Pending. */
const readPod = memoize(podOf);
const readNode = memoize(nodeOf);

/**
 * Binds each waiting pod to the Ready node that kube-scheduler would prefer, of those on which it
 * fits. A pod's own affinities to pods, spread constraints, volumes and priority are not looked at.
 */
export function schedulePods(store: Store): void {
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
  for (const object of waiting) {
    const pod = readPod(object);
    const fitting = [...nodes.values()].filter(
      ({ left }) => left.allocatable.pods > 0 && whyNotOn(pod, left) === undefined,
    );
    const best = bestOf(fitting, pod);
    if (!best) continue;
    bind(pod, best);
    store.patch("pods", object, { spec: { nodeName: best.node.name } });
  }
}

function emptyOf(node: Node): Occupied {
  return { node, left: { ...node }, pods: [] };
}

function bind(pod: Pod, { left, pods }: Occupied): void {
  left.allocatable = addResources(left.allocatable, pod.requests, -1);
  pods.push(pod);
}
