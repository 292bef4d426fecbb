import type { Room } from "../../model/limits.js";
import type { DryRunMarket } from "../../plan/market.js";
import {
  costOf,
  costText,
  nameOf,
  purchaseOf,
  purchaseText,
  type Cost,
  type GroupName,
  type PurchaseReport,
} from "../../plan/purchases.js";
import { podsIn, type Batch } from "../../scheduling/batches.js";
import { wasteOf } from "../../scheduling/expanders.js";
import type { Estimate, Plan } from "../../scheduling/plan.js";
import { counted } from "../../units/count.js";
import { groupBy } from "../../units/group-by.js";
import { table } from "../../units/printable.js";
import { paragraphs } from "../output.js";

const MOST_GROUPS_SHOWN = 6;

interface GroupReport extends GroupName, Cost {
  pods: number;
  nodes: number;
  /** The idle shares, from 0 to 1. Null if no pod may run there. */
  waste: { cpu: number; memory: number } | null;
  room: Room;
  /** The nodes that the provider would buy here for the pool's min, whatever the pods. */
  forMin: number;
  barred: { workload: string; reason: string }[];
}

export interface PlanReport {
  estimate: true;
  sandbox: boolean;
  currency: string;
  pods: number;
  /** How many of them have room without a purchase. Null if no cluster was read. */
  onExistingNodes: number | null;
  groups: GroupReport[];
  purchases: PurchaseReport[];
  total: Cost;
  unplaced: {
    workload: string;
    pods: number;
    /** Why we cannot tell where they fit, if that is the cause. */
    unmodelled: string | null;
    ceilings: { group: string; limit: string; reason: string }[];
  }[];
}

interface FullReport extends PlanReport {
  /** False if the files may make pods that the plan leaves out. */
  complete: boolean;
  uncounted: string[];
  /** The same plan with every workload's autoscaler at its maximum. Null if none has one. */
  atMaxReplicas: Pick<PlanReport, "pods" | "purchases" | "total" | "unplaced"> | null;
  problems: string[];
}

export function planReportOf(
  { onExistingNodes, estimates, purchases, unplaced }: Plan,
  batches: readonly Batch[],
  { reading, minimums }: DryRunMarket,
  readCluster: boolean,
): PlanReport {
  return {
    estimate: true,
    sandbox: reading.sandbox,
    currency: reading.catalog.pricing.currency,
    pods: podsIn(batches),
    onExistingNodes: readCluster || onExistingNodes > 0 ? onExistingNodes : null,
    groups: estimates.map((it) => groupReportOf(it, minimums.get(it.group.id) ?? 0)),
    purchases: purchases.map(purchaseOf),
    total: costOf(purchases.map(({ option }) => option)),
    unplaced: unplaced.map(({ batch, count, blocked, unmodelled }) => ({
      workload: batch,
      pods: count,
      unmodelled: unmodelled ?? null,
      ceilings: blocked.map(({ id, room: { limit, reason } }) => ({ group: id, limit, reason })),
    })),
  };
}

function groupReportOf(estimate: Estimate, forMin: number): GroupReport {
  const { group, podCount: pods, nodeCount: nodes, barred } = estimate;
  return {
    ...nameOf(group),
    pods,
    nodes,
    waste: nodes > 0 ? (wasteOf(estimate) ?? null) : null,
    ...costOf([estimate]),
    room: group.room,
    forMin,
    barred: barred.map(({ batch, reason }) => ({ workload: batch, reason })),
  };
}

export function describePlan(plan: FullReport): string {
  const { uncounted, problems } = plan;
  const incomplete = [
    "This plan is incomplete. It leaves out any pods of these, which it cannot count:",
    ...uncounted.map((it) => `  ${it}`),
  ];
  const notes = [maximumLines(plan), plan.complete ? [] : incomplete, problems];
  return paragraphs([...purchaseParagraphs(plan), ...notes]);
}

function maximumLines({ atMaxReplicas: most, currency }: FullReport): string[] {
  if (!most) return [];
  const nodes = most.purchases.reduce((sum, it) => sum + it.nodes, 0);
  const bought =
    nodes > 0 ? `${counted(nodes, "node")} at ${costText(most.total, currency)}` : "no new node";
  return [
    `With the workloads' autoscalers at their maximum, ${counted(most.pods, "pod")} would get ${bought}.`,
    ...most.unplaced.flatMap(unplacedLines),
  ];
}

function purchaseParagraphs(plan: PlanReport): string[][] {
  const { purchases, currency, total, onExistingNodes } = plan;
  const pods = plan.pods - (onExistingNodes ?? 0);
  if (plan.pods === 0) return [["There is no pod to place, so nothing would be bought."]];
  const haveRoom = `The nodes that exist have room for ${onExistingNodes} of ${counted(plan.pods, "pod")}`;
  if (pods === 0) return [[`${haveRoom}, so nothing would be bought.`]];
  const groups = shownGroupsOf(plan);
  const hidden = plan.groups.length - groups.length;
  const header = ["GROUP", "TYPE", "PODS", "NODES", "ROOM", "IDLE CPU", "IDLE MEMORY", "MONTHLY"];
  return [
    onExistingNodes ? [`${haveRoom}.`] : [],
    [
      ...table([header, ...groups.map((group) => rowOf(group, pods))]).split("\n"),
      ...(hidden > 0 ? [`and ${counted(hidden, "other group")}, which --output json lists`] : []),
    ],
    [...barsOf(groups), ...groups.flatMap(minimumOf), ...groups.flatMap(ceilingOf)],
    [
      ...purchases.map((it) => `For ${counted(it.pods, "pod")}, ${purchaseText(it, currency)}`),
      ...(purchases.length > 1 ? [`In all: ${costText(total, currency)}`] : []),
      ...(purchases.length === 0 ? ["Nothing would be bought."] : []),
    ],
    plan.unplaced.flatMap(unplacedLines),
    [
      `This is an estimate.${onExistingNodes === null ? " It counts no free room on the nodes that exist." : ""}`,
    ],
  ];
}

/** Of a pool with many groups only those that would grow, or else the one that comes nearest. */
function shownGroupsOf({ groups, purchases }: PlanReport): GroupReport[] {
  return [...groupBy(groups, ({ pool }) => pool).values()].flatMap((own) => {
    if (own.length <= MOST_GROUPS_SHOWN) return own;
    const growing = own.filter(
      (it) => it.forMin > 0 || purchases.some((p) => p.group === it.group),
    );
    if (growing.length > 0) return growing;
    return own.toSorted((a, b) => b.pods - a.pods || a.nodes - b.nodes).slice(0, 1);
  });
}

function unplacedLines({
  workload,
  pods,
  ceilings,
  unmodelled,
}: PlanReport["unplaced"][number]): string[] {
  const subject = `${counted(pods, "pod")} of ${workload}`;
  if (unmodelled) return [`${subject} cannot be planned for, because ${unmodelled}`];
  return [
    `${subject} would stay Pending:`,
    ...ceilings.map(({ group, reason }) => `  ${group}: ${reason}`),
    ...(ceilings.length === 0 ? ["  no pool can run it"] : []),
  ];
}

function rowOf(report: GroupReport, allPods: number): (string | number)[] {
  const { group, serverType, pods, nodes, room, waste, monthly } = report;
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  const figures = waste ? [percent(waste.cpu), percent(waste.memory), monthly ?? "?"] : [];
  return [group, serverType, `${pods}/${allPods}`, nodes, room.count, ...figures];
}

/** Fallbacks mostly refuse a workload for the same reason, which is then given once. */
function barsOf(groups: readonly GroupReport[]): string[] {
  const bars = groups.flatMap(({ group, barred }) => barred.map((it) => ({ group, ...it })));
  return [...groupBy(bars, ({ workload, reason }) => `${workload}: ${reason}`)].map(
    ([bar, same]) => `${same.map(({ group }) => group).join(", ")} cannot run ${bar}`,
  );
}

function minimumOf({ group, forMin }: GroupReport): string[] {
  if (forMin === 0) return [];
  return [`${group} takes room for ${counted(forMin, "node")} in any case, to reach its min`];
}

function ceilingOf({ group, nodes, room }: GroupReport): string[] {
  if (nodes <= room.count) return [];
  return [`${group} has room for ${room.count} of ${counted(nodes, "node")}: ${room.reason}`];
}
