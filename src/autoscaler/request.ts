// Turns what CA sends to the expander, and what we know of the cluster, into one question.
import { withNewVolumes } from "../kubernetes/storage.js";
import type { Workloads } from "../kubernetes/workloads.js";
import type { NodeGroup } from "../model/node-group.js";
import type { Node } from "../model/node.js";
import { awaitsNode, type Pod } from "../model/pod.js";
import { alikePods, largestFirst, type Batch } from "../scheduling/batches.js";
import { remainderOf } from "../scheduling/binpacking.js";
import type { ScaleUpRequest } from "../scheduling/scale-up.js";
import { Simulator } from "../scheduling/simulator.js";
import { addCount, type Counts } from "../units/count.js";
import { SECOND } from "../units/duration.js";
import type { Steps } from "../units/steps.js";
import type { ExpanderOption, PendingPod } from "./provider.js";

interface Known extends Pick<ScaleUpRequest, "expander" | "allowances"> {
  groups: ReadonlyMap<string, NodeGroup>;
  /** Unknown unless a pool chooses its types. */
  cluster?: Cluster;
}

export interface Cluster {
  workloads: Workloads;
  /** The Nodes that are open to pods, and those of them that have only just opened. */
  nodes: readonly Node[];
  fresh: readonly Node[];
  starting: Counts<NodeGroup>;
  /** The uids of the Pending pods that CA has sent in earlier loops. */
  asked: ReadonlySet<string>;
  /** When CA's loop began. */
  at: number;
}

/** A burst is over once no pod has come for this long. */
const QUIET_MS = 2 * SECOND;
/** The longest that a pod waits for the rest of its burst, as in Karpenter. */
const LONGEST_BATCH_MS = 10 * SECOND;

export function* requestOf(
  options: readonly ExpanderOption[],
  known: Known,
): Steps<ScaleUpRequest & { asked?: ReadonlySet<string> }> {
  const { groups, cluster, expander, allowances } = known;
  const pods = cluster?.workloads.pods ?? [];
  const waiting = new Map(pods.filter(awaitsNode).map((pod) => [pod.uid, pod]));
  // CA's view is as old as its loop, and the scheduler may have placed some since.
  const bound = new Set(pods.filter(({ nodeName }) => nodeName !== "").map(({ uid }) => uid));
  const sent = new Set<PendingPod>();
  for (const option of options) {
    for (const pod of option.pods) sent.add(pod);
    yield;
  }
  for (const pod of sent) if (bound.has(pod.uid)) sent.delete(pod);
  // CA has found that the pod fits, whatever our model lacks. Only our copy says where its volumes are.
  const modelled = (pod: PendingPod): PendingPod => {
    const ours = waiting.get(pod.uid) ?? pod;
    const located = ours.volumes.length === ours.claims.length ? ours : withNewVolumes(ours);
    return { ...located, unmodelled: undefined };
  };
  const sources = new Map([...sent].map((pod) => [modelled(pod), pod]));
  const uids = new Set([...sent].map(({ uid }) => uid));
  const unsent = [...waiting.values()].filter(({ uid }) => !uids.has(uid));
  yield;

  const batchOf = new Map<PendingPod | undefined, Batch>();
  const all = alikePods<PendingPod>([...sources.keys(), ...unsent], pods).map((alike) => {
    const batch = { name: alike[0].uid, pod: alike[0], count: 0 };
    for (const pod of alike) batchOf.set(sources.get(pod), batch);
    return { batch, alike };
  });
  yield;
  const estimates = [];
  for (const { groupId, nodeCount, pods } of options) {
    const group = groups.get(groupId);
    // It may have been removed or filled since CA's loop began.
    if (!group || group.room.count === 0) continue;
    const placed = new Map<Batch, number>();
    for (const pod of pods) {
      const batch = batchOf.get(pod);
      if (batch) addCount(placed, batch, 1);
    }
    for (const [batch, count] of placed) batch.count = Math.max(batch.count, count);
    estimates.push({ group, nodeCount, placed });
    yield;
  }

  const batches = all.map(({ batch }) => batch).filter(({ count }) => count > 0);
  const looksAround = all.some(
    ({ batch: { pod } }) =>
      pod.spread.length + pod.podAffinity.length + pod.antiAffinity.length > 0,
  );
  const simulator = Simulator.of(
    (looksAround ? cluster?.nodes : cluster?.fresh) ?? [],
    pods,
    cluster?.workloads,
  );
  const request = { simulator, batches, estimates, expander, allowances };
  if (!cluster) return request;
  yield;

  // The scheduler may not have filled the nodes that have just opened.
  const pending = all.map(({ batch, alike }) => ({ ...batch, count: alike.length }));
  const fresh = simulator.nodes.filter(({ name }) => cluster.fresh.some((it) => it.name === name));
  const placed = simulator.trial(
    () =>
      new Map(
        largestFirst(pending, fresh[0]?.shape).map((it) => [
          it,
          simulator.place(it.pod, fresh, it.count),
        ]),
      ),
  );
  const asked = new Set([...uids, ...[...cluster.asked].filter((uid) => waiting.has(uid))]);
  return {
    ...request,
    asked,
    underWay: {
      batches: remainderOf(pending, placed),
      upcoming: cluster.starting,
      opening: fresh.length > 0,
      unasked: all.flatMap(({ batch, alike }) =>
        alike.every(({ uid }) => asked.has(uid)) ? [] : batch.pod,
      ),
      arriving: isArriving([...waiting.values()], uids, { ...cluster, asked }),
    },
  };
}

/** CA 1.31 to 1.36 sends a pod once the scheduler has tried it, unless a new node has room for it. */
function isArriving(
  waiting: readonly Pod[],
  sent: ReadonlySet<string>,
  { asked, at, starting, fresh }: Cluster,
): boolean {
  const isYoung = ({ createdAt }: Pod): boolean => at - createdAt < LONGEST_BATCH_MS;
  if (!waiting.every((pod) => isYoung(pod) || !sent.has(pod.uid))) return false;
  const isDue = ({ uid }: Pod): boolean => !asked.has(uid) && starting.size + fresh.length === 0;
  return waiting.filter(isYoung).some((pod) => at - pod.createdAt < QUIET_MS || isDue(pod));
}
