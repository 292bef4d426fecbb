// Given several empty nodes, kube-scheduler spreads small pods over all of them, and large pods find
// no room. So a pool that packs tightly opens its new nodes one at a time, the smallest first.
import { isStarting, JOINED_ANNOTATION, type Member, type NodeMember } from "../fleet/member.js";
import { groupsOfPool, type Snapshot } from "../fleet/snapshot.js";
import { STARTUP_TAINT, UNINITIALIZED_TAINT } from "../model/names.js";
import { hasTaint } from "../model/node.js";
import { SECOND } from "../units/duration.js";

/** The scheduler tries some 50 Pending pods in this time. */
const GAP_MS = SECOND;
/** The longest that a Ready node waits for its turn. */
const LONGEST_WAIT_MS = 8 * SECOND;
/** A network plugin that does not tolerate our taint would keep the node from ever being Ready. */
const LONGEST_UNREADY_MS = 60 * SECOND;

/** The nodes that keep their start-up taint for now. */
export function waitingToOpen(snapshot: Snapshot, at: number): Set<Member> {
  const { pools } = snapshot;
  const waiting = [...pools.values()]
    .filter(({ choosesType }) => choosesType)
    .flatMap(({ name }) => {
      const members = groupsOfPool(snapshot, name).flatMap((group) => group.members);
      const line = members
        .filter(
          (it) =>
            isStarting(it) && !it.instance.joined && (!it.node || hasTaint(it.node, STARTUP_TAINT)),
        )
        .toSorted((a, b) => sizeOf(a) - sizeOf(b) || Number(isReady(b)) - Number(isReady(a)));
      if (line.length === 0) return [];
      const openedAt = Math.max(
        ...members.map(({ node }) => Date.parse(node?.annotations[JOINED_ANNOTATION] ?? "") || 0),
      );
      const gapMs = Math.min(GAP_MS, LONGEST_WAIT_MS / 2 / line.length);
      const next = at - openedAt >= gapMs && line[0] && isReady(line[0]) ? line[0] : undefined;
      return line.filter((it) => it !== next && it.node && !isOverdue(it as NodeMember, at));
    });
  return new Set(waiting);
}

function isReady({ node }: Member): boolean {
  return node?.ready === true && !hasTaint(node, UNINITIALIZED_TAINT);
}

function sizeOf({ instance }: Member): number {
  return Number(instance.footprint.maxMemory);
}

function isOverdue({ node }: NodeMember, now: number): boolean {
  return node.ready
    ? now - node.readyChangedAt >= LONGEST_WAIT_MS
    : now - node.createdAt >= LONGEST_UNREADY_MS;
}
