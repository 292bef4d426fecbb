import { describe } from "vitest";
import { systemClock } from "../../../src/runtime/clock.js";
import { MemoryApi } from "../../../src/sandbox/cluster/memory-api.js";
import { apiServerContract } from "../../kubernetes/contract.js";

describe("the in-memory API server", () => {
  apiServerContract(() => ({ api: new MemoryApi({ clock: systemClock }) }));
});
