import {
  addResources,
  NO_RESOURCES,
  type NodeResources,
  type Resources,
} from "../../model/node.js";
import { isFinished, type Daemon, type Pod, type PodNeeds } from "../../model/pod.js";

/** What pods request. It is all that is kept of a cluster's pods. */
export interface Load {
  /** As Geass adds it up, for its verdict. */
  byNode: ReadonlyMap<string, NodeResources>;
  /** As the scheduler does, for finding a pod a node. */
  scheduledByNode: ReadonlyMap<string, NodeResources>;
  /** Pods that have no node. Those with the same selector and tolerations are added together. */
  waiting: readonly PodNeeds[];
  /** A new node will run these too. */
  daemons: readonly Daemon[];
}

export const NO_LOAD: Load = {
  byNode: new Map(),
  scheduledByNode: new Map(),
  waiting: [],
  daemons: [],
};

/** A DaemonSet that is not given is known by its pods, which do not show its node affinity. */
export async function loadOf(
  pods: AsyncIterable<Pod> | Iterable<Pod>,
  daemonSets: readonly Daemon[] = [],
): Promise<Load> {
  const byNode = new Map<string, NodeResources>();
  const scheduledByNode = new Map<string, NodeResources>();
  const waiting = new Map<string, PodNeeds & { requests: NodeResources }>();
  const stated = new Map(daemonSets.map((it) => [`${it.namespace}/${it.name}`, it]));
  const daemons = new Map(stated);
  for await (const pod of pods) {
    if (isFinished(pod) || pod.deletesAt !== undefined) continue;
    const { nodeName, nodeSelector, tolerations, controller, summedRequests } = pod;
    if (controller?.kind === "DaemonSet") {
      const id = `${pod.namespace}/${controller.name}`;
      daemons.set(id, daemonOf(pod, controller.name, stated.get(id)));
    }
    if (nodeName === "") {
      const key = JSON.stringify([nodeSelector, tolerations]);
      const requests = addResources(waiting.get(key)?.requests ?? NO_RESOURCES, summedRequests);
      // Geass does not look at affinity.
      waiting.set(key, { requests, nodeSelector, tolerations, affinity: [] });
    } else {
      addTo(byNode, nodeName, summedRequests);
      addTo(scheduledByNode, nodeName, pod.requests);
    }
  }
  return {
    byNode,
    scheduledByNode,
    waiting: [...waiting.values()],
    daemons: [...daemons.values()],
  };
}

/** The size is the pod's, since admission may add to it. Its affinity names only its own node. */
function daemonOf(pod: Pod, name: string, stated: Daemon | undefined): Daemon {
  const { requests, summedRequests } = pod;
  return { ...(stated ?? { ...pod, name, affinity: [] }), requests, summedRequests };
}

export function addTo(
  byNode: Map<string, NodeResources>,
  node: string,
  requests: Resources,
  count = 1,
): void {
  byNode.set(node, addResources(byNode.get(node) ?? NO_RESOURCES, requests, count));
}
