// What ours, CA's in-tree Hetzner provider and Karpenter pay for the same pods, side by side. It reads
// the logs that the two files beside it have left.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "vitest";
import { priceOf } from "../../test/support/optimum.js";
import { chartOf } from "../support/comparison/chart.js";
import { hasContenders, IN_STORIES, IN_TRACE } from "../support/comparison/contenders.js";
import { LOGS, LOOP_MS } from "../support/comparison/contest.js";
import { optimumFor, resultOfStory, STORIES } from "../support/comparison/stories.js";
import { resultOfTrace } from "../support/comparison/trace.js";
import { report, seconds } from "../support/figures.js";

const MIN_SAVING = 0.05;

if (!hasContenders) {
  it.todo("the bill needs CLUSTER_AUTOSCALER_BIN, KARPENTER_BIN and KARPENTER_CRDS");
}

describe.runIf(hasContenders)("the bill", () => {
  it.for(STORIES)("in the stories: $name", (story) => {
    const { all, ours, inTree, karpenter } = IN_STORIES;
    const prices = [...inTree, ...karpenter].map((it) => priceOf(resultOfStory(it, story).fleet));
    report({ measure: `${story.name}: the optimum`, result: describeFleet(optimumFor(story)) });
    for (const contender of all) {
      const { fleet, evictions } = resultOfStory(contender, story);
      report({
        measure: `${story.name}: ${contender.name}`,
        result: `${describeFleet(fleet)}; ${evictions} evictions`,
        ...(contender === ours && {
          target: "≤ 1.05 × the cheapest peer",
          held: priceOf(fleet) <= (1 + MIN_SAVING) * Math.min(...prices),
        }),
      });
    }
  });

  it("in the stories, on average", () => {
    for (const contender of IN_STORIES.all) {
      const { mean, worst } = againstOptimum(contender);
      report({
        measure: `the settled fleet against the optimum: ${contender.name}`,
        result: `${mean.toFixed(3)} on average, ${worst.toFixed(3)} at worst`,
        ...(contender === IN_STORIES.ours && { target: "≤ 1.05 on average", held: mean <= 1.05 }),
      });
    }
  });

  it("in the trace", () => {
    for (const result of IN_TRACE.all.map(resultOfTrace)) {
      report({ measure: `${result.minutes} minutes: ${result.name}`, result: describeRun(result) });
    }

    const ours = resultOfTrace(IN_TRACE.ours);
    // Each peer is judged in the set-up that gave it the lower bill.
    const [inTree, karpenter] = [IN_TRACE.inTree, IN_TRACE.karpenter].map((setUps) =>
      setUps.map(resultOfTrace).reduce((a, b) => (b.bill < a.bill ? b : a)),
    );
    const beside = (show, ...peers) =>
      [ours, ...peers].map((each) => `${each.name}: ${show(each)}`).join("; ");
    report({
      measure: "the trace's bill",
      target: "the lowest",
      result: beside(({ bill }) => euros(bill), inTree, karpenter),
      held: ours.bill <= Math.min(inTree.bill, karpenter.bill),
    });
    report({
      measure: "the trace's evictions",
      target: "no more than Karpenter",
      result: beside(({ evictions }) => evictions, karpenter),
      held: ours.evictions <= karpenter.evictions,
    });
    report({
      measure: "a pod's wait in the trace, at p95",
      target: "at most two loops longer than either peer",
      result: beside(({ p95Ms }) => seconds(p95Ms), inTree, karpenter),
      held: ours.p95Ms <= Math.min(inTree.p95Ms, karpenter.p95Ms) + 2 * LOOP_MS,
    });
  });

  it("as a chart", () => {
    const runs = IN_TRACE.all.map(resultOfTrace);
    const rows = IN_TRACE.all.map(({ name, savings }) => ({ name, isOurs: Boolean(savings) }));
    const svg = chartOf(rows, [
      {
        title: "Settled fleet in eight stories",
        unit: "times the optimum, on average",
        values: IN_STORIES.all.map((contender) => againstOptimum(contender).mean),
      },
      {
        title: `Bill for ${runs[0].minutes} minutes of one trace`,
        unit: "EUR, by the started hour",
        values: runs.map(({ bill }) => bill),
      },
    ]);
    const file = join(LOGS, "comparison.svg");
    writeFileSync(file, svg);
    report({ measure: "the chart for docs/", result: file });
  });
});

function againstOptimum(contender) {
  const ratios = STORIES.map(
    (story) => priceOf(resultOfStory(contender, story).fleet) / priceOf(optimumFor(story)),
  );
  const mean = ratios.reduce((sum, ratio) => sum + ratio) / ratios.length;
  return { mean, worst: Math.max(...ratios) };
}

function describeFleet(fleet) {
  const names = fleet.map(({ name }) => name).toSorted();
  const countOf = (type) => `${names.filter((name) => name === type).length} ${type}`;
  return `${priceOf(fleet).toFixed(2)} EUR a month (${[...new Set(names)].map(countOf).join(", ")})`;
}

function describeRun(run) {
  const { bill, billBySecond, servers, evictions, lost, waited, pods, p95Ms, longestMs } = run;
  return [
    `${euros(bill)} (${euros(billBySecond)} by the second) for ${servers} servers`,
    `${evictions} evictions, ${lost} pods preempted or lost`,
    `${waited} of ${pods} pods waited over a loop`,
    `${seconds(p95Ms)} at p95, ${seconds(longestMs)} at most`,
  ].join("; ");
}

function euros(amount: number) {
  return `${amount.toFixed(4)} EUR`;
}
