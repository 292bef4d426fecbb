// The built-in kinds that make pods, as a manifest states them.
import { z } from "zod";
import { ORDINAL, type PodTemplate } from "../model/pod.js";
import { count, listOf, optionalText, section, toggle } from "./fields.js";
import { podSpec } from "./pod-spec.js";
import { podTemplateOf } from "./pods.js";

export interface PodOwner {
  count: number;
  pod: PodTemplate;
  /** Why it needs no node now, as a word to put before its kind. */
  idle: string | undefined;
  /** The objects whose count includes this one's pods, the nearest first. */
  makers: { kind: string; name: string }[];
}

const labels = z.record(z.string(), z.string()).default({});
const reference = z.object({ kind: z.string(), name: z.string(), controller: toggle.optional() });
const metadata = section({
  name: optionalText,
  namespace: optionalText,
  labels,
  deletionTimestamp: optionalText,
  ownerReferences: listOf(reference),
});
const spec = podSpec.refine(({ containers }) => containers, {
  path: ["containers"],
  error: "is required",
});
const template = z.object({ metadata, spec });
const jobSpec = z.object({
  parallelism: count.default(1),
  completions: count.optional(),
  suspend: toggle.optional(),
  template,
});

type Metadata = z.infer<typeof metadata>;
type Pods = Pick<PodOwner, "count"> & { template: z.infer<typeof template>; idle?: string };

/** Other controllers, such as a Spark driver's pod, do not count the pods that they own. */
const MAKERS = new Set([
  "Deployment",
  "ReplicationController",
  "ReplicaSet",
  "StatefulSet",
  "DaemonSet",
  "CronJob",
  "Job",
]);

function ownerOf(own: Metadata, { count: pods, template: made, idle }: Pods): PodOwner {
  const place = { namespace: own.namespace ?? "default", labels: made.metadata.labels };
  const gated = made.spec.schedulingGates?.length ? "gated" : undefined;
  return {
    count: pods,
    pod: podTemplateOf(place, made.spec),
    idle: own.deletionTimestamp ? "terminating" : (idle ?? gated),
    makers: makersOf(own),
  };
}

function makersOf({ ownerReferences, labels: { "pod-template-hash": hash } }: Metadata) {
  const maker = ownerReferences.find(({ kind, controller }) => controller && MAKERS.has(kind));
  if (!maker) return [];
  // A list may leave out the ReplicaSet, whose name is its Deployment's and the hash.
  if (maker.kind !== "ReplicaSet" || !hash || !maker.name.endsWith(`-${hash}`)) return [maker];
  return [maker, { kind: "Deployment", name: maker.name.slice(0, -hash.length - 1) }];
}

function podsOfJob(job: z.infer<typeof jobSpec>, suspend = job.suspend): Pods {
  const pods = Math.min(job.parallelism, job.completions ?? Infinity);
  return { count: pods, template: job.template, idle: suspend ? "suspended" : undefined };
}

const pod = template.extend({ status: section({ phase: optionalText }) }).transform((it) => {
  const finished = it.status.phase === "Succeeded" || it.status.phase === "Failed";
  const bound = it.metadata.ownerReferences.some(
    ({ kind, controller }) => controller && (kind === "DaemonSet" || kind === "Node"),
  );
  const idle = finished ? "finished" : bound ? "DaemonSet or static" : undefined;
  return ownerOf(it.metadata, { count: 1, template: it, idle });
});

const replicated = z
  .object({ metadata, spec: z.object({ replicas: count.default(1), template }) })
  .transform((it) => ownerOf(it.metadata, { count: it.spec.replicas, template: it.spec.template }));

const statefulSet = z
  .object({
    metadata,
    spec: z.object({
      replicas: count.default(1),
      template,
      volumeClaimTemplates: listOf(z.object({ metadata })),
    }),
  })
  .transform(({ metadata: own, spec: { replicas, template: made, volumeClaimTemplates } }) => {
    const owner = ownerOf(own, { count: replicas, template: made });
    const claims = volumeClaimTemplates.map((it) => `${it.metadata.name}-${own.name}-${ORDINAL}`);
    return { ...owner, pod: { ...owner.pod, claims: [...owner.pod.claims, ...claims] } };
  });

const conditions = listOf(z.object({ type: z.string(), status: z.string() }));
const job = z
  .object({ metadata, spec: jobSpec, status: section({ conditions }) })
  .transform((it) => {
    const finished = it.status.conditions.some(
      ({ type, status }) => status === "True" && (type === "Complete" || type === "Failed"),
    );
    return ownerOf(it.metadata, { ...podsOfJob(it.spec), ...(finished && { idle: "finished" }) });
  });

const cronJob = z
  .object({
    metadata,
    spec: z.object({ suspend: toggle.optional(), jobTemplate: z.object({ spec: jobSpec }) }),
  })
  .transform(({ metadata: own, spec: { suspend, jobTemplate } }) =>
    ownerOf(own, podsOfJob(jobTemplate.spec, suspend || jobTemplate.spec.suspend)),
  );

/** By API group and kind. */
export const POD_OWNERS: ReadonlyMap<string, z.ZodType<PodOwner>> = new Map<
  string,
  z.ZodType<PodOwner>
>([
  ["/Pod", pod],
  ["/ReplicationController", replicated],
  ["apps/Deployment", replicated],
  ["apps/StatefulSet", statefulSet],
  ["apps/ReplicaSet", replicated],
  ["apps/DaemonSet", replicated],
  ["batch/Job", job],
  ["batch/CronJob", cronJob],
]);
