// The last look before a node is touched, at the pods as they are now and not as the search saw them.
import { hasNode, isStaying, type Member, type NodeMember } from "../../fleet/member.js";
import type { Group, Snapshot } from "../../fleet/snapshot.js";
import type { Workloads } from "../../kubernetes/workloads.js";
import type { Steps } from "../../units/steps.js";
import { groupKey, isUnderWay, progressOf, stillMissing, type Command } from "../command.js";
import { isWorking } from "../replacement.js";
import { whyNoRoom } from "./baskets.js";
import { Floors } from "./floors.js";
import {
  EMPTINESS,
  isSaving,
  monthlySavingOf,
  nodesOfMove,
  poolOf,
  type Move,
  type Savings,
} from "./move.js";
import { isLasting, Rehearsal } from "./rehearsal.js";

export interface UnderWay {
  command: Command;
  /** What is left of it: the nodes that have not gone, and the servers that are not Ready. */
  move: Move;
  arrived: NodeMember[];
  unordered: Group[];
}

export function movesUnderWay(snapshot: Snapshot): UnderWay[] {
  const groups = new Map([...snapshot.groups.values()].map((it) => [groupKey(it), it]));
  return snapshot.members.flatMap(({ instance: { name }, node }) => {
    const command = isUnderWay(node) ? progressOf(node)?.command : undefined;
    if (!command || !isSaving(command) || command.nodes.at(-1) !== name) return [];
    const nodes = command.nodes
      .flatMap((it) => snapshot.member(it) ?? [])
      .filter(isStaying)
      .filter(hasNode);
    const ordered = snapshot.members.filter((it) => it.instance.replaces === name && isStaying(it));
    const arrived = ordered.filter(isWorking).filter(hasNode);
    const missingBeside = (members: readonly Member[]): Group[] =>
      stillMissing(
        command,
        members.map(({ instance }) => instance),
      ).flatMap(([key = ""]) => groups.get(key) ?? []);
    const move = { nodes, purchases: missingBeside(arrived), evictions: 0 };
    return nodes.length > 0 ? { command, move, arrived, unordered: missingBeside(ordered) } : [];
  });
}

export function* review(
  snapshot: Snapshot,
  workloads: Workloads,
  due: readonly Move[],
): Steps<Pick<Savings, "confirmed" | "unsafe" | "rehearsed">> {
  const rehearsal = yield* Rehearsal.of(snapshot, workloads);
  const floors = new Floors(snapshot);
  const unsafe = new Map<string, string>();
  const underWays = movesUnderWay(snapshot);
  for (const underWay of underWays) {
    const why = whyUnsafe(underWay, rehearsal, floors);
    if (why) unsafe.set(underWay.command.nodes.at(-1) ?? "", why);
    else rehearsal.accept(underWay.move, underWay.arrived);
    if (rehearsal.needsPause()) yield;
  }
  const touched = [
    ...underWays.flatMap(({ move }) => move.nodes.map(({ node }) => node)),
    ...rehearsal.receiving,
  ].flatMap(({ name }) => name ?? []);
  const rehearsed = new Map(touched.map((name) => [name, new Set<string>()]));
  for (const { nodeName, uid } of workloads.pods) rehearsed.get(nodeName)?.add(uid);
  const confirmed: Move[] = [];
  /** Servers that have a claim on the room, and are not in the Snapshot yet. */
  const unordered = underWays.flatMap((it) => it.unordered);
  for (const found of due) {
    const move = refreshed(found, snapshot);
    if (
      !move ||
      floors.fewestToBuy(move.nodes) > move.purchases.length ||
      (move.purchases.length > 0 && whyNoRoom(snapshot, [...unordered, ...move.purchases]))
    )
      continue;
    const evictions = move.nodes.flatMap((member) => rehearsal.podsOn(member)).length;
    if (move.evictions === 0 && evictions > 0) continue;
    if (move.nodes.some((member) => rehearsal.holdOn(member)) || rehearsal.judge(move) !== true)
      continue;
    rehearsal.accept(move);
    floors.take(move);
    confirmed.push(move);
    unordered.push(...move.purchases);
    if (rehearsal.needsPause()) yield;
  }
  return { unsafe, confirmed, rehearsed };
}

function whyUnsafe(
  { command, move, arrived }: UnderWay,
  rehearsal: Rehearsal,
  floors: Floors,
): string | undefined {
  const { nodes, purchases } = move;
  const shrinks = command.replacements.length < command.nodes.length;
  if (shrinks && floors.slackOf(poolOf({ nodes })) + purchases.length < 0)
    return "too few nodes would be left";
  if (command.method === EMPTINESS && nodes.some((it) => rehearsal.podsOn(it).length > 0))
    return "a pod has arrived";
  const hold = nodes.map((member) => rehearsal.holdOn(member, { begun: true })).find(Boolean);
  const verdict = hold ?? rehearsal.judge(move, arrived);
  if (verdict === true) return undefined;
  return verdict === false ? "its pods no longer have room elsewhere" : verdict.message;
}

function refreshed(move: Move, snapshot: Snapshot): Move | undefined {
  const nodes = nodesOfMove(move, snapshot).filter(({ node }) => isLasting(snapshot, node));
  const purchases = move.purchases.flatMap(({ id }) => snapshot.groups.get(id) ?? []);
  const fresh = { ...move, nodes, purchases };
  const whole = nodes.length === move.nodes.length && purchases.length === move.purchases.length;
  return whole && monthlySavingOf(fresh) >= monthlySavingOf(move) ? fresh : undefined;
}
