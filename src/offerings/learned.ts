// What the offerings take from stored state.
import { z } from "zod";
import type { Pool } from "../config/model.js";
import type { Resources } from "../model/node.js";
import { entryOf } from "../model/stored.js";
import { recordKey, stateKey, type StateReader } from "../state/store.js";

/**
 * What real nodes have reported, by `<serverType>/<machine config's digest>`, since a machine config
 * can set the size of the disk. Release 0.1.0 stored it by type alone.
 */
export const CAPACITIES = recordKey<Resources>(
  "capacities.v1",
  z.object({ millicores: z.number(), memoryBytes: z.number(), storageBytes: z.number() }),
);

/** The last good image's id, by `<pool>/<architecture>`. */
export const IMAGES = recordKey("images.v1", z.number());

/**
 * What workloads need of the whole fleet. It is stored so that, after a restart, no compliance taint
 * is lifted and no node is let go before their objects have been read again.
 */
export const NEEDS = stateKey(
  "geass-needs.v1",
  z.object({ requiredTags: z.array(z.string()), healthyFloor: z.number() }),
  { requiredTags: [], healthyFloor: 0 },
);

export function capacityOf(state: StateReader, pool: Pool, type: string): Resources | undefined {
  const learned = state.get(CAPACITIES);
  return learned[`${type}/${pool.talos.machineConfig.digest}`] ?? entryOf(learned, type);
}
