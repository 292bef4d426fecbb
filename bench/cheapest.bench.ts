import { it } from "vitest";
import { cheapestPlan } from "../src/scheduling/cheapest-plan.js";
import { firstToOpen } from "../src/scheduling/first-to-open.js";
import { Simulator } from "../src/scheduling/simulator.js";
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
  const ratios = { planned: [], inTurn: [], together: [] };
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
    ratios.inTurn.push(bought(queue, groups, nextInTurn) / optimum);
    ratios.together.push(bought(queue, groups, (closed) => closed) / optimum);
  }
  const { mean, worst } = summaryOf(ratios.inTurn);
  report({
    measure: "the fleet bought for a burst against the optimum, stranded pods included",
    target: "≤ 1.05× on average, ≤ 1.20× at worst",
    result: summaryOf(ratios.inTurn).text,
    held: mean <= 1.05 && worst <= 1.2 + 1e-9,
  });
  report({
    measure: "the same, before any pod is stranded",
    result: summaryOf(ratios.planned).text,
  });
  report({
    measure: "the same, if all new nodes opened at one moment",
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
      template: group.template,
    })),
  );
}

/** Buys, lets the pods land, and buys again for those that are left. `opens` picks the nodes that open next. */
function bought(queue, groups, opens) {
  const open = [];
  for (let pending = queue; pending.length > 0;) {
    let closed = planned(pending, groups);
    if (closed.length === 0) throw new Error("nothing was planned for pending pods");
    while (closed.length > 0) {
      open.push(...opens(closed, pending));
      closed = closed.filter((node) => !open.includes(node));
      pending = pending.filter((pod) => !bind(sizeOf(pod), open));
    }
  }
  return priceOf(open);
}

/** It is told which pods wait, but not their order in the queue. */
function nextInTurn(closed, pending) {
  const batches = counted(pending).toSorted((a, b) => sizeOf(a).memory - sizeOf(b).memory);
  const templates = closed.map(({ template }) => template);
  const first = firstToOpen(new Simulator({ daemons: [DAEMON] }), batches, templates);
  return [closed[templates.indexOf(first)]];
}

/** As kube-scheduler's default profile scores: LeastAllocated plus BalancedAllocation. */
function bind(pod, nodes) {
  const scoreOf = (node) => {
    const [cpu, memory] = ["cpu", "memory"].map((key) => (node[key] - pod[key]) / node.whole[key]);
    return Math.floor(50 * (cpu + memory)) + Math.floor(100 - 50 * Math.abs(cpu - memory));
  };
  const [best] = nodes
    .filter((node) => node.pods > 0 && node.cpu >= pod.cpu && node.memory >= pod.memory)
    .toSorted((a, b) => scoreOf(b) - scoreOf(a));
  if (best)
    Object.assign(best, {
      cpu: best.cpu - pod.cpu,
      memory: best.memory - pod.memory,
      pods: best.pods - 1,
    });
  return best !== undefined;
}
