import { CAPACITIES } from "../fleet/blueprints.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Member } from "../fleet/member.js";
import type { Resources } from "../placement/node.js";
import { SECOND } from "../runtime/clock.js";
import { startLoop } from "../runtime/loop.js";

/** Teaches the templates what real nodes report, in place of an estimate. */
export function startCapacities(fleet: Fleet): void {
  const { notes } = fleet.term;
  async function pass(): Promise<void> {
    const reported = capacitiesOf(fleet.view().members);
    notes.set(CAPACITIES, { ...notes.get(CAPACITIES), ...Object.fromEntries(reported) });
  }
  startLoop(fleet.term, { name: "learning capacities", intervalMs: 10 * SECOND, pass });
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
