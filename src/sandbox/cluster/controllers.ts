import {
  readyCondition,
  type BudgetObject,
  type KubeObject,
  type Metadata,
  type NodeObject,
} from "../../kubernetes/objects.js";
import type { PodObject } from "../../kubernetes/pods.js";
import { POD_DELETION_COST } from "../../model/names.js";
import { groupBy } from "../../units/group-by.js";
import { budgetStatus, deletePod, hasEnded } from "./disruption.js";
import { schedulePods } from "./scheduler.js";
import type { Store } from "./store.js";

interface DeploymentObject extends KubeObject {
  spec: { replicas?: number; template: { metadata?: Partial<Metadata>; spec: PodObject["spec"] } };
}

const INPUTS = new Set(["nodes", "pods", "deployments", "poddisruptionbudgets"]);
const STATE_TAINT = /^node\.kubernetes\.io\/(not-ready|unreachable|unschedulable)$/;

/** Stands in for the controller manager and the scheduler. They act right after each write. */
export function startControllers(store: Store): void {
  let due = false;
  let mayHaveRoom = false;
  const deployed = new Set<string>();
  store.onWrite(({ resource, before, after }) => {
    if (resource === "nodes" && before && !after) store.delete("csinodes", before);
    if (resource === "deployments" && after) deployed.add(after.metadata.uid);
    mayHaveRoom ||= resource === "nodes" || (resource === "pods" && !after);
    if (due || !INPUTS.has(resource)) return;
    due = true;
    queueMicrotask(() => {
      for (const node of store.all<NodeObject>("nodes")) taintByState(store, node);
      for (const pod of store.all<PodObject>("pods")) followNode(store, pod);
      for (const uid of deployed) keepReplicas(store, uid);
      schedulePods(store, mayHaveRoom);
      for (const budget of store.all<BudgetObject>("poddisruptionbudgets")) {
        store.patch("poddisruptionbudgets", budget, { status: budgetStatus(store, budget) });
      }
      due = mayHaveRoom = false;
    });
  });
}

function taintByState(store: Store, node: NodeObject): void {
  const ready = readyCondition(node.status)?.status;
  const wanted = [
    ready === "False" && "not-ready",
    ready === "Unknown" && "unreachable",
    node.spec?.unschedulable && "unschedulable",
  ].flatMap((state) => (state ? `node.kubernetes.io/${state}` : []));
  const present = node.spec?.taints ?? [];
  const kept = present.filter(({ key }) => !STATE_TAINT.test(key) || wanted.includes(key));
  const missing = wanted.filter((key) => !kept.some((taint) => taint.key === key));
  if (kept.length === present.length && missing.length === 0) return;
  const taints = [...kept, ...missing.map((key) => ({ key, effect: "NoSchedule" }))];
  store.patch("nodes", node, { spec: { taints } });
}

/** A pod goes with its Node, and is not ready while that is not. */
function followNode(store: Store, pod: PodObject): void {
  if (!pod.spec.nodeName) return;
  const node = store.get<NodeObject>("nodes", { name: pod.spec.nodeName });
  if (!node) return store.delete("pods", pod);
  const nodeReady = readyCondition(node.status)?.status ?? "True";
  if (nodeReady === "True" || readyCondition(pod.status)?.status !== "True") return;
  store.patch("pods", pod, { status: { conditions: [{ type: "Ready", status: "False" }] } });
}

/** A changed template reaches only the pods made after it. */
function keepReplicas(store: Store, uid: string): void {
  const deployment = store.all<DeploymentObject>("deployments").find((d) => d.metadata.uid === uid);
  const pods = store
    .all<PodObject>("pods")
    .filter(({ metadata }) => metadata.ownerReferences?.[0]?.uid === uid)
    .filter((pod) => !pod.metadata.deletionTimestamp && !hasEnded(pod));
  const replicas = deployment ? (deployment.spec.replicas ?? 1) : 0;
  for (const surplus of pods.length > replicas ? longestKeptFirst(pods).slice(replicas) : [])
    deletePod(store, surplus);
  if (!deployment) return;
  const { name, namespace } = deployment.metadata;
  const { template } = deployment.spec;
  const pod = {
    metadata: {
      ...template.metadata,
      generateName: `${name}-`,
      namespace,
      ownerReferences: [{ kind: "ReplicaSet", name, uid, controller: true }],
    },
    spec: template.spec,
    status: { phase: "Pending" },
  };
  for (let count = pods.length; count < replicas; count++) store.create("pods", pod);
}

/** A ReplicaSet (1.34) gives up pods without a node first, then those that cost least, then those on its most crowded node, then the newest. */
function longestKeptFirst(pods: readonly PodObject[]): PodObject[] {
  const byNode = groupBy(pods, ({ spec }) => spec.nodeName);
  const crowding = ({ spec }: PodObject): number => byNode.get(spec.nodeName)?.length ?? 0;
  const cost = ({ spec, metadata }: PodObject): number =>
    spec.nodeName ? Number(metadata.annotations?.[POD_DELETION_COST] ?? 0) : -(2 ** 32);
  return pods.toSorted((a, b) => cost(b) - cost(a) || crowding(a) - crowding(b));
}
