import { it } from "vitest";
import { HOUR } from "../../src/units/duration.js";
import { hasContenders, IN_TRACE } from "../support/comparison/contenders.js";
import { LENGTH_MS, playTrace } from "../support/comparison/trace.js";

it.runIf(hasContenders)("everyone plays the trace", { timeout: LENGTH_MS + HOUR }, () =>
  playTrace(IN_TRACE.all),
);
