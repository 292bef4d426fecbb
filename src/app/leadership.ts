import { once, setMaxListeners } from "node:events";
import { providerOf } from "../autoscaler/answers.js";
import type { Provider } from "../autoscaler/provider.js";
import type { ConfigSource } from "../config/model.js";
import { Fleet, type OnJoin } from "../fleet/fleet.js";
import type { HetznerApi } from "../hetzner/api.js";
import { createHetznerClient, type HetznerClientOptions } from "../hetzner/client.js";
import { startImageBuilder } from "../images/controller.js";
import type { Imager } from "../images/imager.js";
import { KubeError, type KubeApi } from "../kubernetes/api.js";
import { createCluster } from "../kubernetes/client.js";
import { acquireLease, type Lease } from "../kubernetes/lease.js";
import { WorkloadCache } from "../kubernetes/workloads.js";
import { loadCatalog } from "../offerings/catalog.js";
import { sleep, type Clock } from "../runtime/clock.js";
import { messageOf, type Log } from "../runtime/log.js";
import { EventRecorder } from "../state/event-recorder.js";
import { StateStore } from "../state/store.js";
import { SECOND } from "../units/duration.js";
import { startControllers } from "./controllers.js";

const RELOAD_AFTER_MS = 10 * SECOND;
const LONGEST_GOODBYE_MS = 5 * SECOND;
const WAITING = "it is waiting for the Lease";

export interface LeadershipOptions {
  clock: Clock;
  log: Log;
  random: () => number;
  config: ConfigSource;
  kube: KubeApi;
  hetzner: Pick<HetznerClientOptions, "endpoint" | "token" | "exchange" | "onCall">;
  /** Where the Lease and the ConfigMap are. */
  namespace: string;
  leaseMs: number;
  /** This process's name in the Lease. */
  holder: string;
  /** Without one, no snapshot is built. */
  imager?: Imager;
  /** Runs each time that the fleet has loaded. Default: it starts all of the controllers. */
  start?: (fleet: Fleet) => void;
  onJoin?: OnJoin;
}

/** Runs the fleet and the controllers whenever this process holds the Lease. */
export class Leadership {
  /** Why there is no fleet, while there is none. */
  whyNotReady = WAITING;
  #current: { fleet: Fleet; provider: Provider; stopBuilds?: () => Promise<void> } | undefined;
  #stopLeading: (() => void) | undefined;
  #lease: Lease | undefined;
  readonly #stopped = new AbortController();
  readonly #running: Promise<void>;

  constructor(private readonly options: LeadershipOptions) {
    this.#running = this.#run().catch((error: unknown) => {
      if (!this.#stopped.signal.aborted) throw error;
    });
  }

  get fleet(): Fleet | undefined {
    return this.#current?.fleet;
  }

  get provider(): Provider | undefined {
    return this.#current?.provider;
  }

  /** Stops, and hands the Lease on as soon as a successor would see every server that we made. */
  async stop(): Promise<void> {
    const { clock, leaseMs } = this.options;
    const { fleet, stopBuilds } = this.#current ?? {};
    this.#current = undefined;
    this.whyNotReady = "it is stopping";
    await stopBuilds?.();
    await fleet?.context.store.save().catch(() => undefined);
    const { creating = false, listLagMs = 0 } = fleet?.unsettled ?? {};
    this.halt();
    await this.#running;

    const { requestTimeoutMs, marginMs } = writeTimingOf(leaseMs);
    const keepForMs = Math.max(listLagMs, creating ? requestTimeoutMs + marginMs : 0);
    const waitMs = keepForMs <= LONGEST_GOODBYE_MS ? keepForMs : 0;
    await sleep(clock, waitMs);
    await this.#lease?.release(keepForMs - waitMs);
  }

  /** Stops at once and leaves the Lease to run out, as a crash would. */
  halt(): void {
    this.#stopped.abort();
    this.#stopLeading?.();
  }

  async #run(): Promise<void> {
    const { kube, clock, log, namespace, holder, leaseMs } = this.options;
    const { signal } = this.#stopped;
    for (;;) {
      const onWait = (reason: string): string => (this.whyNotReady = `${WAITING}: ${reason}`);
      const options = { clock, log, signal, namespace, holder, durationMs: leaseMs, onWait };
      const lease = (this.#lease = await acquireLease(kube, options));
      lease.lost.addEventListener("abort", () => this.#stopLeading?.());
      while (!lease.lost.aborted) {
        signal.throwIfAborted();
        await this.#lead(lease);
      }
      log.error({ error: messageOf(lease.lost.reason) }, "standing by");
      this.whyNotReady = WAITING;
    }
  }

  async #lead(lease: Lease): Promise<void> {
    const { clock, log } = this.options;
    const context = new AbortController();
    const ended = once(context.signal, "abort");
    this.#stopLeading = () => {
      this.#current = undefined;
      context.abort();
    };
    if (this.whyNotReady.startsWith(WAITING))
      this.whyNotReady = "it is reading the servers and the Nodes";
    try {
      const loading = loadFleet(this.options, lease, context.signal);
      await Promise.race([loading, ended]);
      context.signal.throwIfAborted();
      const fleet = await loading;
      const { start = startControllers, imager } = this.options;
      start(fleet);
      const stopBuilds = imager && startImageBuilder(fleet, imager);
      this.#current = { fleet, provider: providerOf(fleet), stopBuilds };
      log.info({ servers: fleet.snapshot().members.length }, "ready");
      await ended;
    } catch (error) {
      if (context.signal.aborted) return;
      context.abort();
      this.whyNotReady = `it could not load: ${messageOf(error)}`;
      log.error({ error: messageOf(error) }, "could not load; trying again");
      await sleep(clock, RELOAD_AFTER_MS, this.#stopped.signal);
    }
  }
}

/** A Date header has whole seconds, and takes a moment to arrive. */
const CLOCK_TOLERANCE_MS = 3 * SECOND;
const LONGEST_REQUEST_MS = 30 * SECOND;

/** A write has to end, and its server has to be listed, before anyone else can hold the Lease. */
function writeTimingOf(leaseMs: number): { requestTimeoutMs: number; marginMs: number } {
  return { requestTimeoutMs: Math.min(LONGEST_REQUEST_MS, leaseMs / 2), marginMs: leaseMs / 12 };
}

/** Connects to both APIs in such a way that nothing is written without the Lease. */
async function loadFleet(
  options: LeadershipOptions,
  lease: Lease,
  signal: AbortSignal,
): Promise<Fleet> {
  const { log, random, config, namespace, leaseMs } = options;
  setMaxListeners(0, signal);
  const { requestTimeoutMs, marginMs } = writeTimingOf(leaseMs);
  const hetzner = createHetznerClient({
    ...options.hetzner,
    clock: options.clock,
    log,
    signal,
    random,
    requestTimeoutMs,
    mayWrite: (durationMs) => lease.validFor(durationMs + marginMs),
  });
  const read = { config: config.current, token: hetzner.tokenRevision() };
  const [catalog, servers] = await Promise.all([
    loadCatalog(hetzner, read.config),
    hetzner.listServers(),
  ]);
  const clock = setBy(hetzner, options.clock);
  const scope = { clock, log, signal };
  const kube = writingOnlyIf(() => !signal.aborted && lease.validFor(0), options.kube);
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
  const workloads = new WorkloadCache({ ...scope, kube, cluster, random });
  return Fleet.start(
    { ...scope, ...parts, workloads },
    { ...read, catalog, servers },
    options.onJoin,
  );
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
