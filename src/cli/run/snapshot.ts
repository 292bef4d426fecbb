import { openProject, type ClusterOptions } from "../../app/clients.js";
import { checkProject } from "../../fleet/inventory.js";
import type { HetznerApi } from "../../hetzner/api.js";
import { buildMissing } from "../../images/build-missing.js";
import { imagerFromEnv } from "../../images/imager.js";
import { NO_CLUSTER } from "../../images/leftovers.js";
import {
  prunable,
  snapshotUsageOf,
  type SnapshotUsage,
  type SnapshotUse,
} from "../../images/usage.js";
import { loadCatalog } from "../../offerings/catalog.js";
import { whileNobodyServes } from "../../operations/exclusive.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { progress } from "../../runtime/log.js";
import { firstFew } from "../../units/count.js";
import { table } from "../../units/printable.js";
import { confirmAndApply, type ConfirmOptions } from "../confirm.js";
import type { ConfigOptions } from "../options.js";
import { report, type OutputOptions } from "../output.js";
import { openConfig } from "./open-config.js";
import { interruption, reachClusterIfAny } from "./operation.js";

export type ListOptions = ConfigOptions & OutputOptions;
export type BuildOptions = ListOptions &
  ClusterOptions & { wait: number; withoutCluster?: boolean };
export type PruneOptions = ListOptions & ConfirmOptions & { keep: number };

const WITHOUT_WORKER = { machineConfigOptional: true, quiet: true };

export async function list(options: ListOptions): Promise<void> {
  const { usage } = await readUsage(options);
  report(options, usage, ({ snapshots, lacking }) =>
    [
      snapshots.length > 0 ? tableOf(snapshots) : "The project has no Talos snapshot.",
      ...lacking.map(({ pool, problem }) => `Pool ${pool} has none: ${problem}`),
    ].join("\n"),
  );
}

export async function build(options: BuildOptions): Promise<void> {
  const config = openConfig(options, WITHOUT_WORKER);
  const tools = { hetzner: openProject(), imager: imagerFromEnv(process.env, clock), clock };
  const reached = await reachClusterIfAny(options);
  const owner = { cluster: config.cluster, uid: reached?.uid ?? NO_CLUSTER };
  const nodes = (await reached?.cluster.listNodes()) ?? [];
  if (reached) checkProject(await tools.hetzner.listServers(), { owner, nodes });
  const job = { ...tools, config, owner, waitMs: options.wait, random: Math.random, say: progress };
  const result = await whileNobodyServes(reached, interruption(), (signal) =>
    buildMissing({ ...job, signal }),
  );
  for (const problem of result.problems) progress(problem);
  const built = result.built.map(({ id, description }) => `Built snapshot ${id}: ${description}`);
  const failed = result.problems.length > 0;
  const nothing = failed ? "Nothing was built." : "Every pool has its snapshot.";
  report(options, result, () => built.join("\n") || nothing);
  if (failed) process.exitCode = 1;
}

export async function prune(options: PruneOptions): Promise<void> {
  const { hetzner, usage } = await readUsage(options);
  for (const { pool, architecture } of usage.lacking) {
    progress(
      `Keeping all for ${architecture}: pool ${pool} lacks its own, and may boot an old one`,
    );
  }
  await confirmAndApply(options, {
    items: prunable(usage, options.keep),
    isChanged: () => true,
    list: tableOf,
    verb: "deleted",
    nameOf: ({ id }) => `snapshot ${id}`,
    apply: ({ id }) => hetzner.deleteImage(id),
  });
}

async function readUsage(
  options: ListOptions,
): Promise<{ hetzner: HetznerApi; usage: SnapshotUsage }> {
  const config = openConfig(options, WITHOUT_WORKER);
  const hetzner = openProject();
  const catalog = await loadCatalog(hetzner, config);
  return { hetzner, usage: snapshotUsageOf(config, catalog, await hetzner.listServers()) };
}

function tableOf(snapshots: readonly SnapshotUse[]): string {
  const rows = snapshots.map((it) => [
    it.id,
    it.talosVersion ?? "-",
    it.schematic?.slice(0, 8) ?? "-",
    it.architecture,
    it.status === "available" ? it.createdAt.slice(0, 10) : it.status,
    it.ours ? "yes" : "no",
    it.pools.join(",") || "-",
    firstFew(it.servers) || "-",
  ]);
  const header = ["ID", "TALOS", "SCHEMATIC", "ARCH", "CREATED", "OURS", "POOLS", "SERVERS"];
  return table([header, ...rows]);
}
