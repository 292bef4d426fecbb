// Geass's objects, as far as the program reads them. Geass changes fast, so every field is optional.
import { z } from "zod";
import { count, listOf, optionalText, section, toggle } from "../../kubernetes/fields.js";
import { quantities } from "../../kubernetes/pods.js";
import type { Resources } from "../../model/node.js";
import { MIB, parseBytes, parseMillicores } from "../../units/quantity.js";
import type { GeassCluster, Organization, Project } from "../rules/platform.js";
import type { Workload } from "../rules/workload.js";

export const GEASS_API = "geass.geass.dev/v1alpha1";

const PLACEMENT_ANNOTATION = "geass.dev/node-placement";
const SMALL = { millicores: 100, memoryBytes: 128 * MIB };
const DATABASE = { millicores: 250, memoryBytes: 512 * MIB };

const NAME = /^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$/;
const NAME_RULE =
  "must be up to 40 lowercase letters, digits and hyphens, with no hyphen at an end";
const tags = listOf(z.string().regex(NAME, NAME_RULE)).refine(
  (all) => all.length <= 8,
  "can have at most 8 tags",
);
const region = optionalText.refine((text) => text === undefined || NAME.test(text), NAME_RULE);
const metadata = section({ name: z.string("is required") });

const recorded = z
  .string()
  .transform((text, context): unknown => {
    try {
      return JSON.parse(text);
    } catch {
      context.addIssue('must be JSON such as {"region":"eu","tags":["storage"]}');
      return z.NEVER;
    }
  })
  .pipe(z.object({ region, tags: listOf(z.string()), required: listOf(z.string()) }));

const common = {
  project: optionalText,
  deploy: z.object({ enabled: toggle.nullish() }).nullish(),
  resources: section({ requests: quantities }),
  runOn: section({ tags }),
};

export const appSchema = z
  .object({
    metadata,
    spec: section({
      ...common,
      replicas: count.nullish(),
      autoscaling: section({ maxReplicas: count.nullish() }),
    }),
  })
  .transform(({ metadata: { name }, spec }): Workload => ({
    kind: "GeassApp",
    name,
    project: spec.project ?? "",
    engine: undefined,
    draft: spec.deploy?.enabled !== true,
    external: false,
    requests: requestsOf(spec.resources.requests, SMALL),
    replicas: spec.replicas ?? 1,
    maxReplicas: spec.autoscaling.maxReplicas ?? 0,
    highAvailability: false,
    tags: spec.runOn.tags,
    serverRegion: undefined,
    recorded: undefined,
  }));

export const databaseSchema = z
  .object({
    metadata: section({
      name: z.string("is required"),
      annotations: section({ [PLACEMENT_ANNOTATION]: recorded.optional() }),
    }),
    spec: section({
      ...common,
      engine: optionalText,
      placement: optionalText,
      instances: count.nullish(),
      highAvailability: toggle.nullish(),
      serverRegion: region,
    }),
  })
  .transform(({ metadata: { name, annotations }, spec }): Workload => ({
    kind: "GeassDatabase",
    name,
    project: spec.project ?? "",
    engine: spec.engine ?? "Postgres",
    // Older versions of Geass have no drafts of databases, and no such block.
    draft: Boolean(spec.deploy) && spec.deploy?.enabled !== true,
    external: spec.placement === "External",
    requests: requestsOf(spec.resources.requests, spec.engine === "SQLite" ? SMALL : DATABASE),
    replicas: spec.instances ?? 1,
    maxReplicas: 0,
    highAvailability: spec.highAvailability ?? false,
    tags: spec.runOn.tags,
    serverRegion: spec.serverRegion,
    recorded: annotations[PLACEMENT_ANNOTATION],
  }));

export const organizationSchema = z
  .object({ metadata, spec: section({ region, requiredTags: tags }) })
  .transform(({ metadata: { name }, spec }): Organization => ({ name, ...spec }));

export const projectSchema = z
  .object({
    metadata,
    spec: section({
      region,
      requiredTags: tags,
      organization: optionalText,
      clusterRef: section({ name: optionalText }),
    }),
  })
  .transform(({ metadata: { name }, spec: { clusterRef, ...spec } }): Project => ({
    name,
    ...spec,
    cluster: clusterRef.name,
  }));

export const clusterSchema = z
  .object({
    metadata,
    spec: section({ defaultRegion: region }),
    status: section({ conditions: listOf(z.object({ type: z.string(), status: z.string() })) }),
  })
  .transform(({ metadata: { name }, spec, status }): GeassCluster => {
    const holds = (type: string): boolean =>
      status.conditions.some((it) => it.type === type && it.status === "True");
    return { name, ...spec, ready: holds("Ready"), addonsReady: holds("AddonsReady") };
  });

export const haReportSchema = z
  .object({ metadata, spec: section({ clusterRef: optionalText }) })
  .transform(({ metadata: { name }, spec }) => ({ name, ...spec }));

function requestsOf(given: z.infer<typeof quantities>, defaults: typeof SMALL): Resources {
  return {
    millicores: parseMillicores(String(given?.cpu ?? "").trim()) ?? defaults.millicores,
    memoryBytes: parseBytes(String(given?.memory ?? "").trim()) ?? defaults.memoryBytes,
    storageBytes: 0,
  };
}
