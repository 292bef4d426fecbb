import { z } from "zod";
import type { Fleet } from "../fleet/fleet.js";
import { installedAt, type Instance } from "../fleet/instance.js";
import { hasNode, isStarting, isStaying, type NodeMember } from "../fleet/member.js";
import { groupsOfPool, type Snapshot } from "../fleet/snapshot.js";
import type { NodeChange } from "../kubernetes/cluster.js";
import { CLUSTER_LABEL, TAG_PREFIX } from "../model/names.js";
import { taintId, type Node } from "../model/node.js";
import { isWorkload } from "../model/pod.js";
import { entryOf } from "../model/stored.js";
import { digestOf } from "../runtime/digest.js";
import { messageOf } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import { nodeRef, type Event } from "../state/event-recorder.js";
import { recordKey, type StateStore } from "../state/store.js";
import { backoffMs, MINUTE, SECOND } from "../units/duration.js";
import { groupBy } from "../units/group-by.js";
import { appliedTo, changeOf, isHeld, keysOf, type Keys } from "./change.js";
import { Nominator } from "./nominator.js";
import { hasNodesToOpen, isReadyToOpen, waitingToOpen } from "./opening.js";
import { complianceChanges, homelessAfter } from "./placement-warnings.js";

const SWEEP_EVERY_MS = 10 * MINUTE;
/** Then it looks again, so that an edit to a large pool keeps no new node waiting. */
const WRITES_PER_PASS = 20;
/** A sweep of thousands of Nodes in one pass would keep CA's calls waiting. */
const CHECKS_PER_PASS = 100;
/** A pass walks every server, and a burst changes the fleet hundreds of times a second. */
const GAP_MS = 50;
const OPENING_POLL_MS = 200;

/** Gives each of our Nodes its pool's placement, labels and taints, and keeps them so. */
export function startNodeSync(
  fleet: Fleet,
  concerns: (it: Instance) => boolean = () => true,
): void {
  const { context } = fleet;
  let sweep = { at: -Infinity, offerings: fleet.offerings.current };
  /** Nodes that are right, and whether they were held then. A changed Node is a new object. */
  let checked = new WeakMap<Node, boolean>();
  const repeats = new RepeatedWrites();
  const nominator = new Nominator(context);

  async function pass(): Promise<void> {
    const snapshot = fleet.snapshot();
    const workloads = hasNodesToOpen(snapshot) ? context.workloads.peek() : undefined;
    const { offerings } = snapshot;
    if (offerings !== sweep.offerings || snapshot.at - sweep.at >= SWEEP_EVERY_MS) {
      sweep = { at: snapshot.at, offerings };
      checked = new WeakMap();
      storeRegisteredKeys(context.store, snapshot);
    }
    context.recorder.setConditions("node sync", repeats.warnings(snapshot.at));
    const members = snapshot.members
      .filter(hasNode)
      .filter((it) => isStaying(it) && concerns(it.instance));
    const now = context.clock.now();
    const waiting = waitingToOpen(snapshot, now, workloads);
    if (waiting.size > 0) loop.wakeAfter(OPENING_POLL_MS);
    if (workloads) {
      const opening = members.filter((it) => !waiting.has(it) && isReadyToOpen(snapshot, it));
      await nominator.nominate(opening, snapshot, workloads);
    }
    const writes: Promise<void>[] = [];
    let right = 0;
    const isFull = (): boolean => writes.length === WRITES_PER_PASS || right === CHECKS_PER_PASS;
    for (const member of [...members.filter(isStarting), ...members.filter((m) => m.joined)]) {
      const hold = isHeld(snapshot, member);
      if (checked.get(member.node) === hold || !member.instance.server) continue;
      const closed = waiting.has(member);
      const registered = registeredKeysOf(context.store, member);
      const change = changeOf(snapshot, member, { now, registered, hold, closed });
      if (change && !repeats.isResting(member, change, now)) writes.push(send(member, change));
      if (!change && !closed) {
        checked.set(member.node, hold);
        right++;
      }
      if (isFull()) break;
    }
    await Promise.all(writes);
    if (isFull()) loop.wake();
  }

  async function send(member: NodeMember, change: NodeChange): Promise<void> {
    const outcome = await write(fleet, member, change).catch(messageOf);
    if (outcome === false || context.signal.aborted) return;
    const error = outcome === true ? undefined : outcome;
    if (error) context.log.warn({ node: member.node.name, error }, "could not place the node");
    const restMs = repeats.tried(member, change, context.clock.now(), error);
    if (restMs > 0) loop.wakeAfter(restMs);
  }

  const timing = { intervalMs: 30 * SECOND, retryMs: SECOND, gapMs: GAP_MS };
  const loop = startLoop(context, { name: "placing nodes", ...timing, pass });
  fleet.onChange(loop.wake);
}

/** False if someone else wrote first. */
async function write(fleet: Fleet, member: NodeMember, change: NodeChange): Promise<boolean> {
  const { cluster } = fleet.context;
  const written = await cluster.changeNode(member.node, change);
  // Reading it puts the news in the cache, which starts another pass.
  if (!written) await cluster.getNode(member.node.name);
  else if (change.labels ?? change.taints) await warnOfEdit(fleet, member, written);
  return written !== undefined;
}

async function warnOfEdit(fleet: Fleet, member: NodeMember, written: Node): Promise<void> {
  const { node, instance } = member;
  const { cluster, recorder } = fleet.context;
  const { nodes, requiredTags } = fleet.snapshot();
  const [before, after] = [appliedTo(node), appliedTo(written)];
  if (!before || !after) return;

  const edit = { nodeName: node.name, before, after };
  const warnings = homelessAfter(edit, [...nodes.values()], requiredTags);
  const compliance = complianceChanges(edit);
  if (compliance.length > 0 && (await cluster.podsOn(node.name)).some(isWorkload)) {
    warnings.push(...compliance);
  }
  const about = { reason: "PlacementChanged", pool: instance.pool, subject: nodeRef(node) };
  for (const message of warnings) recorder.record({ ...about, message, warning: true });
}

/** A create can land this long after its user data was rendered. */
const LANDING_MS = 5 * MINUTE;

const keySet = z.object({
  labels: z.array(z.string()),
  taints: z.array(z.string()),
  /** When the pool stopped listing just these. */
  until: z.number().optional(),
});

type KeySet = z.infer<typeof keySet>;

/** By pool, the keys in its servers' user data. A kubelet brings them back with every new Node. */
const REGISTERED = recordKey("registered.v1", z.array(keySet));

/** What this server's Node may have registered with, although its pool may no longer list it. */
function registeredKeysOf(store: StateStore, { instance, node }: NodeMember): Keys {
  const keySets = entryOf(store.get(REGISTERED), instance.pool) ?? [];
  const { labels, taints } = unionOf(keySets.filter((it) => mayBeOf(it, instance)));
  // The record can be lost. A Node that booted with our labels has its tags from us all the same.
  const isOurs = (key: string, stored: readonly string[]): boolean =>
    stored.includes(shortened(key)) || (key.startsWith(TAG_PREFIX) && CLUSTER_LABEL in node.labels);
  return {
    labels: Object.keys(node.labels).filter((key) => isOurs(key, labels)),
    taints: node.taints.map(taintId).filter((id) => isOurs(id, taints)),
  };
}

/** A key may have 317 characters, and the keys of 200 pools have to fit the ConfigMap. */
function shortened(key: string): string {
  return key.length > 48 ? digestOf(key) : key;
}

/** Stores what each pool lists now, and forgets the lists whose servers are gone. */
function storeRegisteredKeys(store: StateStore, snapshot: Snapshot): void {
  const byPool = [...snapshot.pools.keys()].map((pool): [string, KeySet[]] => {
    const groups = groupsOfPool(snapshot, pool);
    const now = unionOf(groups.flatMap((it) => (it.offering ? keysOf(it.offering.identity) : [])));
    const members = groups.flatMap((it) => it.members);
    // At a standstill the servers may be unknown.
    const isInUse = (keys: KeySet): boolean =>
      snapshot.standstill !== undefined || members.some(({ instance }) => mayBeOf(keys, instance));
    const earlier = (entryOf(store.get(REGISTERED), pool) ?? [])
      .filter((it) => JSON.stringify(unionOf([it])) !== JSON.stringify(now))
      .map((it) => ({ ...it, until: it.until ?? snapshot.at }))
      .filter(isInUse);
    return [pool, [...earlier, now]];
  });
  store.set(REGISTERED, Object.fromEntries(byPool));
}

function mayBeOf({ until = Infinity }: KeySet, instance: Instance): boolean {
  return (installedAt(instance) ?? 0) <= until + LANDING_MS;
}

function unionOf(all: readonly Keys[]): KeySet {
  const union = (kind: keyof Keys): string[] =>
    [...new Set(all.flatMap((keys) => keys[kind].map(shortened)))].toSorted();
  return { labels: union("labels"), taints: union("taints") };
}

/** A person may undo a label a few times, and a request may fail by chance. */
const TRIES_BY_CHANCE = 5;
const LONGEST_REST_MS = MINUTE;
const FORGET_AFTER_MS = 2 * LONGEST_REST_MS;

interface Streak {
  member: NodeMember;
  what: string;
  tries: number;
  at: number;
  error: string | undefined;
}

/** Slows a write to a Node that keeps being refused or undone, so that it holds up no other. */
class RepeatedWrites {
  readonly #streaks = new Map<string, Streak>();

  /** Returns how long the same write has to rest. */
  tried(member: NodeMember, change: NodeChange, at: number, error: string | undefined): number {
    const tries = (this.#streakOf(member, change)?.tries ?? 0) + 1;
    const streak = { member, what: gistOf(change), tries, at, error };
    this.#streaks.set(member.instance.name, streak);
    return restOf(streak);
  }

  isResting(member: NodeMember, change: NodeChange, now: number): boolean {
    const streak = this.#streakOf(member, change);
    return streak !== undefined && now < streak.at + restOf(streak);
  }

  /** One for each pool, since its nodes tend to share the cause. Streaks that have ended are forgotten. */
  warnings(now: number): Event[] {
    for (const [name, { at }] of this.#streaks)
      if (now - at > FORGET_AFTER_MS) this.#streaks.delete(name);
    const lasting = [...this.#streaks.values()].filter(({ tries }) => tries > TRIES_BY_CHANCE);
    const byPool = groupBy(lasting, ({ member }) => member.instance.pool);
    return [...byPool.values()].map(([first]) => warningOf(first));
  }

  #streakOf({ instance }: NodeMember, change: NodeChange): Streak | undefined {
    const streak = this.#streaks.get(instance.name);
    return streak?.what === gistOf(change) ? streak : undefined;
  }
}

/** Without the annotations' values, one of which is the time. */
function gistOf({ annotations = {}, ...rest }: NodeChange): string {
  return JSON.stringify([rest, Object.keys(annotations)]);
}

function restOf({ tries, error }: Streak): number {
  if (tries <= TRIES_BY_CHANCE) return error === undefined ? 0 : SECOND;
  return backoffMs(tries - TRIES_BY_CHANCE, 2 * SECOND, LONGEST_REST_MS);
}

function warningOf({ member: { node, instance }, error }: Streak): Event {
  const why = error ?? "something else keeps changing them back; stop it, or change the pool";
  const message = `Node ${node.name} cannot be given the labels and taints of pool ${instance.pool}: ${why}`;
  const about = { pool: instance.pool, subject: nodeRef(node) };
  return { reason: "PlacementFailing", message, warning: true, ...about };
}
