import { z } from "zod";
import type { Fleet } from "../fleet/fleet.js";
import type { Instance } from "../fleet/instance.js";
import { groupOfInstance } from "../fleet/snapshot.js";
import { awaitsNode, type Pod } from "../model/pod.js";
import { messageOf } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import { whyNotOn } from "../scheduling/fit.js";
import { stateKey } from "../state/store.js";
import { counted, firstFew } from "../units/count.js";
import { HOUR, SECOND } from "../units/duration.js";
import { groupBy } from "../units/group-by.js";

// These three keep the record within 300 KB of the ConfigMap, and nearly always within 30.
const PURCHASES_KEPT = 100;
const SERVERS_NAMED = 25;
const WORKLOADS_NAMED = 3;

export const purchase = z.object({
  at: z.number(),
  pool: z.string(),
  serverType: z.string(),
  location: z.string(),
  count: z.number(),
  /** The names of the first of them. */
  servers: z.array(z.string()),
  /** Such as `Deployment shop/web (12 pods)`. */
  boughtFor: z.string(),
});

/** Newest first. */
export const PURCHASES = stateKey("purchases.v1", z.array(purchase), []);

interface Order {
  instances: Instance[];
  boughtFor: string;
  /** The uids of the pods that it is for. */
  pods: string[];
}

/** Keeps a record of what was bought for what. It only watches, so no purchase waits for it. */
export function startPurchases(fleet: Fleet): void {
  const { context } = fleet;
  /** By the name of each server that we still have. */
  const orders = new Map<string, Order>();
  const unsettled = new Set<Order>();

  async function noticeOrders(): Promise<void> {
    const snapshot = fleet.snapshot();
    for (const name of orders.keys()) if (!snapshot.member(name)) orders.delete(name);
    const fresh = snapshot.members
      .map(({ instance }) => instance)
      .filter(({ name, orderedAt }) => orderedAt !== undefined && !orders.has(name));
    // In CA 1.31 to 1.36 IncreaseSize names no pods, and our expander is asked only if it is set up.
    const pending = fresh.some((it) => !purposeOf(it)) ? await pendingPods() : [];
    const keyOf = (it: Instance): string =>
      [it.pool, it.serverType, it.location, purposeOf(it)].join();
    for (const instances of groupBy(fresh, keyOf).values()) {
      const [first] = instances;
      const purpose = purposeOf(first);
      const { template } = (!purpose && groupOfInstance(snapshot, first)) || {};
      const pods = unserved(pending.filter((pod) => template && !whyNotOn(pod, template)));
      const boughtFor = purpose ?? workloadsIn(pods);
      const order = { instances, boughtFor, pods: pods.map(({ uid }) => uid) };
      for (const { name } of instances) orders.set(name, order);
      unsettled.add(order);
    }
  }

  async function pendingPods(): Promise<Pod[]> {
    const pods = await context.cluster.unscheduledPods().catch((error: unknown) => {
      context.log.warn({ error: messageOf(error) }, "could not read what a purchase is for");
    });
    return pods?.filter(awaitsNode) ?? [];
  }

  /** Pods stay Pending while their server starts. If all have one coming, they needed more. */
  function unserved(pods: Pod[]): Pod[] {
    const served = new Set([...new Set(orders.values())].flatMap((order) => order.pods));
    const rest = pods.filter(({ uid }) => !served.has(uid));
    return rest.length > 0 ? rest : pods;
  }

  /** An order that Hetzner refuses is no purchase. */
  function settle(order: Order): void {
    const snapshot = fleet.snapshot();
    const made = order.instances.flatMap(({ name }) => snapshot.member(name)?.instance ?? []);
    if (made.some(({ server }) => !server)) return;
    unsettled.delete(order);
    if (!made[0]) return;
    const [{ pool, serverType, location }, { boughtFor }, count] = [made[0], order, made.length];
    const servers = made.slice(0, SERVERS_NAMED).map(({ name }) => name);
    const bought = { at: snapshot.at, pool, serverType, location, count, servers, boughtFor };
    const purchases = [bought, ...context.store.get(PURCHASES)];
    if (purchases.length > PURCHASES_KEPT) {
      // One whose servers are all gone is forgotten first.
      const over = purchases.findLastIndex((it) => !it.servers.some(snapshot.member));
      purchases.splice(over, 1);
    }
    context.store.set(PURCHASES, purchases);
    if (order.pods.length === 0) return;
    const message = `Pool ${pool} got ${count} ${serverType} in ${location} for ${boughtFor}`;
    context.recorder.record({ reason: "BoughtForPods", message, pool });
  }

  async function pass(): Promise<void> {
    await noticeOrders();
    for (const order of unsettled) settle(order);
  }

  const timing = { intervalMs: HOUR, gapMs: 2 * SECOND };
  const loop = startLoop(context, { name: "recording purchases", ...timing, pass });
  fleet.onChange(loop.wake);
}

/** Undefined for a server that CA asked for. */
function purposeOf({ boughtFor, replaces }: Instance): string | undefined {
  return boughtFor ?? (replaces && `the replacement of ${replaces}`);
}

/** The largest first. */
function workloadsIn(pods: readonly Pod[]): string {
  const workloads = [...groupBy(pods, workloadOf)]
    .toSorted(([, a], [, b]) => b.length - a.length)
    .map(([name, { length }]) => (length > 1 ? `${name} (${counted(length, "pod")})` : name));
  return firstFew(workloads, WORKLOADS_NAMED) || "the cluster-autoscaler, with no Pending pod seen";
}

function workloadOf({ namespace, name, controller, labels }: Pod): string {
  const { kind, name: owner } = controller ?? { kind: "Pod", name };
  // A Deployment names its ReplicaSets after itself and this hash.
  const suffix = `-${labels["pod-template-hash"]}`;
  return kind === "ReplicaSet" && owner.endsWith(suffix)
    ? `Deployment ${namespace}/${owner.slice(0, -suffix.length)}`
    : `${kind} ${namespace}/${owner}`;
}
