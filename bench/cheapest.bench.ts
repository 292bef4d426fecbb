import { it } from "vitest";
import { nomineesOf } from "../src/nodes/nominations.js";
import { cheapestPlan } from "../src/scheduling/cheapest-plan.js";
import { firstToOpen } from "../src/scheduling/first-to-open.js";
import { Simulator } from "../src/scheduling/simulator.js";
import { addCount } from "../src/units/count.js";
import { diceOf } from "../test/simulation/dice.js";
import { batch, groupsOf, podOfSize } from "../test/support/bursts.js";
import { optimumOf, priceOf, sizeOf, typeOf } from "../test/support/optimum.js";
import { report } from "./support/figures.js";

const BURSTS = 200;
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);
const CORES = [0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6];
const GIB_A_CORE = [1, 2, 4];
const DAEMON = { ...podOfSize(0.2, 0.25), name: "agent" };

it("the fleets bought for 200 bursts", () => {
  const ratios = { planned: [], nominated: [], inTurn: [], together: [] };
  for (let seed = FIRST_SEED; seed < FIRST_SEED + BURSTS; seed++) {
    const dice = diceOf(seed);
    const soldOut = ({ serverType }) =>
      seed % 2 === 0 && serverType.startsWith("cx") && dice.chance(0.5);
    const groups = groupsOf(/^cp?x/).filter((group) => !soldOut(group));
    const sizes = Array.from({ length: dice.between(1, 6) }, () => {
      const cores = dice.pick(CORES);
      return batch(0, cores, cores * dice.pick(GIB_A_CORE));
    });
    const queue = Array.from({ length: dice.between(3, 100) }, () => dice.pick(sizes));
    const optimum = priceOf(
      optimumOf(
        counted(queue).map(sizeOf),
        groups.map((it) => typeOf(it, DAEMON.requests)),
      ),
    );
    ratios.planned.push(priceOf(planned(queue, groups)) / optimum);
    ratios.nominated.push(bought(queue, groups, nextInTurn, nominate) / optimum);
    ratios.inTurn.push(bought(queue, groups, nextInTurn) / optimum);
    ratios.together.push(bought(queue, groups, (closed) => closed) / optimum);
  }
  const { mean, worst } = summaryOf(ratios.nominated);
  report({
    measure: "the fleet bought for a burst against the optimum, stranded pods included",
    target: "≤ 1.05× on average, ≤ 1.20× at worst",
    result: summaryOf(ratios.nominated).text,
    held: mean <= 1.05 && worst <= 1.2 + 1e-9,
  });
  report({
    measure: "the same, before any pod is stranded",
    result: summaryOf(ratios.planned).text,
  });
  report({
    measure: "the same, without the permission to nominate pods",
    result: summaryOf(ratios.inTurn).text,
  });
  report({
    measure: "the same, without it and if all new nodes opened at one moment",
    result: summaryOf(ratios.together).text,
  });
});

function summaryOf(ratios) {
  const mean = ratios.reduce((a, b) => a + b) / ratios.length;
  const worst = Math.max(...ratios);
  return { mean, worst, text: `${mean.toFixed(3)}× on average, ${worst.toFixed(2)}× at worst` };
}

function counted(queue) {
  return [...new Set(queue)].map((size) => ({
    ...size,
    count: queue.filter((it) => it === size).length,
  }));
}

function planned(queue, groups) {
  const { purchases } = cheapestPlan(new Simulator({ daemons: [DAEMON] }), counted(queue), {
    groups,
  });
  return [...purchases].flatMap(([group, count]) =>
    Array.from({ length: count }, () => ({
      ...typeOf(group, DAEMON.requests),
      whole: typeOf(group),
      group,
    })),
  );
}

/** Buys, lets the pods land, and buys again for those that are left. `opens` picks the nodes that open next. */
function bought(queue, groups, opens, nominates = () => new Map()) {
  const open = [];
  for (let pending = queue; pending.length > 0;) {
    let closed = planned(pending, groups);
    if (closed.length === 0) throw new Error("nothing was planned for pending pods");
    while (closed.length > 0) {
      const opening = opens(closed, pending);
      const nominations = nominates(closed, pending, opening);
      open.push(...opening);
      closed = closed.filter((node) => !open.includes(node));
      pending = pending.filter((_, at) => !bind(at, pending, open, nominations));
    }
  }
  return priceOf(open);
}

/** The product is told which pods wait, but not their order in the queue. */
function batchesIn(pending) {
  return counted(pending).toSorted((a, b) => sizeOf(a).memory - sizeOf(b).memory);
}

function nextInTurn(closed, pending) {
  const templates = closed.map(({ group }) => group.template);
  const first = firstToOpen(new Simulator({ daemons: [DAEMON] }), batchesIn(pending), templates);
  return [closed[templates.indexOf(first)]];
}

/** The nominated node by place in the queue. The last of each size are taken, so that their room has to be kept. */
function nominate(closed, pending, [node]) {
  const upcoming = new Map();
  for (const { group } of closed) addCount(upcoming, group, 1);
  const simulator = new Simulator({ daemons: [DAEMON] });
  const [nominees = []] = nomineesOf(simulator, batchesIn(pending), upcoming, [node.group]);
  const placesOf = (pod) => [...pending.keys()].filter((at) => pending[at].pod === pod).reverse();
  const places = [...nominees].flatMap(([{ pod }, count]) => placesOf(pod).slice(0, count));
  return new Map(places.map((at) => [at, node]));
}

/**
 * As kube-scheduler's default profile does. It keeps the room of other nominated pods, tries the pod's
 * own nominated node first, and otherwise scores by LeastAllocated plus BalancedAllocation.
 */
function bind(at, queue, nodes, nominations) {
  const [pod, nominated] = [sizeOf(queue[at]), nominations.get(at)];
  nominations.delete(at);
  const fits = (node) => {
    const others = [...nominations]
      .filter(([, to]) => to === node)
      .map(([it]) => sizeOf(queue[it]));
    const needed = (key) => others.reduce((sum, other) => sum + other[key], pod[key]);
    return (
      node.pods > others.length && node.cpu >= needed("cpu") && node.memory >= needed("memory")
    );
  };
  const scoreOf = (node) => {
    const [cpu, memory] = ["cpu", "memory"].map((key) => (node[key] - pod[key]) / node.whole[key]);
    return Math.floor(50 * (cpu + memory)) + Math.floor(100 - 50 * Math.abs(cpu - memory));
  };
  const [best] =
    nominated && fits(nominated)
      ? [nominated]
      : nodes.filter(fits).toSorted((a, b) => scoreOf(b) - scoreOf(a));
  if (best)
    Object.assign(best, {
      cpu: best.cpu - pod.cpu,
      memory: best.memory - pod.memory,
      pods: best.pods - 1,
    });
  return best !== undefined;
}
