import { z } from "zod";
import type { Cluster } from "../kubernetes/cluster.js";
import type { Node, Taint } from "../model/node.js";
import { staysWithNode, type Pod } from "../model/pod.js";
import { messageOf } from "../runtime/log.js";
import { tolerates } from "../scheduling/fit.js";
import type { LeaderContext } from "../state/leader-context.js";
import type { StateKey } from "../state/store.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { progressOf } from "./command.js";
import { covers, podsToSeeOff, protectionOf, qualifiedName } from "./evictable.js";
import type { Input } from "./method.js";

const CORDON: Taint = { key: "node.kubernetes.io/unschedulable", value: "", effect: "NoSchedule" };
/** The API server dates pods by its own clock. */
const CLOCK_SKEW_MS = MINUTE;

const drains = z.array(
  z.object({ node: z.string(), since: z.number(), owners: z.record(z.string(), z.number()) }),
);

/** The controllers, by UID, whose pods a drain has evicted, and how many each had waiting before. */
const EVICTED: StateKey<z.infer<typeof drains>> = { key: "evicted.v1", schema: drains, empty: [] };

/**
 * Evicts what it can. Returns what the drain is still waiting for, or undefined if the node is clear.
 * With `last`, the server is deleted if it is. With `mayStrand`, no later drain waits for its pods.
 */
export async function drainOnce(
  context: LeaderContext,
  node: Node,
  { cordonedAt, last, mayStrand }: { cordonedAt: number; last: boolean; mayStrand: boolean },
): Promise<string | undefined> {
  const { cluster, clock } = context;
  const all = await cluster.podsOn(node.name);
  const pods = podsToSeeOff(node, all, clock.now());
  const protection = protectionOf(node, pods);
  if (protection) return protection;

  // A pod that tolerates the cordon can come back for ever. It is evicted once more, at the end.
  const returned = (pod: Pod): boolean =>
    pod.createdAt + SECOND > cordonedAt && tolerates(pod.tolerations, CORDON);
  const leaving = pods.filter((pod) => !returned(pod));
  const [first] = leaving;
  if (!first) {
    const volume = node.ready ? await volumeInTheWay(cluster, node, all) : undefined;
    return volume ?? (last ? evict(cluster, pods) : undefined);
  }
  if (!mayStrand) await storeOwners(context, { node: node.name, since: cordonedAt }, leaving);
  return (await evict(cluster, leaving)) ?? `pod ${qualifiedName(first)} is still terminating`;
}

/** Tries every pod, and explains the first refusal. */
async function evict(cluster: Cluster, pods: readonly Pod[]): Promise<string | undefined> {
  let refusal: string | undefined;
  for (const pod of pods.filter(({ deletesAt }) => deletesAt === undefined)) {
    // An admission webhook refuses with an error of its own choice.
    const result = await cluster.evict(pod).catch(messageOf);
    if (typeof result === "string")
      refusal ??= `pod ${qualifiedName(pod)} may not be evicted: ${result}`;
    else if (!result.evicted) refusal ??= await explain(cluster, pod, result.reason);
  }
  return refusal;
}

async function explain(cluster: Cluster, pod: Pod, reason: string): Promise<string> {
  const budgets = (await cluster.disruptionBudgets()).filter((budget) => covers(budget, pod));
  if (budgets.length === 0) return `pod ${qualifiedName(pod)} may not be evicted: ${reason}`;
  const names = budgets.map(qualifiedName).join(" and ");
  return `pod ${qualifiedName(pod)} may not be evicted under disruption budget ${names}`;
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

/** Saved before the evictions, so that a restart still waits for their successors. */
async function storeOwners(
  { store, cluster }: LeaderContext,
  drain: { node: string; since: number },
  pods: readonly Pod[],
): Promise<void> {
  const before = store.get(EVICTED).find(({ node }) => node === drain.node);
  const owners = { ...before?.owners };
  const added = pods.flatMap((pod) => pod.controller?.uid ?? []).filter((uid) => !(uid in owners));
  if (added.length > 0) {
    const pending = await cluster.unscheduledPods();
    for (const uid of added) owners[uid] = ownedBy(uid, pending).length;
    const others = store.get(EVICTED).filter((it) => it !== before);
    store.set(EVICTED, [...others, { ...(before ?? drain), owners }]);
  }
  await store.save();
}

/** One for each ended drain whose pods do not all have a node again. The other drains are forgotten. */
export async function strandedPods({
  store,
  cluster,
  nodes,
}: LeaderContext): Promise<Input["stranded"]> {
  const all = store.get(EVICTED);
  const ended = all.filter(({ node }) => progressOf(nodes.nodes.get(node))?.step !== "draining");
  if (ended.length === 0) return [];
  const pending = await cluster.unscheduledPods();
  const stranded = ended.flatMap(({ node, since, owners }) => {
    // A replica that was waiting already may take the new room, and then nothing is worse than it was.
    const pod = Object.entries(owners)
      .flatMap(([uid, before]) => {
        const waiting = ownedBy(uid, pending);
        return waiting.length > before ? waiting : [];
      })
      .find(({ createdAt }) => createdAt >= since - CLOCK_SKEW_MS);
    const moved = pod && `pod ${qualifiedName(pod)}, which moved off ${node}`;
    return moved ? { message: `${moved}, has no node to run on yet`, from: node } : [];
  });
  const open = all.filter(
    (it) => !ended.includes(it) || stranded.some(({ from }) => from === it.node),
  );
  store.set(EVICTED, open);
  return stranded;
}

function ownedBy(uid: string, pods: readonly Pod[]): Pod[] {
  return pods.filter(({ controller }) => controller?.uid === uid);
}
