import type { DisruptionBudget } from "../kubernetes/cluster.js";
import { HOLD_ANNOTATION, SCALE_DOWN_DISABLED } from "../model/names.js";
import { CORDON, type Node } from "../model/node.js";
import { isWorkload, meets, type Pod } from "../model/pod.js";
import { tolerates } from "../scheduling/fit.js";
import { counted } from "../units/count.js";

export const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";

export const qualifiedName = ({ namespace, name }: { namespace: string; name: string }): string =>
  `${namespace}/${name}`;

/** The pods that have to be gone before the server is. A dead node never confirms that they are. */
export function podsToSeeOff(node: Node, pods: readonly Pod[], now: number): Pod[] {
  const abandoned = (pod: Pod): boolean => !node.ready && (pod.deletesAt ?? Infinity) <= now;
  return pods.filter((pod) => isWorkload(pod) && !abandoned(pod));
}

export function isKeptByUser({ annotations }: Node): boolean {
  return annotations[SCALE_DOWN_DISABLED] === "true" && !(HOLD_ANNOTATION in annotations);
}

export function toleratesCordon({ tolerations }: Pod): boolean {
  return tolerates(tolerations, CORDON);
}

/** Such a pod may not be evicted, but it ends by itself, and a cordon keeps the next one away. */
export function isAwaitedJob(pod: Pod, { ready }: Node): boolean {
  const kept = pod.annotations[SAFE_TO_EVICT] === "false" && pod.deletesAt === undefined;
  return kept && pod.controller?.kind === "Job" && ready === true && !toleratesCordon(pod);
}

/** What somebody has marked as not to be moved. We wait for it, and evict nothing meanwhile. */
export function protectionOf(node: Node, pods: readonly Pod[]): string | undefined {
  if (isKeptByUser(node)) {
    return `the node has the annotation ${SCALE_DOWN_DISABLED}; remove it to let the node go`;
  }
  for (const pod of pods.filter(({ deletesAt }) => deletesAt === undefined)) {
    const safe = pod.annotations[SAFE_TO_EVICT];
    if (safe === "false") return `pod ${qualifiedName(pod)} has ${SAFE_TO_EVICT}: "false"`;
    if (!pod.controller && safe !== "true") {
      return `pod ${qualifiedName(pod)} has no controller to bring it back; delete it when it may go`;
    }
  }
  return undefined;
}

/**
 * The first budget that would stop the drain. `atOnce` is for pods that have nowhere to go yet:
 * none of them comes back to free the budget for the next.
 */
export function budgetInTheWay(
  pods: readonly Pod[],
  budgets: readonly DisruptionBudget[],
  { atOnce }: { atOnce: boolean },
): string | undefined {
  const running = pods.filter(({ ready, deletesAt }) => ready && deletesAt === undefined);
  for (const budget of budgets) {
    const covered = running.filter((pod) => covers(budget, pod));
    const [first] = covered;
    const needed = atOnce ? covered.length : 1;
    if (!first || budget.disruptionsAllowed >= needed) continue;
    const others = covered.length > 1 ? ` and ${covered.length - 1} more` : "";
    return (
      `disruption budget ${qualifiedName(budget)} allows ${counted(budget.disruptionsAllowed, "eviction")}, ` +
      `and covers pod ${qualifiedName(first)}${others}`
    );
  }
  return undefined;
}

export function covers({ namespace, selector }: DisruptionBudget, pod: Pod): boolean {
  return namespace === pod.namespace && !!selector?.every((term) => meets(pod.labels, term));
}

/**
 * The order of eviction. The largest pod has the fewest places to go. Pods of one size go by name, so
 * that every rehearsal and the drain take them in one order.
 */
export function byLargestRequest(a: Pod, b: Pod): number {
  const [mine, theirs] = [a.requests, b.requests];
  const bySize = theirs.millicores - mine.millicores || theirs.memoryBytes - mine.memoryBytes;
  return bySize || Number(a.name > b.name) - Number(a.name < b.name);
}
