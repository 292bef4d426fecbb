import type { Group } from "../fleet/snapshot.js";

/** The command to buy servers, and the Event that says why. */
export interface Launch {
  group: Group;
  count: number;
  event: { reason: string; message: string };
}
