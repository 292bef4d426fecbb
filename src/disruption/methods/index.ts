import type { Method } from "../method.js";
import { drift } from "./drift.js";
import { consolidation, emptiness } from "./savings.js";
import { scheduled } from "./scheduled.js";
import { surplus } from "./surplus.js";
import { unhealthy } from "./unhealthy.js";
import { unjoined } from "./unjoined.js";

/** A server that several of them name belongs to the first. */
export const METHODS: readonly Method[] = [
  unjoined,
  scheduled,
  surplus,
  unhealthy,
  drift,
  emptiness,
  consolidation,
];
