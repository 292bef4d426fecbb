import { z } from "zod";
import type { Window } from "../../config/model.js";
import { recycleOf } from "../../config/recycle.js";
import type { Snapshot } from "../../fleet/snapshot.js";
import type { StateKey } from "../../state/store.js";
import { HOUR } from "../../units/duration.js";
import { formatMoney, sumOf } from "../../units/money.js";
import { nextOpening } from "../windows.js";
import { timingOf } from "./money.js";
import {
  describeMove,
  isEmptiness,
  largestSavingsFirst,
  monthlySavingOf,
  poolOf,
  type Move,
} from "./move.js";
import { ripensAt, type Standing } from "./standing.js";

/** Amounts are exact decimals, a month at list prices. */
export const savingsStatus = z.object({
  /** By calendar month, such as `2026-12`. */
  made: z.record(z.string(), z.object({ moves: z.number(), monthly: z.string() })),
  /** The largest of the moves that have been found and not made. */
  open: z.array(
    z.object({ what: z.string(), monthly: z.string(), waitsFor: z.string().optional() }),
  ),
  /** What all of those would save, listed or not. */
  openMonthly: z.string(),
  /** Why no saving can be looked for. */
  problem: z.string().optional(),
});

export type SavingsStatus = z.infer<typeof savingsStatus>;

export const SAVINGS: StateKey<SavingsStatus> = {
  key: "savings.v1",
  schema: savingsStatus,
  empty: { made: {}, open: [], openMonthly: "0.00" },
};

const MOVES_SHOWN = 20;

export function openSavingsOf(
  moves: readonly Move[],
  waitsFor: (move: Move) => string,
): Pick<SavingsStatus, "open" | "openMonthly"> {
  return {
    open: largestSavingsFirst(moves)
      .slice(0, MOVES_SHOWN)
      .map((move) => ({
        what: describeMove(move),
        monthly: formatMoney(monthlySavingOf(move)),
        waitsFor: waitsFor(move),
      })),
    openMonthly: formatMoney(sumOf(moves.map(monthlySavingOf))),
  };
}

/** Undefined if the move is due. */
export function waitOf(
  move: Move,
  { at, config, pools, standstill }: Snapshot,
  { standing, paused }: { standing: Standing; paused: boolean },
): string | undefined {
  const { savings } = config;
  const recycle = recycleOf(config, pools.get(poolOf(move)));
  const held = move.hold?.message ?? standstill?.reason;
  if (held) return held;
  const empty = isEmptiness(move);
  if (paused && !empty) return "recycling is paused; `recycle resume` goes on";

  const pool = pools.get(poolOf(move));
  const unneededMs = move.purchases.length === 0 ? (pool?.scaleDown.unneededMs ?? 0) : 0;
  const { since, savingSince } = standing;
  const [ripeAt, unneededAt] = [ripensAt(standing, move.evictions, config), since + unneededMs];
  if (at < unneededAt && ripeAt < unneededAt)
    return `it has to stand until ${timeOf(unneededAt)}, by scaleDownUnneededTime`;
  if (at < ripeAt) return `it has to stand until ${timeOf(ripeAt)}, by savings.after`;
  const { paysAt, startsAt } = savings.paidHours
    ? timingOf(move, { now: at, since: savingSince })
    : { paysAt: since, startsAt: at };
  if (at < paysAt)
    return `it has to stand until about ${timeOf(paysAt)}, to be worth the paid time that it gives away`;
  const opensAt = empty ? at : nextOpening(recycle.windows, at);
  if (opensAt > at)
    return `the next of recycle.windows opens ${Number.isFinite(opensAt) ? `at ${timeOf(opensAt)}` : "never"}`;
  if (!empty && isShortWindow(recycle.windows, at, startsAt)) return undefined;
  return at < startsAt
    ? `the time that is paid for is used first, so it starts at ${timeOf(startsAt)}`
    : undefined;
}

/** Whether the window that is open would close before the paid hour ends, as it might every time. */
function isShortWindow(windows: readonly Window[], now: number, startsAt: number): boolean {
  return startsAt - now < HOUR && nextOpening(windows, startsAt) > startsAt;
}

export function timeOf(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+/, "");
}
