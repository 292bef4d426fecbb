// The search's view of the question: bin packing, with bins of several sizes and prices.
import { addResources, type NodeResources, type Resources } from "../../model/node.js";
import { addCount, total, type Counts } from "../../units/count.js";
import { copiesIn } from "../fit.js";

/** Pods that are all alike. */
export interface Item {
  requests: Resources;
  /** Those that may not share a node with it. */
  apart: readonly Item[];
}

/** A kind of node. */
export interface BinType {
  price: number;
  /** What is left for pods once the DaemonSets run. */
  free: NodeResources;
  /** How many of each item one node takes, if it takes nothing else. Absent for none. */
  most: Counts<Item>;
  /** How many may be bought, if nothing else is. */
  room: number;
  /** The share that one node takes of what is left under each limit. */
  shares: readonly number[];
}

export interface Bin {
  type: BinType;
  free: NodeResources;
  items: Map<Item, number>;
}

export function emptyBin(type: BinType): Bin {
  return { type, free: type.free, items: new Map() };
}

export function roomIn({ type, free, items }: Bin, item: Item): number {
  const copies = copiesIn(free, item.requests);
  if (copies === 0 || item.apart.some((other) => items.has(other))) return 0;
  return Math.min(copies, (type.most.get(item) ?? 0) - (items.get(item) ?? 0));
}

export function put(bin: Bin, item: Item, count: number): void {
  if (count === 0) return;
  bin.free = addResources(bin.free, item.requests, -count);
  addCount(bin.items, item, count);
}

/** Shares that add up to exactly 1 must not round to more. */
const WHOLE = 1 + 1e-12;

/** How many more of the type the limits allow beside the fleet. Negative if it is past one. */
export function roomBeside(fleet: Counts<BinType>, type: BinType): number {
  let room = type.room - (fleet.get(type) ?? 0);
  for (const [limit, share] of type.shares.entries()) {
    if (share === 0) continue;
    const used = total(fleet, ({ shares }) => shares[limit] ?? 0);
    room = Math.min(room, Math.floor((WHOLE - used) / share));
  }
  return room;
}

export function keyOf<Key>(counts: Counts<Key>, keys: readonly Key[]): string {
  return keys.map((key) => counts.get(key) ?? 0).join();
}
