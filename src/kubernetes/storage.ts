// Where a claim's volume can be attached, as the scheduler's volume plugins see it.
import { BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL, ZONE_LABEL } from "../model/names.js";
import { isFinished, ORDINAL, type Pod, type PodTemplate, type Volume } from "../model/pod.js";
import type { Batch } from "../scheduling/batches.js";
import type { AnyPod } from "../scheduling/topology.js";
import { addCount } from "../units/count.js";
import { listAll, type KubeApi } from "./api.js";
import type { KubeObject } from "./objects.js";
import type { NodeSelectorTerm } from "./pod-spec.js";
import { nodeTermsOf } from "./pods.js";

interface ClaimObject extends KubeObject {
  spec: { volumeName?: string; storageClassName?: string; accessModes?: string[] };
}

interface VolumeObject extends KubeObject {
  spec: {
    csi?: { driver: string };
    nodeAffinity?: { required?: { nodeSelectorTerms: NodeSelectorTerm[] } };
  };
}

interface ClassObject extends KubeObject {
  provisioner: string;
  volumeBindingMode?: string;
  allowedTopologies?: { matchLabelExpressions: { key: string; values: string[] }[] }[];
}

interface CsiNodeObject extends KubeObject {
  spec: { drivers?: { name: string; allocatable?: { count?: number } }[] | null };
}

interface CsiDriverObject extends KubeObject {
  spec: { storageCapacity?: boolean };
}

/** By `namespace/name`. `volume` is a text when we cannot tell where the claim can be used. */
export type Claims = ReadonlyMap<string, { volume: Volume | string; shareable: boolean }>;

const HETZNER_DRIVER = "csi.hetzner.cloud";
/** As hcloud-csi-driver 2.22 reports it. */
const VOLUMES_PER_SERVER = 16;
const STORAGE = "/apis/storage.k8s.io/v1";
const ZONE_LABELS = [ZONE_LABEL, REGION_LABEL, BETA_ZONE_LABEL, BETA_REGION_LABEL];

/** Fails with a KubeError that names the resource if the account may not list one of the five. */
export async function listClaims(api: KubeApi): Promise<Claims> {
  const byName = async <T extends KubeObject, Kept>(path: string, keep: (item: T) => Kept) =>
    new Map(await listAll(api, path, (item: T) => [item.metadata.name, keep(item)] as const));
  const [volumes, classes, tracksCapacity, drivers] = await Promise.all([
    byName("/api/v1/persistentvolumes", (it: VolumeObject) => ({
      driver: it.spec.csi?.driver,
      affinity: affinityOf(it),
    })),
    byName(`${STORAGE}/storageclasses`, (it: ClassObject) => it),
    byName(`${STORAGE}/csidrivers`, (it: CsiDriverObject) => it.spec.storageCapacity),
    listAll(api, `${STORAGE}/csinodes`, (it: CsiNodeObject) => it.spec.drivers ?? []),
  ]);
  // A new node has not said what it allows, so every node is held to the least that any does.
  const limits = new Map<string | undefined, number>([[HETZNER_DRIVER, VOLUMES_PER_SERVER]]);
  for (const { name, allocatable: { count } = {} } of drivers.flat()) {
    if (count !== undefined) limits.set(name, Math.min(count, limits.get(name) ?? count));
  }

  function volumeOf({ metadata, spec }: ClaimObject): Volume | string {
    const claim = metadata.name;
    if (metadata.deletionTimestamp) return `its claim ${claim} is being deleted`;
    const bound =
      metadata.annotations?.["pv.kubernetes.io/bind-completed"] &&
      volumes.get(spec.volumeName ?? "");
    if (bound) return { claim, affinity: bound.affinity, limit: limits.get(bound.driver) };

    const {
      provisioner = "",
      volumeBindingMode,
      allowedTopologies = [],
    } = classes.get(spec.storageClassName ?? "") ?? {};
    const madeWherePodGoes =
      !spec.volumeName &&
      volumeBindingMode === "WaitForFirstConsumer" &&
      provisioner !== "kubernetes.io/no-provisioner" &&
      !tracksCapacity.get(provisioner) &&
      !metadata.annotations?.["volume.kubernetes.io/selected-node"];
    if (!madeWherePodGoes) return `its claim ${claim} is not bound to a volume yet`;
    const affinity = allowedTopologies.map((term) =>
      term.matchLabelExpressions.map((it) => ({ ...it, operator: "In" })),
    );
    return { claim, affinity, limit: limits.get(provisioner) };
  }

  return new Map(
    await listAll(api, "/api/v1/persistentvolumeclaims", (it: ClaimObject) => {
      const shareable = it.spec.accessModes?.some((mode) => mode.endsWith("Many")) ?? false;
      return [
        `${it.metadata.namespace}/${it.metadata.name}`,
        { volume: volumeOf(it), shareable },
      ] as const;
    }),
  );
}

/** The pods with their claims looked up. Pass every pod, so that a claim which two use is seen. */
export function withVolumes(pods: readonly Pod[], claims: Claims): Pod[] {
  const users = new Map<string, number>();
  for (const pod of pods.filter((it) => it.claims.length > 0 && !isFinished(it))) {
    for (const claim of new Set(pod.claims)) addCount(users, `${pod.namespace}/${claim}`, 1);
  }
  return pods.map((pod) =>
    lookUp(pod, (claim) => {
      const id = `${pod.namespace}/${claim}`;
      const { volume = `its claim ${claim} does not exist`, shareable = true } =
        claims.get(id) ?? {};
      // The scheduler would part the two, and the volume could then be attached for only one.
      return shareable || (users.get(id) ?? 0) < 2 ? volume : `another pod uses its claim ${claim}`;
    }),
  );
}

/** For a manifest's pods. A claim that does not exist yet is taken to get a Hetzner volume anywhere. */
export function withPlannedVolumes(batch: Batch, claims: Claims): Batch[] {
  const { name, count, pod } = batch;
  const known = (claim: string) => claims.get(`${pod.namespace}/${claim}`)?.volume;
  const replica = (ordinal: string): AnyPod =>
    lookUp(pod, (stated) => {
      const claim = stated.replace(ORDINAL, ordinal);
      return known(claim) ?? newVolume(claim);
    });
  // The replicas of a StatefulSet that already have a volume are each tied to their own.
  const own = pod.claims.filter((claim) => claim.endsWith(ORDINAL));
  const tied: Batch[] = [];
  for (let i = 0; own.length > 0 && i < count; i++) {
    if (!own.some((claim) => known(claim.replace(ORDINAL, String(i))))) continue;
    tied.push({ name: `${name}, replica ${i}`, count: 1, pod: replica(String(i)) });
  }
  return [...tied, { name, count: count - tied.length, pod: replica(ORDINAL) }];
}

export function withNewVolumes<T extends PodTemplate>(pod: T): T {
  return lookUp(pod, newVolume);
}

function newVolume(claim: string): Volume {
  return { claim, affinity: [], limit: VOLUMES_PER_SERVER };
}

function lookUp<T extends PodTemplate>(pod: T, volumeOf: (claim: string) => Volume | string): T {
  if (pod.claims.length === 0) return pod;
  const found = pod.claims.map(volumeOf);
  const unmodelled = pod.unmodelled ?? found.find((it) => typeof it === "string");
  return { ...pod, unmodelled, volumes: found.filter((it) => typeof it !== "string") };
}

/** Older volumes state their zones in a label, with `__` between them. */
function affinityOf({ metadata: { labels = {} }, spec }: VolumeObject): Volume["affinity"] {
  const terms = nodeTermsOf(spec.nodeAffinity?.required?.nodeSelectorTerms);
  const zones = ZONE_LABELS.flatMap((key) =>
    labels[key] ? { key, operator: "In", values: labels[key].split("__") } : [],
  );
  if (zones.length === 0) return terms;
  return terms.length === 0
    ? [zones]
    : terms.map((term) => (term.length > 0 ? [...term, ...zones] : term));
}
