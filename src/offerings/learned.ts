// What the offerings take from stored state.
import { z } from "zod";
import type { Config, Pool } from "../config/model.js";
import type { Resources } from "../model/node.js";
import { entryOf } from "../model/stored.js";
import type { StateKey, StateReader } from "../state/store.js";
import type { Catalog } from "./catalog.js";
import { resolveOfferings, type Offering } from "./offering.js";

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

export function offeringsOf(source: {
  config: Config;
  catalog: Catalog;
  at: number;
  state: StateReader;
}): Offering[] {
  const { config, catalog, at: now, state } = source;
  const requiredTags = new Set(state.get(NEEDS).requiredTags);
  return config.pools.flatMap((pool) =>
    resolveOfferings({
      config: { ...config, pools: [pool] },
      catalog,
      now,
      requiredTags,
      capacityOf: (serverType) => capacityOf(state, pool, serverType),
      lastImageOf: (name, architecture) => state.get(IMAGES)[`${name}/${architecture}`],
    }),
  );
}
