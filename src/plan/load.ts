import type { OpenCluster } from "../app/clients.js";
import { loadOf, NO_LOAD, type Load } from "../geass/rules/load.js";
import { listDaemonSets } from "../kubernetes/daemon-sets.js";
import type { Daemon } from "../model/pod.js";
import { progress } from "../runtime/log.js";
import type { Manifests } from "./manifests.js";

/** What the cluster runs, with the DaemonSets that it would have once the files are applied. */
export async function loadWith(files: Manifests, live: OpenCluster | undefined): Promise<Load> {
  const load = live ? await readLoad(live) : NO_LOAD;
  const replaced = new Set(files.daemons.map((given) => namesakeOf(given, load.daemons)));
  return {
    ...load,
    daemons: [...load.daemons.filter((it) => !replaced.has(it)), ...files.daemons],
  };
}

async function readLoad({ kube, cluster }: OpenCluster): Promise<Load> {
  const daemonSets = await listDaemonSets(kube);
  if (!daemonSets) {
    progress("warning: this account may not list DaemonSets, so their node affinity is ignored");
  }
  return loadOf(cluster.allPods(), daemonSets);
}

/** A manifest that states no namespace may be meant for any, by `kubectl apply -n`. */
function namesakeOf(
  { name, namespace, anyNamespace }: Manifests["daemons"][number],
  running: readonly Daemon[],
): Daemon | undefined {
  const namesakes = running.filter((it) => it.name === name);
  const exact = namesakes.find((it) => it.namespace === namespace);
  return exact ?? (anyNamespace ? namesakes[0] : undefined);
}
