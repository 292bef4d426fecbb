import type { Labels, Node, Taint } from "../model/node.js";
import type { Pod, Requirement } from "../model/pod.js";

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
  uid?: string;
}

/** In labels and annotations, null removes a key. Taints replace the whole list. */
export interface NodeChange {
  labels?: Readonly<Record<string, string | null>>;
  annotations?: Readonly<Record<string, string | null>>;
  taints?: readonly Taint[];
  cordoned?: boolean;
  providerID?: string;
}

export interface DisruptionBudget {
  name: string;
  namespace: string;
  /** All must hold. Undefined selects no pod. */
  selector: readonly Requirement[] | undefined;
  disruptionsAllowed: number;
}

export interface ClusterEvent {
  subject: ObjectRef;
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

/** The cluster's Nodes, kept current by a watch. */
export interface NodeCache {
  /** Resolves after the first whole list. */
  readonly synced: Promise<void>;
  readonly nodes: ReadonlyMap<string, Node>;
  /** When the API server last confirmed the cache: by a list, an event, a bookmark or a new watch. */
  readonly confirmedAt: number;
  /** Not called for a heartbeat that changes no field we read. Returns a function that unsubscribes. */
  onChange(listener: (name: string) => void): () => void;
}

/** What the provider needs of Kubernetes. Every call has a deadline. */
export interface Cluster {
  /** The UID of the kube-system namespace. */
  identity(): Promise<string>;
  /** The API server's version, such as `v1.34.3`. */
  version(): Promise<string>;

  /** Watches until the signal aborts, through resets, silence and 410. */
  watchNodes(signal: AbortSignal): NodeCache;
  listNodes(): Promise<Node[]>;
  getNode(name: string): Promise<Node | undefined>;
  /** One write, made only if the Node is still as given. Undefined if it has changed or gone. */
  changeNode(node: Node, change: NodeChange): Promise<Node | undefined>;
  /** Only this very Node, not a later one of its name. Deleting what is gone succeeds. */
  deleteNode(node: Node): Promise<void>;

  podsOn(nodeName: string): Promise<Pod[]>;
  /** Pending pods that have no node. */
  unscheduledPods(): Promise<Pod[]>;
  /** Every pod, a page at a time, so that a large cluster is never in memory at once. */
  allPods(): AsyncIterable<Pod>;
  /** Through the eviction API. A pod that is gone counts as evicted. */
  evict(pod: Pod): Promise<{ evicted: true } | { evicted: false; reason: string }>;
  /** Undefined clears it. Nothing is written if the pod has since been bound, replaced or nominated. */
  nominate(pod: Pod, nodeName: string | undefined): Promise<void>;
  /** Undefined removes it. Nothing is written if the pod has since been replaced. */
  setDeletionCost(pod: Pod, cost: string | undefined): Promise<void>;
  disruptionBudgets(): Promise<DisruptionBudget[]>;
  /** `volume` is a PersistentVolume's name. */
  volumeAttachments(): Promise<{ nodeName: string; volume: string }[]>;
  volumeOfClaim(namespace: string, claim: string): Promise<string | undefined>;

  recordEvent(event: ClusterEvent): Promise<void>;
  /** The data of the provider's ConfigMap; empty if there is none. */
  readState(): Promise<Labels>;
  /** Merges keys into that ConfigMap, making it if need be. Null removes a key. */
  writeState(data: Readonly<Record<string, string | null>>): Promise<void>;
  /** That ConfigMap, as the subject of Events that concern no single Node. */
  readonly stateRef: ObjectRef;
}
