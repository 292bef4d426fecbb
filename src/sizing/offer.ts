import type { NodeShape } from "../placement/node.js";
import type { Money } from "../units/money.js";
import type { Room } from "./ceilings.js";

export const EXPANDER_NAMES = ["LeastNodes", "LeastWaste", "Price", "Spread", "Random"] as const;

export type ExpanderName = (typeof EXPANDER_NAMES)[number];

/** Net, for one server, its IPv4 address included. */
export interface Price {
  hourly: Money;
  monthly: Money;
}

/** A node group as a buyer sees it: one server type in one location, for one pool. */
export interface Offer {
  /** The node group's id. */
  id: string;
  pool: string;
  serverType: string;
  location: string;
  /** 0 for the pool's first choice, then its fallbacks in order. */
  rank: number;
  /** Undefined when Hetzner does not know the server type. */
  template: NodeShape | undefined;
  price: Price | undefined;
  /** Hetzner's stock flag. It is often wrong, so it ranks an offer but never bars it. */
  flaggedUnavailable: boolean;
  room: Room;
}

/** As the expander ranks the offers of one pool. */
export function byChoice(a: Omit<Offer, "room">, b: Omit<Offer, "room">): number {
  return Number(a.flaggedUnavailable) - Number(b.flaggedUnavailable) || a.rank - b.rank;
}
