import type { NodeShape } from "../model/node.js";
import { groupBy } from "../units/group-by.js";
import type { AnyPod } from "./topology.js";

/** Pods that are all alike. */
export interface Batch {
  name: string;
  count: number;
  pod: AnyPod;
}

/**
 * Groups the pods that the scheduler cannot tell apart. Labels count only if a rule of one of these
 * pods or of the `others` reads them, since some differ for every pod of a StatefulSet or a Job.
 */
export function alikePods<T extends AnyPod>(
  pods: readonly T[],
  others: readonly AnyPod[] = [],
): [T, ...T[]][] {
  const read = new Set<string>();
  for (const { podAffinity, antiAffinity, spread } of [...pods, ...others]) {
    for (const { selector = [] } of [...podAffinity, ...antiAffinity, ...spread]) {
      for (const { key } of selector) read.add(key);
    }
  }
  const keyOf = (pod: T): string =>
    JSON.stringify([
      [pod.namespace, Object.entries(pod.labels).filter(([label]) => read.has(label))],
      [pod.requests, pod.nodeSelector, pod.affinity, pod.tolerations, pod.hostPorts],
      [pod.podAffinity, pod.antiAffinity, pod.spread, pod.unmodelled],
      [pod.claims.length, pod.volumes.map(({ affinity, limit }) => [affinity, limit])],
    ]);
  return [...groupBy(pods, keyOf).values()];
}

export function batchesOf(pods: readonly AnyPod[]): Batch[] {
  return alikePods(pods).map((all) => ({
    name: all[0].name ?? "",
    pod: all[0],
    count: all.length,
  }));
}

export function podsIn(batches: readonly Batch[]): number {
  return batches.reduce((sum, { count }) => sum + count, 0);
}

/** By their shares of such a node. */
export function largestFirst<T extends Pick<Batch, "pod">>(
  batches: readonly T[],
  node: NodeShape | undefined,
): T[] {
  const { millicores = 0, memoryBytes = 0 } = node?.allocatable ?? {};
  const size = ({ requests }: AnyPod): number =>
    requests.millicores / (millicores || 1) + requests.memoryBytes / (memoryBytes || 1);
  return batches
    .map((batch) => ({ batch, size: size(batch.pod) }))
    .sort((a, b) => b.size - a.size)
    .map(({ batch }) => batch);
}

/** Whether placing other pods can make room for this one. */
export function dependsOnOthers({ podAffinity, spread }: AnyPod): boolean {
  return podAffinity.length > 0 || spread.some(({ required }) => required);
}
