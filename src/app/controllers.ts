import { startDisruption } from "../disruption/controller.js";
import { startTrials } from "../doctor/trial/controller.js";
import type { Fleet } from "../fleet/fleet.js";
import { isTrial } from "../fleet/member.js";
import { startGeass } from "../geass/controller.js";
import { startConditions } from "../monitoring/conditions.js";
import { startCapacities } from "../nodes/capacities.js";
import { startOrphanNodes } from "../nodes/orphans.js";
import { startNodeSync } from "../nodes/sync.js";
import { startMinimums, startSpare } from "../provisioning/provisioner.js";
import { startPurchases } from "../provisioning/purchases.js";

/** They run until this process stops leading. */
export function startControllers(fleet: Fleet): void {
  // First, so that node sync knows the tags that Geass requires.
  startGeass(fleet);
  startNodeSync(fleet);
  startMinimums(fleet);
  startSpare(fleet);
  startPurchases(fleet);
  startDisruption(fleet);
  startOrphanNodes(fleet);
  startCapacities(fleet);
  startTrials(fleet);
  startConditions(fleet);
}

/** For `doctor --launch` while no provider serves. It leaves every other server and Node alone. */
export function startTrialControllers(fleet: Fleet): void {
  startNodeSync(fleet, isTrial);
  startTrials(fleet);
}
