import { nodeOf } from "../../kubernetes/nodes.js";
import type { NodeObject } from "../../kubernetes/objects.js";
import { podOf, type PodObject } from "../../kubernetes/pods.js";
import { addResources, type Node } from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import { memoize } from "../../runtime/memoize.js";
import { whyNotOn } from "../../scheduling/fit.js";
import { hasEnded } from "./disruption.js";
import type { Store } from "./store.js";

/** Stored objects never change, so each is read only once, however long a pod stays Pending. */
const readPod = memoize(podOf);
const readNode = memoize(nodeOf);

/**
 * Binds each waiting pod to the Ready node with the most CPU left on which it fits. Affinity
 * between pods, spread constraints, volumes and priorities are not looked at.
 */
export function schedulePods(store: Store): void {
  const pods = store.all<PodObject>("pods").filter((pod) => !hasEnded(pod));
  const waiting = pods.filter((pod) => !pod.spec.nodeName);
  if (waiting.length === 0) return;
  const nodes = store.all<NodeObject>("nodes").map(readNode);
  const room = new Map(nodes.filter((node) => node.ready).map((node) => [node.name, node]));
  for (const pod of pods) {
    const node = room.get(pod.spec.nodeName ?? "");
    if (node) room.set(node.name, afterBinding(node, readPod(pod)));
  }
  for (const pod of waiting) {
    const [best] = [...room.values()]
      .filter((node) => node.allocatable.pods > 0 && whyNotOn(readPod(pod), node) === undefined)
      .sort((a, b) => b.allocatable.millicores - a.allocatable.millicores);
    if (!best) continue;
    room.set(best.name, afterBinding(best, readPod(pod)));
    store.patch("pods", pod, { spec: { nodeName: best.name } });
  }
}

function afterBinding(node: Node, { requests }: Pod): Node {
  return { ...node, allocatable: addResources(node.allocatable, requests, -1) };
}
