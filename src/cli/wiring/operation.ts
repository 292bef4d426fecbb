import { hostname } from "node:os";
import type { Config } from "../../config/model.js";
import { loadConfig } from "../../config/load.js";
import type { HetznerApi } from "../../hetzner/api.js";
import { createHetznerClient } from "../../hetzner/client.js";
import { credentialsFromEnv } from "../../hetzner/credentials.js";
import { hasStatus } from "../../kubernetes/api.js";
import { createCluster } from "../../kubernetes/client.js";
import type { Cluster } from "../../kubernetes/cluster.js";
import { connect } from "../../kubernetes/connect.js";
import type { Seat } from "../../operations/exclusive.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { messageOf, silentLog as log } from "../../runtime/log.js";
import type { ClusterOptions } from "../cluster-options.js";
import { configInputOf, type ConfigOptions } from "../config-options.js";
import { progress } from "../output.js";
import { untilInterrupted } from "../signals.js";

// What the commands that change a project from outside the provider have in common.

export interface ReachedCluster extends Seat {
  cluster: Cluster;
  uid: string;
}

export function openProject(): HetznerApi {
  return createHetznerClient({ ...credentialsFromEnv(process.env), clock, log });
}

/** For commands that make no nodes. */
export function configWithoutWorker(options: ConfigOptions): Config {
  return loadConfig({ ...configInputOf(options), machineConfigOptional: true }).config;
}

export async function openCluster(options: ClusterOptions): Promise<ReachedCluster> {
  return reach(await connect(options.kubeconfig, process.env), options);
}

/** Undefined if there is no cluster or it does not answer. One that refuses us is still there. */
export async function openClusterIfAny(
  options: ClusterOptions & { withoutCluster?: boolean },
): Promise<ReachedCluster | undefined> {
  if (options.withoutCluster) return undefined;
  const absent = (error: unknown): undefined => {
    const problem = `no cluster was reached (${messageOf(error)})`;
    progress(`warning: ${problem}, so nothing shows whether a provider is serving`);
    return undefined;
  };
  const connecting = connect(options.kubeconfig, process.env);
  const kube = await (options.kubeconfig === undefined ? connecting.catch(absent) : connecting);
  if (!kube) return undefined;
  try {
    return await reach(kube, options);
  } catch (error) {
    if (hasStatus(error, 0)) return absent(error);
    const advice = "if this is not the cluster in question, pass --without-cluster";
    throw new Error(`the cluster cannot be read (${messageOf(error)}); ${advice}`);
  }
}

async function reach(kube: Seat["kube"], { namespace }: ClusterOptions): Promise<ReachedCluster> {
  const cluster = createCluster(kube, { clock, log, namespace });
  const holder = `${hostname()}_${process.pid}`;
  return { kube, cluster, uid: await cluster.identity(), clock, namespace, holder, say: progress };
}

/** Aborts on the first Ctrl-C, which leaves the command time to clean up. */
export function interruption(): AbortSignal {
  const interrupted = new AbortController();
  void untilInterrupted().then(() => interrupted.abort(new Error("it was interrupted")));
  return interrupted.signal;
}
