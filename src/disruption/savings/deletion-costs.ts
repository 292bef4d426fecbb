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
    const going = goingFirst(own, emptying, config.savings.keepReplicasApart);
    return own.flatMap((pod) => {
      const cost = going.has(pod) ? OURS : undefined;
      return (cost === OURS) === (costOf(pod) === OURS) ? [] : { pod, cost };
    });
  });
}

/** Of one workload's pods. A scale-in replaces none, so nothing would spread them again. */
function goingFirst(own: Pod[], emptying: ReadonlySet<string>, keepApart: boolean): Set<Pod> {
  const going = new Set(own.filter(({ nodeName }) => emptying.has(nodeName)));
  const isLeftAlone = (pod: Pod): boolean =>
    pod.spread.length + pod.antiAffinity.length > 0 || (costOf(pod) ?? OURS) !== OURS;
  if (going.size === 0 || own.some(isLeftAlone)) return new Set();
  if (!keepApart) return going;

  const byNode = groupBy(
    own.filter(({ nodeName }) => nodeName),
    ({ nodeName }) => nodeName,
  );
  const staying = [...byNode].flatMap(([name, { length }]) => (emptying.has(name) ? [] : length));
  if (staying.length < 2) return new Set();
  // A deep scale-in leaves the pods of the least crowded node. If that one is to go, one of them stays.
  const [fewest = []] = [...byNode.values()].sort((a, b) => a.length - b.length);
  const last = fewest.find((pod) => costOf(pod) !== OURS) ?? fewest[0];
  if (last && fewest.length < Math.min(...staying)) going.delete(last);
  return going;
}

function costOf({ annotations }: Pod): string | undefined {
  return annotations[POD_DELETION_COST];
}
