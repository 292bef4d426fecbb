// The fields of a pod's spec that bear on scheduling. Manifests are checked against this schema.
import { z } from "zod";
import { parseBytes } from "../units/quantity.js";
import { count, toggle } from "./fields.js";

const list = <T extends z.ZodType>(item: T) => z.array(item).nullish();

/** Kubernetes minds the case of these words. */
const oneOf = (...words: string[]) =>
  z.string().refine((word) => words.includes(word), {
    error: ({ input }) =>
      `${JSON.stringify(input)} is not one of ${words.filter(Boolean).join(", ")}`,
  });
const SET_OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist"];

const quantity = z
  .union([z.string(), z.number()], "must be a quantity such as 500m or 2Gi")
  .refine((value) => parseBytes(String(value).trim()) !== undefined, {
    error: ({ input }) => `${JSON.stringify(input)} is not a quantity such as 500m or 2Gi`,
  })
  .nullish();
export const quantities = z.record(z.string(), quantity).nullish();
const resources = z.object({ requests: quantities, limits: quantities }).nullish();
const port = z.object({
  containerPort: count.nullish(),
  hostPort: count.nullish(),
  hostIP: z.string().nullish(),
  protocol: oneOf("", "TCP", "UDP", "SCTP").nullish(),
});
const container = z.object({
  name: z.string().nullish(),
  resources,
  restartPolicy: z.string().nullish(),
  ports: list(port),
});
const requirement = z.object({
  key: z.string(),
  operator: oneOf(...SET_OPERATORS, "Gt", "Lt"),
  values: list(z.string()),
});
const term = z.object({ matchExpressions: list(requirement), matchFields: list(requirement) });
const required = z.object({ nodeSelectorTerms: list(term) }).nullish();
const nodeAffinity = z.object({ requiredDuringSchedulingIgnoredDuringExecution: required });
const expression = z.object({
  key: z.string(),
  operator: oneOf(...SET_OPERATORS),
  values: z.array(z.string()).optional(),
});
const labelSelector = z.object({
  matchLabels: z.record(z.string(), z.string()).optional(),
  matchExpressions: z.array(expression).optional(),
});
const podTerm = z.object({
  topologyKey: z.string().nullish(),
  labelSelector: labelSelector.nullish(),
  matchLabelKeys: list(z.string()),
  mismatchLabelKeys: list(z.string()),
  namespaces: list(z.string()),
  namespaceSelector: labelSelector.nullish(),
});
const podAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: list(podTerm),
  preferredDuringSchedulingIgnoredDuringExecution: list(z.object({ podAffinityTerm: podTerm })),
});
const inclusionPolicy = oneOf("Honor", "Ignore").nullish();
const spreadConstraint = z.object({
  topologyKey: z.string(),
  maxSkew: count,
  minDomains: count.nullish(),
  whenUnsatisfiable: oneOf("DoNotSchedule", "ScheduleAnyway"),
  labelSelector: labelSelector.nullish(),
  matchLabelKeys: list(z.string()),
  nodeAffinityPolicy: inclusionPolicy,
  nodeTaintsPolicy: inclusionPolicy,
});
/** Its other key names the kind of volume. */
const volume = z.looseObject({
  name: z.string().nullish(),
  emptyDir: z.object({ medium: z.string().nullish() }).nullish(),
  persistentVolumeClaim: z.object({ claimName: z.string() }).nullish(),
});
const toleration = z.object({
  key: z.string().nullish(),
  operator: oneOf("", "Equal", "Exists", "Gt", "Lt").nullish(),
  value: z.string().nullish(),
  effect: oneOf("", "NoSchedule", "PreferNoSchedule", "NoExecute").nullish(),
});
export const podSpec = z.object({
  containers: list(container),
  initContainers: list(container),
  resources,
  overhead: quantities,
  nodeSelector: z.record(z.string(), z.string()).nullish(),
  affinity: z
    .object({
      nodeAffinity: nodeAffinity.nullish(),
      podAffinity: podAffinity.nullish(),
      podAntiAffinity: podAffinity.nullish(),
    })
    .nullish(),
  topologySpreadConstraints: list(spreadConstraint),
  tolerations: list(toleration),
  volumes: list(volume),
  schedulerName: z.string().nullish(),
  resourceClaims: list(z.unknown()),
  hostNetwork: toggle.nullish(),
  schedulingGates: list(z.unknown()),
});

export type PodSpec = z.infer<typeof podSpec>;
export type Container = z.infer<typeof container>;
export type NodeSelectorTerm = z.infer<typeof term>;
export type PodTerm = z.infer<typeof podTerm>;
