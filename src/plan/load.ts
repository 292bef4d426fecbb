import type { OpenCluster } from "../app/clients.js";
import { loadOf, NO_LOAD, type Load } from "../geass/rules/load.js";
import { hasStatus } from "../kubernetes/api.js";
import { listDaemonSets } from "../kubernetes/daemon-sets.js";
import { listClaims, withNewVolumes, withVolumes, type Claims } from "../kubernetes/storage.js";
import { awaitsNode, type Daemon, type Pod } from "../model/pod.js";
import { progress } from "../runtime/log.js";
import { alikePods, type Batch } from "../scheduling/batches.js";
import type { Manifests } from "./manifests.js";

/** What the cluster runs, with the DaemonSets that it would have once these are applied. */
export async function loadWith(
  applied: Manifests["daemons"],
  live: OpenCluster | undefined,
  pods?: readonly Pod[],
): Promise<Load> {
  const load = live
    ? await loadOf(pods ?? live.cluster.allPods(), await readDaemonSets(live))
    : NO_LOAD;
  const daemons = new Set(load.daemons);
  for (const given of applied) {
    const namesake = namesakeOf(given, load.daemons);
    if (namesake) daemons.delete(namesake);
    daemons.add({ ...given, namespace: (namesake ?? given).namespace });
  }
  return { ...load, daemons: [...daemons] };
}

/** Every pod with its volumes. If the account may not read those, each is taken to be new. */
export async function readPods({
  kube,
  cluster,
}: OpenCluster): Promise<{ pods: Pod[]; claims: Claims }> {
  const pods: Pod[] = [];
  for await (const pod of cluster.allPods()) pods.push(pod);
  try {
    const claims = await listClaims(kube);
    return { pods: withVolumes(pods, claims), claims };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    progress(
      `warning: where volumes are is ignored, because they cannot be read: ${error.message}`,
    );
    return { pods: pods.map(withNewVolumes), claims: new Map() };
  }
}

async function readDaemonSets({ kube }: OpenCluster): Promise<Daemon[] | undefined> {
  const daemonSets = await listDaemonSets(kube);
  if (!daemonSets) {
    progress("warning: this account may not list DaemonSets, so their node affinity is ignored");
  }
  return daemonSets;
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

/** The pods that CA would buy for. Those that are alike go together, under the name of the first. */
export function pendingBatchesOf(pods: readonly Pod[]): Batch[] {
  return alikePods(pods.filter(awaitsNode), pods).map(({ 0: pod, length: count }) => {
    const name = `Pod ${pod.namespace}/${pod.name}${count > 1 ? " and its like" : ""}`;
    return { name, count, pod };
  });
}
