import { awaitsNode, type Pod } from "../model/pod.js";
import { alikePods, type Batch } from "../scheduling/batches.js";

/** The pods that CA would buy for. Those that are alike go together, under the name of the first. */
export function pendingBatchesOf(pods: readonly Pod[]): Batch[] {
  return alikePods(pods.filter(awaitsNode), pods).map(({ 0: pod, length: count }) => {
    const name = `Pod ${pod.namespace}/${pod.name}${count > 1 ? " and its like" : ""}`;
    return { name, count, pod };
  });
}
