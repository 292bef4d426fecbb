import fc from "fast-check";
import { expect, it } from "vitest";
import { cheapestPlan, describePurchases } from "../../src/scheduling/cheapest-plan.js";
import { Simulator } from "../../src/scheduling/simulator.js";
import { batch, groupsOf, podOfSize } from "../support/bursts.js";

const SHARED = groupsOf(/^cp?x/);
const ZONES = groupsOf(/^cx/, ["fsn1", "nbg1"]);
const [HOST, ZONE] = ["kubernetes.io/hostname", "topology.kubernetes.io/zone"];
const selector = (app) => [{ key: "app", operator: "In", values: [app] }];
const term = (app, topologyKey) => [
  { selector: selector(app), namespaces: [], topologyKey, required: true },
];
const web = (rules) => ({ labels: { app: "web" }, ...rules });
const spreadBy = (topologyKey) => [
  {
    selector: selector("web"),
    topologyKey,
    maxSkew: 1,
    minDomains: 1,
    honorsAffinity: true,
    required: true,
  },
];
const servers = (left) => [{ left, takes: () => 1 }];
const without = (...names) => SHARED.filter(({ serverType }) => !names.includes(serverType));
const cx53 = SHARED.find(({ serverType }) => serverType === "cx53");

it.each([
  ["a mix of sizes", [batch(20, 1)], {}, "1 × cx43 and 1 × cx53 for 46.48"],
  [
    "small servers of the cheap family",
    [batch(14, 1)],
    { groups: without("cx43", "cx53") },
    "5 × cx33 for 44.95",
  ],
  [
    "a dear type only for the pod that needs it",
    [batch(1, 1, 40), batch(30, 1)],
    { groups: groupsOf(/^c[pc]?x/) },
    "1 × cx23, 1 × cx53 and 1 × ccx43 for 312.47",
  ],
  [
    "a dear type, so that a limit leaves no pod out",
    [batch(14, 1)],
    { groups: without("cx43", "cx53"), allowances: servers(2) },
    "1 × cx33 and 1 × cpx52 for 109.98",
  ],
  [
    "only what upcoming servers leave",
    [batch(18, 1)],
    { upcoming: new Map([[cx53, 1]]) },
    "1 × cx33 for 8.99",
  ],
  [
    "the type that a pod selects",
    [batch(1, 1, 1, { nodeSelector: { "node.kubernetes.io/instance-type": "cpx32" } })],
    {},
    "1 × cpx32 for 35.99",
  ],
  [
    "a node each for pods that shun each other",
    [batch(4, 1, 1, web({ antiAffinity: term("web", HOST) }))],
    {},
    "4 × cx23 for 23.96",
  ],
  [
    "two nodes for two kinds that shun each other",
    [batch(3, 0.1, 0.1, web()), batch(3, 0.1, 0.1, { antiAffinity: term("web", HOST) })],
    {},
    "2 × cx23 for 11.98",
  ],
  [
    "large nodes in each zone of a spread",
    [batch(30, 1, 1, web({ spread: spreadBy(ZONE) }))],
    { groups: ZONES },
    "1 × cx53 in fsn1 and 1 × cx53 in nbg1 for 59.98",
  ],
  [
    "a node a zone for pods that shun their zone",
    [batch(2, 1, 1, web({ antiAffinity: term("web", ZONE) }))],
    { groups: ZONES },
    "1 × cx23 in fsn1 and 1 × cx23 in nbg1 for 11.98",
  ],
  [
    "nothing more for a pod that joins another",
    [batch(1, 1, 1, web()), batch(1, 0.5, 1, { podAffinity: term("web", HOST) })],
    {},
    "1 × cx23 for 5.99",
  ],
])("buys %s", (_, batches, supply, bought) => {
  const plan = cheapestPlan(new Simulator(), batches, { groups: SHARED, ...supply });
  expect(describePurchases(plan.purchases)).toBe(`${bought} a month`);
  expect(plan.unplaced).toEqual([]);
});

it("leaves room for DaemonSets", () => {
  const simulator = new Simulator({ daemons: [{ ...podOfSize(1, 1), name: "logs" }] });
  const plan = cheapestPlan(simulator, [batch(1, 1)], { groups: SHARED });
  expect(describePurchases(plan.purchases)).toBe("1 × cx33 for 8.99 a month");
});

it("pays a little more for a fleet on which the scheduler strands no pod", () => {
  // Each of two cx53 holds a large pod and three small ones, but only if they come in that order.
  const plan = cheapestPlan(new Simulator(), [batch(2, 10), batch(6, 1.8)], { groups: SHARED });
  expect(describePurchases(plan.purchases)).toBe("1 × cx33 and 2 × cx53 for 68.97 a month");
  expect(describePurchases(plan.runnerUp)).toBe("1 × cx23 and 2 × cx53 for 65.97 a month");
});

it("pays a tenth more to run no risk of a quarter more", () => {
  const simulator = new Simulator({ daemons: [{ ...podOfSize(0.2, 0.25), name: "agent" }] });
  const batches = [batch(5, 0.25, 0.5), batch(3, 4, 8), batch(1, 4, 16), batch(2, 4, 4)];
  const plan = cheapestPlan(simulator, batches, { groups: SHARED });
  expect(describePurchases(plan.purchases)).toBe("1 × cx23 and 2 × cx53 for 65.97 a month");
});

it("keeps to a mix once its first type is on the way", () => {
  const batches = [batch(10, 0.1, 0.25), batch(12, 1.5, 2), batch(4, 4)];
  const planWith = (upcoming) => [
    ...cheapestPlan(new Simulator(), batches, { groups: SHARED, upcoming }).purchases,
  ];
  const whole = planWith(new Map());
  expect(whole).toHaveLength(3);
  for (const bought of [1, 2])
    expect(planWith(new Map(whole.slice(0, bought)))).toEqual(whole.slice(bought));
});

it("keeps within every limit, overfills no node, and accounts for every pod", () => {
  const burst = fc.array(
    fc.tuple(fc.integer({ min: 1, max: 12 }), fc.constantFrom(0.25, 1, 3, 7, 20)),
    { maxLength: 4 },
  );
  const coresOf = ({ template }) => template.capacity.millicores / 1000;
  fc.assert(
    fc.property(burst, fc.nat(8), fc.nat(60), fc.nat(4), (sizes, most, cores, room) => {
      const batches = sizes.map(([count, size]) => batch(count, size));
      const allowances = [...servers(most), { left: cores, takes: coresOf }];
      const groups = groupsOf(/^cp?x/, ["fsn1"], {}).map((it) => ({
        ...it,
        room: { count: room },
      }));
      const { purchases, nodes, unplaced } = cheapestPlan(new Simulator(), batches, {
        groups,
        allowances,
      });
      const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
      expect(Math.max(...purchases.values())).toBeLessThanOrEqual(room);
      expect(nodes).toHaveLength(sum([...purchases.values()]));
      expect(nodes.length).toBeLessThanOrEqual(most);
      expect(
        sum([...purchases].map(([group, count]) => count * coresOf(group))),
      ).toBeLessThanOrEqual(cores);
      for (const { free } of nodes) expect(free.millicores).toBeGreaterThanOrEqual(0);
      const placed = sum(nodes.flatMap(({ pods }) => [...pods.values()]));
      expect(placed + sum(unplaced.map(({ count }) => count))).toBe(
        sum(sizes.map(([count]) => count)),
      );
    }),
    { numRuns: 40 },
  );
});
