import { HEALTHY_FLOOR, isHealthy, type Node } from "../../model/node.js";
import { clusterOf, type GeassCluster } from "./platform.js";

export const HA_NODES = HEALTHY_FLOOR;

/** The Ready message of a database that waits for HA readiness. */
export const HA_WAIT = "High availability requires a cluster with at least three healthy nodes";

interface HaSource {
  nodes: readonly Node[];
  storageClasses: number;
  clusters: readonly GeassCluster[];
  /** Empty for the first cluster. */
  clusterRef: string | undefined;
}

/** The status that Geass gives a GeassHAReadiness. A message states the requirement, met or not. */
export interface HaReadiness {
  healthyNodes: number;
  storageClassReady: boolean;
  clusterReady: boolean;
  addonsReady: boolean;
  conditions: { type: string; status: "True" | "False"; reason: string; message: string }[];
}

export function haReadinessOf(source: HaSource): HaReadiness {
  const healthyNodes = source.nodes.filter(isHealthy).length;
  const storageClassReady = source.storageClasses > 0;
  const cluster = clusterOf(source.clusters, source.clusterRef);
  const { ready: clusterReady = false, addonsReady = false } = cluster ?? {};
  const nodesReady = healthyNodes >= HA_NODES;
  const ready = nodesReady && storageClassReady && clusterReady && addonsReady;
  const rows = [
    ["NodesReady", nodesReady, "HealthyNodes", "At least three healthy schedulable nodes are"],
    ["StorageReady", storageClassReady, "StorageClass", "A storage class is"],
    ["ClusterReady", clusterReady, "ClusterReady", "A ready GeassCluster is"],
    ["AddonsReady", addonsReady, "PlatformAddons", "Ready add-ons are"],
    ["Ready", ready, "HAReadiness", "All four of the above are"],
  ] as const;
  const conditions = rows.map(([type, holds, reason, what]) => {
    return { type, status: holds ? "True" : "False", reason, message: `${what} required` } as const;
  });
  return { healthyNodes, storageClassReady, clusterReady, addonsReady, conditions };
}
