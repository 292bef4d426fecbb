// Which pods a scale-in should take first. A ReplicaSet takes those on its most crowded node, so left
// alone it thins every node out, and what remains on a node that is to go has to be evicted.
import type { Snapshot } from "../../fleet/snapshot.js";
import { POD_DELETION_COST } from "../../model/names.js";
import type { Pod } from "../../model/pod.js";
import { groupBy } from "../../units/group-by.js";
import { isEmptying } from "../command.js";

/** Any cost below zero would do. An unusual one tells ours from a user's. */
const OURS = "-7331";

export interface DeletionCost {
  pod: Pod;
  /** Undefined removes it. */
  cost: string | undefined;
}

/** Only those that have to be written. */
export function deletionCostsFor(
  { nodes, config }: Snapshot,
  pods: readonly Pod[],
): DeletionCost[] {
  const emptying = new Set([...nodes.values()].filter(isEmptying).map(({ name }) => name));
  const replicas = pods.filter((it) => it.controller?.kind === "ReplicaSet" && !it.deletesAt);
  return [...groupBy(replicas, ({ controller }) => controller?.uid).values()].flatMap((own) => {
    const staying = new Set(own.map((it) => it.nodeName).filter((it) => it && !emptying.has(it)));
    // A scale-in replaces nothing, so nothing would spread the replicas again.
    const isLeftAlone =
      (config.savings.keepReplicasApart && staying.size < 2) ||
      own.some((pod) => pod.spread.length > 0 || (costOf(pod) ?? OURS) !== OURS);
    return own.flatMap((pod) => {
      const cost = !isLeftAlone && emptying.has(pod.nodeName) ? OURS : undefined;
      return (cost === OURS) === (costOf(pod) === OURS) ? [] : { pod, cost };
    });
  });
}

function costOf({ annotations }: Pod): string | undefined {
  return annotations[POD_DELETION_COST];
}
