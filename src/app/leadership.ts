import { once } from "node:events";
import { providerOf } from "../autoscaler/answers.js";
import type { Provider } from "../autoscaler/provider.js";
import { Fleet, type FleetHooks } from "../fleet/fleet.js";
import { ImageBuilder } from "../images/controller.js";
import type { Imager } from "../images/imager.js";
import { acquireLease, type Lease } from "../kubernetes/lease.js";
import { sleep } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { SECOND } from "../units/duration.js";
import { startControllers } from "./controllers.js";
import { createLeaderContext, writeTimingOf, type Surroundings } from "./leader-context.js";

const RELOAD_AFTER_MS = 10 * SECOND;
const LONGEST_GOODBYE_MS = 5 * SECOND;
const WAITING = "it is waiting for the Lease";

export interface LeadershipOptions extends Surroundings, FleetHooks {
  /** This process's name in the Lease. */
  holder: string;
  /** Without one, no snapshot is built. */
  imager?: Imager;
  /** Runs each time that the fleet has loaded. Default: it starts all of the controllers. */
  start?: (fleet: Fleet) => void;
}

/** Runs the fleet and the controllers whenever this process holds the Lease. */
export class Leadership {
  /** Why there is no fleet, while there is none. */
  whyNotReady = WAITING;
  #current: { fleet: Fleet; provider: Provider; builder?: ImageBuilder } | undefined;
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
    const { fleet, builder } = this.#current ?? {};
    this.#current = undefined;
    this.whyNotReady = "it is stopping";
    await builder?.stop();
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
      const loading = createLeaderContext(this.options, lease, context.signal).then((it) =>
        Fleet.start(it.context, it.first, this.options),
      );
      await Promise.race([loading, ended]);
      context.signal.throwIfAborted();
      const fleet = await loading;
      const { start = startControllers, imager } = this.options;
      start(fleet);
      const builder = imager && new ImageBuilder(fleet, imager);
      this.#current = { fleet, provider: providerOf(fleet), builder };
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
