import { z } from "zod";
import type { Cluster } from "../kubernetes/cluster.js";
import type { Node } from "../model/node.js";
import { isWorkload, staysWithNode, type Pod } from "../model/pod.js";
import { messageOf } from "../runtime/log.js";
import type { LeaderContext } from "../state/leader-context.js";
import { stateKey } from "../state/store.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { progressOf } from "./command.js";
import {
  byLargestRequest,
  covers,
  isAwaitedJob,
  podsToSeeOff,
  protectionOf,
  qualifiedName,
  toleratesCordon,
} from "./evictable.js";
import type { Input, Method } from "./method.js";
import type { Savings } from "./savings/move.js";

/** The API server dates pods by its own clock. */
const CLOCK_SKEW_MS = MINUTE;

/** The scheduler takes far less, and CA would soon buy a node for the pod. */
const STRANDED_AFTER_MS = 5 * SECOND;

const drains = z.array(
  z.object({ node: z.string(), since: z.number(), owners: z.record(z.string(), z.number()) }),
);

type Drain = z.infer<typeof drains>[number];

/** The controllers, by UID, whose pods a drain has evicted, and how many each had waiting before. */
const EVICTED = stateKey("evicted.v1", drains, []);

export interface DrainObstacle {
  message: string;
  /** A Job is waited for however long it takes. What is final is not waited for at all. */
  kind?: "job" | "final";
}

interface DrainOptions extends Partial<Pick<Savings, "rehearsed">> {
  cordonedAt: number;
  last: boolean;
  method: Method;
}

/**
 * Evicts what it can. Returns what the drain is still waiting for, or undefined if the node is clear.
 * With `last`, the server is deleted if it is. With `mayStrand`, no later drain waits for its pods.
 */
export async function drainOnce(
  context: LeaderContext,
  node: Node,
  { cordonedAt, last, method, rehearsed }: DrainOptions,
): Promise<DrainObstacle | undefined> {
  const { cluster, clock } = context;
  const all = await cluster.podsOn(node.name);
  const pods = podsToSeeOff(node, all, clock.now());
  const obstacle = method.optional
    ? ((await reasonToStay(context, node, pods)) ??
      (await unrehearsed(cluster, node, pods, rehearsed)))
    : reasonToWait(node, pods);
  if (obstacle) return obstacle;

  // A pod that tolerates the cordon can come back for ever. It is evicted once more, at the end.
  const leaving = pods.filter((it) => it.createdAt + SECOND <= cordonedAt || !toleratesCordon(it));
  const [first] = leaving;
  let message;
  if (first) {
    if (!method.mayStrand)
      await storeOwners(context, { node: node.name, since: cordonedAt }, leaving);
    message =
      (await evict(cluster, leaving, method)) ?? `pod ${qualifiedName(first)} is still terminating`;
  } else {
    if (node.ready) message = await stuckVolume(cluster, node, all);
    if (last) message ??= await evict(cluster, pods, method);
  }
  return message === undefined ? undefined : { message };
}

function reasonToWait(node: Node, pods: readonly Pod[]): DrainObstacle | undefined {
  const others = pods.filter((pod) => !isAwaitedJob(pod, node));
  const message = protectionOf(node, others);
  if (message) return { message };
  const job = pods.find((pod) => isAwaitedJob(pod, node));
  if (!job) return undefined;
  return { message: `it waits for the Job of pod ${qualifiedName(job)} to finish`, kind: "job" };
}

async function reasonToStay(
  { store, cluster, clock }: LeaderContext,
  node: Node,
  pods: readonly Pod[],
): Promise<DrainObstacle | undefined> {
  const job = pods.find((pod) => pod.controller?.kind === "Job" && pod.deletesAt === undefined);
  const message = job ? `pod ${qualifiedName(job)} belongs to a Job` : protectionOf(node, pods);
  if (message) return { message, kind: "final" };
  const drain = store.get(EVICTED).find((it) => it.node === node.name);
  const pod = drain && strandedBy(drain, await cluster.unscheduledPods());
  if (!pod) return undefined;
  const kind = clock.now() - pod.createdAt >= STRANDED_AFTER_MS ? "final" : undefined;
  return { message: `pod ${qualifiedName(pod)} has no node to run on`, kind };
}

/** The rehearsal goes by a watch, which can fall silent. So the nodes that it counted on are read afresh. */
async function unrehearsed(
  cluster: Cluster,
  node: Node,
  pods: readonly Pod[],
  rehearsed: Savings["rehearsed"] = new Map(),
): Promise<DrainObstacle | undefined> {
  if (pods.every(({ deletesAt }) => deletesAt !== undefined)) return undefined;
  const others = [...rehearsed.keys()].filter((name) => name !== node.name);
  const elsewhere = await Promise.all(others.map((name) => cluster.podsOn(name)));
  const pod = [...pods, ...elsewhere.flat()].find(
    (it) => isWorkload(it) && !it.deletesAt && !rehearsed.get(it.nodeName)?.has(it.uid),
  );
  return pod && { message: `pod ${qualifiedName(pod)} has only just arrived` };
}

/** Explains the first refusal. A saving stops there, or smaller pods could take the refused one's room. */
async function evict(cluster: Cluster, pods: Pod[], method: Method): Promise<string | undefined> {
  let refusal: string | undefined;
  const bySize = pods.toSorted(byLargestRequest);
  for (const pod of bySize.filter(({ deletesAt }) => deletesAt === undefined)) {
    if (method.optional && refusal !== undefined) break;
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
async function stuckVolume(cluster: Cluster, node: Node, pods: Pod[]): Promise<string | undefined> {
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
export async function strandedPods(context: LeaderContext): Promise<Input["stranded"]> {
  const { store, cluster, nodes } = context;
  const all = store.get(EVICTED);
  const ended = all.filter(({ node }) => progressOf(nodes.nodes.get(node))?.step !== "draining");
  if (ended.length === 0) return [];
  const pending = await cluster.unscheduledPods();
  const stranded = ended.flatMap((drain) => {
    const pod = strandedBy(drain, pending);
    const moved = pod && `pod ${qualifiedName(pod)}, which moved off ${drain.node}`;
    return moved ? { message: `${moved}, has no node to run on yet`, from: drain.node } : [];
  });
  const open = all.filter(
    (it) => !ended.includes(it) || stranded.some(({ from }) => from === it.node),
  );
  store.set(EVICTED, open);
  return stranded;
}

/** A replica that was waiting already may take the new room, and then nothing is worse than it was. */
function strandedBy({ since, owners }: Drain, pending: readonly Pod[]): Pod | undefined {
  return Object.entries(owners)
    .filter(([uid, before]) => ownedBy(uid, pending).length > before)
    .flatMap(([uid]) => ownedBy(uid, pending))
    .find(({ createdAt }) => createdAt >= since - CLOCK_SKEW_MS);
}

function ownedBy(uid: string, pods: readonly Pod[]): Pod[] {
  return pods.filter(({ controller }) => controller?.uid === uid);
}
