import { openCluster, type ClusterOptions } from "../../app/clients.js";
import { leaderStatus, statusAt } from "../../monitoring/read-status.js";
import type { EntryStatus, LeaderStatus, Status } from "../../monitoring/status.js";
import {
  ageOf,
  cents,
  coverageOf,
  lastCallOf,
  leftOf,
  monthName,
  noticesOf,
  RUN_RATE_NOTE,
  savingsOf,
  STATE_WORDS,
  statesOf,
  STOCK_WORDS,
  useOf,
} from "../../monitoring/wording.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { messageOf } from "../../runtime/log.js";
import { counted } from "../../units/count.js";
import { printable, table } from "../../units/printable.js";
import { report, type OutputOptions } from "../output.js";

export type StatusOptions = OutputOptions & ClusterOptions & { url: URL };

const HOW_TO_REACH =
  "Name the cluster with --kubeconfig, or the provider's HTTP port with --url. To reach that\n" +
  "port, run this beside the command:\n" +
  "  kubectl -n kube-system port-forward deploy/hetzner-autoscaler 8087\n" +
  "or run the command inside its pod:\n" +
  "  kubectl -n kube-system exec deploy/hetzner-autoscaler -- hetzner-autoscaler status";

export async function status(options: StatusOptions): Promise<void> {
  const result = await readStatus(options).catch((error: unknown) => {
    throw new Error(`${messageOf(error)}\n${HOW_TO_REACH}`, { cause: error });
  });
  report(options, result, describeStatus);
  if (!result.leading || result.autoscaler?.silentSince) process.exitCode = 1;
}

async function readStatus(options: StatusOptions): Promise<Status> {
  const { kubeconfig, namespace, url } = options;
  if (kubeconfig === undefined) return statusAt(url);
  const found = await leaderStatus((await openCluster(options)).kube, { clock, namespace });
  if (found) return found;
  throw new Error(`no provider holds the Lease in the namespace ${namespace}`);
}

const DECISIONS_SHOWN = 10;

type Row = (string | number | undefined)[];

export function describeStatus(status: Status): string {
  const blocks = [
    ...noticesOf(status).map((notice) => notice.split("\n").map(printable).join("\n")),
    ...(status.leading ? [summary(status), ...tablesOf(status)] : []),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

function summary(status: LeaderStatus): string {
  const { cluster, month, cost, currency, servers, rollout } = status;
  const left = rollout.remaining > 0 ? `, ${counted(rollout.remaining, "server")} to go` : "";
  const hours = counted(cost.billedHours, "started hour");
  const spent = `${month.lowerBound ? "at least " : ""}${cents(month.spent)} ${currency}`;
  const [coverage, budget] = [coverageOf(month), month.budget];
  const saved = status.savings && savingsOf(status.savings, currency);
  const lines = block(undefined, [
    ["Cluster:", `${cluster}, with ${counted(servers.length, "autoscaled server")}`],
    ["Spent:", `${spent} in ${monthName(month.period)}${coverage ? `. ${coverage}` : ""}`],
    ["Forecast:", `${cents(month.forecast)} ${currency}, if the servers of this moment stay`],
    ...(budget
      ? [["Budget:", `${cents(budget.monthly)} ${currency}, with ${leftOf(budget)}`]]
      : []),
    ...(saved
      ? [
          ["Saved:", saved.made],
          ["To save:", saved.open],
        ]
      : []),
    ["Run rate:", `${cents(cost.monthly)} ${currency} a month, ${cost.hourly} an hour`],
    ["Billed:", `${cents(cost.billed)} ${currency} for ${hours}, deleted servers included`],
    ["Rollout:", rollout.state + left],
    ["Autoscaler:", lastCallOf(status)],
  ]);
  return `${lines}\n\n${RUN_RATE_NOTE.replaceAll(/(.{1,99})(?: |$)/g, "$1\n").trimEnd()}`;
}

function tablesOf(status: LeaderStatus): string[] {
  const { currency, pools } = status;
  const money = (amount: string | undefined): string | undefined => amount && cents(amount);
  const entry = (it: EntryStatus): Row => [it.reason, ageOf(it.at, status), it.message];
  const ceilings = status.ceilings
    .filter(({ limit }) => limit !== undefined)
    .map((it) => [it.name, useOf(it, currency), it.holdsBack.join(", ")]);
  const poolRows = pools.map((pool) => [
    pool.configured ? pool.name : `${pool.name} (removed)`,
    ...(pool.configured ? [pool.min, pool.max] : ["", ""]),
    statesOf(pool),
    cents(pool.cost.monthly),
    pool.cost.billedHours,
    cents(pool.cost.billed),
  ]);
  const groups = pools
    .flatMap((pool) => pool.groups)
    .map((it) => [
      it.id,
      it.serverType,
      it.location,
      money(it.monthlyPrice),
      STOCK_WORDS[it.stock],
      it.size,
      it.room.count,
      it.room.limit,
    ]);
  const servers = status.servers.map((it) => [
    it.name,
    it.serverType,
    it.location,
    STATE_WORDS[it.state],
    it.talos,
    it.kubernetes,
    it.createdAt && ageOf(it.createdAt, status),
  ]);
  const rollout = status.rollout.nodes.map((it) => [it.name, it.step, it.why, it.detail]);
  const { month, spend } = status;
  const thisMonth = month.pools.map((it) => [it.name, cents(it.spent), cents(it.forecast)]);
  const earlier = spend.months
    .filter(({ period }) => period < month.period)
    .toReversed()
    .map((it) => [it.period, `${it.lowerBound ? "at least " : ""}${cents(it.spent)}`]);
  const purchases = status.purchases
    .slice(0, DECISIONS_SHOWN)
    .map((it) => [
      it.pool,
      ageOf(it.at, status),
      `${it.count} ${it.serverType} in ${it.location}`,
      it.boughtFor,
    ]);
  const moves = status.savings?.open.map((it) => [cents(it.monthly), it.what, it.waitsFor]) ?? [];
  return [
    block(["THIS MONTH", "SPENT", "FORECAST"], thisMonth),
    block(["EARLIER MONTH", "SPENT"], earlier),
    block(["SAVING", "MOVE", "WAITS BECAUSE"], moves),
    block(["CEILING", "USED", "HOLDS BACK"], ceilings),
    block(["POOL", "MIN", "MAX", "SERVERS", "RUN RATE", "HOURS BILLED", "BILLED"], poolRows),
    block(["GROUP", "TYPE", "LOCATION", "PRICE", "STOCK", "SIZE", "ROOM", "LIMITED BY"], groups),
    block(["SERVER", "TYPE", "LOCATION", "STATE", "TALOS", "KUBERNETES", "AGE"], servers),
    block(["RECYCLING", "STEP", "WHY", "NOW"], rollout),
    block(["IN THE WAY", "AGE", "WHY"], status.conditions.map(entry)),
    block(["PURCHASE", "AGE", "SERVERS", "BOUGHT FOR"], purchases),
    block(["DECISION", "AGE", "WHAT"], status.decisions.slice(0, DECISIONS_SHOWN).map(entry)),
  ];
}

/** Nothing, if there are no rows. */
function block(header: string[] | undefined, rows: Row[]): string {
  if (rows.length === 0) return "";
  const cells = rows.map((row) => row.map((cell) => String(cell ?? "") || "-"));
  return table(header ? [header, ...cells] : cells);
}
