import type { z } from "zod";
import * as geass from "../geass/api/schemas.js";
import type { GeassCluster, Organization, Project } from "../geass/rules/platform.js";
import type { Workload } from "../geass/rules/workload.js";
import { POD_OWNERS, type PodOwner } from "../kubernetes/pod-owners.js";
import type { Daemon } from "../model/pod.js";
import type { Batch } from "../scheduling/batches.js";
import type { Findings } from "../yaml/findings.js";
import { joinJsonStream } from "../yaml/json-stream.js";
import { parseYaml } from "../yaml/parse.js";
import { decodeText } from "../yaml/text.js";
import { child, isNull, itemsOf, textOf, type Tree } from "../yaml/tree.js";
import { valueOf } from "../yaml/value.js";

/** What the files hold that bears on capacity. */
export interface Manifests {
  podSets: Batch[];
  /** `anyNamespace`: the manifest states none. */
  daemons: (Daemon & { anyNamespace: boolean })[];
  workloads: Workload[];
  projects: Project[];
  organizations: Organization[];
  clusters: GeassCluster[];
  haReports: z.infer<typeof geass.haReportSchema>[];
  /** The kinds that were passed over. */
  skipped: Set<string>;
  /** What was passed over because it needs no node now, such as `suspended Job`. */
  idle: Set<string>;
}

interface Found {
  tree: Tree;
  /** `group/Kind` */
  type: string;
  kind: string;
  namespace: string | undefined;
  name: string;
}

type Owner = Found & { value: PodOwner };

/** As with `kubectl apply`, an object replaces an earlier one of its kind, namespace and name. */
export function readManifests(
  files: readonly { name: string; bytes: Uint8Array }[],
  findings: Findings,
): Manifests {
  const objects = new Map<unknown, Found>();
  for (const { name: file, bytes } of files) {
    const documents = parseYaml(joinJsonStream(decodeText(bytes)), file, findings) ?? [];
    for (const found of documents.flatMap((tree) => objectsIn(tree, findings))) {
      const { type, namespace = "default", name } = found;
      const named = textOf(child(found.tree, "metadata", "name")) !== undefined;
      objects.set(named ? JSON.stringify([type, namespace, name]) : found, found);
    }
  }
  const unread = new Set(objects.values());

  function read<T>(type: string, schema: z.ZodType<T>): (Found & { value: T })[] {
    return [...unread].flatMap((found) => {
      if (found.type !== type) return [];
      unread.delete(found);
      const value = valueOf(found.tree, schema, findings);
      return value === undefined ? [] : { ...found, value };
    });
  }
  const ofGeass = <T>(kind: string, schema: z.ZodType<T>): T[] =>
    read(`${apiGroupOf(geass.GEASS_API)}/${kind}`, schema).map(({ value }) => value);

  const owners = [...POD_OWNERS].flatMap(([type, schema]) => read(type, schema));
  const active = withoutDependents(owners.filter(({ value }) => !value.idle));
  const idle = owners.flatMap(({ kind, value }) => (value.idle ? `${value.idle} ${kind}` : []));
  return {
    podSets: active
      .filter(({ kind }) => kind !== "DaemonSet")
      .map(({ kind, name, value: { count, pod } }) => {
        return { name: `${kind} ${name}`, count, pod };
      }),
    daemons: active
      .filter(({ kind }) => kind === "DaemonSet")
      .map(({ name, namespace, value }) => ({ ...value.pod, name, anyNamespace: !namespace })),
    workloads: [
      ...ofGeass("GeassApp", geass.appSchema),
      ...ofGeass("GeassDatabase", geass.databaseSchema),
    ],
    projects: ofGeass("GeassProject", geass.projectSchema),
    organizations: ofGeass("GeassOrganization", geass.organizationSchema),
    clusters: ofGeass("GeassCluster", geass.clusterSchema),
    haReports: ofGeass("GeassHAReadiness", geass.haReportSchema),
    skipped: new Set([...unread].map(({ kind }) => kind)),
    idle: new Set(idle),
  };
}

/** `kubectl get all` lists a Deployment, its ReplicaSets and their Pods, which are the same pods. */
function withoutDependents(all: readonly Owner[]): Owner[] {
  const idOf = ({ kind, name }: { kind: string; name: string }, { pod }: PodOwner): string =>
    `${kind}/${pod.namespace}/${name}`;
  const present = new Set(all.map((it) => idOf(it, it.value)));
  return all.filter(({ value }) => !value.makers.some((maker) => present.has(idOf(maker, value))));
}

/** The items of a typed list, such as a PodList, need not repeat their kind. */
function objectsIn(tree: Tree, findings: Findings, list?: Tree): Found[] {
  const stated = (key: string): string | undefined =>
    textOf(child(tree, key)) ?? (textOf(child(list, key))?.replace(/List$/, "") || undefined);
  const [apiVersion, kind] = [stated("apiVersion"), stated("kind")];
  const items = tree.kind === "list" ? tree : kind?.endsWith("List") && child(tree, "items");
  if (items) {
    const present = itemsOf(items).filter((item) => !isNull(item));
    return present.flatMap((item) => objectsIn(item, findings, tree));
  }
  if (apiVersion === undefined || kind === undefined) {
    findings.fault(tree.at, "this is not a Kubernetes object: it needs an apiVersion and a kind");
    return [];
  }
  const name = ["name", "generateName"].map((key) => textOf(child(tree, "metadata", key)));
  const type = `${apiGroupOf(apiVersion)}/${kind}`;
  const namespace = textOf(child(tree, "metadata", "namespace")) || undefined;
  return [{ tree, type, kind, namespace, name: name[0] ?? name[1] ?? "(unnamed)" }];
}

function apiGroupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}
