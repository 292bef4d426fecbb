import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { footprintOf, NO_FOOTPRINT } from "../../src/cost/ceilings.js";
import { worstCaseOf } from "../../src/cost/worst-case.js";
import { formatMoney, parseMoney } from "../../src/units/money.js";

const server = (cores, price) =>
  footprintOf({ cores, memoryGb: cores * 2, diskGb: 40 }, parseMoney(String(price)));
const pools = [
  { max: 4, footprints: [server(8, 16.49)] },
  { max: 2, footprints: [server(16, 29.99), server(8, 69.99)] },
];

describe("the most that a config can cost", () => {
  it.each([
    [{}, "205.94", "max"],
    [{ maxNodesTotal: 50 }, "205.94", "max"],
    [{ maxNodesTotal: 6 }, "156.47", "maxNodesTotal"],
    [{ maxNodesTotal: 2 }, "0.00", "maxNodesTotal"],
    [{ maxMonthlyCost: parseMoney("100") }, "100.00", "maxMonthlyCost"],
    [{ maxCores: 8, serverLimit: 2 }, "69.99", "maxCores"],
  ])("beside three static nodes, case %#", (limits, monthly, limit) => {
    const worst = worstCaseOf(pools, limits, { ...NO_FOOTPRINT, maxNodesTotal: 3n });
    expect([formatMoney(worst.monthly), worst.limit]).toEqual([monthly, limit]);
  });

  it("is never below a fleet that the limits allow", () => {
    const offering = fc.tuple(fc.integer({ min: 1, max: 16 }), fc.nat(99), fc.nat(3));
    const config = fc.array(fc.array(offering, { minLength: 1, maxLength: 3 }), { maxLength: 4 });
    fc.assert(
      fc.property(config, fc.nat(2), (rows, spare) => {
        const total = (of, all = rows.flat()) => all.reduce((sum, it) => sum + of(it) * it[2], 0);
        const stated = rows.map((offerings) => ({
          max: total(() => 1, offerings) + spare,
          footprints: offerings.map(([cores, price]) => server(cores, price)),
        }));
        const limits = { maxCores: total(([cores]) => cores), serverLimit: total(() => 1) };
        const cost = parseMoney(String(total(([, price]) => price)));
        expect(worstCaseOf(stated, limits, NO_FOOTPRINT).monthly).toBeGreaterThanOrEqual(cost);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});
