// kube-scheduler 1.31 to 1.36 tries a pod's nominated node first, and keeps that room from pods of no
// higher priority. So nominations make it follow our packing, whatever the order of its queue.
import type { NodeMember } from "../fleet/member.js";
import { groupOfInstance, type Snapshot } from "../fleet/snapshot.js";
import { startingIn } from "../fleet/supply.js";
import type { Workloads } from "../kubernetes/workloads.js";
import type { NodeGroup } from "../model/node-group.js";
import { awaitsNode, type Pod } from "../model/pod.js";
import { alikePods, dependsOnOthers, podsIn, type Batch } from "../scheduling/batches.js";
import { cheapestPlan } from "../scheduling/cheapest-plan.js";
import { MOST_TRIES } from "../scheduling/first-to-open.js";
import { Simulator } from "../scheduling/simulator.js";
import { total, type Counts } from "../units/count.js";

export interface Nomination {
  pod: Pod;
  nodeName: string;
}

/** The Pending pods that belong on the nodes which are about to open. */
export function nominationsFor(
  opening: readonly NodeMember[],
  snapshot: Snapshot,
  workloads: Workloads,
): Nomination[] {
  const waiting = workloads.pods.filter(awaitsNode);
  // A pod that is nominated already has its room, from us or by a preemption.
  const pending = waiting.filter((pod) => !pod.nominatedNodeName);
  const batches = alikePods(pending, workloads.pods).map((pods) => ({
    name: pods[0].name,
    pod: pods[0],
    count: pods.length,
    pods,
  }));
  const upcoming = startingIn(snapshot);
  // With one node or one kind of pod every order comes to the same, unless a nominated pod strays.
  if (Math.min(total(upcoming), batches.length) < 2 && pending.length === waiting.length) return [];

  const looksAround = batches.some(({ pod }) => dependsOnOthers(pod) || pod.antiAffinity[0]);
  const open = [...snapshot.nodes.values()].filter((it) => snapshot.behind(it)?.joined ?? true);
  const simulator = looksAround
    ? Simulator.of(open, workloads.pods, workloads)
    : new Simulator(workloads);
  const groups = opening.map(({ instance }) => groupOfInstance(snapshot, instance));
  const nominees = nomineesOf(simulator, batches, upcoming, groups);
  return opening
    .flatMap(({ node }, at) =>
      batches
        .flatMap((batch) => batch.pods.splice(0, nominees[at]?.get(batch) ?? 0))
        .map((pod) => ({ pod, nodeName: node.name })),
    )
    .filter(({ pod }) => !keepsNomination(pod));
}

/**
 * The scheduler clears a failed nomination only as it tries to preempt, and until then CA 1.31 to
 * 1.36 buys nothing for the pod.
 */
function keepsNomination({ preemptionPolicy }: Pod): boolean {
  return preemptionPolicy === "Never";
}

/**
 * How many pods of each batch go on each node that is about to open, so that the rest fit on the
 * other `upcoming` nodes. If room is short there are none, and the scheduler's queue decides.
 */
export function nomineesOf(
  simulator: Simulator,
  batches: readonly Batch[],
  upcoming: Counts<NodeGroup>,
  opening: readonly (NodeGroup | undefined)[],
): Counts<Batch>[] {
  if (podsIn(batches) * total(upcoming) > MOST_TRIES) return [];
  const templates = [...upcoming.keys()].flatMap(({ template }) => template ?? []);
  const placeable = batches.filter(({ pod }) =>
    templates.some((it) => simulator.trial(() => simulator.fits(pod, simulator.addNode(it)))),
  );
  const plan = cheapestPlan(simulator, placeable, { groups: [], upcoming });
  if (plan.unplaced.length > 0) return [];
  const left = new Set(plan.nodes);
  return opening.map((group) => {
    const node = [...left].find(({ shape }) => shape === group?.template);
    if (node) left.delete(node);
    return new Map(placeable.map((batch) => [batch, node?.pods.get(batch.pod) ?? 0]));
  });
}
