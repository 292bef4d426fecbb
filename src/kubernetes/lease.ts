import { hostname } from "node:os";
import { sleep, type Clock } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import type { Scope } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";
import { find, hasStatus, unless, type KubeApi } from "./api.js";
import { microTime, namespacedPath, OBJECT_NAME, type KubeObject } from "./objects.js";

export interface Lease {
  /** Aborts when the Lease has run out or another holds it. A release does not abort it. */
  lost: AbortSignal;
  /** Whether nobody else can hold the Lease for this long, even if no renewal succeeds. */
  validFor(ms: number): boolean;
  /** Frees the Lease, at once or after a time in which requests of ours may still land. */
  release(keepForMs?: number): Promise<void>;
}

/** The signal ends the wait, and later the renewals. */
interface LeaseOptions extends Scope {
  namespace: string;
  holder: string;
  durationMs?: number;
}

interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
}

interface LeaseObject extends KubeObject {
  spec?: LeaseSpec;
}

const API_VERSION = "coordination.k8s.io/v1";
const DURATION_MS = 60 * SECOND;
const RENEWALS_PER_DURATION = 12;
const LOOKS_PER_DURATION = 30;

/** This process's name in the Lease. */
export function holderName(): string {
  return `${hostname()}_${process.pid}`;
}

/** Waits until the Lease is ours. Rejects only when the signal aborts. */
export async function acquireLease(api: KubeApi, options: LeaseOptions): Promise<Lease> {
  const { clock, log, signal, namespace, holder, durationMs = DURATION_MS } = options;
  let seen = { version: "", expiresAt: 0 };
  let unanswered: LeaseSpec | undefined;
  let reported = "";

  async function attempt(): Promise<Lease | string> {
    const current = await read(api, namespace);
    signal.throwIfAborted();
    // The holder's clock may differ from ours, so its term counts from when we saw it change.
    if (current && current.metadata.resourceVersion !== seen.version) {
      seen = {
        version: current.metadata.resourceVersion,
        expiresAt: clock.now() + termOf(current),
      };
    }
    const sentAt = clock.now();
    if (sentAt < seen.expiresAt && !isSameTenure(current?.spec, unanswered)) {
      return `it is held by ${current?.spec?.holderIdentity ?? "a process that may still run"}`;
    }
    const tenure = { holderIdentity: holder, acquireTime: microTime(sentAt) };
    try {
      const spec = { ...tenure, ...term(sentAt, durationMs) };
      return hold(api, options, await write(api, namespace, current, spec), sentAt);
    } catch (error) {
      if (!hasStatus(error, 409)) unanswered = tenure;
      throw error;
    }
  }

  for (;;) {
    const outcome = await attempt().catch(messageOf);
    if (typeof outcome !== "string") return outcome;
    signal.throwIfAborted();
    if (outcome !== reported) log.info({ namespace, reason: outcome }, "waiting for the Lease");
    reported = outcome;
    await sleep(clock, durationMs / LOOKS_PER_DURATION, signal);
  }
}

/** For reports only: it trusts the holder's clock. */
export async function leaseHolder(
  api: KubeApi,
  { clock, namespace }: { clock: Clock; namespace: string },
): Promise<string | undefined> {
  const lease = await read(api, namespace);
  if (!lease?.spec?.holderIdentity) return undefined;
  const expiresAt = Date.parse(lease.spec.renewTime ?? "") + termOf(lease);
  return expiresAt > clock.now() ? lease.spec.holderIdentity : undefined;
}

function hold(api: KubeApi, options: LeaseOptions, won: LeaseObject, wonAt: number): Lease {
  const { clock, log, signal, namespace, durationMs = DURATION_MS } = options;
  const lost = new AbortController();
  let record = won;
  let expiresAt = 0;
  let renewing = !signal.aborted;
  let renewal = Promise.resolve();
  let timers: (() => void)[] = [];

  function stopRenewing(): void {
    renewing = false;
    for (const cancel of timers) cancel();
  }

  function lose(reason: string): void {
    stopRenewing();
    lost.abort(new Error(`the Lease was lost: ${reason}`));
  }

  /** False if the Lease is another's. */
  async function update(change: LeaseSpec): Promise<boolean> {
    const spec = { ...won.spec, ...change };
    let written = await unless([404, 409], write(api, namespace, record, spec));
    if (!written) {
      // An earlier write may have landed without an answer, or someone edited or deleted the Lease.
      const current = await read(api, namespace);
      if (current && !isSameTenure(current.spec, won.spec)) return false;
      written = await write(api, namespace, current, spec);
    }
    record = written;
    return true;
  }

  async function renew(): Promise<void> {
    const sentAt = clock.now();
    try {
      if (!(await update(term(sentAt, durationMs)))) lose("another process holds it");
      else if (renewing) expiresAt = sentAt + durationMs;
    } catch (error) {
      log.warn({ error: messageOf(error) }, "could not renew the Lease");
    }
    setTimers();
  }

  function setTimers(): void {
    for (const cancel of timers) cancel();
    if (!renewing) return;
    timers = [
      clock.after(expiresAt - clock.now(), () => lose("it could not be renewed in time")),
      clock.after(durationMs / RENEWALS_PER_DURATION, () => void (renewal = renew())),
    ];
  }

  expiresAt = wonAt + durationMs;
  setTimers();
  signal.addEventListener("abort", stopRenewing, { once: true });
  log.info({ namespace, holder: options.holder }, "holding the Lease");

  return {
    lost: lost.signal,
    validFor: (ms) => !lost.signal.aborted && clock.now() + ms < expiresAt,
    async release(keepForMs = 0) {
      stopRenewing();
      expiresAt = 0;
      await renewal;
      if (lost.signal.aborted) return;
      const change = keepForMs > 0 ? term(clock.now(), keepForMs) : { holderIdentity: "" };
      await update(change).catch((error: unknown) => {
        log.warn({ error: messageOf(error) }, "could not release the Lease; it will run out");
      });
    },
  };
}

function read(api: KubeApi, namespace: string): Promise<LeaseObject | undefined> {
  return find(api, namespacedPath(API_VERSION, namespace, "leases", OBJECT_NAME));
}

/** Fails with 409 unless the Lease is still as `current` has it. */
function write(
  api: KubeApi,
  namespace: string,
  current: LeaseObject | undefined,
  spec: LeaseSpec,
): Promise<LeaseObject> {
  const leases = namespacedPath(API_VERSION, namespace, "leases");
  const metadata = current?.metadata ?? { name: OBJECT_NAME };
  const lease = { apiVersion: API_VERSION, kind: "Lease", metadata, spec };
  return current
    ? api.request("PUT", `${leases}/${OBJECT_NAME}`, lease)
    : api.request("POST", leases, lease);
}

function term(from: number, durationMs: number): LeaseSpec {
  return { renewTime: microTime(from), leaseDurationSeconds: Math.ceil(durationMs / SECOND) };
}

function termOf({ spec }: LeaseObject): number {
  return spec?.holderIdentity ? (spec.leaseDurationSeconds ?? 0) * SECOND : 0;
}

/** The name alone proves nothing: a restarted container has the name of the one that was killed. */
function isSameTenure(spec: LeaseSpec | undefined, ours: LeaseSpec | undefined): boolean {
  if (!spec || !ours) return false;
  return spec.holderIdentity === ours.holderIdentity && spec.acquireTime === ours.acquireTime;
}
