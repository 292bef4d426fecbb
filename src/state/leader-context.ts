import type { ConfigSource } from "../config/model.js";
import type { HetznerApi } from "../hetzner/api.js";
import type { KubeApi } from "../kubernetes/api.js";
import type { Cluster, NodeCache } from "../kubernetes/cluster.js";
import type { WorkloadCache } from "../kubernetes/workloads.js";
import type { Owner } from "../model/server.js";
import type { Scope } from "../runtime/loop.js";
import type { EventRecorder } from "./event-recorder.js";
import type { StateStore } from "./store.js";

/**
 * One spell of holding the Lease, and what the fleet and the controllers work with during it. The
 * signal aborts when it ends. Nothing in memory outlives it, so every start is a restart.
 */
export interface LeaderContext extends Scope {
  owner: Owner;
  config: ConfigSource;
  hetzner: HetznerApi;
  cluster: Cluster;
  /** The same API server, for custom resources. */
  kube: KubeApi;
  nodes: NodeCache;
  workloads: WorkloadCache;
  store: StateStore;
  recorder: EventRecorder;
  random: () => number;
}

/** Ends a subscription when this process stops leading. */
export function during({ signal }: Scope, unsubscribe: () => void): void {
  signal.addEventListener("abort", unsubscribe, { once: true });
}
