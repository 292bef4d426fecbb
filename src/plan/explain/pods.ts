// Why Pending pods wait. They are placed together, since they compete for the same room.
import { qualifiedName } from "../../disruption/evictable.js";
import { isTrial } from "../../fleet/member.js";
import type { SeenEvent } from "../../kubernetes/events.js";
import { sameOffering } from "../../model/ids.js";
import { isCeiling, noRoom, type Room } from "../../model/limits.js";
import type { NodeGroup } from "../../model/node-group.js";
import { awaitsNode, staysWithNode, type Pod } from "../../model/pod.js";
import { alikePods } from "../../scheduling/batches.js";
import { whyUnmodelled, type SimulatedNode } from "../../scheduling/filters.js";
import { planFor, type Market } from "../../scheduling/plan.js";
import { Simulator, type Misfit } from "../../scheduling/simulator.js";
import { groupBy } from "../../units/group-by.js";
import { liveRoomsOf, outageOf, serversOf, type Reason, type Scene } from "./scene.js";

/** For pods that wait for the same reason. */
export interface PodExplanation extends Reason {
  /** As `namespace/name`. */
  pods: string[];
  /** False if they stay Pending until somebody or something changes the cause. */
  placeable: boolean;
  /** Given where it takes a new server. */
  pools: PoolReason[];
  event: SeenEvent | undefined;
}

interface PoolReason extends Reason {
  pool: string;
  /** The node groups that it holds for. */
  groups: string[];
}

type Verdict = Omit<PodExplanation, "pods" | "event">;

const CAUSES: Record<Misfit["filter"], string> = {
  Unmodelled: "unknown",
  NodeUnschedulable: "taint",
  NodeAffinity: "selector",
  TaintToleration: "taint",
  VolumeBinding: "volume",
  NodeResourcesFit: "size",
  NodePorts: "port",
  NodeVolumeLimits: "volume",
  PodTopologySpread: "spread",
  PodAffinity: "affinity",
  PodAntiAffinity: "affinity",
};

const FARTHEST_FIRST = [
  "unknown",
  "selector",
  "taint",
  "volume",
  "size",
  "port",
  "spread",
  "affinity",
];

/** Without `wanted`, it explains every pod that has no node. */
export function explainPods(
  scene: Scene,
  market: Market,
  wanted?: readonly Pod[],
): PodExplanation[] {
  const verdicts = verdictsOf(scene, withLiveRooms(market, scene));
  const pods =
    wanted ??
    scene.pods.filter((it) => it.phase === "Pending" && it.nodeName === "" && !it.deletesAt);
  const judged = pods.map((pod) => ({ pod, verdict: verdicts.get(pod) ?? ownVerdictOf(pod) }));
  const alike = groupBy(judged, ({ pod, verdict }) =>
    JSON.stringify([pod.controller?.uid ?? pod.uid, verdict]),
  );
  return [...alike.values()].map((all) => {
    const events = all.flatMap(({ pod }) => scene.events.get(pod.uid) ?? []);
    const [event] = events.toSorted((a, b) => b.at - a.at);
    return { pods: all.map(({ pod }) => qualifiedName(pod)), ...all[0].verdict, event };
  });
}

function verdict(placeable: boolean, cause: string, message: string): Verdict {
  return { placeable, cause, message, pools: [] };
}

/** For a pod that does not take part in the placing. */
function ownVerdictOf(pod: Pod): Verdict {
  if (pod.nodeName !== "") {
    return verdict(true, "scheduled", `It has its node, ${pod.nodeName}, and is ${pod.phase}.`);
  }
  if (pod.gated) {
    return verdict(
      false,
      "gated",
      "It has scheduling gates, so nothing is bought until they are lifted.",
    );
  }
  if (staysWithNode(pod)) {
    return verdict(
      false,
      "daemon",
      "It belongs to one node, which has no room for it. No new server helps.",
    );
  }
  const unknown = awaitsNode(pod) && whyUnmodelled(pod);
  if (!unknown)
    return verdict(true, "ended", "It has ended or is being deleted, and needs no node.");
  const cause = pod.volumes.length < pod.claims.length ? "volume" : "unknown";
  return verdict(false, cause, `No pool can be judged for it, because ${unknown}.`);
}

/** Free room first, then the servers on their way, and then what could be bought. The oldest pods go first. */
function verdictsOf(scene: Scene, market: Market): Map<Pod, Verdict> {
  const waiting = scene.pods.filter((pod) => awaitsNode(pod) && !whyUnmodelled(pod));
  const alike = alikePods(
    waiting.toSorted((a, b) => a.createdAt - b.createdAt),
    scene.pods,
  );
  const verdicts = new Map<Pod, Verdict>();
  const { simulator, homes } = homesOf(scene);
  const batches = alike.map(([pod, ...rest], index) => {
    const left = [pod, ...rest];
    for (const [node, home] of homes) {
      if (left.length === 0) break;
      for (const it of left.splice(0, simulator.place(pod, [node], left.length)))
        verdicts.set(it, home);
    }
    return { name: String(index), pod, count: left.length, left };
  });

  const homeless = batches.filter(({ count }) => count > 0);
  const before = market.groups();
  const misfits = homeless.map(({ pod }) => misfitsOf(simulator, pod, before));
  const { unplaced } = planFor(homeless, simulator, market);
  const after = market.groups();
  for (const [index, { name, left }] of homeless.entries()) {
    const served = left.length - (unplaced.find(({ batch }) => batch === name)?.count ?? 0);
    const atFirst = poolReasonsOf(before, misfits[index]);
    const bought = boughtFor(scene, atFirst);
    const blocked = blockedBy(atFirst, poolReasonsOf(after, misfits[index]));
    for (const [place, pod] of left.entries()) verdicts.set(pod, place < served ? bought : blocked);
  }
  return verdicts;
}

/** A server on its way counts as its template, since its Node still has the start-up taints. */
function homesOf(scene: Scene): { simulator: Simulator; homes: Map<SimulatedNode, Verdict> } {
  const { snapshot, pods, daemons } = scene;
  const coming = serversOf(scene).filter(({ joined }) => !joined);
  const nodes = [...snapshot.nodes.values()].filter(
    (node) => !coming.some(({ name }) => name === node.name),
  );
  const simulator = Simulator.of(nodes, pods, { daemons });
  const homes = new Map<SimulatedNode, Verdict>();
  for (const node of simulator.nodes) {
    homes.set(
      node,
      verdict(
        true,
        "room",
        `Node ${node.name} has room for it, so it waits only for the scheduler.`,
      ),
    );
  }
  for (const server of coming) {
    const { name, pool, serverType, location } = server;
    const member = snapshot.member(name);
    if (member && isTrial(member.instance)) continue;
    const offering = snapshot.offerings.find((it) => it.pool === pool && sameOffering(it, server));
    const template = offering?.template;
    const message = `Server ${name} (${serverType} in ${location}) is on its way, and has room for it.`;
    if (template) homes.set(simulator.addNode(template), verdict(true, "starting", message));
  }
  return { simulator, homes };
}

function boughtFor(scene: Scene, pools: PoolReason[]): Verdict {
  const outage = outageOf(scene);
  if (outage) return { placeable: false, ...outage, pools };
  const message = "A pool can grow for it, which is for the cluster-autoscaler to ask.";
  return { placeable: true, cause: "scale-up", message, pools };
}

/** The cause is that of the pool that comes nearest. */
function blockedBy(before: PoolReason[], after: PoolReason[]): Verdict {
  const outbid = before.some(({ cause }) => cause === "open");
  const pools = outbid ? after : before;
  const [nearest] = pools.toSorted((a, b) => nearnessOf(b.cause) - nearnessOf(a.cause));
  const message = outbid
    ? "No pool can take it once servers are bought for the other Pending pods."
    : "No pool can take it.";
  return { placeable: false, cause: nearest?.cause ?? "no-pool", message, pools };
}

/** A pool that the pod would fit is nearest, whatever stops it from growing. */
function nearnessOf(cause: string): number {
  const index = FARTHEST_FIRST.indexOf(cause);
  return index < 0 ? FARTHEST_FIRST.length : index;
}

function misfitsOf(
  simulator: Simulator,
  pod: Pod,
  groups: readonly NodeGroup[],
): Map<string, Misfit | undefined> {
  return new Map(
    groups.map(({ id, template }) => [
      id,
      template && simulator.trial(() => simulator.whyNot(pod, simulator.addNode(template))),
    ]),
  );
}

/** A pool can have dozens of groups, so it gets only the reasons of those that come nearest. */
function poolReasonsOf(
  groups: readonly NodeGroup[],
  misfits: Map<string, Misfit | undefined> | undefined,
): PoolReason[] {
  const memoryOf = ({ template }: NodeGroup): number => template?.allocatable.memoryBytes ?? 0;
  return [...groupBy(groups, ({ pool }) => pool)].flatMap(([pool, own]) => {
    const reasons = own
      .toSorted((a, b) => memoryOf(b) - memoryOf(a))
      .map((group) => {
        const misfit = misfits?.get(group.id);
        const reason = misfit
          ? { cause: CAUSES[misfit.filter], message: misfit.reason }
          : reasonOf(group.room);
        return { id: group.id, ...reason };
      });
    const most = Math.max(...reasons.map(({ cause }) => nearnessOf(cause)));
    const nearest = reasons.filter(({ cause }) => nearnessOf(cause) === most);
    return [...groupBy(nearest, ({ cause }) => cause)].map(([cause, same]) => {
      return { pool, groups: same.map(({ id }) => id), cause, message: same[0].message };
    });
  });
}

function reasonOf(room: Room): Reason {
  if (room.count > 0)
    return { cause: "open", message: `it fits, and there is room for ${room.count} more` };
  return { cause: isCeiling(room) ? "ceiling" : room.limit, message: room.reason };
}

/** No group has more room than the provider offers, less what is supposed to be bought in its pool. */
function withLiveRooms(market: Market, { status }: Scene): Market {
  if (!status) return market;
  const rooms = liveRoomsOf(status);
  const unknown = noRoom("settings", "the provider runs with a config that has no such group");
  const bought = new Map<string, number>();
  return {
    groups: () =>
      market.groups().map((group) => {
        const live = rooms.get(group.id) ?? unknown;
        const count = Math.max(0, live.count - (bought.get(group.pool) ?? 0));
        const better = live.count === 0 || count < group.room.count;
        return better ? { ...group, room: { ...live, count } } : group;
      }),
    expander: () => market.expander(),
    allowances: () => market.allowances(),
    buy(option) {
      const { pool } = option.group;
      bought.set(pool, (bought.get(pool) ?? 0) + option.nodeCount);
      market.buy(option);
    },
  };
}
