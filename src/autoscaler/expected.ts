// A server is paid for by the hour, and small types cost more for each core. So while pods keep
// arriving, one large server costs less than the small ones that would be bought within its hour.
import type { Snapshot } from "../fleet/snapshot.js";
import { isWorkload, type Pod } from "../model/pod.js";
import { batchesOf, podsIn, type Batch } from "../scheduling/batches.js";
import { tryPlan, type ScaleUp, type ScaleUpRequest } from "../scheduling/scale-up.js";
import { counted, total } from "../units/count.js";
import { MINUTE } from "../units/duration.js";
import type { Steps } from "../units/steps.js";

/** As many pods are expected as came within this time and still run. */
const RECENT_MS = 30 * MINUTE;

/** One larger server in place of a plan, if the pods to be expected call for it. Savings undo a wrong guess. */
export function* withRoomForExpected(
  scaleUp: ScaleUp,
  { simulator, batches, estimates, allowances }: ScaleUpRequest,
  snapshot: Snapshot,
  pods: readonly Pod[],
): Steps<ScaleUp> {
  const { enabled, paidHours } = snapshot.config.savings;
  const groups = scaleUp.plannedFrom?.filter(({ pool }) => pool === scaleUp.group.pool);
  if (!enabled || !paidHours || !groups || scaleUp.nodeCount === 0) return scaleUp;
  const expected = recentPods(snapshot, scaleUp.group.pool, pods);
  if (expected.length === 0) return scaleUp;

  const plan = yield* tryPlan(simulator, [...batches, ...expected], { groups, allowances });
  const largest = [...plan.purchases.keys()].at(-1);
  const { group, nodeCount, placed } = estimates.find((it) => it.group === largest) ?? {};
  const holdsAll = nodeCount === 1 && placed && total(placed) >= podsIn(batches);
  const isLarger = (group?.price?.monthly ?? 0n) > (scaleUp.group.price?.monthly ?? 0n);
  // A guess must not take the last room under a ceiling from pods that exist.
  if (!group || !isLarger || !holdsAll || group.room.count < 2) return scaleUp;
  const reason = `one ${group.serverType} also has room for pods like the ${counted(podsIn(expected), "pod")} of the last ${RECENT_MS / MINUTE} minutes`;
  return { ...scaleUp, group, nodeCount, reason };
}

function recentPods(snapshot: Snapshot, pool: string, pods: readonly Pod[]): Batch[] {
  const recent = pods.filter((pod) => {
    const node = snapshot.at - pod.createdAt < RECENT_MS && snapshot.nodes.get(pod.nodeName);
    return node && isWorkload(pod) && snapshot.behind(node)?.instance.pool === pool;
  });
  return batchesOf(recent);
}
