// One day of a small cluster, pressed into the length of a run: night, a peak at half time, night.
import { setTimeout as sleep } from "node:timers/promises";
import { namespacedPath } from "../../../src/kubernetes/objects.js";
import { createRetrier } from "../../../src/sandbox/cluster/retrier.js";
import { HOUR, MINUTE, SECOND } from "../../../src/units/duration.js";
import { create, deployment, scale } from "../../../test/support/cluster.js";
import { seededRandom } from "../../../test/support/world.js";
import { percentile } from "../figures.js";
import { enterAll, eventsOf, LOOP_MS, TYPES, type Contender } from "./contest.js";

export const LENGTH_MS = Number(process.env.TRACE_MINUTES ?? 100) * MINUTE;
const SEED = Number(process.env.TRACE_SEED ?? 1);

/** `peak` is the number of replicas at the highest demand, and `least` what is kept at night. */
const SERVICES = [
  { name: "front", cpu: "500m", memory: "512Mi", least: 2, peak: 16 },
  { name: "api", cpu: "1", memory: "2Gi", least: 2, peak: 14 },
  { name: "search", cpu: "1500m", memory: "4Gi", least: 2, peak: 6 },
  { name: "workers", cpu: "2", memory: "2Gi", least: 2, peak: 8 },
  { name: "cache", cpu: "250m", memory: "3Gi", least: 2, peak: 3 },
  { name: "admin", cpu: "250m", memory: "512Mi", least: 1, peak: 1 },
  { name: "mailer", cpu: "100m", memory: "256Mi", least: 1, peak: 1 },
];

/** In 100 minutes, a service is resized every five, which is an HPA's window for scaling down. */
const STEPS = 20;
/** How many would arrive if the whole run were as busy as its peak. */
const JOBS_AT_PEAK = 50;
/** Of the run, so four minutes in 100. */
const MEDIAN_JOB = 0.04;

/** The changes in order of time. Each resizes a `service` or starts a `job`. */
function changesOf(seed: number) {
  const random = seededRandom(seed);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const changes = [];
  for (const { name, least, peak } of SERVICES) {
    const offset = random();
    for (let step = 0; step < STEPS; step++) {
      const at = step === 0 ? 0 : (step - 0.5 + offset) / STEPS;
      const wanted = Math.round(peak * demandAt(at) * (0.9 + 0.2 * random()));
      changes.push({ atMs: at * LENGTH_MS, service: name, replicas: Math.max(least, wanted) });
    }
  }
  for (let at = 0; at < 1; at -= Math.log(1 - random()) / JOBS_AT_PEAK) {
    if (random() > demandAt(at)) continue;
    const millicores = 500 * 2 ** Math.floor(random() * 3);
    changes.push({
      atMs: at * LENGTH_MS,
      job: `job-${changes.length}`,
      cpu: `${millicores}m`,
      memory: `${millicores * (1 + Math.floor(random() * 3))}Mi`,
      lastsMs: MEDIAN_JOB * LENGTH_MS * Math.exp(0.8 * normal()),
    });
  }
  return changes.toSorted((a, b) => a.atMs - b.atMs);
}

/** From 0.2 at both ends to 1 in the middle. */
function demandAt(share: number) {
  return 0.6 - 0.4 * Math.cos(2 * Math.PI * share);
}

export async function playTrace(contenders: Contender[]) {
  const entries = await enterAll(contenders, "trace");
  for (const { stage } of entries) {
    await create(stage.api, ...SERVICES.map((it) => deployment(it.name, { ...it, replicas: 0 })));
  }
  await Promise.all(entries.map(play));
}

async function play({ contender, stage: { api, scope }, record, pods }) {
  const later = createRetrier(scope);
  const trace = changesOf(SEED);
  record("began", { seed: SEED });
  for (const change of trace) {
    later(change.atMs, () =>
      change.job
        ? create(api, jobOf(change, contender.jobAnnotations))
        : scale(api, change.service, change.replicas),
    );
  }

  // A job runs for its time from when it gets a node.
  const timed = new Set();
  const endsAt = Date.now() + LENGTH_MS;
  while (Date.now() < endsAt) {
    for (const [name, { metadata, status }] of pods) {
      const job = trace.find((change) => change.job === metadata.labels.app);
      if (!job || status.phase !== "Running" || timed.has(name)) continue;
      timed.add(name);
      const path = `${namespacedPath("v1", "default", "pods", name)}/status`;
      later(job.lastsMs, () => api.request("PATCH", path, { status: { phase: "Succeeded" } }));
    }
    await sleep(Math.min(SECOND, endsAt - Date.now()));
  }
  record("ended");
}

function jobOf({ job, cpu, memory }, annotations) {
  const spec = { restartPolicy: "Never" };
  const { template } = deployment(job, { cpu, memory, annotations, spec }).spec;
  const metadata = { name: job, namespace: "default" };
  return { apiVersion: "batch/v1", kind: "Job", metadata, spec: { template } };
}

export function resultOfTrace({ name }: Contender) {
  const those = eventsOf("trace", name);
  const [{ at: beganAt }] = those("began");
  // A run that was cut short counts until the last pod that started.
  const { at: endedAt } = those("running", "ended").at(-1);
  /** From an event to the first of these kinds about the same server or pod, or to the end. */
  const lasted = (from, key, ...kinds) =>
    (those(...kinds).find((it) => it[key] === from[key])?.at ?? endedAt) - from.at;

  const servers = those("created").map((created) => ({
    hourly: TYPES.find((type) => type.name === created.serverType).hourly,
    hours: lasted(created, "id", "deleted") / HOUR,
  }));
  const billWith = (round) => servers.reduce((sum, it) => sum + it.hourly * round(it.hours), 0);
  const waitsMs = those("pending").map((pending) => lasted(pending, "pod", "running", "gone"));
  return {
    name,
    minutes: Math.round((endedAt - beganAt) / MINUTE),
    bill: billWith(Math.ceil),
    billBySecond: billWith((hours) => hours),
    servers: servers.length,
    evictions: those("evicted").length,
    lost: those("lost").length,
    pods: waitsMs.length,
    waited: waitsMs.filter((waitMs) => waitMs > LOOP_MS).length,
    p95Ms: percentile(waitsMs, 0.95),
    longestMs: Math.max(...waitsMs),
  };
}
