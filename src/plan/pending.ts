import { isWorkload, type Pod } from "../model/pod.js";
import type { Batch } from "../scheduling/packing.js";
import { likenessAmong } from "../scheduling/sharing.js";

/** The pods that CA would buy for. Those that are alike go together, under the name of the first. */
export function pendingBatchesOf(unscheduled: readonly Pod[]): Batch[] {
  const pods = unscheduled.filter((it) => isWorkload(it) && !it.gated && !it.deletesAt);
  const likenessOf = likenessAmong(pods);
  const alike = new Map<string, { first: Pod; count: number }>();
  for (const pod of pods) {
    const { requests, nodeSelector, affinity, tolerations } = pod;
    const key = JSON.stringify([requests, nodeSelector, affinity, tolerations]) + likenessOf(pod);
    const { first, count } = alike.get(key) ?? { first: pod, count: 0 };
    alike.set(key, { first, count: count + 1 });
  }
  return [...alike.values()].map(({ first, count }) => {
    const name = `Pod ${first.namespace}/${first.name}${count > 1 ? " and its like" : ""}`;
    return { name, count, needs: first, tenant: first };
  });
}
