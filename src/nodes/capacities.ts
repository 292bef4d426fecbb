import type { Fleet } from "../fleet/fleet.js";
import type { Member } from "../fleet/member.js";
import type { Resources } from "../model/node.js";
import { CAPACITIES } from "../offerings/offerings.js";
import { startLoop } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";

/** Teaches the templates what real nodes report, in place of an estimate. */
export function startCapacities(fleet: Fleet): void {
  const { store } = fleet.context;
  async function pass(): Promise<void> {
    const reported = capacitiesOf(fleet.snapshot().members);
    store.set(CAPACITIES, { ...store.get(CAPACITIES), ...Object.fromEntries(reported) });
  }
  startLoop(fleet.context, { name: "learning capacities", intervalMs: 10 * SECOND, pass });
}

/** Nodes of one type differ a little, and a template must not promise more than the least. */
function capacitiesOf(members: Iterable<Member>): Map<string, Resources> {
  const byType = new Map<string, Resources>();
  for (const { instance, node, joined } of members) {
    if (!node || !joined) continue;
    const { millicores, memoryBytes, storageBytes } = node.capacity;
    if (millicores === 0 || memoryBytes === 0 || storageBytes === 0) continue;
    const least = byType.get(instance.serverType) ?? node.capacity;
    byType.set(instance.serverType, {
      millicores: Math.min(millicores, least.millicores),
      memoryBytes: Math.min(memoryBytes, least.memoryBytes),
      storageBytes: Math.min(storageBytes, least.storageBytes),
    });
  }
  return byType;
}
