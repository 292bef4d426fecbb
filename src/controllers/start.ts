import type { Fleet } from "../fleet/fleet.js";
import { startCapacities } from "./capacities.js";
import { startConditions } from "./conditions.js";
import { startGeass } from "./geass/controller.js";
import { startMinimums } from "./minimums.js";
import { startNodeSync } from "./node-sync.js";
import { startOrphanNodes } from "./orphan-nodes.js";
import { startRecycler } from "./recycling/recycler.js";

/** They run until the fleet's term ends. */
export function startControllers(fleet: Fleet): void {
  // First, so that node sync knows the tags that Geass requires.
  startGeass(fleet);
  startNodeSync(fleet);
  startMinimums(fleet);
  startRecycler(fleet);
  startOrphanNodes(fleet);
  startCapacities(fleet);
  startConditions(fleet);
}
