import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { EXPANDER_NAMES } from "../../src/model/node-group.js";
import { chooseOption } from "../../src/scheduling/expanders.js";
import { nodeGroup, resources } from "../support/grpc.js";

/** Each pod asks for one core and 2 GiB. */
function option(id, nodeCount, podCount, group = {}) {
  const requests = resources(podCount, 2 * podCount);
  return { group: nodeGroup(id, { room: 100, ...group }), nodeCount, podCount, requests };
}

function choose(chain, options, { sites = {}, draw = 0 } = {}) {
  const nodesBySite = new Map(Object.entries(sites));
  const choice = chooseOption(options, { chain, nodesBySite, random: () => draw });
  return choice && `${choice.option.group.id} (${choice.reason})`;
}

const LARGE = { cores: 16, memoryGib: 32 };

describe("LeastNodes", () => {
  it("takes the fewest nodes for the same pods", () => {
    expect(choose(["LeastNodes"], [option("s", 4, 28), option("l", 2, 28, LARGE)])).toBe(
      "l (LeastNodes: 28 pods on 2 nodes)",
    );
  });

  it("does not reward an option that a ceiling cut short", () => {
    const options = [option("s", 1, 7, { room: 1 }), option("l", 4, 60, { ...LARGE, room: 4 })];
    expect(choose(["LeastNodes"], options)).toBe("l (LeastNodes: 60 pods on 4 nodes)");
  });

  it("judges an uncapped option by what its room would hold", () => {
    const options = [option("l", 4, 60, { ...LARGE, room: 1 }), option("s", 10, 60, { room: 4 })];
    expect(choose(["LeastNodes"], options)).toBe("s (LeastNodes: 24 pods on 4 nodes)");
  });

  it("gives scarce room to large servers, before LeastWaste can prefer small ones", () => {
    const options = [option("s", 8, 64, { room: 2 }), option("l", 5, 64, { ...LARGE, room: 2 })];
    expect(choose(["LeastNodes", "LeastWaste"], options)).toMatch(/^l /);
  });
});

describe("the other expanders", () => {
  it("LeastWaste breaks LeastNodes' tie by the idle shares of CPU and memory", () => {
    const options = [
      option("l", 1, 4, LARGE),
      option("m", 1, 4, { memoryGib: 64 }),
      option("s", 1, 4),
    ];
    expect(choose(["LeastNodes", "LeastWaste"], options)).toBe(
      "s (LeastWaste: 50% of CPU and memory idle)",
    );
  });

  it("Price takes the least money a pod, not the least money", () => {
    const options = [
      option("few", 1, 2, { hourly: "0.01" }),
      option("many", 2, 20, { hourly: "0.03" }),
    ];
    expect(choose(["Price"], options)).toBe("many (Price: 0.06 an hour for 20 pods)");
  });

  it("Price ties exactly where floating point would not", () => {
    const options = [
      option("one", 1, 7, { hourly: "0.3" }),
      option("three", 3, 7, { hourly: "0.1" }),
    ];
    const sites = { "hetzner-fsn1": 1 };
    options[1].group.template.labels["topology.kubernetes.io/zone"] = "empty";
    expect(choose(["Price", "Spread"], options, { sites })).toMatch(/^three \(Spread/);
  });

  it("Spread takes the site with the fewest nodes", () => {
    const options = ["x", "y", "z"].map((site) => option(site, 1, 1, { site }));
    expect(choose(["Spread"], options, { sites: { x: 3, y: 1, z: 2 } })).toBe(
      "y (Spread: y has 1 node)",
    );
  });

  it("Random can reach every option, and settles a tie", () => {
    const options = ["x", "y", "z"].map((id) => option(id, 1, 1));
    expect([0, 0.5, 0.999].map((draw) => choose(["Random"], options, { draw })[0])).toEqual([
      "x",
      "y",
      "z",
    ]);
    expect(choose(["Price"], options, { draw: 0.5 })).toBe("y (tie: drawn at random)");
  });

  it.each(["LeastWaste", "Price", "Spread"])("%s puts what it cannot judge last", (name) => {
    const blank = { template: undefined, price: undefined };
    const options = [option("x", 1, 1, blank), option("known", 1, 1), option("y", 1, 1, blank)];
    expect(choose([name], options)).toMatch(/^known /);
  });
});

describe("before the chain", () => {
  const first = (group) => option("p", 4, 28, group);
  const second = option("p/2", 2, 28, { ...LARGE, pool: "p", rank: 1 });
  const third = option("p/3", 1, 28, { cores: 32, pool: "p", rank: 2 });

  it("a pool keeps to the order of its fallbacks", () => {
    expect(choose(["LeastNodes"], [third, second, first()])).toBe(
      "p (fallbacks: its pool's first choice)",
    );
    expect(choose(["LeastNodes"], [third, second])).toMatch(/^p\/2 /);
  });

  it("one pool's fallback competes with another's first choice", () => {
    expect(choose(["LeastNodes"], [option("q", 4, 28), second])).toMatch(/^p\/2 \(LeastNodes/);
  });

  it("an offer flagged unavailable ranks last but is not barred", () => {
    const flagged = first({ flaggedUnavailable: true });
    expect(choose(["LeastWaste"], [flagged, second])).toMatch(/^p\/2 \(stock/);
    expect(choose(["LeastWaste"], [flagged])).toBe("p (the only option)");
  });

  it("an offer without room ranks after even a flagged one", () => {
    const flagged = option("q", 9, 28, { flaggedUnavailable: true });
    expect(choose(["LeastNodes"], [first({ room: 0 }), flagged])).toMatch(/^q \(room/);
  });

  it("an option that places nothing is no option", () => {
    expect(choose(["Price"], [option("x", 0, 3), option("y", 1, 0)])).toBeUndefined();
  });
});

it("always returns one of the options that it was given", () => {
  const count = fc.integer({ min: 1, max: 50 });
  const group = fc.record({
    room: fc.nat(5),
    rank: fc.nat(2),
    pool: fc.constantFrom("p", "q"),
    cores: fc.nat(4),
    flaggedUnavailable: fc.boolean(),
  });
  const rows = fc.array(fc.tuple(count, count, group), { minLength: 1 });
  fc.assert(
    fc.property(rows, fc.shuffledSubarray([...EXPANDER_NAMES]), (drawn, chain) => {
      const options = drawn.map((row, i) => option(`g${i}`, ...row));
      const choice = chooseOption(options, { chain, nodesBySite: new Map(), random: () => 0.7 });
      expect(options).toContain(choice.option);
    }),
  );
});
