// What the offerings take from stored state.
import { z } from "zod";
import type { Pool } from "../config/model.js";
import type { Resources } from "../model/node.js";
import { entryOf } from "../model/stored.js";
import type { StateKey, StateReader } from "../state/store.js";

/**
 * What real nodes have reported, by `<serverType>/<machine config's digest>`, since a machine config
 * can set the size of the disk. Release 0.1.0 stored it by type alone.
 */
export const CAPACITIES: StateKey<Record<string, Resources>> = {
  key: "capacities.v1",
  schema: z.record(
    z.string(),
    z.object({ millicores: z.number(), memoryBytes: z.number(), storageBytes: z.number() }),
  ),
  empty: {},
};

/** The last good image's id, by `<pool>/<architecture>`. */
export const IMAGES: StateKey<Record<string, number>> = {
  key: "images.v1",
  schema: z.record(z.string(), z.number()),
  empty: {},
};

/**
 * What workloads need of the whole fleet. It is stored so that, after a restart, no compliance taint
 * is lifted and no node is let go before their objects have been read again.
 */
export const NEEDS: StateKey<{ requiredTags: string[]; healthyFloor: number }> = {
  key: "geass-needs.v1",
  schema: z.object({ requiredTags: z.array(z.string()), healthyFloor: z.number() }),
  empty: { requiredTags: [], healthyFloor: 0 },
};

export function capacityOf(
  state: StateReader,
  pool: Pool,
  serverType: string,
): Resources | undefined {
  const learned = state.get(CAPACITIES);
  return (
    learned[`${serverType}/${pool.talos.machineConfig.digest}`] ?? entryOf(learned, serverType)
  );
}
