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

export const CORDON: Taint = {
  key: "node.kubernetes.io/unschedulable",
  value: "",
  effect: "NoSchedule",
};

export interface Resources {
  millicores: number;
  memoryBytes: number;
  storageBytes: number;
  /** By name, such as `hugepages-2Mi` (in bytes) or `example.com/dongle`. Left out if there are none. */
  extended?: Readonly<Record<string, number>>;
}

/** Extended resources have a domain in their name. Huge pages are counted in the same way. */
export function isExtendedResource(name: string): boolean {
  return name.includes("/") || name.startsWith("hugepages-");
}

/** To be spread into `Resources`. An amount of zero is the same as none. */
export function extendedResources(
  amounts: readonly (readonly [string, number])[],
): Pick<Resources, "extended"> | undefined {
  const present = amounts.filter(([, amount]) => amount !== 0);
  return present.length > 0 ? { extended: Object.fromEntries(present) } : undefined;
}

/** Resource by resource, where one that is left out counts as zero. */
export function combineResources(
  a: Resources,
  b: Resources,
  by: (a: number, b: number) => number,
): Resources {
  const combined = {
    millicores: by(a.millicores, b.millicores),
    memoryBytes: by(a.memoryBytes, b.memoryBytes),
    storageBytes: by(a.storageBytes, b.storageBytes),
  };
  if (!a.extended && !b.extended) return combined;
  const amounts = Object.keys({ ...a.extended, ...b.extended }).map(
    (name) => [name, by(a.extended?.[name] ?? 0, b.extended?.[name] ?? 0)] as const,
  );
  return { ...combined, ...extendedResources(amounts) };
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

/** High availability needs this many healthy nodes, so a cluster that has them keeps them. */
export const HEALTHY_FLOOR = 3;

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

/** The API server refuses a Node with two taints of one key and effect, so the last one wins. */
export function distinctTaints(taints: readonly Taint[]): Taint[] {
  return [...new Map(taints.map((taint) => [taintId(taint), taint])).values()];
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
  const sum = {
    millicores: total.millicores + each.millicores * count,
    memoryBytes: total.memoryBytes + each.memoryBytes * count,
    storageBytes: total.storageBytes + each.storageBytes * count,
    pods: total.pods + (each.pods ?? 1) * count,
  };
  if (!total.extended && !each.extended) return sum;
  return { ...sum, ...combineResources(total, each, (a, b) => a + b * count) };
}
