import { counted } from "../units/count.js";
import { DAY, HOUR, MINUTE, SECOND } from "../units/duration.js";
import { formatMoney, parseMoney } from "../units/money.js";
import { GIB } from "../units/quantity.js";
import {
  SERVER_STATES,
  type CeilingStatus,
  type LeaderStatus,
  type MonthStatus,
  type PoolStatus,
  type SavingsOfMonth,
  type Status,
} from "./status.js";

// The words and figures that the page and the status command share.

export const RUN_RATE_NOTE =
  "The cost ceiling limits the run rate: what the servers of this moment would cost in a full " +
  "month. Hetzner bills every started hour, so servers that come and go can cost more than the " +
  "run rate suggests. Prices are net, with IPv4 addresses, and months are those of UTC.";

export const STATE_WORDS = {
  ordered: "ordered",
  starting: "starting",
  ready: "ready",
  notReady: "not ready",
  deleting: "deleting",
};

export const STOCK_WORDS = { available: "available", flagged: "flagged", soldOut: "sold out" };

/** It is read every 15 minutes. */
const STALE_CATALOG_MS = 17 * MINUTE;

const CENTS = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const TENTHS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const MONTH = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });
const AGE_UNITS = [
  ["d", DAY],
  ["h", HOUR],
  ["m", MINUTE],
] as const;

/** Rounded from the decimal text itself, never through a float. */
export function cents(amount: string): string {
  return CENTS.format(amount as `${number}`);
}

/** Such as `December 2026`, for `2026-12`. */
export function monthName(period: string): string {
  return MONTH.format(Date.parse(period));
}

/** Such as `2026-12-03 14:05 UTC`. */
export function minuteOf(timestamp: string): string {
  return `${timestamp.slice(0, 16).replace("T", " ")} UTC`;
}

/** What the month's spend may lack, if anything. */
export function coverageOf({ lowerBound, countedSince }: MonthStatus): string | undefined {
  if (lowerBound) return "Rebuilt from the living servers, so it may lack deleted ones";
  return countedSince && `Counted since ${minuteOf(countedSince)}`;
}

/** Such as `7.02 left for growth`. */
export function leftOf({ monthly, committed }: NonNullable<MonthStatus["budget"]>): string {
  const left = (parseMoney(monthly) ?? 0n) - (parseMoney(committed) ?? 0n);
  return `${left > 0n ? cents(formatMoney(left)) : "nothing"} left for growth`;
}

/** A move lowers the run rate only until the fleet grows again, so neither is money in hand. */
export function savingsOf(
  { made, openMonthly, problem }: SavingsOfMonth,
  currency: string,
): { made: string; open: string } {
  const rate = (amount: string): string => `${cents(amount)} ${currency} a month`;
  return {
    made: `${rate(made.monthly)} off the run rate, by ${counted(made.moves, "move")} this month`,
    open: problem === undefined ? rate(openMonthly) : `not known, since ${problem}`,
  };
}

/** Such as `87.45 of 150.00 EUR`. */
export function useOf({ name, used, limit = "" }: CeilingStatus, currency: string): string {
  if (name === "maxMonthlyCost") return `${cents(used)} of ${cents(limit)} ${currency}`;
  if (name !== "maxMemory" && name !== "maxDisk") return `${used} of ${limit}`;
  return `${TENTHS.format(Number(used) / GIB)} of ${TENTHS.format(Number(limit) / GIB)} GiB`;
}

/** Such as `3 ready, 1 starting`. */
export function statesOf({ servers, short, spare }: PoolStatus): string {
  const present = SERVER_STATES.filter((state) => servers[state] > 0);
  const states = present.map((state) => `${servers[state]} ${STATE_WORDS[state]}`);
  if (short) states.push(`${short} short of its min`);
  if (spare) states.push(`room for ${spare.room} of ${counted(spare.pods, "spare pod")}`);
  return states.join(", ");
}

/** In the largest unit that it fills, as kubectl does. */
export function ageOf(time: string, { at }: Status): string {
  const ageMs = Math.max(0, Date.parse(at) - Date.parse(time));
  const [unit, unitMs] = AGE_UNITS.find(([, length]) => ageMs >= length) ?? ["s", SECOND];
  return `${Math.floor(ageMs / unitMs)}${unit}`;
}

/** Such as `last called 4s ago`. */
export function lastCallOf(status: LeaderStatus): string {
  const at = status.autoscaler?.lastCalledAt;
  if (!status.autoscaler) return "is not watched by this release of the provider";
  return at ? `last called ${ageOf(at, status)} ago` : "has not called this leader yet";
}

export function autoscalerFaultOf(status: LeaderStatus): string | undefined {
  const since = status.autoscaler?.silentSince;
  return (
    since &&
    `The cluster-autoscaler has not called for ${ageOf(since, status)}, so Pending pods get no servers.`
  );
}

/** What a reader has to know before trusting anything else. */
export function noticesOf(status: Status): string[] {
  const { configFaulty, configFault = "the log names it." } = status;
  const notices = [
    ...(status.leading
      ? fleetNoticesOf(status)
      : [`This process does not lead: ${status.whyNotLeading}.`]),
    configFaulty && `The config file has a fault, so the last good one is in force: ${configFault}`,
  ];
  return notices.filter((notice) => typeof notice === "string");
}

function fleetNoticesOf(status: LeaderStatus): (string | false | undefined)[] {
  const { standstill, hetznerSilentSince: silentSince, readAt, cost, at } = status;
  return [
    autoscalerFaultOf(status),
    standstill && `Nothing is created or deleted: ${standstill.reason}.`,
    silentSince &&
      `Hetzner has not answered for ${ageOf(silentSince, status)}. Creates and deletes wait for ` +
        `it, and the servers shown are those of ${ageOf(readAt.servers, status)} ago.`,
    Date.parse(at) - Date.parse(readAt.catalog) > STALE_CATALOG_MS &&
      `Hetzner's types and prices could not be read for ${ageOf(readAt.catalog, status)}.`,
    cost.unpriced > 0 &&
      `The costs leave out ${counted(cost.unpriced, "server")} with no known price.`,
  ];
}
