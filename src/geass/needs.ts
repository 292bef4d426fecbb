import { z } from "zod";
import type { Fleet } from "../fleet/fleet.js";
import type { StateKey } from "../state/store.js";
import { HA_NODES } from "./rules/ha.js";
import type { Workload } from "./rules/workload.js";

const needs = z.object({ requiredTags: z.array(z.string()), healthyFloor: z.number() });

/**
 * What Geass needs of the whole fleet. It is stored so that, after a restart, no compliance taint
 * is lifted and no node is let go before Geass's objects have been read again.
 */
export const NEEDS: StateKey<z.infer<typeof needs>> = {
  key: "geass-needs.v1",
  schema: needs,
  empty: { requiredTags: [], healthyFloor: 0 },
};

export function applyNeeds(fleet: Fleet): void {
  const { config, store } = fleet.context;
  const { requiredTags, healthyFloor } = config.current.geass.enabled
    ? store.get(NEEDS)
    : NEEDS.empty;
  fleet.setGeassNeeds({ requiredTags: new Set(requiredTags), healthyFloor });
}

export function healthyFloorOf(workloads: readonly Workload[]): number {
  return workloads.some((it) => it.highAvailability && !it.external && !it.draft) ? HA_NODES : 0;
}
