import type { HetznerApi } from "../hetzner/api.js";
import { createHetznerClient, type HetznerClientOptions } from "../hetzner/client.js";
import { credentialsFromEnv } from "../hetzner/credentials.js";
import type { KubeApi } from "../kubernetes/api.js";
import { createCluster } from "../kubernetes/client.js";
import type { Cluster } from "../kubernetes/cluster.js";
import { connect } from "../kubernetes/connect.js";
import { systemClock as clock } from "../runtime/clock.js";
import { silentLog as log } from "../runtime/log.js";

export interface ClusterOptions {
  kubeconfig?: string;
  namespace: string;
}

// How every command but `serve` reaches the Hetzner project and the cluster.

export interface OpenCluster {
  kube: KubeApi;
  cluster: Cluster;
}

export function openProject(): HetznerApi {
  return createHetznerClient({ ...credentialsFromEnv(process.env), clock, log });
}

/** Refuses every write before it is sent. */
export function openProjectReadOnly(
  access: Pick<HetznerClientOptions, "endpoint" | "token" | "exchange"> = credentialsFromEnv(
    process.env,
  ),
): HetznerApi {
  return createHetznerClient({ ...access, clock, log, mayWrite: () => false });
}

/** Reads the kubeconfig, and sends nothing yet. Only the provider's ConfigMap needs the namespace. */
export async function openCluster(options: Partial<ClusterOptions>): Promise<OpenCluster> {
  const { kubeconfig, namespace = "" } = options;
  const kube = await connect(kubeconfig, process.env);
  return { kube, cluster: createCluster(kube, { clock, log, namespace }) };
}
