import type { Group } from "../fleet/snapshot.js";

/** The command to buy servers, and the Event that says why. */
export interface Launch {
  group: Group;
  count: number;
  /** Such as `its min of 2`. */
  boughtFor: string;
  event: { reason: string; message: string };
}
