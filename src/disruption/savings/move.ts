import { hasNode, type NodeMember } from "../../fleet/member.js";
import type { Group, Snapshot } from "../../fleet/snapshot.js";
import type { Price } from "../../model/node-group.js";
import { joinedWithAnd } from "../../units/count.js";
import { groupBy } from "../../units/group-by.js";
import { centsOf, sumOf, type Money } from "../../units/money.js";
import type { Command } from "../command.js";
import type { Steering } from "./steering.js";

/** Some nodes of one pool go, and perhaps some cheaper ones come. */
export interface Move {
  /** In the order in which they are drained. */
  nodes: readonly NodeMember[];
  /** One for each new server. */
  purchases: readonly Group[];
  evictions: number;
  hold?: Hold;
}

/** Why a move is not made, however long it has stood. */
export interface Hold {
  message: string;
  /** Only pods that end by themselves are in the way, so the nodes can run empty. */
  runsOut?: boolean;
}

/** At list prices. */
export function monthlySavingOf({ nodes, purchases }: Pick<Move, "nodes" | "purchases">): Money {
  const monthly = ({ price }: { price: Price | undefined }): Money => price?.monthly ?? 0n;
  return sumOf(nodes.map(({ instance }) => monthly(instance))) - sumOf(purchases.map(monthly));
}

/** Such as "replace a (cx23) and b (cx23) with 1 × cx33 in fsn1". */
export function describeMove({ nodes, purchases }: Pick<Move, "nodes" | "purchases">): string {
  const old = joinedWithAnd(
    nodes.map(({ node, instance }) => `${node.name} (${instance.serverType})`),
  );
  if (purchases.length === 0) return `delete ${old}`;
  const kinds = groupBy(purchases, ({ serverType, location }) => `${serverType} in ${location}`);
  return `replace ${old} with ${joinedWithAnd([...kinds].map(([kind, { length }]) => `${length} × ${kind}`))}`;
}

export function namesOf({ nodes }: Pick<Move, "nodes">): string[] {
  return nodes.map(({ instance }) => instance.name);
}

export function isSteered({ hold }: Move): boolean {
  return !hold || hold.runsOut === true;
}

/** The names of the two methods, as their commands store them. */
export const EMPTINESS = "empty";
export const CONSOLIDATION = "consolidation";

export function isSaving({ method }: Command): boolean {
  return method === EMPTINESS || method === CONSOLIDATION;
}

export function isEmptiness({ evictions, purchases }: Move): boolean {
  return evictions === 0 && purchases.length === 0;
}

/** Those of its nodes that this Snapshot still has. */
export function nodesOfMove(move: Move, snapshot: Snapshot): NodeMember[] {
  return namesOf(move)
    .flatMap((name) => snapshot.member(name) ?? [])
    .filter(hasNode);
}

export function savingText(move: Move, { catalog }: Snapshot): string {
  return `${centsOf(monthlySavingOf(move))} ${catalog.pricing.currency} a month`;
}

export function poolOf({ nodes }: Pick<Move, "nodes">): string {
  return nodes[0]?.instance.pool ?? "";
}

export function largestSavingsFirst(moves: readonly Move[]): Move[] {
  return moves.toSorted((a, b) => Number(monthlySavingOf(b) - monthlySavingOf(a)));
}

/** What the savings controller has found, as of this pass. */
export interface Savings {
  /** The moves whose nodes should get no new pods. */
  steered: readonly Move[];
  steering: Steering;
  /** Those that are due, and have just been rehearsed again. */
  confirmed: readonly Move[];
  /** By its last node, why a command that is under way has to be given up. */
  unsafe: ReadonlyMap<string, string>;
  /** For the commands under way: by each Node that they take pods from or send pods to, the uids of its pods. */
  rehearsed: ReadonlyMap<string, ReadonlySet<string>>;
}

export const NO_SAVINGS: Savings = {
  steered: [],
  steering: new Map(),
  confirmed: [],
  unsafe: new Map(),
  rehearsed: new Map(),
};
