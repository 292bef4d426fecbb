import type { Fleet } from "../fleet/fleet.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { combineResources, type Resources } from "../model/node.js";
import { CAPACITIES } from "../offerings/learned.js";
import { startLoop } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";

type Capacities = Record<string, Resources>;

/** Teaches the templates what real nodes report, in place of an estimate. */
export function startCapacities(fleet: Fleet): void {
  const { store } = fleet.context;
  async function pass(): Promise<void> {
    store.set(CAPACITIES, learnCapacities(fleet.snapshot(), store.get(CAPACITIES)));
  }
  startLoop(fleet.context, { name: "learning capacities", intervalMs: 10 * SECOND, pass });
}

/** Nodes that are built alike differ a little, and a template must not promise more than the least. */
function learnCapacities({ members, config }: Snapshot, before: Capacities): Capacities {
  const digests = new Set(config.pools.map(({ talos }) => talos.machineConfig.digest));
  const reported = new Map<string, Resources>();
  const types = new Set<string>();
  for (const { instance, node, joined } of members) {
    const { serverType, record } = instance;
    if (!node || !joined || !digests.has(record.config ?? "")) continue;
    const { millicores, memoryBytes, storageBytes } = node.capacity;
    if (millicores === 0 || memoryBytes === 0 || storageBytes === 0) continue;
    const key = `${serverType}/${record.config}`;
    const own = { millicores, memoryBytes, storageBytes };
    reported.set(key, combineResources(own, reported.get(key) ?? own, Math.min));
    types.add(serverType);
  }
  const kept = Object.entries(before).filter(([key]) => {
    const [, digest] = key.split("/");
    return digest === undefined ? !types.has(key) : digests.has(digest);
  });
  return Object.fromEntries([...kept, ...reported]);
}
