import type { MachineConfig } from "../talos/machine-config.js";
import type { Loading } from "./input.js";
import type { Place } from "./place.js";
import type { StatedConfig } from "./schema.js";
import type { Sources } from "./sources.js";

/** What the steps that turn the merged sources into pools share. */
export interface Resolving extends Loading, Omit<Sources, "tree"> {
  stated: StatedConfig;
  root: Place;
  /** By source, so that pools which share a worker config read it once. */
  machineConfigs: Map<string, MachineConfig>;
  /** The pools that no source gives a worker config. */
  lacking: string[];
}

/** Finds a key of the `talos` or `hetzner` block: in the pool, else at the top. */
export type Where = (key: string) => Place;

/** Without the keys that are undefined, which would hide a default when spread over it. */
export function defined<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}
