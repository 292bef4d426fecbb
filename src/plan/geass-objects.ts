// Geass's objects as they would be once the files are applied.
import type { GeassClient } from "../geass/api/client.js";
import { named, type Platform } from "../geass/rules/platform.js";
import { titleOf, type Workload } from "../geass/rules/workload.js";
import { progress } from "../runtime/log.js";
import { printable } from "../units/printable.js";
import type { Manifests } from "./manifests.js";

export async function platformOf(files: Manifests, geass?: GeassClient): Promise<Platform> {
  const live = (await geass?.platform()) ?? { projects: [], organizations: [], clusters: [] };
  const platform = {
    projects: merged(files.projects, live.projects),
    organizations: merged(files.organizations, live.organizations),
    // A manifest states no conditions, so those stay the cluster's.
    clusters: merged(files.clusters, live.clusters).map((cluster) => {
      const { ready, addonsReady } = named(live.clusters, cluster.name) ?? cluster;
      return { ...cluster, ready, addonsReady };
    }),
  };
  for (const workload of files.workloads) {
    if (workload.project === "" || named(platform.projects, workload.project)) continue;
    const missing = `there is no GeassProject ${workload.project} in the files${geass ? " or the cluster" : ""}`;
    const effect = "its region and required tags are not applied";
    progress(printable(`warning: ${titleOf(workload)}: ${missing}, so ${effect}`));
  }
  return platform;
}

/** Geass records where it has put a database, and applying a manifest leaves that record alone. */
export async function workloadsOf(files: Manifests, geass?: GeassClient): Promise<Workload[]> {
  const mayBeRecorded = ({ kind, recorded }: Workload): boolean =>
    kind === "GeassDatabase" && !recorded;
  if (!geass || !files.workloads.some(mayBeRecorded)) return files.workloads;
  const { workloads, unreadable } = await geass.workloads();
  return files.workloads.map((workload) => {
    if (!mayBeRecorded(workload)) return workload;
    const isSame = (it: { kind: string; name: string }): boolean =>
      it.kind === workload.kind && it.name === workload.name;
    const faulty = unreadable.find(({ ref }) => isSame(ref));
    if (faulty) {
      const effect = "the cluster's cannot be read, so any recorded placement is not applied";
      progress(printable(`warning: ${titleOf(workload)}: ${effect}: ${faulty.problem}`));
    }
    return { ...workload, recorded: workloads.find(isSame)?.recorded };
  });
}

/** By name, as the API server lists them, since the first cluster is the default one. */
function merged<T extends { name: string }>(given: readonly T[], live: readonly T[]): T[] {
  const all = [...given, ...live.filter(({ name }) => !named(given, name))];
  return all.toSorted((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}
