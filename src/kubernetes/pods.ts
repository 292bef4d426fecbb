import { combineResources, type Labels, type Resources } from "../model/node.js";
import {
  NAMESPACE_NAME_LABEL,
  type HostPort,
  type Pod,
  type PodAffinityTerm,
  type PodNeeds,
  type PodTemplate,
  type Requirement,
  type SpreadConstraint,
} from "../model/pod.js";
import { readyCondition, type Condition, type KubeObject, type LabelSelector } from "./objects.js";
import type { Container, NodeSelectorTerm, PodSpec, PodTerm } from "./pod-spec.js";
import { resourcesOf } from "./resources.js";

export interface PodObject extends KubeObject {
  spec: PodSpec & {
    nodeName?: string;
    preemptionPolicy?: string;
    terminationGracePeriodSeconds?: number;
  };
  status?: {
    phase?: string;
    nominatedNodeName?: string;
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

/** Most of a pod's lists are empty, and all of those share this one. */
const NONE: readonly never[] = [];

/** The scheduler has rules of its own for these kinds of volume. */
const UNMODELLED_VOLUMES = [
  "awsElasticBlockStore",
  "azureDisk",
  "cinder",
  "gcePersistentDisk",
  "iscsi",
  "portworxVolume",
  "rbd",
  "vsphereVolume",
];

export function podOf({ metadata, spec, status }: PodObject): Pod {
  const owner = metadata.ownerReferences?.find((reference) => reference.controller);
  return {
    name: metadata.name,
    uid: metadata.uid,
    createdAt: Date.parse(metadata.creationTimestamp),
    annotations: metadata.annotations ?? {},
    nodeName: spec.nodeName ?? "",
    nominatedNodeName: status?.nominatedNodeName,
    preemptionPolicy: spec.preemptionPolicy,
    phase: status?.phase ?? "Pending",
    ready: readyCondition(status)?.status === "True",
    gated: Boolean(spec.schedulingGates?.length),
    localVolumes: mapped(spec.volumes?.filter(isLocal), ({ name }) => name ?? ""),
    deletesAt: metadata.deletionTimestamp ? Date.parse(metadata.deletionTimestamp) : undefined,
    controller: owner && { kind: owner.kind, name: owner.name, uid: owner.uid },
    // Last: after a leading spread V8 makes a layout for each pod, which only a full collection frees.
    ...podTemplateOf(
      { name: metadata.name, namespace: metadata.namespace ?? "", labels: metadata.labels ?? {} },
      spec,
      status,
    ),
  };
}

export function podTemplateOf(
  { name = "", namespace, labels }: Pick<PodTemplate, "namespace" | "labels"> & { name?: string },
  spec: PodSpec,
  status?: PodObject["status"],
): PodTemplate {
  const { nodeAffinity, podAffinity, podAntiAffinity } = spec.affinity ?? {};
  const termOf = (required: boolean) => (term: PodTerm) => affinityTermOf(term, labels, required);
  const attracting = mapped(
    podAffinity?.requiredDuringSchedulingIgnoredDuringExecution,
    termOf(true),
  );
  const repelling = [
    ...mapped(podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution, termOf(true)),
    ...mapped(podAntiAffinity?.preferredDuringSchedulingIgnoredDuringExecution, (it) =>
      termOf(false)(it.podAffinityTerm),
    ),
  ];
  const claims = (spec.volumes ?? NONE).flatMap((volume) =>
    volume.ephemeral ? `${name}-${volume.name}` : (volume.persistentVolumeClaim?.claimName ?? []),
  );
  const statuses = [
    ...(status?.containerStatuses ?? NONE),
    ...(status?.initContainerStatuses ?? NONE),
  ];
  return {
    namespace,
    labels,
    requests: scheduledRequests(spec, statuses),
    summedRequests: summedRequests(spec),
    nodeSelector: spec.nodeSelector ?? {},
    affinity: nodeTermsOf(
      nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
    ),
    tolerations: mapped(spec.tolerations, ({ key, operator, value, effect }) => ({
      key: key ?? "",
      operator: operator === "Exists" ? "Exists" : "Equal",
      value: value ?? "",
      effect: effect ?? "",
    })),
    hostPorts: hostPortsOf(spec),
    podAffinity: attracting,
    antiAffinity: repelling.length > 0 ? repelling : NONE,
    spread: spreadOf(spec, labels),
    claims: claims.length > 0 ? claims : NONE,
    volumes: NONE,
    unmodelled: unmodelledIn(spec, attracting),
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

export function nodeTermsOf(
  terms: readonly NodeSelectorTerm[] | null | undefined,
): PodNeeds["affinity"] {
  return mapped(terms, ({ matchExpressions, matchFields }) =>
    [...(matchExpressions ?? NONE), ...(matchFields ?? NONE)].map(requirementOf),
  );
}

function requirementOf(given: {
  key: string;
  operator: string;
  values?: string[] | null;
}): Requirement {
  return { key: given.key, operator: given.operator, values: given.values ?? NONE };
}

function isLocal({ hostPath, emptyDir }: NonNullable<PodSpec["volumes"]>[number]): boolean {
  return Boolean(hostPath ?? (emptyDir && emptyDir.medium !== "Memory"));
}

function mapped<T, U>(items: readonly T[] | null | undefined, to: (item: T) => U): readonly U[] {
  return items?.length ? items.map(to) : NONE;
}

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

function affinityTermOf(term: PodTerm, labels: Labels, required: boolean): PodAffinityTerm {
  return {
    selector: selectorOf(term, labels),
    namespaces: term.namespaces ?? NONE,
    namespaceSelector: term.namespaceSelector ? requirementsOf(term.namespaceSelector) : undefined,
    topologyKey: term.topologyKey ?? "",
    required,
  };
}

function spreadOf(spec: PodSpec, labels: Labels): readonly SpreadConstraint[] {
  return mapped(spec.topologySpreadConstraints, (it) => ({
    selector: selectorOf(it, labels),
    topologyKey: it.topologyKey,
    maxSkew: it.maxSkew,
    minDomains: it.minDomains ?? 1,
    honorsAffinity: it.nodeAffinityPolicy !== "Ignore",
    honorsTaints: it.nodeTaintsPolicy === "Honor",
    required: it.whenUnsatisfiable === "DoNotSchedule",
  }));
}

function selectorOf(term: PodTerm, labels: Labels): Requirement[] | undefined {
  if (!term.labelSelector) return undefined;
  const byOwnLabels = (operator: string, keys?: string[] | null): Requirement[] =>
    Object.entries(labels)
      .filter(([key]) => keys?.includes(key))
      .map(([key, value]) => ({ key, operator, values: [value] }));
  return [
    ...requirementsOf(term.labelSelector),
    ...byOwnLabels("In", term.matchLabelKeys),
    ...byOwnLabels("NotIn", term.mismatchLabelKeys),
  ];
}

function unmodelledIn(spec: PodSpec, podAffinity: readonly PodAffinityTerm[]): string | undefined {
  const { schedulerName, resourceClaims, tolerations, volumes } = spec;
  if (schedulerName && schedulerName !== "default-scheduler")
    return `it is placed by the scheduler ${schedulerName}`;
  if (resourceClaims?.length) return "it has resource claims";
  if (tolerations?.some(({ operator }) => operator === "Gt" || operator === "Lt")) {
    return "it has a toleration that compares numbers";
  }
  if (
    podAffinity.some((it) => it.namespaceSelector?.some(({ key }) => key !== NAMESPACE_NAME_LABEL))
  ) {
    return "its pod affinity selects namespaces by their labels";
  }
  const kind = volumes && UNMODELLED_VOLUMES.find((it) => volumes.some((volume) => volume[it]));
  return kind ? `it has a volume of the kind ${kind}` : undefined;
}

interface ContainerStatus extends Pick<Container, "name" | "resources"> {
  allocatedResources?: PodSpec["overhead"];
}

export function summedRequests(spec: PodSpec): Resources {
  const containers = [...(spec.containers ?? []), ...(spec.initContainers ?? [])];
  return containers.map(requestsOf).reduce(sum, amountsOf(spec.overhead));
}

function scheduledRequests(spec: PodSpec, statuses: readonly ContainerStatus[]): Resources {
  // While a pod is resized in place, it holds the larger of the old and the new size.
  const heldBy = (container: Container): Resources => {
    const status = statuses.find(({ name }) => name === container.name);
    if (!status) return requestsOf(container);
    const sizes = [status.resources?.requests, status.allocatedResources].map((it) =>
      amountsOf(it),
    );
    return sizes.reduce((a, b) => combineResources(a, b, Math.max), requestsOf(container));
  };
  let sidecars = amountsOf({});
  let largestStep = sidecars;
  for (const init of spec.initContainers ?? []) {
    const step = sum(sidecars, heldBy(init));
    if (init.restartPolicy === "Always") sidecars = step;
    largestStep = combineResources(largestStep, step, Math.max);
  }
  const running = (spec.containers ?? []).map(heldBy).reduce(sum, sidecars);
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
