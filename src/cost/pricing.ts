import type { NodeGroup, Price } from "../model/node-group.js";
import type { Resources } from "../model/node.js";
import type { Money } from "../units/money.js";

const HOUR_MS = 3_600_000;
/** A twelfth of a year. */
const HOURS_A_MONTH = 730n;

/** Hetzner bills every started hour, and no more than the monthly price for a month. */
export function nodePrice({ hourly, monthly }: Price, durationMs: number): Money {
  const hours = BigInt(Math.ceil(durationMs / HOUR_MS));
  const lastMonth = (hours % HOURS_A_MONTH) * hourly;
  return (hours / HOURS_A_MONTH) * monthly + (lastMonth < monthly ? lastMonth : monthly);
}

/**
 * What a pod would cost on servers that are perfectly full: its share of the offer that holds it
 * cheapest, with half of a server's price put on CPU and half on memory. CA's price expander
 * divides the price of the nodes by this. Undefined when no offer has a price.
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
