import { unless, type KubeApi, type Page } from "../kubernetes/api.js";
import { acquireLease, leaseHolder } from "../kubernetes/lease.js";
import { OBJECT_NAME, type KubeObject } from "../kubernetes/objects.js";
import type { Clock } from "../runtime/clock.js";
import { silentLog } from "../runtime/log.js";
import { MINUTE, SECOND } from "../units/duration.js";

/** A Lease that was not released is waited out in full, since its holder's clock may be wrong. */
const ACQUIRE_WITHIN_MS = 2 * MINUTE;
const ALL_LEASES = `/apis/coordination.k8s.io/v1/leases?fieldSelector=metadata.name%3D${OBJECT_NAME}`;

export interface LeaseAccess {
  kube: KubeApi;
  clock: Clock;
  namespace: string;
  /** This process's name in the Lease. */
  holder: string;
  /** For work that only reads: the Lease is checked, and not taken. */
  dryRun?: boolean;
  say: (message: string) => void;
}

/** Throws if a provider, or another command, holds the Lease. */
async function checkNobodyServes({ kube, clock, namespace }: LeaseAccess): Promise<void> {
  // A forgotten --namespace must not hide a provider.
  const leases = await unless([403], kube.request<Page<KubeObject>>("GET", ALL_LEASES));
  const elsewhere = (leases?.items ?? []).flatMap(({ metadata }) => metadata.namespace ?? []);
  // Every provider holds the one in kube-system, so any other tells better where it runs.
  const all = [...new Set([namespace, ...elsewhere])];
  for (const each of all.sort((a, b) => +(a === "kube-system") - +(b === "kube-system"))) {
    const holder = await leaseHolder(kube, { clock, namespace: each });
    if (holder === undefined) continue;
    throw new Error(
      `${holder} holds the Lease ${each}/${OBJECT_NAME}, so a provider is serving or another ` +
        "command is running. Stop it first; the Lease of one that crashed runs out in a minute",
    );
  }
}

/** Keeps providers from starting while the work runs. Its signal aborts if the Lease is lost. */
export async function whileNobodyServes<T>(
  access: LeaseAccess | undefined,
  interrupted: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  if (!access) return work(interrupted);
  const { kube, clock, namespace, holder, say } = access;
  await checkNobodyServes(access);
  if (access.dryRun) return work(interrupted);

  const waiting = new AbortController();
  const giveUp = (): void => waiting.abort(interrupted.reason);
  const problem = `could not take the Lease ${namespace}/${OBJECT_NAME}; is a provider running, and may this user write Leases?`;
  const timers = [
    clock.after(5 * SECOND, () => say("Waiting for the Lease, which takes up to a minute")),
    clock.after(ACQUIRE_WITHIN_MS, () => waiting.abort(new Error(problem))),
  ];
  interrupted.throwIfAborted();
  interrupted.addEventListener("abort", giveUp);
  const options = { clock, log: silentLog, signal: waiting.signal, namespace, holder };
  const lease = await acquireLease(kube, options).finally(() => {
    // From here on an interruption must not end the renewals: the work still has to clean up.
    interrupted.removeEventListener("abort", giveUp);
    for (const cancel of timers) cancel();
  });
  try {
    return await work(AbortSignal.any([interrupted, lease.lost]));
  } finally {
    await lease.release();
  }
}
