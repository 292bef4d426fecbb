// Given several empty nodes, kube-scheduler spreads small pods over all of them, and large pods find
// no room. So a pool that packs tightly opens its new nodes one at a time.
import { isStarting, JOINED_ANNOTATION, type Member } from "../fleet/member.js";
import { groupOfInstance, groupsOfPool, type Group, type Snapshot } from "../fleet/snapshot.js";
import type { Workloads } from "../kubernetes/workloads.js";
import { CA_DELETING_TAINT, STARTUP_TAINT } from "../model/names.js";
import { barsPods, hasTaint, type Node, type NodeShape } from "../model/node.js";
import { awaitsNode } from "../model/pod.js";
import { batchesOf } from "../scheduling/batches.js";
import { firstToOpen } from "../scheduling/first-to-open.js";
import { Simulator } from "../scheduling/simulator.js";
import { SECOND } from "../units/duration.js";

/** The scheduler tries some 50 Pending pods in this time. */
const GAP_MS = SECOND;
/** The longest that a Ready node waits for its turn. */
const LONGEST_WAIT_MS = 8 * SECOND;
/** A network plugin that does not tolerate our taint would keep the node from ever being Ready. */
const LONGEST_UNREADY_MS = 60 * SECOND;

/** The nodes that keep their start-up taint for now. Without the pods, the smallest opens first. */
export function waitingToOpen(snapshot: Snapshot, now: number, workloads?: Workloads): Set<Member> {
  const pools = [...snapshot.pools.values()].filter(({ choosesType }) => choosesType);
  return new Set(
    pools.flatMap(({ name }) => waitingAmong(groupsOfPool(snapshot, name), now, workloads)),
  );
}

/** Only then does node sync need to know the Pending pods. */
export function hasNodesToOpen({ groups }: Snapshot): boolean {
  return [...groups.values()].some((it) => it.choosesType && it.members.some(isClosed));
}

/** Whether only our start-up taint keeps the pods from a node of such a pool. */
export function isReadyToOpen(snapshot: Snapshot, member: Member): boolean {
  const group = isClosed(member) && groupOfInstance(snapshot, member.instance);
  return !!group && !!group.choosesType && isReady(member, group.template);
}

/** Whether someone else has yet to lift a taint that the node started with. */
export function awaitsOthers({ taints }: Node, template: NodeShape | undefined): boolean {
  const isKnown = (key: string): boolean =>
    key === STARTUP_TAINT || key === CA_DELETING_TAINT || (!!template && hasTaint(template, key));
  return taints.some((taint) => barsPods(taint) && !isKnown(taint.key));
}

function waitingAmong(groups: readonly Group[], now: number, workloads?: Workloads): Member[] {
  const line = groups
    .flatMap(({ members, template }) =>
      members.filter(isClosed).map((member) => ({
        member,
        template,
        size: Number(member.instance.footprint.maxMemory),
        ready: isReady(member, template),
      })),
    )
    .toSorted((a, b) => a.size - b.size || Number(b.ready) - Number(a.ready));
  const gapMs = Math.min(GAP_MS, LONGEST_WAIT_MS / 2 / line.length);
  const justOpened = ({ node }: Member): boolean =>
    now - Date.parse(node?.annotations[JOINED_ANNOTATION] ?? "") < gapMs;
  const isTime =
    line.some(({ ready }) => ready) && !groups.some(({ members }) => members.some(justOpened));
  const shapes = line.flatMap(({ template }) => template ?? []);
  const shape =
    isTime &&
    workloads &&
    firstToOpen(new Simulator(workloads), batchesOf(workloads.pods.filter(awaitsNode)), shapes);
  const next = isTime ? (line.find(({ template }) => template === shape) ?? line[0]) : undefined;
  return line
    .filter((it) => !(it === next && it.ready))
    .flatMap(({ member }) => (member.node && !isOverdue(member.node, now) ? member : []));
}

function isClosed(member: Member): boolean {
  const { instance, node } = member;
  return isStarting(member) && !instance.joined && (!node || hasTaint(node, STARTUP_TAINT));
}

function isReady({ node }: Member, template: NodeShape | undefined): boolean {
  return node?.ready === true && !awaitsOthers(node, template);
}

function isOverdue({ ready, readyChangedAt, createdAt }: Node, now: number): boolean {
  return ready ? now - readyChangedAt >= LONGEST_WAIT_MS : now - createdAt >= LONGEST_UNREADY_MS;
}
