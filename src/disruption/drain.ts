import type { Cluster, DisruptionBudget } from "../kubernetes/cluster.js";
import { HOLD_ANNOTATION, SCALE_DOWN_DISABLED } from "../model/names.js";
import type { Node, Taint } from "../model/node.js";
import { isWorkload, meets, staysWithNode, type Pod } from "../model/pod.js";
import { messageOf } from "../runtime/log.js";
import { tolerates } from "../scheduling/fit.js";
import { counted } from "../units/count.js";
import { SECOND } from "../units/duration.js";

const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const CORDON: Taint = { key: "node.kubernetes.io/unschedulable", value: "", effect: "NoSchedule" };

const nameOf = ({ namespace, name }: { namespace: string; name: string }): string =>
  `${namespace}/${name}`;

/** The pods that have to be gone before the server is. A dead node never confirms that they are. */
export function podsToSeeOff(node: Node, pods: readonly Pod[], now: number): Pod[] {
  const abandoned = (pod: Pod): boolean => !node.ready && (pod.deletesAt ?? Infinity) <= now;
  return pods.filter((pod) => isWorkload(pod) && !abandoned(pod));
}

export function isKeptByUser({ annotations }: Node): boolean {
  return annotations[SCALE_DOWN_DISABLED] === "true" && !(HOLD_ANNOTATION in annotations);
}

/** What somebody has marked as not to be moved. We wait for it, and evict nothing meanwhile. */
export function protectionOf(node: Node, pods: readonly Pod[]): string | undefined {
  if (isKeptByUser(node)) {
    return `the node has the annotation ${SCALE_DOWN_DISABLED}; remove it to let the node go`;
  }
  for (const pod of pods.filter(({ deletesAt }) => deletesAt === undefined)) {
    const safe = pod.annotations[SAFE_TO_EVICT];
    if (safe === "false") return `pod ${nameOf(pod)} has ${SAFE_TO_EVICT}: "false"`;
    if (!pod.controller && safe !== "true") {
      return `pod ${nameOf(pod)} has no controller to bring it back; delete it when it may go`;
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
      `disruption budget ${nameOf(budget)} allows ${counted(budget.disruptionsAllowed, "eviction")}, ` +
      `and covers pod ${nameOf(first)}${others}`
    );
  }
  return undefined;
}

function covers({ namespace, selector }: DisruptionBudget, pod: Pod): boolean {
  return namespace === pod.namespace && !!selector?.every((context) => meets(pod.labels, context));
}

interface DrainRound {
  now: number;
  cordonedAt: number;
  /** The server is deleted if this round finds nothing to wait for. */
  last: boolean;
  beforeEvicting: (pods: readonly Pod[]) => Promise<void>;
}

/** Returns what the drain is still waiting for, or undefined if the node is clear. */
export async function drainOnce(
  cluster: Cluster,
  node: Node,
  round: DrainRound,
): Promise<string | undefined> {
  const all = await cluster.podsOn(node.name);
  const pods = podsToSeeOff(node, all, round.now);
  const protection = protectionOf(node, pods);
  if (protection) return protection;

  // A pod that tolerates the cordon can come back for ever. It is evicted once more, at the end.
  const returned = (pod: Pod): boolean =>
    pod.createdAt + SECOND > round.cordonedAt && tolerates(pod.tolerations, CORDON);
  const leaving = pods.filter((pod) => !returned(pod));
  const [first] = leaving;
  if (!first) {
    const volume = node.ready ? await volumeInTheWay(cluster, node, all) : undefined;
    return volume ?? (round.last ? evict(cluster, pods) : undefined);
  }
  await round.beforeEvicting(leaving);
  return (await evict(cluster, leaving)) ?? `pod ${nameOf(first)} is still terminating`;
}

/** Tries every pod, and explains the first refusal. */
async function evict(cluster: Cluster, pods: readonly Pod[]): Promise<string | undefined> {
  let refusal: string | undefined;
  for (const pod of pods.filter(({ deletesAt }) => deletesAt === undefined)) {
    // An admission webhook refuses with an error of its own choice.
    const result = await cluster.evict(pod).catch(messageOf);
    if (typeof result === "string") refusal ??= `pod ${nameOf(pod)} may not be evicted: ${result}`;
    else if (!result.evicted) refusal ??= await explain(cluster, pod, result.reason);
  }
  return refusal;
}

async function explain(cluster: Cluster, pod: Pod, reason: string): Promise<string> {
  const budgets = (await cluster.disruptionBudgets()).filter((budget) => covers(budget, pod));
  if (budgets.length === 0) return `pod ${nameOf(pod)} may not be evicted: ${reason}`;
  const names = budgets.map(nameOf).join(" and ");
  return `pod ${nameOf(pod)} may not be evicted under disruption budget ${names}`;
}

/** A volume that is deleted with its server can take minutes to attach elsewhere. */
async function volumeInTheWay(
  cluster: Cluster,
  node: Node,
  pods: readonly Pod[],
): Promise<string | undefined> {
  const attached = (await cluster.volumeAttachments()).filter((it) => it.nodeName === node.name);
  if (attached.length === 0) return undefined;
  const staying = await Promise.all(
    pods
      .filter(staysWithNode)
      .flatMap((pod) => pod.claims.map((claim) => cluster.volumeOfClaim(pod.namespace, claim))),
  );
  const stuck = attached.find(({ volume }) => !staying.includes(volume));
  return stuck && `volume ${stuck.volume} is still attached`;
}
