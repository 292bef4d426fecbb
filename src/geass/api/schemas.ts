// Geass's objects, as far as the program reads them. Geass changes fast, so every field is optional.
import { z } from "zod";
import { count, listOf, optionalText, section, toggle } from "../../kubernetes/fields.js";
import { quantities } from "../../kubernetes/pod-spec.js";
import type { Resources } from "../../model/node.js";
import { MIB, parseBytes, parseMillicores } from "../../units/quantity.js";
import type { GeassCluster, Organization, Project } from "../rules/platform.js";
import { HA_INSTANCES, type Workload } from "../rules/workload.js";

export const GEASS_API = "geass.geass.dev/v1alpha1";

const NODE_PLACEMENT = "geass.dev/node-placement";
const DEPLOY_WORKFLOW = "geass.dev/deploy-workflow";
const PENDING_UPDATES = "geass.dev/pending-updates";
const LAST_DEPLOYED = "geass.dev/last-deployed";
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
const objectName = z.string("is required");
const metadata = section({ name: objectName });

const json = z.string().transform((text, context): unknown => {
  try {
    return JSON.parse(text);
  } catch {
    context.addIssue('must be JSON such as {"region":"eu","tags":["storage"]}');
    return z.NEVER;
  }
});
const recorded = json.pipe(
  z.object({ region, tags: listOf(z.string()), required: listOf(z.string()) }),
);

const common = {
  project: optionalText,
  deploy: section({ enabled: toggle.nullish() }),
  resources: section({ requests: quantities }),
  runOn: section({ tags }),
};

const appSpec = section({
  ...common,
  replicas: count.nullish(),
  autoscaling: section({ maxReplicas: count.nullish() }),
});

const databaseSpec = section({
  ...common,
  org: optionalText,
  engine: optionalText,
  placement: optionalText,
  instances: count.nullish(),
  highAvailability: toggle.nullish(),
  serverRegion: region,
});

/** The dashboard saves edits into the spec at once, and keeps the one that runs beside it. */
function annotationsOf<Spec>(spec: z.ZodType<Spec>) {
  return {
    [PENDING_UPDATES]: count.catch(0),
    [LAST_DEPLOYED]: json.pipe(spec).optional().catch(undefined),
  };
}

function withDeployed<Spec>(
  spec: Spec,
  annotations: { [PENDING_UPDATES]: number; [LAST_DEPLOYED]?: Spec },
  workloadOf: (spec: Spec) => Workload,
): Workload {
  const last = annotations[PENDING_UPDATES] > 0 ? annotations[LAST_DEPLOYED] : undefined;
  return { ...workloadOf(spec), lastDeployed: last && workloadOf(last) };
}

export const appSchema = z
  .object({
    metadata: section({ name: objectName, annotations: section(annotationsOf(appSpec)) }),
    spec: appSpec,
  })
  .transform(({ metadata: { name, annotations }, spec: saved }) =>
    withDeployed(saved, annotations, (spec) => ({
      kind: "GeassApp",
      name,
      project: spec.project ?? "",
      engine: undefined,
      draft: saved.deploy.enabled !== true,
      external: false,
      requests: requestsOf(spec.resources.requests, SMALL),
      replicas: spec.replicas ?? 1,
      maxReplicas: spec.autoscaling.maxReplicas ?? 0,
      highAvailability: false,
      tags: spec.runOn.tags,
    })),
  );

export const databaseSchema = z
  .object({
    metadata: section({
      name: objectName,
      annotations: section({
        ...annotationsOf(databaseSpec),
        [DEPLOY_WORKFLOW]: optionalText,
        [NODE_PLACEMENT]: recorded.optional(),
      }),
    }),
    spec: databaseSpec,
  })
  .transform(({ metadata: { name, annotations }, spec: saved }) =>
    withDeployed(saved, annotations, (spec) => ({
      kind: "GeassDatabase",
      name,
      project: spec.project ?? "",
      engine: spec.engine ?? "Postgres",
      // The operator writes `deploy: {}` to databases that run, so the block alone says nothing.
      draft: annotations[DEPLOY_WORKFLOW] === "true" && saved.deploy.enabled !== true,
      external: spec.placement === "External",
      requests: requestsOf(spec.resources.requests, spec.engine === "SQLite" ? SMALL : DATABASE),
      replicas: spec.instances ?? 1,
      maxReplicas: 0,
      highAvailability: spec.highAvailability === true || (spec.instances ?? 1) >= HA_INSTANCES,
      tags: spec.runOn.tags,
      shared: spec.project ? undefined : { region: spec.serverRegion, organization: spec.org },
      recorded: annotations[NODE_PLACEMENT],
    })),
  );

export const organizationSchema = z
  .object({ metadata, spec: section({ region, requiredTags: tags }) })
  .transform(({ metadata: { name }, spec }): Organization => ({ name, ...spec }));

export const projectSchema = z
  .object({
    metadata,
    spec: section({
      region,
      requiredTags: tags,
      org: optionalText,
      clusterRef: section({ name: optionalText }),
    }),
  })
  .transform(({ metadata: { name }, spec: { clusterRef, org, ...spec } }): Project => ({
    name,
    ...spec,
    organization: org,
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

/** The defaults stand in for both or for neither. */
function requestsOf(given: z.infer<typeof quantities>, defaults: typeof SMALL): Resources {
  const millicores = parseMillicores(String(given?.cpu ?? "").trim());
  const memoryBytes = parseBytes(String(given?.memory ?? "").trim());
  if (millicores === undefined && memoryBytes === undefined)
    return { ...defaults, storageBytes: 0 };
  return { millicores: millicores ?? 0, memoryBytes: memoryBytes ?? 0, storageBytes: 0 };
}
