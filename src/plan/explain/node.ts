// Why a node stays, by the rules of CA's scale-down and of our own.
import { STOCK_SCALE_DOWN } from "../../config/autoscaler-flags.js";
import { paidUntil } from "../../cost/billing.js";
import {
  budgetInTheWay,
  covers,
  protectionOf,
  qualifiedName,
  SAFE_TO_EVICT,
} from "../../disruption/evictable.js";
import { CA_UNNEEDED_TAINT } from "../../disruption/savings/holds.js";
import { healthyNodesOf } from "../../fleet/member.js";
import type { SeenEvent } from "../../kubernetes/events.js";
import {
  CA_DELETING_TAINT,
  CLUSTER_LABEL,
  HOLD_ANNOTATION,
  POOL_LABEL,
} from "../../model/names.js";
import { hasTaint, isHealthy, type Node } from "../../model/node.js";
import { isFinished, isWorkload, type Pod } from "../../model/pod.js";
import { entryOf } from "../../model/stored.js";
import { largestFirst } from "../../scheduling/batches.js";
import { Simulator } from "../../scheduling/simulator.js";
import { formatDuration, SECOND } from "../../units/duration.js";
import { outageOf, serversOf, type Reason, type Scene } from "./scene.js";

export interface NodeExplanation {
  node: string;
  pool: string | undefined;
  /** False if it is on its way out. */
  stays: boolean;
  reasons: Reason[];
  /** When it is due to go, if nothing but time keeps it. */
  until: number | undefined;
  /** Removing it earlier saves nothing. */
  paidUntil: number | undefined;
  event: SeenEvent | undefined;
}

export function explainNode(scene: Scene, node: Node): NodeExplanation {
  const { snapshot, events } = scene;
  const { name, labels } = node;
  const pool = labels[CLUSTER_LABEL] === snapshot.config.cluster ? labels[POOL_LABEL] : undefined;
  const { createdAt } = serversOf(scene).find((server) => server.name === name) ?? {};
  const price = snapshot.behind(node)?.instance.price;
  const known = {
    node: name,
    pool,
    until: undefined,
    paidUntil: createdAt && paidUntil({ createdAt, price }, snapshot.at),
    event: events.get(node.uid),
  };
  if (pool === undefined) {
    const message = "It is in none of the pools, so it is never removed.";
    return { ...known, stays: true, reasons: [{ cause: "static", message }] };
  }
  const departure = departureOf(scene, node);
  if (departure) return { ...known, stays: false, reasons: [departure] };

  // A move does not depend on what keeps CA away.
  const saving = savingOf(scene, node);
  if (saving) return { ...known, stays: true, reasons: [saving] };

  const reasons = [...fleetReasonsOf(scene, node, pool), ...podReasonsOf(scene, node, pool)];
  if (reasons.length > 0) return { ...known, stays: true, reasons };
  const { unneededMs } = scaleDownOf(scene, pool);
  // The taint's value is when CA set it, in seconds (CA 1.36: utils/taints/taints.go).
  const since = Number(node.taints.find(({ key }) => key === CA_UNNEEDED_TAINT)?.value) * SECOND;
  const message = `Nothing keeps it. It goes once it has been unneeded for ${formatDuration(unneededMs)}, unless there has just been a scale-up.`;
  const until = (since || snapshot.at) + unneededMs;
  return { ...known, stays: true, reasons: [{ cause: "unneeded", message }], until };
}

function departureOf({ status }: Scene, node: Node): Reason | undefined {
  if (hasTaint(node, CA_DELETING_TAINT)) {
    return { cause: "scale-down", message: "The cluster-autoscaler is removing it." };
  }
  const leaving = status?.rollout.nodes.find(({ name }) => name === node.name);
  if (!leaving) return undefined;
  const { cause, why, step, detail } = leaving;
  return { cause, message: `It has to go, because ${why}. Its step is ${step}: ${detail}.` };
}

function savingOf({ savings, snapshot, absence }: Scene, { name }: Node): Reason | undefined {
  const move = savings.find(({ what }) => what.includes(` ${name} (`));
  if (!move || absence) return undefined;
  const { what, monthly, waitsFor = "it waits for its turn" } = move;
  const amount = `${monthly} ${snapshot.catalog.pricing.currency} a month`;
  return {
    cause: "savings",
    message: `To save ${amount}, the provider will ${what}, but ${waitsFor}.`,
  };
}

function fleetReasonsOf(scene: Scene, node: Node, pool: string): Reason[] {
  const { snapshot, status } = scene;
  const { healthyFloor, nodes, pools } = snapshot;
  const servers = serversOf(scene).filter((server) => server.pool === pool);
  const size =
    servers.length || [...nodes.values()].filter((it) => it.labels[POOL_LABEL] === pool).length;
  const min = (status?.pools.find(({ name }) => name === pool) ?? pools.get(pool))?.min ?? 0;
  const keep = pools.get(pool)?.spare?.pods ? entryOf(snapshot.spare, pool)?.keep : undefined;
  const keptForSpare = Object.values(keep ?? {}).reduce((sum, count) => sum + count, 0);
  const standstill = status?.standstill;
  return [
    outageOf(scene),
    standstill && { cause: "standstill", message: `Nothing is deleted: ${standstill.reason}.` },
    size <= min && { cause: "min", message: `Pool ${pool} is at its min of ${min}.` },
    size > min &&
      size <= keptForSpare && {
        cause: "spare",
        message: `Pool ${pool} needs all of its nodes to keep its spare room.`,
      },
    isHealthy(node) &&
      healthyNodesOf(nodes).length <= healthyFloor && {
        cause: "floor",
        message: `An HA database of Geass needs ${healthyFloor} healthy nodes in the cluster.`,
      },
    HOLD_ANNOTATION in node.annotations && {
      cause: "held",
      message:
        "The provider holds it for now, because it is part of a replacement, was bought for certain pods, or costs nothing more this month.",
    },
  ].filter((reason) => !!reason);
}

function podReasonsOf(scene: Scene, node: Node, pool: string): Reason[] {
  const { snapshot, budgets } = scene;
  const all = scene.pods.filter((pod) => pod.nodeName === node.name && !isFinished(pod));
  const pods = all.filter((pod) => isWorkload(pod) && pod.deletesAt === undefined);
  const counted = snapshot.config.autoscaler.ignoreDaemonSetsUtilization ? pods : all;
  const [share, threshold] = [
    utilizationOf(node, all, counted),
    scaleDownOf(scene, pool).utilizationThreshold,
  ];
  const percent = (it: number): string => `${Math.round(it * 100)}%`;
  const stranded = firstWithoutRoom(scene, node, pods);
  const reasons = {
    protected: protectionOf(node, pods) ?? pods.map((pod) => whyCaLeaves(pod, scene)).find(Boolean),
    budget: budgetInTheWay(pods, budgets, { atOnce: false }),
    utilization:
      share >= threshold &&
      `its pods request ${percent(share)} of it, and the cluster-autoscaler removes only nodes below ${percent(threshold)}`,
    "no-room": stranded && `no other node has room for pod ${qualifiedName(stranded)}`,
  };
  return Object.entries(reasons).flatMap(([cause, text]) =>
    text ? { cause, message: `${text.charAt(0).toUpperCase()}${text.slice(1)}.` } : [],
  );
}

/** CA 1.36: simulator/drainability/rules. Both are on unless the config turns them off. */
function whyCaLeaves(pod: Pod, { snapshot, budgets }: Scene): string | undefined {
  const { skipNodesWithLocalStorage = true, skipNodesWithSystemPods = true } =
    snapshot.config.autoscaler;
  if (pod.annotations[SAFE_TO_EVICT] === "true") return undefined;
  const safe = pod.annotations[`${SAFE_TO_EVICT}-local-volumes`]?.split(",") ?? [];
  const local = pod.localVolumes.find((volume) => !safe.includes(volume));
  if (skipNodesWithLocalStorage && local) {
    return `pod ${qualifiedName(pod)} keeps its volume ${local} on the node; see skipNodesWithLocalStorage`;
  }
  const system = pod.namespace === "kube-system" && !budgets.some((budget) => covers(budget, pod));
  return skipNodesWithSystemPods && system
    ? `pod ${qualifiedName(pod)} has no disruption budget; see skipNodesWithSystemPods`
    : undefined;
}

/**
 * The larger of CPU and memory. What CA leaves out of the requests, it takes off the node too
 * (CA 1.36: simulator/utilization/info.go).
 */
function utilizationOf(
  { allocatable }: Node,
  all: readonly Pod[],
  counted: readonly Pod[],
): number {
  const shares = (["millicores", "memoryBytes"] as const).map((key) => {
    const sumOf = (pods: readonly Pod[]): number =>
      pods.reduce((sum, pod) => sum + pod.requests[key], 0);
    return sumOf(counted) / (allocatable[key] - sumOf(all) + sumOf(counted) || 1);
  });
  return Math.max(...shares);
}

function firstWithoutRoom(
  { snapshot, pods: all, daemons }: Scene,
  node: Node,
  pods: readonly Pod[],
): Pod | undefined {
  const others = [...snapshot.nodes.values()].filter(
    (it) => it.name !== node.name && isHealthy(it),
  );
  const simulator = Simulator.of(others, all, { daemons });
  const { nodes } = simulator;
  return largestFirst(
    pods.map((pod) => ({ pod })),
    node,
  ).find(({ pod }) => simulator.place(pod, nodes) === 0)?.pod;
}

function scaleDownOf(
  { snapshot: { config, pools } }: Scene,
  pool: string,
): typeof STOCK_SCALE_DOWN {
  return { ...STOCK_SCALE_DOWN, ...(pools.get(pool) ?? config).scaleDown };
}
