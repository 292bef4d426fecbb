import { once, setMaxListeners } from "node:events";
import type { ConfigSource } from "../config/model.js";
import type { HetznerApi } from "../hetzner/api.js";
import { createHetznerClient, type HetznerClientOptions } from "../hetzner/client.js";
import { KubeError, type KubeApi } from "../kubernetes/api.js";
import { createCluster } from "../kubernetes/client.js";
import type { Lease } from "../kubernetes/lease.js";
import { WorkloadCache } from "../kubernetes/workloads.js";
import { loadCatalog } from "../offerings/catalog.js";
import type { FirstCatalog } from "../offerings/offerings.js";
import type { Clock } from "../runtime/clock.js";
import type { Log } from "../runtime/log.js";
import { EventRecorder } from "../state/event-recorder.js";
import type { LeaderContext } from "../state/leader-context.js";
import { StateStore } from "../state/store.js";
import { SECOND } from "../units/duration.js";

/** A Date header has whole seconds, and takes a moment to arrive. */
const CLOCK_TOLERANCE_MS = 3 * SECOND;
const LONGEST_REQUEST_MS = 30 * SECOND;

/** What a process brings each time that it leads. */
export interface Surroundings {
  clock: Clock;
  log: Log;
  random: () => number;
  config: ConfigSource;
  kube: KubeApi;
  /** Where the Lease and the ConfigMap are. */
  namespace: string;
  hetzner: Pick<HetznerClientOptions, "endpoint" | "token" | "exchange" | "onCall">;
  leaseMs: number;
}

/** A write has to end, and its server has to be listed, before anyone else can hold the Lease. */
export function writeTimingOf(leaseMs: number): { requestTimeoutMs: number; marginMs: number } {
  return { requestTimeoutMs: Math.min(LONGEST_REQUEST_MS, leaseMs / 2), marginMs: leaseMs / 12 };
}

/** Connects to both APIs in such a way that nothing is written without the Lease. */
export async function createLeaderContext(
  surroundings: Surroundings,
  lease: Lease,
  signal: AbortSignal,
): Promise<{ context: LeaderContext; first: FirstCatalog }> {
  const { log, random, config, namespace, leaseMs } = surroundings;
  setMaxListeners(0, signal);
  const { requestTimeoutMs, marginMs } = writeTimingOf(leaseMs);
  const hetzner = createHetznerClient({
    ...surroundings.hetzner,
    clock: surroundings.clock,
    log,
    signal,
    random,
    requestTimeoutMs,
    mayWrite: (durationMs) => lease.validFor(durationMs + marginMs),
  });
  const first = {
    config: config.current,
    token: hetzner.tokenDigest(),
    catalog: await loadCatalog(hetzner, config.current),
  };
  const clock = setBy(hetzner, surroundings.clock);
  const scope = { clock, log, signal };
  const kube = writingOnlyIf(() => !signal.aborted && lease.validFor(0), surroundings.kube);
  const cluster = createCluster(kube, { clock, log, namespace, random });
  const nodes = cluster.watchNodes(signal);
  const [uid, store] = await Promise.all([
    cluster.identity(),
    StateStore.load(scope, cluster),
    Promise.race([nodes.synced, once(signal, "abort")]),
  ]);
  signal.throwIfAborted();
  const owner = { cluster: config.current.cluster, uid };
  const recorder = new EventRecorder({ cluster, clock, log });
  const parts = { owner, config, hetzner, cluster, kube, nodes, store, recorder, random };
  const workloads = new WorkloadCache({ ...scope, kube, cluster });
  return { context: { ...scope, ...parts, workloads }, first };
}

/** Servers' ages and bills run on Hetzner's time, so ours is set by it once, and then runs freely. */
function setBy(hetzner: HetznerApi, clock: Clock): Clock {
  const offsetMs = hetzner.clockOffsetMs() ?? 0;
  if (Math.abs(offsetMs) < CLOCK_TOLERANCE_MS) return clock;
  return {
    now: () => clock.now() + offsetMs,
    wall: () => clock.wall(),
    after: (delayMs, callback) => clock.after(delayMs, callback),
  };
}

function writingOnlyIf(allowed: () => boolean, api: KubeApi): KubeApi {
  return {
    request: (method, path, body) =>
      method === "GET" || allowed()
        ? api.request(method, path, body)
        : Promise.reject(new KubeError(0, "this process no longer holds the Lease")),
    watch: (path, options) => api.watch(path, options),
  };
}
