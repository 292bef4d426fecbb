import { POD_DELETION_COST } from "../model/names.js";
import type { Labels, Node } from "../model/node.js";
import type { Pod } from "../model/pod.js";
import type { Clock } from "../runtime/clock.js";
import type { Log } from "../runtime/log.js";
import { find, hasStatus, listAll, pagesOf, unless, withQuery, type KubeApi } from "./api.js";
import type { Cluster, ClusterEvent, DisruptionBudget, NodeChange } from "./cluster.js";
import { WatchedNodes } from "./node-cache.js";
import { isUnchanged, nodeOf, patchOf } from "./nodes.js";
import {
  BUDGETS,
  namespacedPath,
  nodePath,
  NODES,
  OBJECT_NAME,
  PODS,
  type BudgetObject,
  type KubeObject,
  type NodeObject,
} from "./objects.js";
import { podOf, requirementsOf, type PodObject } from "./pods.js";

interface Options {
  clock: Clock;
  log: Log;
  /** Where our ConfigMap is. */
  namespace: string;
  random?: () => number;
}

interface AttachmentObject {
  spec: { nodeName: string; source: { persistentVolumeName?: string } };
}

export function createCluster(api: KubeApi, options: Options): Cluster {
  const { clock, log, namespace, random } = options;
  const caches = new Set<WatchedNodes>();
  const statePath = namespacedPath("v1", namespace, "configmaps", OBJECT_NAME);
  const podsWith = (fieldSelector: string): Promise<Pod[]> =>
    listAll(api, withQuery(PODS, { fieldSelector }), podOf);

  function remembered(object: NodeObject): Node {
    const node = nodeOf(object);
    for (const cache of caches) cache.remember(node);
    return node;
  }

  async function getNode(name: string): Promise<Node | undefined> {
    const object = await find<NodeObject>(api, nodePath(name));
    return object && remembered(object);
  }

  async function patchNode(node: Node, change: NodeChange): Promise<Node | undefined> {
    const write = api.request<NodeObject>("PATCH", nodePath(node.name), patchOf(node, change));
    const object = await unless([404, 409], write);
    return object && remembered(object);
  }

  return {
    async identity() {
      return (await api.request<KubeObject>("GET", "/api/v1/namespaces/kube-system")).metadata.uid;
    },
    async version() {
      return (await api.request<{ gitVersion: string }>("GET", "/version")).gitVersion;
    },

    watchNodes(signal) {
      const cache = new WatchedNodes(api, { clock, log, signal }, random);
      caches.add(cache);
      signal.addEventListener("abort", () => caches.delete(cache), { once: true });
      return cache;
    },
    listNodes: () => listAll(api, NODES, nodeOf),
    getNode,
    async changeNode(node, change) {
      const changed = await patchNode(node, change);
      if (changed) return changed;
      // A heartbeat raises the version too, and no listener would hear of it and try again.
      const current = await getNode(node.name);
      return current && isUnchanged(node, current) ? patchNode(current, change) : undefined;
    },
    async deleteNode(node) {
      const preconditions = { uid: node.uid };
      await unless([404, 409], api.request("DELETE", nodePath(node.name), { preconditions }));
      for (const cache of caches) cache.forget(node);
    },

    podsOn: (nodeName) => podsWith(`spec.nodeName=${nodeName.replace(/[\\,=]/g, "\\$&")}`),
    unscheduledPods: () => podsWith("spec.nodeName=,status.phase=Pending"),
    async *allPods() {
      for await (const page of pagesOf<PodObject>(api, PODS)) yield* (page.items ?? []).map(podOf);
    },
    evict: (pod) => evict(api, pod),
    nominate: (pod, nodeName) => nominate(api, pod, nodeName),
    setDeletionCost: (pod, cost) => setDeletionCost(api, pod, cost),
    disruptionBudgets: () => listAll(api, BUDGETS, budgetOf),
    async volumeAttachments() {
      const path = "/apis/storage.k8s.io/v1/volumeattachments";
      const specs = await listAll(api, path, (attachment: AttachmentObject) => attachment.spec);
      return specs.flatMap(({ nodeName, source: { persistentVolumeName: volume } }) =>
        volume === undefined ? [] : { nodeName, volume },
      );
    },
    async volumeOfClaim(claimNamespace, claim) {
      const path = namespacedPath("v1", claimNamespace, "persistentvolumeclaims", claim);
      return (await find<{ spec: { volumeName?: string } }>(api, path))?.spec.volumeName;
    },

    recordEvent: (event) => recordEvent(api, event, clock.now()),
    readState: async () => (await find<{ data?: Labels }>(api, statePath))?.data ?? {},
    async writeState(data) {
      if (await unless([404], api.request("PATCH", statePath, { data }))) return;
      const empty = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: OBJECT_NAME } };
      const configMaps = namespacedPath("v1", namespace, "configmaps");
      await unless([409], api.request("POST", configMaps, empty));
      await api.request("PATCH", statePath, { data });
    },
    stateRef: { apiVersion: "v1", kind: "ConfigMap", name: OBJECT_NAME, namespace },
  };
}

function budgetOf({ metadata, spec, status }: BudgetObject): DisruptionBudget {
  return {
    name: metadata.name,
    namespace: metadata.namespace ?? "",
    selector: spec?.selector && requirementsOf(spec.selector),
    disruptionsAllowed: status?.disruptionsAllowed ?? 0,
  };
}

async function evict(api: KubeApi, { name, namespace, uid }: Pod): ReturnType<Cluster["evict"]> {
  const path = namespacedPath("v1", namespace, "pods", name);
  try {
    await api.request("POST", `${path}/eviction`, {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name, namespace },
      // A StatefulSet's next pod has the same name, and runs elsewhere.
      deleteOptions: { preconditions: { uid } },
    });
    return { evicted: true };
  } catch (error) {
    if (hasStatus(error, 404)) return { evicted: true };
    // 429: a budget has no room. 500: two budgets select the pod. 409: another pod, or a race.
    if (!hasStatus(error, 409, 429, 500)) throw error;
    // Budgets are checked before the UID, so the refusal may concern that next pod.
    const fieldSelector = `metadata.name=${name}`;
    const namesakes = withQuery(namespacedPath("v1", namespace, "pods"), { fieldSelector });
    const uids = await listAll(api, namesakes, (pod: KubeObject) => pod.metadata.uid);
    if (!uids.includes(uid)) return { evicted: true };
    return { evicted: false, reason: error.message.replace(/^Kubernetes answered .*?: /, "") };
  }
}

/** A resourceVersion would not do as the guard, since the scheduler raises it with each new refusal. */
async function nominate(api: KubeApi, pod: Pod, nodeName: string | undefined): Promise<void> {
  const path = "/status/nominatedNodeName";
  const patch = [
    { op: "test", path: "/metadata/uid", value: pod.uid },
    { op: "test", path: "/spec/nodeName", value: null },
    { op: "test", path, value: pod.nominatedNodeName ?? null },
    { op: "add", path, value: nodeName ?? null },
  ];
  // 422: a test has failed.
  await unless([404, 422], api.request("PATCH", statusPathOf(pod), patch));
}

/** Through the status, since the right to patch the pod itself would allow changing its image. */
async function setDeletionCost(api: KubeApi, pod: Pod, cost: string | undefined): Promise<void> {
  const metadata = { uid: pod.uid, annotations: { [POD_DELETION_COST]: cost ?? null } };
  // 409 or 422: it is another pod of the same name.
  await unless([404, 409, 422], api.request("PATCH", statusPathOf(pod), { metadata }));
}

function statusPathOf({ namespace, name }: Pod): string {
  return `${namespacedPath("v1", namespace, "pods", name)}/status`;
}

async function recordEvent(api: KubeApi, event: ClusterEvent, now: number): Promise<void> {
  const { subject, type, reason, message } = event;
  const at = new Date(now).toISOString();
  // Kubernetes keeps the Events of objects without a namespace in `default`.
  await api.request("POST", namespacedPath("v1", subject.namespace ?? "default", "events"), {
    apiVersion: "v1",
    kind: "Event",
    metadata: { generateName: `${subject.name}-` },
    involvedObject: subject,
    type,
    reason,
    message,
    source: { component: OBJECT_NAME },
    firstTimestamp: at,
    lastTimestamp: at,
    count: 1,
  });
}
