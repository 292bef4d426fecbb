// A month of work for a cluster, from a seeded generator or from a trace.
import { readFileSync } from "node:fs";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { create, deployment, pathOf, pod, scale } from "../../test/support/cluster.js";
import { seededRandom } from "../../test/support/world.js";

/** Puts its work on a world, and returns when that long has passed. */
export type Workload = (world, durationMs: number) => Promise<void>;

const MONTH_MS = 30 * DAY;
const STEP_MS = 30 * MINUTE;

/** `peak` is the number of replicas at the highest demand. */
const SERVICES = [
  { name: "front", cpu: "500m", memory: "512Mi", peak: 24 },
  { name: "api", cpu: "1", memory: "2Gi", peak: 16 },
  { name: "search", cpu: "1500m", memory: "4Gi", peak: 6 },
  { name: "workers", cpu: "2", memory: "2Gi", peak: 8 },
  { name: "cache", cpu: "250m", memory: "3Gi", peak: 3 },
];

/** `demand` has one value for each half hour. No service falls below two replicas. */
export function services(demand: number[]): Workload {
  const highest = Math.max(...demand.slice(0, MONTH_MS / STEP_MS));
  return async (world, durationMs) => {
    for (const it of SERVICES) await create(world.api, deployment(it.name, { ...it, replicas: 0 }));
    for (const value of demand.slice(0, durationMs / STEP_MS)) {
      for (const { name, peak } of SERVICES) {
        await scale(world.api, name, Math.max(2, Math.ceil((peak * value) / highest)));
      }
      await world.pass(STEP_MS);
    }
  };
}

export function generatedDemand(seed: number): number[] {
  const random = seededRandom(seed);
  const times = Array.from({ length: MONTH_MS / STEP_MS }, (_, step) => step * STEP_MS);
  return times.map((at) => busyness(at) * (0.9 + 0.2 * random()));
}

/** From a CSV file with a `value` for each half hour. */
export function demandIn(path: string): number[] {
  return rowsOf(path).map(({ value }) => value);
}

interface Job {
  atMs: number;
  lastsMs: number;
  millicores: number;
  memoryMib: number;
}

/** A job runs for its time from when it gets a node, and may not be evicted. */
export function jobs(all: Job[]): Workload {
  const annotations = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" };
  return async (world, durationMs) => {
    const { api, clock } = world;
    const start = clock.now();
    api.onWrite(({ resource, before, after }) => {
      if (resource !== "pods" || before?.spec.nodeName || !after?.spec.nodeName) return;
      const end = () => api.request("DELETE", pathOf(after), { gracePeriodSeconds: 0 });
      clock.after(all[Number(after.metadata.name.slice("job-".length))].lastsMs, end);
    });
    for (const [index, { atMs, millicores, memoryMib }] of all.entries()) {
      if (atMs >= durationMs) break;
      await world.pass(start + atMs - clock.now());
      const name = `job-${index}`;
      const owner = { apiVersion: "batch/v1", kind: "Job", name, uid: name };
      const size = { cpu: `${millicores}m`, memory: `${memoryMib}Mi` };
      await create(api, pod(name, { ...size, owner, annotations }));
    }
    await world.pass(start + durationMs - clock.now());
  };
}

/** Up to 20 an hour. Half of them end within 10 minutes, and one in eight takes over an hour. */
export function generatedJobs(seed: number): Job[] {
  const random = seededRandom(seed);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const all = [];
  for (let at = 0; at < MONTH_MS; at -= (Math.log(1 - random()) * HOUR) / 20) {
    if (random() > busyness(at)) continue;
    const millicores = 500 * 2 ** Math.floor(random() * 4);
    const memoryMib = millicores * (1 + Math.floor(random() * 3));
    const lastsMs = Math.round(10 * MINUTE * Math.exp(1.55 * normal()));
    all.push({ atMs: Math.round(at), lastsMs, millicores, memoryMib });
  }
  return all;
}

/**
 * The last 30 days of a CSV file with `creation_time` and `deletion_time` in seconds, `cpu_milli` and
 * `memory_mib`. Sizes are divided by eight, and cut to what a cx53 holds.
 */
export function jobsIn(path: string): Job[] {
  const rows = rowsOf(path).toSorted((a, b) => a.creation_time - b.creation_time);
  const start = rows.at(-1).creation_time - MONTH_MS / SECOND;
  return rows
    .filter((row) => row.creation_time >= start)
    .map((row) => ({
      atMs: (row.creation_time - start) * SECOND,
      lastsMs: Math.max(1, row.deletion_time - row.creation_time) * SECOND,
      millicores: Math.min(15_000, Math.ceil(row.cpu_milli / 8)),
      memoryMib: Math.min(29_000, Math.ceil(row.memory_mib / 8)),
    }));
}

/** From 0.2 at night to 1 by day, and less on two days in seven. */
function busyness(atMs: number) {
  const daily = 0.6 + 0.4 * Math.cos((2 * Math.PI * atMs) / DAY);
  return daily * (Math.floor(atMs / DAY) % 7 >= 5 ? 0.6 : 1);
}

function rowsOf(path: string) {
  const lines = readFileSync(path, "utf8").trim().split(/\r?\n/);
  const [columns, ...rows] = lines.map((line) => line.split(","));
  return rows.map((row) => Object.fromEntries(columns.map((name, at) => [name, Number(row[at])])));
}
