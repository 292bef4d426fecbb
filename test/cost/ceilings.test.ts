import fc from "fast-check";
import { expect, it } from "vitest";
import {
  addFootprint,
  ceilingsOf,
  footprintOf,
  NO_FOOTPRINT,
  roomUnder,
  tightest,
} from "../../src/cost/ceilings.js";
import { parseMoney } from "../../src/units/money.js";
import { GIB } from "../../src/units/quantity.js";

const SIZE = { cores: 8, memoryGb: 16, diskGb: 160 };
const each = footprintOf(SIZE, parseMoney("15.99"));
const servers = (count) => addFootprint(NO_FOOTPRINT, each, count);
const counts = (rooms) => Object.fromEntries(rooms.map(({ limit, count }) => [limit, count]));

it("counts the room under each limit in that limit's unit", () => {
  const limits = {
    maxNodesTotal: 10,
    serverLimit: 9,
    maxMonthlyCost: parseMoney("100"),
    maxCores: 47,
    maxMemoryBytes: 64 * GIB,
    maxDiskBytes: 500 * GIB,
  };
  expect(counts(roomUnder(limits, servers(2), each))).toEqual({
    maxNodesTotal: 8,
    serverLimit: 7,
    maxMonthlyCost: 4,
    maxCores: 3,
    maxMemory: 2,
    maxDisk: 1,
  });
  expect(tightest(...roomUnder(limits, servers(2), each)).limit).toBe("maxDisk");
});

it("lets the cost reach its ceiling exactly, and not pass it by the last digit", () => {
  const room = (ceiling) => roomUnder({ maxMonthlyCost: parseMoney(ceiling) }, servers(0), each)[0];
  expect([room("47.97").count, room("47.9699999999").count]).toEqual([3, 2]);
});

it("has no room, and never less, under a ceiling that was lowered", () => {
  expect(roomUnder({ maxMemoryBytes: 16 * GIB }, servers(3), each)).toEqual([
    { count: 0, limit: "maxMemory", reason: expect.stringContaining("is 16Gi, with 48Gi in use") },
  ]);
});

it("is not held by a limit that is absent, or that the server does not use", () => {
  expect(roomUnder({}, servers(3), each)).toEqual([]);
  expect(roomUnder({ maxMonthlyCost: 1n }, servers(0), footprintOf(SIZE, 0n))).toEqual([]);
});

it("gives room that fits every ceiling, where one more server would not", () => {
  const anyLimits = fc.record({
    maxNodesTotal: fc.integer({ min: 3, max: 50 }),
    maxCores: fc.integer({ min: 24, max: 400 }),
    maxMonthlyCost: fc.bigInt({ min: parseMoney("48"), max: parseMoney("800") }),
  });
  fc.assert(
    fc.property(anyLimits, fc.nat(3), (limits, running) => {
      const fits = (count) =>
        ceilingsOf(limits).every(({ name, ceiling }) => servers(count)[name] <= ceiling);
      const { count } = tightest(...roomUnder(limits, servers(running), each));
      expect([fits(running + count), fits(running + count + 1)]).toEqual([true, false]);
    }),
  );
});
