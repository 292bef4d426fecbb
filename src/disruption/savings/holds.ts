// Which pods may be evicted to save money: no more than CA's own scale-down evicts (utils/drain and
// simulator/drainability in 1.31 to 1.36), and none whose going would cost work or availability.
import type { Config } from "../../config/model.js";
import type { DisruptionBudget } from "../../kubernetes/cluster.js";
import { hasTaint, type Node } from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import { groupBy } from "../../units/group-by.js";
import {
  budgetInTheWay,
  covers,
  protectionOf,
  qualifiedName,
  SAFE_TO_EVICT,
} from "../evictable.js";
import type { Hold } from "./move.js";

const SAFE_LOCAL_VOLUMES = `${SAFE_TO_EVICT}-local-volumes`;
const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
/** CA puts it on the nodes that it would remove. */
export const CA_UNNEEDED_TAINT = "DeletionCandidateOfClusterAutoscaler";
const KNOWN_CONTROLLERS = ["ReplicaSet", "StatefulSet", "ReplicationController"];

export interface PodFacts {
  config: Config;
  /** Those that cover the pod. */
  budgetsOf: (pod: Pod) => readonly DisruptionBudget[];
  /** How many pods its controller has, itself included. */
  replicasOf: (pod: Pod) => number;
}

/** `pods` are those that would be evicted. Once a move has begun, it spends the budgets itself. */
export function holdOn(
  node: Node,
  pods: readonly Pod[],
  facts: PodFacts,
  { begun = false } = {},
): Hold | undefined {
  const lasting = pods.filter((pod) => !runsOut(pod));
  const message =
    protectionOf(node, lasting) ??
    whyNodeStays(node, facts.config, begun) ??
    lasting.reduce<string | undefined>(
      (found, pod) => found ?? whyPodStays(pod, facts, begun),
      undefined,
    );
  if (message) return { message };
  const job = pods.find(runsOut);
  return job && { message: `pod ${qualifiedName(job)} has to finish`, runsOut: true };
}

export function budgetFinder(budgets: readonly DisruptionBudget[]): PodFacts["budgetsOf"] {
  const byNamespace = groupBy(budgets, ({ namespace }) => namespace);
  const found = new Map<string, DisruptionBudget[]>();
  return (pod) => {
    const key = JSON.stringify([pod.namespace, pod.labels]);
    const covering =
      found.get(key) ?? byNamespace.get(pod.namespace)?.filter((it) => covers(it, pod)) ?? [];
    found.set(key, covering);
    return covering;
  };
}

export function runsOut({ controller, annotations }: Pod): boolean {
  return controller?.kind === "Job" || annotations[SAFE_TO_EVICT] === "on-completion";
}

function whyNodeStays(node: Node, { autoscaler }: Config, begun: boolean): string | undefined {
  if (isUndisruptable(node)) return `the node has the annotation ${DO_NOT_DISRUPT}`;
  // We keep CA from a node that is on its way out, and CA then lifts its mark.
  if (!autoscaler.capacityBuffers || begun || hasTaint(node, CA_UNNEEDED_TAINT)) return undefined;
  return "capacityBuffers is on, and the cluster-autoscaler has not marked the node as unneeded";
}

function whyPodStays(pod: Pod, facts: PodFacts, begun: boolean): string | undefined {
  const budgets = facts.budgetsOf(pod);
  const fault = faultOf(pod, budgets, facts);
  if (fault) return `pod ${qualifiedName(pod)} ${fault}`;
  return begun ? undefined : budgetInTheWay([pod], budgets, { atOnce: false });
}

function faultOf(
  pod: Pod,
  budgets: readonly DisruptionBudget[],
  { config, replicasOf }: PodFacts,
): string | undefined {
  const { annotations, controller, namespace, localVolumes } = pod;
  const { skipNodesWithLocalStorage = true, skipNodesWithSystemPods = true } = config.autoscaler;
  if (isUndisruptable(pod)) return `has the annotation ${DO_NOT_DISRUPT}`;
  if (budgets.length > 1)
    return "has more than one disruption budget, so Kubernetes refuses to evict it";
  if (annotations[SAFE_TO_EVICT] === "true") return undefined;

  const release = `${SAFE_TO_EVICT}: "true" lets it go`;
  if (controller && !KNOWN_CONTROLLERS.includes(controller.kind))
    return `belongs to a ${controller.kind}; ${release}`;
  const safe = annotations[SAFE_LOCAL_VOLUMES]?.split(",") ?? [];
  const local = skipNodesWithLocalStorage && localVolumes.find((name) => !safe.includes(name));
  if (local) return `keeps data on the node in its volume ${local}; ${release}`;
  if (budgets.length > 0) return undefined;
  if (skipNodesWithSystemPods && namespace === "kube-system")
    return "is a system pod without a disruption budget";
  if (config.savings.evictSingleReplicas || replicasOf(pod) > 1) return undefined;
  return "is the only one of its workload; a disruption budget or savings.evictSingleReplicas lets it go";
}

/** Karpenter also takes a duration here. */
function isUndisruptable({ annotations }: Pick<Pod, "annotations">): boolean {
  return (annotations[DO_NOT_DISRUPT] ?? "false") !== "false";
}
