import type { Money } from "../units/money.js";
import type { Room } from "./limits.js";
import type { NodeShape } from "./node.js";

export const EXPANDER_NAMES = ["LeastNodes", "LeastWaste", "Price", "Spread", "Random"] as const;

export type ExpanderName = (typeof EXPANDER_NAMES)[number];

/** Net, for one server, its IPv4 address included. */
export interface Price {
  hourly: Money;
  monthly: Money;
}

/** A node group as a buyer sees it: one server type in one location, for one pool. */
export interface NodeGroup {
  /** The node group's id. */
  id: string;
  pool: string;
  serverType: string;
  location: string;
  /** 0 for the pool's first choice, then its fallbacks in order. */
  rank: number;
  /** Its pool has `serverTypes` or `locations`, so price orders its groups and all rank 0. */
  choosesType?: boolean;
  /** Undefined when Hetzner does not know the server type. */
  template: NodeShape | undefined;
  price: Price | undefined;
  /** Hetzner's stock flag. Users found it wrong in 2026, so it ranks a group but never bars it. */
  flaggedUnavailable: boolean;
  room: Room;
}

/** As the expander ranks the groups of one pool. A plan tries a flagged type, since a refusal costs a moment. */
export function byChoice(a: Omit<NodeGroup, "room">, b: Omit<NodeGroup, "room">): number {
  const flagOf = (group: typeof a): number =>
    Number(group.flaggedUnavailable && !group.choosesType);
  return flagOf(a) - flagOf(b) || a.rank - b.rank;
}

export interface SizedGroup extends NodeGroup {
  minSize: number;
  maxSize: number;
  targetSize: number;
  scaleDown: ScaleDown;
  /** Whether one of its servers is still on its way to being a Ready node. */
  starting: boolean;
}

export interface InstanceStatus {
  id: string;
  state: "creating" | "running" | "deleting";
  /** Set on a failed instance, whose state is `creating`. */
  failure?: { code: string; message: string; outOfResources: boolean };
}

/** What is absent is left to CA's own flags. */
export interface ScaleDown {
  unneededMs?: number;
  utilizationThreshold?: number;
}
