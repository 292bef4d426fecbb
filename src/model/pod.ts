import type { Labels, Resources } from "./node.js";

/** Fields that Kubernetes leaves out are empty strings. */
export interface Toleration {
  key: string;
  operator: "Exists" | "Equal";
  value: string;
  effect: string;
}

/** One term of a label selector or of a node affinity. */
export interface Requirement {
  key: string;
  operator: string;
  values: readonly string[];
}

/** The key of a requirement on a Node's name, the only field that a node affinity can match. */
export const NODE_NAME_FIELD = "metadata.name";

/** Stands for the replica's number in the claims of a StatefulSet's template. */
export const ORDINAL = "<ordinal>";

export const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";

/** What a pod asks of a node. */
export interface PodNeeds {
  /** As the scheduler counts: containers and sidecars, or the largest init step, plus overhead. */
  requests: Resources;
  nodeSelector: Labels;
  /** Required node affinity: any one of the terms must hold, with all of its requirements. */
  affinity: readonly (readonly Requirement[])[];
  tolerations: readonly Toleration[];
}

export interface HostPort {
  port: number;
  protocol: string;
  /** Empty for every address of the node. */
  address: string;
}

/** Some pods. With no namespace given, it means that of the pod which states it. */
export interface PodSelector {
  /** All must hold. Undefined selects no pod. */
  selector: readonly Requirement[] | undefined;
  namespaces: readonly string[];
  namespaceSelector: readonly Requirement[] | undefined;
}

export interface PodAffinityTerm extends PodSelector {
  topologyKey: string;
  required: boolean;
}

export interface SpreadConstraint {
  /** Of pods in its own namespace. All must hold. Undefined selects no pod. */
  selector: readonly Requirement[] | undefined;
  topologyKey: string;
  maxSkew: number;
  minDomains: number;
  /** Whether to leave out the nodes that the pod does not select, or does not tolerate. */
  honorsAffinity: boolean;
  honorsTaints: boolean;
  required: boolean;
}

/** What a PersistentVolumeClaim asks of a node. */
export interface Volume {
  claim: string;
  /** The nodes that can reach it, as terms of a node affinity. */
  affinity: PodNeeds["affinity"];
  /** How many volumes its driver attaches to one node, if there is a limit. */
  limit: number | undefined;
}

/** What is known of a pod before it exists. */
export interface PodTemplate extends PodNeeds {
  namespace: string;
  labels: Labels;
  /** As Geass counts: containers, every init container and overhead, all added up. */
  summedRequests: Resources;
  hostPorts: readonly HostPort[];
  /** The required terms only. */
  podAffinity: readonly PodAffinityTerm[];
  antiAffinity: readonly PodAffinityTerm[];
  spread: readonly SpreadConstraint[];
  /** The names of its PersistentVolumeClaims. */
  claims: readonly string[];
  /** One for each claim that has been looked up. Until all are, the pod fits nowhere. */
  volumes: readonly Volume[];
  /** Why we cannot tell where the scheduler would put it. */
  unmodelled: string | undefined;
}

/** A pod that has no labels, and asks for nothing else. */
export function plainPod(needs: PodNeeds): PodTemplate {
  return {
    namespace: "",
    labels: {},
    summedRequests: needs.requests,
    hostPorts: [],
    podAffinity: [],
    antiAffinity: [],
    spread: [],
    claims: [],
    volumes: [],
    unmodelled: undefined,
    ...needs,
  };
}

/** A DaemonSet, as the pod that it would put on a new node. */
export interface Daemon extends PodTemplate {
  name: string;
}

/** The fields of a Kubernetes Pod that the program reads. */
export interface Pod extends PodTemplate {
  name: string;
  uid: string;
  createdAt: number;
  annotations: Labels;
  /** Empty until scheduled. */
  nodeName: string;
  /** Where the scheduler keeps room for it until then. */
  nominatedNodeName: string | undefined;
  preemptionPolicy: string | undefined;
  phase: string;
  ready: boolean;
  /** It has scheduling gates, so neither the scheduler nor CA looks at it. */
  gated: boolean;
  /** The names of its volumes whose data is on the node's disk. */
  localVolumes: readonly string[];
  /** When the grace period of a terminating pod ends. */
  deletesAt: number | undefined;
  controller: { kind: string; name: string; uid: string } | undefined;
}

export function isFinished(pod: Pod): boolean {
  return pod.phase === "Succeeded" || pod.phase === "Failed";
}

/** DaemonSet and static pods belong to their node, and go when it goes. */
export function staysWithNode(pod: Pod): boolean {
  return pod.controller?.kind === "DaemonSet" || "kubernetes.io/config.mirror" in pod.annotations;
}

/** A pod that a drain has to see off before its server may be deleted. */
export function isWorkload(pod: Pod): boolean {
  return !isFinished(pod) && !staysWithNode(pod);
}

/** A pod that the scheduler is trying to place, and that CA would buy for. */
export function awaitsNode(pod: Pod): boolean {
  return pod.nodeName === "" && isWorkload(pod) && !pod.gated && pod.deletesAt === undefined;
}

export function meets(labels: Labels, { key, operator, values }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
      return integerOf(value) > integerOf(values[0]);
    case "Lt":
      return integerOf(value) < integerOf(values[0]);
    default:
      return false;
  }
}

/** Kubernetes compares whole decimal numbers only, and anything else matches nothing. */
function integerOf(text = ""): number {
  return /^[+-]?\d+$/.test(text) ? Number(text) : NaN;
}
