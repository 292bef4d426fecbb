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

/** A required pod anti-affinity by host name. With no namespace given, it means the pod's own. */
export interface AntiAffinity {
  selector: readonly Requirement[];
  namespaces: readonly string[];
  namespaceSelector: readonly Requirement[] | undefined;
}

/** What decides whether a pod may share a node with another. */
export interface Tenant {
  namespace: string;
  labels: Labels;
  hostPorts: readonly HostPort[];
  antiAffinity: readonly AntiAffinity[];
}

/** What is known of a pod before it exists. */
export interface PodTemplate extends PodNeeds, Tenant {
  /** As Geass counts: containers, every init container and overhead, all added up. */
  summedRequests: Resources;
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
  phase: string;
  ready: boolean;
  /** It has scheduling gates, so neither the scheduler nor CA looks at it. */
  gated: boolean;
  /** When the grace period of a terminating pod ends. */
  deletesAt: number | undefined;
  controller: { kind: string; name: string; uid: string } | undefined;
  /** The names of its PersistentVolumeClaims. */
  claims: readonly string[];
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
      return Number(value) > Number(values[0]);
    case "Lt":
      return Number(value) < Number(values[0]);
    default:
      return false;
  }
}
