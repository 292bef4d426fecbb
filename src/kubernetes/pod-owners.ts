// The built-in kinds that make pods, as a manifest states them.
import { z } from "zod";
import { HOSTNAME_LABEL } from "../placement/names.js";
import { meets, type PodNeeds } from "../placement/pod.js";
import { count, listOf, section } from "./fields.js";
import { podNeedsOf, podSpec, requirementsOf } from "./pods.js";

export interface PodSet {
  count: number;
  needs: PodNeeds;
  onePerNode: boolean;
}

const labels = z.record(z.string(), z.string()).optional();
const expression = z.object({ key: z.string(), operator: z.string(), values: listOf(z.string()) });
const selector = z.object({ matchLabels: labels, matchExpressions: listOf(expression) });
const term = z.object({ topologyKey: z.string().optional(), labelSelector: selector.optional() });

const repulsion = z.object({
  metadata: section({ labels }),
  spec: z.object({
    containers: z.array(z.object({ ports: listOf(z.object({ hostPort: count.optional() })) }), {
      error: ({ input }) => (input === undefined ? "is required" : undefined),
    }),
    affinity: section({
      podAntiAffinity: section({ requiredDuringSchedulingIgnoredDuringExecution: listOf(term) }),
    }),
  }),
});

/** Two readings of one pod: what it asks of a node, and whether it shuns its own kind. */
const template = z.unknown().transform((pod, context): Omit<PodSet, "count"> => {
  const asked = z.object({ spec: podSpec }).safeParse(pod);
  const shunned = asked.success ? repulsion.safeParse(pod) : asked;
  if (asked.success && shunned.success) {
    return { needs: podNeedsOf(asked.data.spec), onePerNode: shunsItself(shunned.data) };
  }
  for (const { path, message } of shunned.error?.issues ?? []) {
    context.addIssue({ code: "custom", path, message });
  }
  return z.NEVER;
});

function shunsItself({ metadata, spec }: z.infer<typeof repulsion>): boolean {
  const terms = spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution;
  return (
    spec.containers.some(({ ports }) => ports.some(({ hostPort }) => hostPort)) ||
    terms.some(
      ({ topologyKey, labelSelector }) =>
        topologyKey === HOSTNAME_LABEL &&
        labelSelector !== undefined &&
        requirementsOf(labelSelector).every((it) => meets(metadata.labels ?? {}, it)),
    )
  );
}

const replicated = z
  .object({ spec: z.object({ replicas: count.default(1), template }) })
  .transform(({ spec }): PodSet => ({ ...spec.template, count: spec.replicas }));

const job = z
  .object({
    spec: z.object({ parallelism: count.default(1), completions: count.optional(), template }),
  })
  .transform(({ spec }): PodSet => {
    return { ...spec.template, count: Math.min(spec.parallelism, spec.completions ?? Infinity) };
  });

/** By API group and kind. */
export const POD_OWNERS: ReadonlyMap<string, z.ZodType<PodSet>> = new Map<
  string,
  z.ZodType<PodSet>
>([
  ["/Pod", template.transform((pod) => ({ ...pod, count: 1 }))],
  ["apps/Deployment", replicated],
  ["apps/StatefulSet", replicated],
  ["apps/ReplicaSet", replicated],
  ["apps/DaemonSet", replicated],
  ["batch/Job", job],
  [
    "batch/CronJob",
    z.object({ spec: z.object({ jobTemplate: job }) }).transform(({ spec }) => spec.jobTemplate),
  ],
]);
