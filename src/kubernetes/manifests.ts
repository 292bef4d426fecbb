import type { z } from "zod";
import type { GeassCluster, Organization, Project } from "../placement/geass/platform.js";
import type { Workload } from "../placement/geass/workload.js";
import type { PodNeeds } from "../placement/pod.js";
import type { Findings } from "../yaml/findings.js";
import { parseYaml } from "../yaml/parse.js";
import { decodeText } from "../yaml/text.js";
import { child, isNull, itemsOf, textOf, type Tree } from "../yaml/tree.js";
import { valueOf } from "../yaml/value.js";
import * as geass from "./geass/schemas.js";
import { POD_OWNERS, type PodSet } from "./pod-owners.js";

/** What the files hold that bears on capacity. */
export interface Manifests {
  podSets: (PodSet & { name: string })[];
  daemons: PodNeeds[];
  workloads: Workload[];
  projects: Project[];
  organizations: Organization[];
  clusters: GeassCluster[];
  haReports: z.infer<typeof geass.haReportSchema>[];
  /** The kinds that were passed over. */
  skipped: Set<string>;
}

interface Found {
  tree: Tree;
  /** `group/Kind` */
  type: string;
  kind: string;
  name: string;
}

/** As with `kubectl apply`, an object replaces an earlier one of its kind, namespace and name. */
export function readManifests(
  files: readonly { name: string; bytes: Uint8Array }[],
  findings: Findings,
): Manifests {
  const objects = new Map<unknown, Found>();
  for (const { name: file, bytes } of files) {
    const documents = parseYaml(decodeText(bytes), file, findings) ?? [];
    for (const found of documents.flatMap((tree) => objectsIn(tree, findings))) {
      const namespace = textOf(child(found.tree, "metadata", "namespace"));
      const named = textOf(child(found.tree, "metadata", "name")) !== undefined;
      objects.set(named ? JSON.stringify([found.type, namespace, found.name]) : found, found);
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
    read(`${groupOf(geass.GEASS_API)}/${kind}`, schema).map(({ value }) => value);

  const owners = [...POD_OWNERS].flatMap(([type, schema]) => read(type, schema));
  return {
    podSets: owners
      .filter(({ kind }) => kind !== "DaemonSet")
      .map(({ kind, name, value }) => ({ ...value, name: `${kind} ${name}` })),
    daemons: owners.filter(({ kind }) => kind === "DaemonSet").map(({ value }) => value.needs),
    workloads: [
      ...ofGeass("GeassApp", geass.appSchema),
      ...ofGeass("GeassDatabase", geass.databaseSchema),
    ],
    projects: ofGeass("GeassProject", geass.projectSchema),
    organizations: ofGeass("GeassOrganization", geass.organizationSchema),
    clusters: ofGeass("GeassCluster", geass.clusterSchema),
    haReports: ofGeass("GeassHAReadiness", geass.haReportSchema),
    skipped: new Set([...unread].map(({ kind }) => kind)),
  };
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
  const type = `${groupOf(apiVersion)}/${kind}`;
  return [{ tree, type, kind, name: name[0] ?? name[1] ?? "(unnamed)" }];
}

function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}
