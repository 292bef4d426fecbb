import type { z } from "zod";
import * as geass from "../geass/api/schemas.js";
import type { GeassCluster, Organization, Project } from "../geass/rules/platform.js";
import type { Workload } from "../geass/rules/workload.js";
import { POD_OWNERS, type PodOwner } from "../kubernetes/pod-owners.js";
import { SCALERS, type Scaler } from "../kubernetes/scalers.js";
import type { Daemon } from "../model/pod.js";
import type { Batch } from "../scheduling/batches.js";
import type { Findings } from "../yaml/findings.js";
import { streamYaml, type YamlLimits } from "../yaml/parse.js";
import { decodeText, joinJsonStream } from "../yaml/text.js";
import { child, isNull, itemsOf, textOf, type Tree } from "../yaml/tree.js";
import { valueOf } from "../yaml/value.js";

export interface PodSet extends Batch {
  /** With its autoscaler at its maximum. */
  maxCount: number;
}

/** What the files hold that bears on capacity. */
export interface Manifests {
  podSets: PodSet[];
  /** `anyNamespace`: the manifest states none. */
  daemons: (Daemon & { anyNamespace: boolean })[];
  workloads: Workload[];
  projects: Project[];
  organizations: Organization[];
  clusters: GeassCluster[];
  haReports: z.infer<typeof geass.haReportSchema>[];
  /** The kinds that were passed over. */
  skipped: Set<string>;
  /** The objects that may make pods which cannot be counted, such as an operator's resources. */
  uncounted: string[];
  /** What was passed over because it needs no node now, such as `suspended Job`. */
  idle: Set<string>;
}

type Read<T> = ObjectName & { value: T };
type Owner = Read<PodOwner>;

/** Kubernetes's own groups, whose kinds that make pods are all read, and common ones that only configure. */
const PODLESS_GROUP =
  /^[^.]*$|(^|\.)(k8s\.io|cert-manager\.io|cilium\.io|external-secrets\.io|istio\.io|kyverno\.io|traefik\.io|bitnami\.com)$/;
const PODLESS_KINDS = new Set([
  "ServiceMonitor",
  "PodMonitor",
  "PrometheusRule",
  "TriggerAuthentication",
]);

/** As with `kubectl apply`, an object replaces an earlier one of its kind, namespace and name. */
export function readManifests(files: readonly ManifestFile[], findings: Findings): Manifests {
  const readers = new Map<string, OnObject>();
  function collect<T>(schemas: Iterable<[type: string, z.ZodType<T>]>): Map<unknown, Read<T>> {
    const all = new Map<unknown, Read<T>>();
    for (const [type, schema] of schemas) {
      readers.set(type, (object, tree) => {
        const value = valueOf(tree, schema, findings);
        if (value !== undefined)
          all.set(object.generated ? object : idOf(object), { ...object, value });
      });
    }
    return all;
  }
  const ofGeass = <T>(kind: string, schema: z.ZodType<T>): Map<unknown, Read<T>> =>
    collect([[`${apiGroupOf(geass.GEASS_API)}/${kind}`, schema]]);
  const owners = collect(POD_OWNERS);
  const scalers = collect(SCALERS);
  const apps = ofGeass("GeassApp", geass.appSchema);
  const databases = ofGeass("GeassDatabase", geass.databaseSchema);
  const projects = ofGeass("GeassProject", geass.projectSchema);
  const organizations = ofGeass("GeassOrganization", geass.organizationSchema);
  const clusters = ofGeass("GeassCluster", geass.clusterSchema);
  const haReports = ofGeass("GeassHAReadiness", geass.haReportSchema);

  const unread: ObjectName[] = [];
  for (const file of files) {
    forEachObject(file, findings, (object, tree) => {
      const read = readers.get(`${object.group}/${object.kind}`);
      if (read) read(object, tree);
      else unread.push(object);
    });
  }

  const targetOf = ({ namespace, value }: Read<Scaler>): string =>
    idOf({ ...value.target, namespace });
  const scalerByTarget = new Map([...scalers.values()].map((it) => [targetOf(it), it.value]));
  const active = withoutDependents([...owners.values()].filter(({ value }) => !value.idle));
  const uncounted = [
    ...unread.filter(({ group, kind }) => !PODLESS_GROUP.test(group) && !PODLESS_KINDS.has(kind)),
    ...[...scalers.values()].filter((it) => !owners.has(targetOf(it))),
  ];
  return {
    podSets: active
      .filter(({ kind }) => kind !== "DaemonSet")
      .map((owner) => podSetOf(owner, scalerByTarget.get(idOf(owner)))),
    daemons: active
      .filter(({ kind }) => kind === "DaemonSet")
      .map(({ name, namespace, value }) => ({ ...value.pod, name, anyNamespace: !namespace })),
    workloads: [...valuesOf(apps), ...valuesOf(databases)],
    projects: valuesOf(projects),
    organizations: valuesOf(organizations),
    clusters: valuesOf(clusters),
    haReports: valuesOf(haReports),
    skipped: new Set(unread.map(({ kind }) => kind)),
    uncounted: [...new Set(uncounted.map(({ group, kind, name }) => `${kind} ${name} (${group})`))],
    idle: new Set(
      [...owners.values()].flatMap(({ kind, value }) =>
        value.idle ? `${value.idle} ${kind}` : [],
      ),
    ),
  };
}

function idOf({
  kind,
  namespace = "default",
  name,
}: Pick<ObjectName, "kind" | "namespace" | "name">): string {
  return JSON.stringify([kind, namespace, name]);
}

function valuesOf<T>(all: ReadonlyMap<unknown, Read<T>>): T[] {
  return [...all.values()].map(({ value }) => value);
}

function podSetOf(
  { kind, name, value: { count, pod } }: Owner,
  scaler: Scaler | undefined,
): PodSet {
  // A HorizontalPodAutoscaler leaves alone what has been scaled to zero.
  const scaled = scaler && (count > 0 || scaler.min === 0);
  const { min, max } = scaled ? scaler : { min: count, max: count };
  return {
    name: `${kind} ${name}`,
    count: Math.min(Math.max(count, min), max),
    maxCount: max,
    pod,
  };
}

/** `kubectl get all` lists a Deployment, its ReplicaSets and their Pods, which are the same pods. */
function withoutDependents(all: readonly Owner[]): Owner[] {
  const present = new Set(all.map(idOf));
  return all.filter(
    ({ namespace, value }) => !value.makers.some((it) => present.has(idOf({ ...it, namespace }))),
  );
}

// The Kubernetes objects in a file, however they are wrapped.

/** A document of that many tokens takes about 1 GiB to read. */
const LIMITS: YamlLimits = { documents: Infinity, tokens: 4_000_000, aliasedValues: 1_000_000 };

export interface ManifestFile {
  name: string;
  bytes: Uint8Array;
}

interface ObjectName {
  group: string;
  kind: string;
  namespace: string | undefined;
  name: string;
  /** Without a `name`, an object replaces no other. */
  generated: boolean;
}

type OnObject = (object: ObjectName, tree: Tree) => void;

function forEachObject(
  { name, bytes }: ManifestFile,
  findings: Findings,
  onObject: OnObject,
): void {
  /** The items of a typed list, such as a PodList, need not repeat their kind. */
  function visit(tree: Tree, list?: Tree): void {
    const stated = (key: string): string | undefined =>
      textOf(child(tree, key)) ?? (textOf(child(list, key))?.replace(/List$/, "") || undefined);
    const [apiVersion, kind] = [stated("apiVersion"), stated("kind")];
    const items = tree.kind === "list" ? tree : kind?.endsWith("List") && child(tree, "items");
    if (items) {
      for (const item of itemsOf(items)) if (!isNull(item)) visit(item, tree);
    } else if (apiVersion === undefined || kind === undefined) {
      findings.fault(tree.at, "this is not a Kubernetes object: it needs an apiVersion and a kind");
    } else {
      onObject({ group: apiGroupOf(apiVersion), kind, ...metadataOf(tree) }, tree);
    }
  }
  const text = joinJsonStream(withHollowCrds(decodeText(bytes)));
  streamYaml({ text, file: name, limits: LIMITS }, findings, visit);
}

function apiGroupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

function metadataOf(tree: Tree): Omit<ObjectName, "group" | "kind"> {
  const [name, prefix, namespace] = ["name", "generateName", "namespace"].map((key) =>
    textOf(child(tree, "metadata", key)),
  );
  return {
    namespace: namespace || undefined,
    name: name ?? prefix ?? "(unnamed)",
    generated: name === undefined,
  };
}

/** CRDs are most of an operator's bundle, and make no pods. Blank lines keep the others in place. */
function withHollowCrds(text: string): string {
  const isCrd = /^kind: *["']?CustomResourceDefinition["']? *$/m;
  return text
    .split(/^(?=---\s)/m)
    .map((it) => (isCrd.test(it) ? it.replace(/^(?!---\s|kind:|apiVersion:).+/gm, "") : it))
    .join("");
}
