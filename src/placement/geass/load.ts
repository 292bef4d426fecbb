import { addResources, NO_RESOURCES, type NodeResources, type NodeShape } from "../node.js";
import { isFinished, type Pod, type PodNeeds } from "../pod.js";
import { whyNotAdmitted } from "../scheduling.js";

/** What pods request, as Geass adds it up. It is all that is kept of a cluster's pods. */
export interface Load {
  byNode: ReadonlyMap<string, NodeResources>;
  /** Pods that have no node. Those with the same selector and tolerations are added together. */
  waiting: readonly PodNeeds[];
  /** One pod of each DaemonSet, since a new node will run those too. */
  daemons: readonly PodNeeds[];
}

export const NO_LOAD: Load = { byNode: new Map(), waiting: [], daemons: [] };

export async function loadOf(pods: AsyncIterable<Pod> | Iterable<Pod>): Promise<Load> {
  const byNode = new Map<string, NodeResources>();
  const waiting = new Map<string, PodNeeds & { requests: NodeResources }>();
  const daemons = new Map<string, PodNeeds>();
  for await (const pod of pods) {
    if (isFinished(pod) || pod.deletesAt !== undefined) continue;
    const { nodeName, nodeSelector, tolerations, controller, summedRequests } = pod;
    // Geass does not look at affinity, and a DaemonSet's names only the pod's own node.
    const needs = { requests: summedRequests, nodeSelector, tolerations, affinity: [] };
    if (controller?.kind === "DaemonSet") daemons.set(controller.uid, needs);
    if (nodeName === "") {
      const key = JSON.stringify([nodeSelector, tolerations]);
      const before = waiting.get(key)?.requests ?? NO_RESOURCES;
      waiting.set(key, { ...needs, requests: addResources(before, summedRequests) });
    } else {
      byNode.set(nodeName, addResources(byNode.get(nodeName) ?? NO_RESOURCES, summedRequests));
    }
  }
  return { byNode, waiting: [...waiting.values()], daemons: [...daemons.values()] };
}

/** What those of the pods request that at least one of the nodes admits. */
export function requestsOn(
  pods: readonly PodNeeds[],
  nodes: readonly Pick<NodeShape, "labels" | "taints">[],
): NodeResources {
  return pods
    .filter((pod) => nodes.some((node) => whyNotAdmitted(pod, node) === undefined))
    .reduce((sum, { requests }) => addResources(sum, requests), NO_RESOURCES);
}
