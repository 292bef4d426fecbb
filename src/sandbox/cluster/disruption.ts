import { KubeError } from "../../kubernetes/api.js";
import { readyCondition, type BudgetObject } from "../../kubernetes/objects.js";
import { requirementsOf, type PodObject } from "../../kubernetes/pods.js";
import { meets } from "../../model/pod.js";
import { valueAt } from "./json.js";
import type { Store } from "./store.js";

interface BudgetStatus {
  expectedPods: number;
  currentHealthy: number;
  desiredHealthy: number;
  disruptionsAllowed: number;
}

export function hasEnded(pod: PodObject): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

/** A pod on a node only begins to terminate: its kubelet finishes the job. */
export function deletePod(store: Store, pod: PodObject, graceSeconds?: number): void {
  const grace = graceSeconds ?? pod.spec.terminationGracePeriodSeconds ?? 30;
  if (grace === 0 || !pod.spec.nodeName || hasEnded(pod)) store.delete("pods", pod);
  else if (!pod.metadata.deletionTimestamp) {
    store.patch("pods", pod, { metadata: { deletionTimestamp: store.timestamp(grace) } });
  }
}

/** Throws as the eviction API does if the pod's budget has no room. */
export function checkBudgets(store: Store, pod: PodObject): void {
  if (hasEnded(pod) || pod.status?.phase === "Pending" || pod.metadata.deletionTimestamp) return;
  const [budget, another] = store
    .all<BudgetObject>("poddisruptionbudgets")
    .filter((candidate) => covers(candidate, pod));
  if (!budget) return;
  if (another) throw new KubeError(500, "the pod has more than one PodDisruptionBudget");
  const { currentHealthy, desiredHealthy, disruptionsAllowed } = budgetStatus(store, budget);
  // A pod that is not ready takes nothing from a budget that is met without it.
  const free = !isHealthy(pod) && currentHealthy >= desiredHealthy && desiredHealthy > 0;
  if (free || disruptionsAllowed > 0) return;
  const state = `${currentHealthy} of its pods are healthy and it needs ${desiredHealthy}`;
  throw new KubeError(429, `the disruption budget ${budget.metadata.name} has no room: ${state}`);
}

export function budgetStatus(store: Store, budget: BudgetObject): BudgetStatus {
  const pods = store.all<PodObject>("pods").filter((pod) => covers(budget, pod));
  const { minAvailable = 0, maxUnavailable } = budget.spec ?? {};
  const byCount = maxUnavailable === undefined && typeof minAvailable === "number";
  const expectedPods = byCount ? pods.length : replicasBehind(store, pods);
  const amount = (value: number | string): number =>
    typeof value === "number" ? value : Math.ceil((parseFloat(value) * expectedPods) / 100);
  const desiredHealthy =
    maxUnavailable === undefined
      ? amount(minAvailable)
      : Math.max(0, expectedPods - amount(maxUnavailable));
  const currentHealthy = pods.filter(isHealthy).length;
  const disruptionsAllowed = expectedPods > 0 ? Math.max(0, currentHealthy - desiredHealthy) : 0;
  return { expectedPods, currentHealthy, desiredHealthy, disruptionsAllowed };
}

/** A pod whose controller the sandbox does not run stands for one replica. */
function replicasBehind(store: Store, pods: PodObject[]): number {
  const replicas = new Map<string, number>();
  for (const { metadata } of pods) {
    const owner = metadata.ownerReferences?.[0];
    if (!owner) continue;
    const deployment = store.get("deployments", { ...metadata, name: owner.name });
    if (deployment) replicas.set(owner.uid, Number(valueAt(deployment, "spec", "replicas") ?? 1));
    else replicas.set(metadata.uid, 1);
  }
  return [...replicas.values()].reduce((sum, count) => sum + count, 0);
}

function covers({ metadata, spec }: BudgetObject, pod: PodObject): boolean {
  if (!spec?.selector || metadata.namespace !== pod.metadata.namespace) return false;
  return requirementsOf(spec.selector).every((term) => meets(pod.metadata.labels ?? {}, term));
}

function isHealthy(pod: PodObject): boolean {
  return !pod.metadata.deletionTimestamp && readyCondition(pod.status)?.status === "True";
}
