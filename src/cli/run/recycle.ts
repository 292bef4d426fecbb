import { openCluster, type ClusterOptions } from "../../app/clients.js";
import { rolloutTargetOf } from "../../disruption/methods/drift.js";
import {
  askToRecycle,
  followRollout,
  nodesToRecycle,
  pauseRecycling,
  readRollout,
} from "../../disruption/requests.js";
import type { RolloutStatus } from "../../disruption/status.js";
import type { Cluster } from "../../kubernetes/cluster.js";
import { leaseHolder } from "../../kubernetes/lease.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { progress } from "../../runtime/log.js";
import { counted } from "../../units/count.js";
import { formatDuration } from "../../units/duration.js";
import { table } from "../../units/printable.js";
import { UsageError } from "../exit.js";
import type { ConfigOptions } from "../options.js";
import { report, type OutputOptions } from "../output.js";
import { openConfig } from "./open-config.js";

export type RecycleOptions = ClusterOptions & OutputOptions;
export type WaitOptions = RecycleOptions & ConfigOptions & { timeout: number };
export type StartOptions = RecycleOptions & { pool?: string; dryRun?: boolean };

export async function status(options: RecycleOptions): Promise<void> {
  const { cluster, serving } = await open(options);
  report(options, { ...(await readRollout(cluster)), serving }, describe);
  if (!serving) process.exitCode = 1;
}

export async function wait(options: WaitOptions): Promise<void> {
  const given = options.config !== undefined || options.nodes !== undefined;
  const target = given ? rolloutTargetOf(openConfig(options, { quiet: true })) : undefined;
  const { cluster } = await open(options);
  const timeoutMs = options.timeout;
  const last = await followRollout(cluster, { clock, timeoutMs, target, onProgress: progress });
  if (last.timedOut) progress(`Gave up after ${formatDuration(timeoutMs)}.`);
  const silence = `The provider has not answered${given ? " under this config" : ""}.`;
  report(options, last, (it) => (it.current ? describe(it) : silence));
  if (last.timedOut || last.state !== "idle") process.exitCode = 1;
}

export async function start(names: string[], options: StartOptions): Promise<void> {
  const { pool, dryRun = false } = options;
  if (names.length === 0 && pool === undefined) {
    throw new UsageError("error: name a node, or give --pool <name>");
  }
  const { cluster } = await open(options);
  const chosen = await nodesToRecycle(cluster, { names, pool }, clock.now());
  for (const { name } of dryRun ? [] : chosen) await askToRecycle(cluster, name, clock.now());
  if ((await readRollout(cluster)).paused) {
    progress("warning: recycling is paused, so nothing happens until `recycle resume`");
  }
  report(options, { dryRun, nodes: chosen }, () => {
    const rows = chosen.map((it) => [it.name, it.pool, it.pods, it.obstacle ?? "-"]);
    const outcome = dryRun ? "would be replaced" : "will be replaced; `recycle wait` follows it";
    const list = table([["NODE", "POOL", "PODS", "IN THE WAY NOW"], ...rows]);
    return `${list}\n\n${counted(chosen.length, "node")} ${outcome}.`;
  });
}

export async function setPaused(paused: boolean, options: RecycleOptions): Promise<void> {
  await pauseRecycling((await open(options)).cluster, paused);
  report(options, { paused }, () => (paused ? "Recycling is paused." : "Recycling goes on."));
}

async function open(options: RecycleOptions): Promise<{ cluster: Cluster; serving: boolean }> {
  const { namespace } = options;
  const { kube, cluster } = await openCluster(options);
  const serving = (await leaseHolder(kube, { clock, namespace })) !== undefined;
  if (!serving) {
    progress(`warning: no provider holds the Lease in ${namespace}; is --namespace right?`);
  }
  return { cluster, serving };
}

function describe({
  state,
  remaining,
  nodes,
  paused,
}: RolloutStatus & { paused: boolean }): string {
  if (remaining === 0) return `No node has to be recycled${paused ? "; recycling is paused" : ""}.`;
  const rows = nodes.map(({ name, pool, step, why, detail }) => [name, pool, step, why, detail]);
  const more = remaining > nodes.length ? [`and ${remaining - nodes.length} more`] : [];
  const list = table([["NODE", "POOL", "STEP", "WHY", "NOW"], ...rows]);
  return [
    `Recycling is ${state}, with ${counted(remaining, "node")} to go.`,
    "",
    list,
    ...more,
  ].join("\n");
}
