import { openCluster } from "../../app/clients.js";
import { GeassClient } from "../../geass/api/client.js";
import { haReadinessOf, type HaReadiness } from "../../geass/rules/ha.js";
import { named } from "../../geass/rules/platform.js";
import { listAll } from "../../kubernetes/api.js";
import { GEASS_NAMESPACE } from "../../model/names.js";
import { platformOf } from "../../plan/geass-objects.js";
import { table } from "../../units/printable.js";
import { report, type OutputOptions } from "../output.js";
import { manifestsOf } from "./read-manifests.js";

export interface HaOptions extends OutputOptions {
  filename?: string[];
  kubeconfig?: string;
  geassNamespace?: string;
}

interface HaReport extends HaReadiness {
  ready: boolean;
  /** Whether the cluster has a GeassHAReadiness. */
  reportExists: boolean;
}

/** Worked out afresh and only printed: the status of the real report is Geass's to write. */
export async function reportHa(options: HaOptions): Promise<void> {
  const files = await manifestsOf(options.filename);
  const { kube, cluster } = await openCluster(options);
  const geass = new GeassClient(kube, options.geassNamespace ?? GEASS_NAMESPACE);
  const [nodes, classes, { clusters }, stored] = await Promise.all([
    cluster.listNodes(),
    listAll(kube, "/apis/storage.k8s.io/v1/storageclasses", () => true),
    platformOf({ ...files, workloads: [] }, geass),
    geass.haReports(),
  ]);
  const { clusterRef } = files.haReports[0] ?? named(stored, "platform") ?? stored[0] ?? {};
  const status = haReadinessOf({ nodes, storageClasses: classes.length, clusters, clusterRef });
  const ready = status.conditions.every((condition) => condition.status === "True");
  report(options, { ready, ...status, reportExists: stored.length > 0 }, describe);
  if (!ready) process.exitCode = 1;
}

function describe({ ready, healthyNodes, conditions, reportExists }: HaReport): string {
  const rows = conditions.map((it) => [it.type, it.status, it.reason, it.message]);
  const absent = "The cluster has no GeassHAReadiness, and HA databases wait until it has one.";
  return [
    `Healthy nodes: ${healthyNodes}`,
    `Ready for HA: ${ready ? "Yes" : "No"}`,
    "",
    table([["CONDITION", "STATUS", "REASON", "MESSAGE"], ...rows]),
    ...(reportExists ? [] : ["", absent]),
  ].join("\n");
}
