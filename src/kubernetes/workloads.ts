import { isDeepStrictEqual } from "node:util";
import { isFinished, type Daemon, type Pod } from "../model/pod.js";
import { messageOf } from "../runtime/log.js";
import type { Scope } from "../runtime/loop.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { hasStatus, KubeError, type KubeApi } from "./api.js";
import type { Cluster, DisruptionBudget } from "./cluster.js";
import { listDaemonSets } from "./daemon-sets.js";
import { PODS } from "./objects.js";
import { podOf, type PodObject } from "./pods.js";
import { listClaims, withVolumes, type Claims } from "./storage.js";
import { follow } from "./watch.js";

/** What the scheduling model has to know of a cluster, beside its Nodes. */
export interface Workloads {
  /** Those that have not finished, with their volumes looked up. */
  pods: readonly Pod[];
  daemons: readonly Daemon[];
  budgets: readonly DisruptionBudget[];
}

type Listed = Omit<Workloads, "pods"> & { claims: Claims };

const RELIST_MS = MINUTE;
/** A claim is made and bound about when its pod is, so a pod that waits for one shortens the wait. */
const RELIST_FOR_CLAIM_MS = 10 * SECOND;
const UNUSED_MS = 5 * MINUTE;

/** For a command that reads once. Fails if the account may not list something. */
export async function listWorkloads(api: KubeApi, cluster: Cluster): Promise<Workloads> {
  const pods: Pod[] = [];
  for await (const pod of cluster.allPods()) if (!isFinished(pod)) pods.push(pod);
  return workloadsOf(pods, await listBeside(pods, api, cluster));
}

/** Watches all pods, but only for as long as somebody keeps reading. */
export class WorkloadCache {
  #pods = new Map<string, Pod>();
  /** By controller, one of its pods, with which the others share what they can. */
  readonly #samples = new Map<string, Pod>();
  #watch: AbortController | undefined;
  #cancelStop = (): void => {};
  #problem: string | undefined;
  #firstAnswer: Promise<void> | undefined;
  #listed: { at: number; value: Listed } | undefined;
  #workloads: Workloads | undefined;

  constructor(
    private readonly context: Scope & { kube: KubeApi; cluster: Cluster; random?: () => number },
  ) {
    context.signal.addEventListener("abort", () => this.#stop(), { once: true });
  }

  /** The same object until something changes. A text says why it cannot be known now. */
  async read(): Promise<Workloads | string> {
    const { clock, kube, cluster, signal } = this.context;
    signal.throwIfAborted();
    this.#watch ??= this.#start();
    this.#cancelStop();
    this.#cancelStop = clock.after(UNUSED_MS, () => this.#stop());
    await this.#firstAnswer;
    signal.throwIfAborted();
    if (this.#problem) return this.#problem;

    const age = clock.now() - (this.#listed?.at ?? -Infinity);
    if (!this.#listed || age >= RELIST_MS || (age >= RELIST_FOR_CLAIM_MS && this.#lacksClaim())) {
      const value = await listBeside([...this.#pods.values()], kube, cluster).catch(explain);
      if (typeof value === "string") return value;
      if (!isDeepStrictEqual(value, this.#listed?.value)) this.#workloads = undefined;
      this.#listed = { at: clock.now(), value };
    }
    return this.#problem ?? this.#build(this.#listed.value);
  }

  /** For a caller that cannot wait. Undefined unless somebody else keeps reading, and with success. */
  peek(): Workloads | undefined {
    return this.#listed && !this.#problem ? this.#build(this.#listed.value) : undefined;
  }

  #build(listed: Listed): Workloads {
    return (this.#workloads ??= workloadsOf([...this.#pods.values()], listed));
  }

  #lacksClaim(): boolean {
    const known = ({ namespace, claims }: Pod): boolean =>
      claims.every(
        (it) => typeof this.#listed?.value.claims.get(`${namespace}/${it}`)?.volume === "object",
      );
    return ![...this.#pods.values()].every(known);
  }

  #start(): AbortController {
    const watch = new AbortController();
    let listed = false;
    let answered = (): void => {};
    this.#firstAnswer = new Promise((resolve) => (answered = resolve));
    watch.signal.addEventListener("abort", () => answered(), { once: true });
    this.#problem = "the cluster's pods are being read";
    void follow(
      this.context.kube,
      { ...this.context, signal: watch.signal },
      {
        path: PODS,
        random: this.context.random,
        keep: (object: PodObject) => this.#shared(podOf(object)),
        onList: (pods) => {
          this.#pods = new Map(pods.filter((it) => !isFinished(it)).map((it) => [it.uid, it]));
          this.#workloads = undefined;
          listed = true;
        },
        onEvent: (type, pod) => {
          if (type !== "DELETED" && isDeepStrictEqual(pod, this.#pods.get(pod.uid))) return;
          if (type === "DELETED" || isFinished(pod)) this.#pods.delete(pod.uid);
          else this.#pods.set(pod.uid, pod);
          this.#workloads = undefined;
        },
        // The list counts only once the watch after it has been accepted.
        onConfirmed: () => {
          if (!listed) return;
          this.#problem = undefined;
          answered();
        },
        onInterrupted: (error) => {
          listed = false;
          this.#problem = explain(error);
          answered();
        },
      },
    );
    return watch;
  }

  #stop(): void {
    this.#cancelStop();
    this.#watch?.abort();
    this.#watch = this.#listed = this.#workloads = undefined;
    this.#pods.clear();
    this.#samples.clear();
  }

  /** Replicas have the same labels, requests and tolerations, which are most of a pod's size. */
  #shared(pod: Pod): Pod {
    if (!pod.controller) return pod;
    if (this.#samples.size > Math.max(10_000, this.#pods.size)) this.#samples.clear();
    const sample = this.#samples.get(pod.controller.uid);
    this.#samples.set(pod.controller.uid, pod);
    const same = Object.entries(sample ?? {}).filter(([key, value]) =>
      isDeepStrictEqual(value, pod[key as keyof Pod]),
    );
    return Object.assign(pod, Object.fromEntries(same));
  }
}

async function listBeside(pods: readonly Pod[], api: KubeApi, cluster: Cluster): Promise<Listed> {
  const [daemons, budgets, claims] = await Promise.all([
    listDaemonSets(api),
    cluster.disruptionBudgets(),
    pods.some((pod) => pod.claims.length > 0) ? listClaims(api) : new Map(),
  ]);
  if (!daemons)
    throw new KubeError(403, "the account may not list daemonsets in the API group apps");
  return { daemons, budgets, claims };
}

function workloadsOf(pods: readonly Pod[], { daemons, budgets, claims }: Listed): Workloads {
  // Admission may add to a DaemonSet's pods, so the size of one that runs counts.
  const running = pods.filter(({ controller }) => controller?.kind === "DaemonSet");
  const sizes = new Map(
    running.map((it) => [`${it.namespace}/${it.controller?.name}`, it.requests]),
  );
  return {
    pods: withVolumes(pods, claims),
    daemons: daemons.map((it) => ({
      ...it,
      requests: sizes.get(`${it.namespace}/${it.name}`) ?? it.requests,
    })),
    budgets,
  };
}

function explain(error: unknown): string {
  const advice = hasStatus(error, 403) ? "; grant that permission, or upgrade the chart" : "";
  return `the cluster's workloads cannot be read: ${messageOf(error)}${advice}`;
}
