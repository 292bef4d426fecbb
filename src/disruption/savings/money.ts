// What a move is worth, and when it is worth most. Both go by what is left to pay.
import {
  costOfBuying,
  costOfKeeping,
  monthStart,
  paidUntil,
  type Billable,
} from "../../cost/billing.js";
import type { Instance } from "../../fleet/instance.js";
import type { Member } from "../../fleet/member.js";
import type { Group } from "../../fleet/snapshot.js";
import { HOUR, MINUTE } from "../../units/duration.js";
import { moneyToNumber } from "../../units/money.js";
import type { Move } from "./move.js";

/** A server from before may still have its older, lower price, which the API does not show. */
const PRICE_RISE = Date.parse("2026-06-15T08:00:00+02:00");
/** Old and new servers both run for about this long. */
const OVERLAP_MS = 5 * MINUTE;
/** How long before the end of a paid hour a move starts, by what it has to do. */
const LEAD_MS = { deleting: 3 * MINUTE, draining: 6 * MINUTE, buying: 12 * MINUTE };

/** The caps start again with each month, so a move has to pay within the one that it is made for. */
function horizonOf(now: number): number {
  return monthStart(now + 2 * HOUR, 1);
}

export function leftToPayFor({ instance }: Member, now: number): number {
  return moneyToNumber(costOfKeeping(billableOf(instance, now), now, horizonOf(now)));
}

/** With the time for which it runs beside the servers that it replaces. */
export function leftToPayForNew({ price }: Group, now: number): number {
  return moneyToNumber(costOfBuying(price, now - OVERLAP_MS, horizonOf(now)));
}

export function mayHaveOlderPrice({ instance }: Member): boolean {
  return (instance.server?.createdAt ?? Infinity) < PRICE_RISE;
}

export function paidUntilOf({ instance }: Member, now: number): number {
  return paidUntil(billableOf(instance, now), now);
}

/** When to start so that the first of the nodes is gone just before it would cost anything more. */
export function bestStartOf({ nodes, purchases, evictions }: Move, now: number): number {
  const leadMs = LEAD_MS[purchases.length > 0 ? "buying" : evictions > 0 ? "draining" : "deleting"];
  // With too little of the hour left, the next would be paid for and then given away.
  return Math.min(...nodes.map((member) => paidUntilOf(member, now + leadMs / 6))) - leadMs;
}

function billableOf({ server, price }: Instance, now: number): Billable {
  return { createdAt: server?.createdAt ?? now, price };
}
