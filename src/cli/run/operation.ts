import { openCluster, type ClusterOptions, type OpenCluster } from "../../app/clients.js";
import { hasStatus } from "../../kubernetes/api.js";
import { holderName } from "../../kubernetes/lease.js";
import type { LeaseAccess } from "../../operations/exclusive.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { messageOf, progress } from "../../runtime/log.js";
import { untilInterrupted } from "../signals.js";

// What the commands that change a project from outside the provider have in common.

interface ReachedCluster extends OpenCluster, LeaseAccess {
  uid: string;
}

export async function reachCluster(options: ClusterOptions): Promise<ReachedCluster> {
  return reach(await openCluster(options), options);
}

/** Undefined if there is no cluster or it does not answer. One that refuses us is still there. */
export async function reachClusterIfAny(
  options: ClusterOptions & { withoutCluster?: boolean },
): Promise<ReachedCluster | undefined> {
  if (options.withoutCluster) return undefined;
  const absent = (error: unknown): undefined => {
    const problem = `no cluster was reached (${messageOf(error)})`;
    progress(`warning: ${problem}, so nothing shows whether a provider is serving`);
    return undefined;
  };
  const opening = openCluster(options);
  const opened = await (options.kubeconfig === undefined ? opening.catch(absent) : opening);
  if (!opened) return undefined;
  try {
    return await reach(opened, options);
  } catch (error) {
    if (hasStatus(error, 0)) return absent(error);
    const advice = "if this is not the cluster in question, pass --without-cluster";
    throw new Error(`the cluster cannot be read (${messageOf(error)}); ${advice}`);
  }
}

async function reach(opened: OpenCluster, { namespace }: ClusterOptions): Promise<ReachedCluster> {
  const uid = await opened.cluster.identity();
  return { ...opened, uid, clock, namespace, holder: holderName(), say: progress };
}

/** Aborts on the first Ctrl-C, which leaves the command time to clean up. */
export function interruption(): AbortSignal {
  const interrupted = new AbortController();
  void untilInterrupted().then(() => interrupted.abort(new Error("it was interrupted")));
  return interrupted.signal;
}
