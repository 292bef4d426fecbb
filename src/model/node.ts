export type Labels = Readonly<Record<string, string>>;

export type TaintEffect = "NoSchedule" | "PreferNoSchedule" | "NoExecute";

export interface Taint {
  key: string;
  /** Empty when the taint has none. */
  value: string;
  effect: TaintEffect;
  /** Kubernetes sets it on NoExecute taints; it must survive our writes. */
  timeAdded?: string;
}

export interface Resources {
  millicores: number;
  memoryBytes: number;
  storageBytes: number;
}

export interface NodeResources extends Resources {
  pods: number;
}

/** What scheduling needs to know of a node, real or still a template. */
export interface NodeShape {
  labels: Labels;
  taints: readonly Taint[];
  capacity: NodeResources;
  allocatable: NodeResources;
}

/** The fields of a Kubernetes Node that the program reads. */
export interface Node extends NodeShape {
  name: string;
  uid: string;
  resourceVersion: string;
  createdAt: number;
  /** Empty until set. */
  providerID: string;
  annotations: Labels;
  cordoned: boolean;
  /** The Ready condition's status; undefined when the Node has no such condition yet. */
  ready: boolean | undefined;
  /** When `ready` last changed, or when the Node was made. */
  readyChangedAt: number;
  kubeletVersion: string;
  osImage: string;
}

export function isHealthy(node: Node): boolean {
  return node.ready === true && !node.cordoned;
}

export function hasTaint(node: Pick<NodeShape, "taints">, key: string): boolean {
  return node.taints.some((taint) => taint.key === key);
}

/** A Node holds one taint for each key and effect. */
export function taintId({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}

/** As kubectl writes it: `key=value:Effect`. */
export function taintText({ key, value, effect }: Taint): string {
  return `${key}${value && `=${value}`}:${effect}`;
}

/** Whether it keeps off the pods that do not tolerate it. */
export function barsPods({ effect }: Taint): boolean {
  return effect !== "PreferNoSchedule";
}

export const NO_RESOURCES: NodeResources = {
  millicores: 0,
  memoryBytes: 0,
  storageBytes: 0,
  pods: 0,
};

/** Requests without a number of pods are those of one pod. A negative count takes away. */
export function addResources(
  total: NodeResources,
  each: Resources & { pods?: number },
  count = 1,
): NodeResources {
  return {
    millicores: total.millicores + each.millicores * count,
    memoryBytes: total.memoryBytes + each.memoryBytes * count,
    storageBytes: total.storageBytes + each.storageBytes * count,
    pods: total.pods + (each.pods ?? 1) * count,
  };
}
