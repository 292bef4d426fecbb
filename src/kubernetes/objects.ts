// Kubernetes objects as the API server sends them, as far as the program reads them.
import type { Labels, TaintEffect } from "../model/node.js";

export interface Metadata {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  generation?: number;
  deletionTimestamp?: string;
  labels?: Labels;
  annotations?: Labels;
  ownerReferences?: { kind: string; name: string; uid: string; controller?: boolean }[];
}

export interface KubeObject {
  metadata: Metadata;
}

export interface Condition {
  type: string;
  status: string;
  lastTransitionTime?: string;
  message?: string;
}

export interface TaintObject {
  key: string;
  value?: string;
  effect: TaintEffect;
  timeAdded?: string;
}

export interface NodeObject extends KubeObject {
  spec?: { providerID?: string; unschedulable?: boolean; taints?: TaintObject[] };
  status?: {
    capacity?: Labels;
    allocatable?: Labels;
    conditions?: Condition[];
    nodeInfo?: { kubeletVersion?: string; osImage?: string };
  };
}

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface BudgetObject extends KubeObject {
  spec?: {
    selector?: LabelSelector;
    minAvailable?: number | string;
    maxUnavailable?: number | string;
  };
  status?: { disruptionsAllowed?: number };
}

/** The name of our ConfigMap and of our Lease. */
export const OBJECT_NAME = "hetzner-autoscaler";

export const NODES = "/api/v1/nodes";
export const PODS = "/api/v1/pods";
export const BUDGETS = "/apis/policy/v1/poddisruptionbudgets";

export function nodePath(name: string): string {
  return `${NODES}/${encodeURIComponent(name)}`;
}

/** A namespace's collection, such as `pods`, or one object in it. */
export function namespacedPath(
  apiVersion: string,
  namespace: string,
  resource: string,
  name?: string,
): string {
  const parts = [namespace, resource, ...(name === undefined ? [] : [name])];
  const root = apiVersion === "v1" ? "api" : "apis";
  return `/${root}/${apiVersion}/namespaces/${parts.map(encodeURIComponent).join("/")}`;
}

export function readyCondition(status?: { conditions?: Condition[] }): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === "Ready");
}

/** A Lease's times must have exactly six decimals. */
export function microTime(at: number): string {
  return new Date(at).toISOString().replace("Z", "000Z");
}

/** Versions of one resource are decimal numbers of any length. */
export function isLater(version: string, other: string): boolean {
  return version.length === other.length ? version > other : version.length > other.length;
}
