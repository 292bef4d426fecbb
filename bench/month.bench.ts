// A month's bill on the virtual clock, with savings against the best fixed pools without them.
import { it } from "vitest";
import { DAY, HOUR } from "../src/units/duration.js";
import { percentile, report } from "./support/figures.js";
import { ANY_TYPE, describePods, startMetered } from "./support/metered.js";
import * as workloads from "./support/workloads.js";

// The targets are for 30 days. A day takes many seconds, so none runs unasked.
const { MONTH_DAYS = "0", DEMAND_TRACE, JOBS_TRACE } = process.env;
const DURATION_MS = Number(MONTH_DAYS) * DAY;
/** The fixed pools compete over the first days, and the best two of them run the month. */
const TRIAL_MS = Math.min(DURATION_MS, 2 * DAY);

const fixed = (...types: string[]) => ({
  expander: "Price",
  pools: types.map((serverType) => ({ name: serverType, serverType, location: "fsn1", max: 100 })),
});
const FIXED = [fixed("cx43"), fixed("cx53"), fixed("cx23", "cx33", "cx43", "cx53")];
const SAVING = { savings: { enabled: true }, pools: [ANY_TYPE] };

const { services, jobs } = workloads;
const MONTHS: [string, number, () => workloads.Workload][] = [
  ["services on a generated demand curve", 0.2, () => services(workloads.generatedDemand(1))],
  ["generated jobs that cannot move", 0.1, () => jobs(workloads.generatedJobs(1))],
  DEMAND_TRACE && [
    "services on DEMAND_TRACE",
    0.2,
    () => services(workloads.demandIn(DEMAND_TRACE)),
  ],
  JOBS_TRACE && ["the jobs of JOBS_TRACE", 0.1, () => jobs(workloads.jobsIn(JOBS_TRACE))],
].filter(Boolean);

it.runIf(DURATION_MS > 0).each(MONTHS)(
  "a month of %s",
  { timeout: 4 * HOUR },
  async (name, target, workloadOf) => {
    const workload = workloadOf();
    const trials = await cheapestFirst(FIXED, workload, TRIAL_MS);
    const finalists = trials.slice(0, 2).map(({ document }) => document);
    const [before] = await cheapestFirst(finalists, workload, DURATION_MS);
    const after = await run(SAVING, workload, DURATION_MS);

    const saved = 1 - after.bill / before.bill;
    const types = before.document.pools.map(({ serverType }) => serverType).join(", ");
    const [waitBefore, waitAfter] = [before, after].map(({ waitsMs }) => percentile(waitsMs, 0.95));
    report({
      measure: `the bill for ${MONTH_DAYS} days of ${name}`,
      target: `≥ ${target * 100}% lower`,
      result: `${after.bill.toFixed(2)} EUR against ${before.bill.toFixed(2)} on ${types}: ${(saved * 100).toFixed(1)}% lower`,
      held: saved >= target,
    });
    report({
      measure: `the pods in ${MONTH_DAYS} days of ${name}`,
      target: "no longer a wait at p95",
      result: `${describePods(after)}, against ${describePods(before)}`,
      held: waitAfter <= waitBefore,
    });
  },
);

/** Pools too small for some pod would be cheap only by not running it. */
async function cheapestFirst(documents, workload, durationMs: number) {
  const runs = [];
  for (const document of documents) runs.push(await run(document, workload, durationMs));
  return runs
    .filter(({ waitsMs }) => waitsMs.every((ms) => ms < HOUR))
    .toSorted((a, b) => a.bill - b.bill);
}

async function run(document, workload, durationMs: number) {
  const { world, result } = await startMetered(document);
  await workload(world, durationMs);
  return { document, ...result() };
}
