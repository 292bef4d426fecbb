import type { Method } from "../method.js";
import { whyFloorNeeds } from "../replacement.js";
import { poolsOverMax, surplusOf } from "./surplus.js";

/**
 * The surplus that a schedule makes. It was planned, so there is no time to undo it, and its pods
 * may stay Pending until the pool can grow again.
 */
export const scheduled: Method = {
  name: "scheduled",
  allowance: "schedules",
  mayStrand: true,
  pausable: true,
  windowed: false,

  candidates: (input) =>
    poolsOverMax(input.snapshot).flatMap((it) => {
      const why = `the schedules of pool ${it.pool} give it a max of ${it.max} now`;
      return it.scheduled ? surplusOf(it, why, input) : [];
    }),

  propose(member, _, input) {
    // Only a Geass database that needs three nodes outranks the schedule.
    const need = input.snapshot.healthyFloor > 0 && whyFloorNeeds(member, input);
    return need ? { message: `${need}; add a node to let it go` } : { replacements: [] };
  },
};
