import type { NodeGroup } from "../model/node-group.js";
import type { Option } from "../scheduling/expanders.js";
import { counted } from "../units/count.js";
import { formatMoney, sumOf } from "../units/money.js";

/** Exact decimals as text. Null when Hetzner names no price. */
export interface Cost {
  hourly: string | null;
  monthly: string | null;
}

export type GroupName = Pick<NodeGroup, "pool" | "serverType" | "location"> & { group: string };

export interface PurchaseReport extends GroupName, Cost {
  nodes: number;
  pods: number;
  reason: string;
}

export function nameOf({
  id: group,
  pool,
  serverType,
  location,
}: Omit<NodeGroup, "room">): GroupName {
  return { group, pool, serverType, location };
}

export function costOf(
  options: readonly { group: Pick<NodeGroup, "price">; nodeCount: number }[],
): Cost {
  if (options.some(({ group }) => !group.price)) return { hourly: null, monthly: null };
  const total = (period: keyof Cost): string =>
    formatMoney(
      sumOf(options.map((it) => (it.group.price?.[period] ?? 0n) * BigInt(it.nodeCount))),
    );
  return { hourly: total("hourly"), monthly: total("monthly") };
}

export function purchaseOf({ option, reason }: { option: Option; reason: string }): PurchaseReport {
  const { group, nodeCount: nodes, podCount: pods } = option;
  return { ...nameOf(group), nodes, pods, ...costOf([option]), reason };
}

export function costText({ hourly, monthly }: Cost, currency: string): string {
  if (hourly === null) return "a price that Hetzner does not name";
  return `${hourly} ${currency} an hour, ${monthly} ${currency} a month`;
}

export function purchaseText(purchase: PurchaseReport, currency: string): string {
  const { group, nodes, serverType, location, reason } = purchase;
  const what = `${counted(nodes, "node")} (${serverType} in ${location})`;
  return `${group} would grow by ${what} at ${costText(purchase, currency)}. Why: ${reason}`;
}
