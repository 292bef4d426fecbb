// These texts are Geass's interface: people search for them, and no reason code says the same.
import type { Resources } from "../../model/node.js";
import { joinedWithAnd } from "../../units/count.js";
import { formatBytes, formatMillicores } from "../../units/quantity.js";
import { isPlaced, tagsOf } from "./platform.js";
import type { WorkloadPlacement } from "./workload.js";

export type Amount = Pick<Resources, "millicores" | "memoryBytes">;

export type Shortage =
  | { kind: "no-node"; reserved: number }
  | { kind: "too-large"; each: Amount }
  | { kind: "full"; total: Amount; available: Amount };

export function verdictText(
  shortage: Shortage,
  label: string,
  placement: WorkloadPlacement,
): string {
  const placed = isPlaced(placement);
  const where = whereOf(placement);
  switch (shortage.kind) {
    case "no-node": {
      if (shortage.reserved > 0) {
        const nodes = shortage.reserved === 1 ? `node in ${where} is` : `nodes in ${where} are`;
        return `The ${nodes} reserved for other work, so this ${label} has nowhere to run. Add a node, or release a node from its reservation`;
      }
      return placed
        ? `There is no ready node in ${where} to run this ${label}. Add a node there, or choose another region`
        : `Cluster capacity is unknown, so this ${label} cannot be scheduled yet. Scale up until schedulable nodes report CPU and memory`;
    }
    case "too-large": {
      const needs = `This ${label} needs about ${amountText(shortage.each)} per instance`;
      return placed
        ? `${needs}, but no node in ${where} has enough allocatable capacity. Add larger nodes there`
        : `${needs}, but no schedulable node has enough allocatable capacity. Scale up with larger nodes`;
    }
    case "full": {
      const holder = where.charAt(0).toUpperCase() + where.slice(1);
      const advice = placed ? "Add nodes there" : "Scale up the cluster";
      return `This ${label} needs about ${amountText(shortage.total)}. ${holder} currently has ${amountText(shortage.available)} available. ${advice} before creating it`;
    }
  }
}

const VERDICTS = [
  /The nodes? in .{1,800} (is|are) reserved for other work, so this .{1,60} has nowhere to run/,
  /There is no ready node in .{1,800} to run this /,
  /Cluster capacity is unknown, so this .{1,60} cannot be scheduled yet/,
  /This .{1,60} needs about \S+ CPU and \S+ memory per instance, but no /,
  /This .{1,60} needs about \S+ CPU and \S+ memory\. .{1,800} currently has /,
];

export function isVerdict(message: string): boolean {
  return VERDICTS.some((pattern) => pattern.test(message));
}

/** Whether Geass would put a general text in its place, in the record of a failed attempt. */
export function isWithheld(message: string): boolean {
  return message.length > 220 || /controller|namespace|helm/.test(message);
}

export function whereOf(placement: WorkloadPlacement): string {
  const { region } = placement;
  const tags = joinedWithAnd(tagsOf(placement));
  if (region === undefined) return tags ? `nodes tagged ${tags}` : "the cluster";
  return tags ? `${tags} nodes in the ${region} region` : `the ${region} region`;
}

export function amountText({ millicores, memoryBytes }: Amount): string {
  return `${formatMillicores(millicores)} CPU and ${formatBytes(memoryBytes)} memory`;
}
