import { hostname } from "node:os";
import { sleep, type Clock } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import type { Scope } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";
import { find, hasStatus, unless, type KubeApi } from "./api.js";
import { isLater, microTime, namespacedPath, OBJECT_NAME, type KubeObject } from "./objects.js";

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
  /** Told why, while the wait goes on. */
  onWait?: (reason: string) => void;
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
/** Its Lease is taken too, so that copies in different namespaces keep each other out. */
const COMMON_NAMESPACE = "kube-system";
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
  const namespaces = new Set([COMMON_NAMESPACE, namespace]);
  const seen = new Map<string, { version: string; expiresAt: number }>();
  /** The writes of ours that may have landed. */
  const tried = new Map<string, LeaseSpec>();
  let reported = "";

  /** The holder's clock may differ from ours, so its hold counts from when we saw it change. */
  function isTaken(where: string, lease: LeaseObject | undefined): boolean {
    const version = lease?.metadata.resourceVersion;
    const before = seen.get(where);
    if (lease && version && version !== before?.version) {
      // A restore of etcd can bring back a Lease from before its present holder.
      const floor = before && isLater(before.version, version) ? before.expiresAt : 0;
      seen.set(where, { version, expiresAt: Math.max(floor, clock.now() + termOf(lease)) });
    }
    const { expiresAt = 0 } = seen.get(where) ?? {};
    return clock.now() < expiresAt && !isSameTenure(lease?.spec, tried.get(where));
  }

  async function readIfAllowed(where: string): Promise<LeaseObject | undefined> {
    try {
      return await read(api, where);
    } catch (error) {
      if (where === namespace || !hasStatus(error, 403)) throw error;
      namespaces.delete(where);
      const lacking = `may not get, create and update the Lease ${where}/${OBJECT_NAME}`;
      log.warn({}, `a copy in another namespace would lead too, since this account ${lacking}`);
      return undefined;
    }
  }

  async function attempt(): Promise<Lease | string> {
    const found = new Map<string, LeaseObject | undefined>();
    for (const where of namespaces) found.set(where, await readIfAllowed(where));
    signal.throwIfAborted();
    const [taken] = [...found].filter(([where, lease]) => isTaken(where, lease));
    if (taken) {
      const by = taken[1]?.spec?.holderIdentity || "a process that may still run";
      return `it is held by ${by}, in ${taken[0]}, and a cluster has only one leader`;
    }
    const sentAt = { now: clock.now(), wall: clock.wall() };
    const tenure = { holderIdentity: holder, acquireTime: microTime(sentAt.wall) };
    const won = new Map<string, LeaseObject>();
    for (const where of namespaces) {
      const spec = { ...tenure, ...validity(sentAt.wall, durationMs) };
      const lease = await write(api, where, found.get(where), spec).catch((error: unknown) => {
        if (!hasStatus(error, 409)) tried.set(where, tenure);
        throw error;
      });
      tried.set(where, tenure);
      won.set(where, lease);
    }
    return hold(api, options, { records: won, tenure, wonAt: sentAt });
  }

  for (;;) {
    const outcome = await attempt().catch(messageOf);
    if (typeof outcome !== "string") return outcome;
    signal.throwIfAborted();
    if (outcome !== reported) log.info({ namespace, reason: outcome }, "waiting for the Lease");
    options.onWait?.((reported = outcome));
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
  return expiresAt > clock.wall() ? lease.spec.holderIdentity : undefined;
}

interface Won {
  /** By namespace. */
  records: Map<string, LeaseObject>;
  tenure: LeaseSpec;
  wonAt: { now: number; wall: number };
}

function hold(api: KubeApi, options: LeaseOptions, { records, tenure, wonAt }: Won): Lease {
  const { clock, log, signal, namespace, durationMs = DURATION_MS } = options;
  const lost = new AbortController();
  let renewedAt = wonAt;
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
    const spec = { ...tenure, ...change };
    for (const [where, record] of records) {
      let written = await unless([404, 409], write(api, where, record, spec));
      if (!written) {
        // An earlier write may have landed without an answer, or someone edited or deleted the Lease.
        const current = await read(api, where);
        if (current && !isSameTenure(current.spec, tenure)) return false;
        written = await write(api, where, current, spec);
      }
      records.set(where, written);
    }
    return true;
  }

  async function renew(): Promise<void> {
    const sentAt = { now: clock.now(), wall: clock.wall() };
    try {
      if (!(await update(validity(sentAt.wall, durationMs)))) lose("another process holds it");
      else if (renewing) renewedAt = sentAt;
    } catch (error) {
      log.warn({ error: messageOf(error) }, "could not renew the Lease");
    }
    setTimers();
  }

  /** By whichever clock says more: one stops in a suspended VM, and the other can be set back. */
  function ageMs(): number {
    return Math.max(clock.now() - renewedAt.now, clock.wall() - renewedAt.wall);
  }

  function setTimers(): void {
    for (const cancel of timers) cancel();
    if (!renewing) return;
    timers = [
      clock.after(renewedAt.now + durationMs - clock.now(), () =>
        lose("it could not be renewed in time"),
      ),
      clock.after(durationMs / RENEWALS_PER_DURATION, () => void (renewal = renew())),
    ];
  }

  setTimers();
  signal.addEventListener("abort", stopRenewing, { once: true });
  log.info({ namespace, holder: options.holder }, "holding the Lease");

  return {
    lost: lost.signal,
    validFor: (ms) => !lost.signal.aborted && ageMs() + ms < durationMs,
    async release(keepForMs = 0) {
      stopRenewing();
      renewedAt = { now: -Infinity, wall: -Infinity };
      await renewal;
      if (lost.signal.aborted) return;
      const change = keepForMs > 0 ? validity(clock.wall(), keepForMs) : { holderIdentity: "" };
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

function validity(from: number, durationMs: number): LeaseSpec {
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
