import type { NodeGroup, Price } from "../model/node-group.js";
import type { Resources } from "../model/node.js";
import { HOUR } from "../units/duration.js";
import type { Money } from "../units/money.js";
import { costOfBuying } from "./billing.js";

const YEAR_MS = 365 * 24 * HOUR;

/** For a server that is bought as a month begins, so that CA gets one answer whatever the date. */
export function nodePrice(price: Price, durationMs: number): Money {
  const years = BigInt(Math.floor(durationMs / YEAR_MS));
  const wholeYears = years > 0n ? years * costOfBuying(price, 0, YEAR_MS) : 0n;
  return wholeYears + costOfBuying(price, 0, durationMs % YEAR_MS);
}

/**
 * What a pod would cost on servers that are perfectly full: its share of the node group that holds it
 * cheapest, with half of a server's price put on CPU and half on memory. The price expander of
 * CA 1.31 to 1.36 divides the price of the nodes by this. Undefined when no group has a price.
 */
export function podPrice(
  groups: readonly NodeGroup[],
  requests: Resources,
  durationMs: number,
): Money | undefined {
  let cheapest: Money | undefined;
  for (const { price, template } of groups) {
    if (!price || !template) continue;
    const cpu = BigInt(template.capacity.millicores);
    const memory = BigInt(template.capacity.memoryBytes);
    if (cpu === 0n || memory === 0n) continue;
    const share = BigInt(requests.millicores) * memory + BigInt(requests.memoryBytes) * cpu;
    const cost = (nodePrice(price, durationMs) * share) / (2n * cpu * memory);
    if (cheapest === undefined || cost < cheapest) cheapest = cost;
  }
  return cheapest;
}
