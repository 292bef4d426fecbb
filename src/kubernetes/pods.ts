import { z } from "zod";
import { HOSTNAME_LABEL } from "../model/names.js";
import { combineResources, type Labels, type Resources } from "../model/node.js";
import type {
  AntiAffinity,
  HostPort,
  Pod,
  PodNeeds,
  PodTemplate,
  Requirement,
} from "../model/pod.js";
import { parseBytes } from "../units/quantity.js";
import { count, toggle } from "./fields.js";
import { readyCondition, type Condition, type KubeObject, type LabelSelector } from "./objects.js";
import { resourcesOf } from "./resources.js";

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
const container = z.object({ resources, restartPolicy: z.string().nullish(), ports: list(port) });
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
const podAntiAffinity = z.object({ requiredDuringSchedulingIgnoredDuringExecution: list(podTerm) });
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
    .object({ nodeAffinity: nodeAffinity.nullish(), podAntiAffinity: podAntiAffinity.nullish() })
    .nullish(),
  tolerations: list(toleration),
  hostNetwork: toggle.nullish(),
  schedulingGates: list(z.unknown()),
});

type PodSpec = z.infer<typeof podSpec>;
type Container = z.infer<typeof container>;

export interface PodObject extends KubeObject {
  spec: PodSpec & {
    nodeName?: string;
    terminationGracePeriodSeconds?: number;
    volumes?: { name: string; persistentVolumeClaim?: { claimName: string }; ephemeral?: object }[];
  };
  status?: { phase?: string; conditions?: Condition[] };
}

export function podOf({ metadata, spec, status }: PodObject): Pod {
  const owner = metadata.ownerReferences?.find((reference) => reference.controller);
  return {
    name: metadata.name,
    uid: metadata.uid,
    createdAt: Date.parse(metadata.creationTimestamp),
    annotations: metadata.annotations ?? {},
    nodeName: spec.nodeName ?? "",
    phase: status?.phase ?? "Pending",
    ready: readyCondition(status)?.status === "True",
    gated: Boolean(spec.schedulingGates?.length),
    deletesAt: metadata.deletionTimestamp ? Date.parse(metadata.deletionTimestamp) : undefined,
    controller: owner && { kind: owner.kind, name: owner.name, uid: owner.uid },
    claims: (spec.volumes ?? []).flatMap((volume) =>
      volume.ephemeral
        ? `${metadata.name}-${volume.name}`
        : (volume.persistentVolumeClaim?.claimName ?? []),
    ),
    // Last: after a leading spread V8 makes a layout for each pod, which only a full collection frees.
    ...podTemplateOf({ namespace: metadata.namespace ?? "", labels: metadata.labels ?? {} }, spec),
  };
}

export function podTemplateOf(
  { namespace, labels }: Pick<PodTemplate, "namespace" | "labels">,
  spec: PodSpec,
): PodTemplate {
  return {
    namespace,
    labels,
    hostPorts: hostPortsOf(spec),
    antiAffinity: antiAffinityOf(spec, labels),
    summedRequests: summedRequests(spec),
    ...needsOf(spec),
  };
}

/** All must hold. */
export function requirementsOf(selector: LabelSelector): Requirement[] {
  const { matchLabels = {}, matchExpressions = [] } = selector;
  return [
    ...Object.entries(matchLabels).map(([key, is]) => ({ key, operator: "In", values: [is] })),
    ...matchExpressions.map(requirementOf),
  ];
}

function needsOf(spec: PodSpec): PodNeeds {
  const affinity = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return {
    requests: scheduledRequests(spec),
    nodeSelector: spec.nodeSelector ?? {},
    affinity: (affinity?.nodeSelectorTerms ?? []).map(({ matchExpressions, matchFields }) => [
      ...(matchExpressions ?? []).map(requirementOf),
      // The only field that can be matched is the Node's name, which its hostname label repeats.
      ...(matchFields ?? []).map((field) => requirementOf({ ...field, key: HOSTNAME_LABEL })),
    ]),
    tolerations: (spec.tolerations ?? []).map(({ key, operator, value, effect }) => ({
      key: key ?? "",
      operator: operator === "Exists" ? "Exists" : "Equal",
      value: value ?? "",
      effect: effect ?? "",
    })),
  };
}

function requirementOf({ key, operator, values }: z.infer<typeof requirement>): Requirement {
  return { key, operator, values: values ?? [] };
}

/** Most pods have no host port and no anti-affinity, and all of those share this list. */
const NONE: readonly never[] = [];

function hostPortsOf({ containers, initContainers, hostNetwork }: PodSpec): readonly HostPort[] {
  const sidecars = (initContainers ?? []).filter((init) => init.restartPolicy === "Always");
  const held: HostPort[] = [];
  for (const { ports } of [...(containers ?? []), ...sidecars]) {
    for (const { hostPort, containerPort, hostIP, protocol } of ports ?? NONE) {
      const number = hostPort || (hostNetwork && containerPort);
      const address = !hostIP || hostIP === "0.0.0.0" ? "" : hostIP;
      if (number) held.push({ port: number, protocol: protocol || "TCP", address });
    }
  }
  return held.length > 0 ? held : NONE;
}

function antiAffinityOf({ affinity }: PodSpec, labels: Labels): readonly AntiAffinity[] {
  const terms = affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (!terms) return NONE;
  const byOwnLabels = (operator: string, keys?: string[] | null): Requirement[] =>
    Object.entries(labels)
      .filter(([key]) => keys?.includes(key))
      .map(([key, value]) => ({ key, operator, values: [value] }));
  return terms.flatMap((it) => {
    if (it.topologyKey !== HOSTNAME_LABEL || !it.labelSelector) return [];
    return {
      selector: [
        ...requirementsOf(it.labelSelector),
        ...byOwnLabels("In", it.matchLabelKeys),
        ...byOwnLabels("NotIn", it.mismatchLabelKeys),
      ],
      namespaces: it.namespaces ?? NONE,
      namespaceSelector: it.namespaceSelector ? requirementsOf(it.namespaceSelector) : undefined,
    };
  });
}

function summedRequests(spec: PodSpec): Resources {
  const containers = [...(spec.containers ?? []), ...(spec.initContainers ?? [])];
  return containers.map(requestsOf).reduce(sum, amountsOf(spec.overhead));
}

function scheduledRequests(spec: PodSpec): Resources {
  let sidecars = amountsOf({});
  let largestStep = sidecars;
  for (const init of spec.initContainers ?? []) {
    const step = sum(sidecars, requestsOf(init));
    if (init.restartPolicy === "Always") sidecars = step;
    largestStep = combineResources(largestStep, step, Math.max);
  }
  const running = (spec.containers ?? []).map(requestsOf).reduce(sum, sidecars);
  const ofContainers = combineResources(running, largestStep, Math.max);
  // A request for the whole pod replaces the containers'. Its limit counts only if they have none.
  const candidates = [amountsOf(spec.resources?.requests), ofContainers, requestsOf(spec)];
  const requests = candidates.reduce((a, b) =>
    combineResources(a, b, (first, next) => first || next),
  );
  return sum(requests, amountsOf(spec.overhead));
}

/** A limit without a request is also the request. */
function requestsOf(holder: Pick<Container, "resources">): Resources {
  return amountsOf(holder.resources?.requests, holder.resources?.limits);
}

function amountsOf(given: PodSpec["overhead"], fallback?: PodSpec["overhead"]): Resources {
  const text = (name: string): string => String(given?.[name] ?? fallback?.[name] ?? "").trim();
  return resourcesOf(Object.keys({ ...fallback, ...given }), text);
}

function sum(a: Resources, b: Resources): Resources {
  return combineResources(a, b, (x, y) => x + y);
}
