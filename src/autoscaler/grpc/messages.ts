import type { NodeRef } from "../provider.js";

// The messages of proto/, as protobufjs reads and writes them. An absent message is read as null.

/** Read as a Long, which `Number` converts. */
type Int64 = number | { toString(): string };

type Empty = Record<string, never>;

/** A time since the epoch, or a duration. */
export interface Seconds {
  seconds: Int64;
  nanos: number;
}

export interface Nanoseconds {
  duration: Int64;
}

export interface Period {
  startTime?: Seconds | null;
  endTime?: Seconds | null;
  startTimestamp?: Seconds | null;
  endTimestamp?: Seconds | null;
}

export interface GroupMessage {
  id: string;
  minSize: number;
  maxSize: number;
  debug: string;
}

export interface InstanceMessage {
  id: string;
  status: {
    instanceState: number;
    errorInfo?: { errorCode: string; errorMessage: string; instanceErrorClass: number } | null;
  } | null;
}

export const INSTANCE_STATES = { running: 1, creating: 2, deleting: 3 } as const;
export const ERROR_CLASSES = { outOfResources: 1, other: 99 } as const;
export const HEALTH = { serving: 1, notServing: 2 } as const;

export interface OptionsMessage {
  scaleDownUtilizationThreshold: number;
  scaleDownGpuUtilizationThreshold: number;
  zeroOrMaxNodeScaling: boolean;
  ignoreDaemonSetsUtilization: boolean;
  scaleDownUnneededTime: Nanoseconds | null;
  scaleDownUnreadyTime: Nanoseconds | null;
  maxNodeProvisionTime: Nanoseconds | null;
  scaleDownUnneededDuration: Seconds | null;
  scaleDownUnreadyDuration: Seconds | null;
  maxNodeProvisionDuration: Seconds | null;
}

/** Each method's request and response. */
export type Calls = Record<string, [request: object, response: object]>;

export type ProviderCalls = {
  NodeGroups: [Empty, { nodeGroups: readonly GroupMessage[] }];
  NodeGroupForNode: [{ node: NodeRef | null }, { nodeGroup: GroupMessage | null }];
  PricingNodePrice: [{ node: NodeRef | null } & Period, { price: number }];
  PricingPodPrice: [{ pod: Uint8Array; podBytes: Uint8Array } & Period, { price: number }];
  GPULabel: [Empty, { label: string }];
  GetAvailableGPUTypes: [Empty, { gpuTypes: Record<string, unknown> }];
  Cleanup: [Empty, Empty];
  Refresh: [Empty, Empty];
  NodeGroupTargetSize: [{ id: string }, { targetSize: number }];
  NodeGroupIncreaseSize: [{ id: string; delta: number }, Empty];
  NodeGroupDeleteNodes: [{ id: string; nodes: readonly NodeRef[] }, Empty];
  NodeGroupDecreaseTargetSize: [{ id: string; delta: number }, Empty];
  NodeGroupNodes: [{ id: string }, { instances: readonly InstanceMessage[] }];
  NodeGroupTemplateNodeInfo: [{ id: string }, { nodeInfo: Uint8Array; nodeBytes: Uint8Array }];
  NodeGroupGetOptions: [
    { id: string; defaults: OptionsMessage | null },
    { nodeGroupAutoscalingOptions: OptionsMessage | null },
  ];
};

export interface OptionMessage {
  nodeGroupId: string;
  nodeCount: number;
  pod: readonly Uint8Array[];
  podBytes: readonly Uint8Array[];
}

export type ExpanderCalls = {
  BestOptions: [
    { options: readonly OptionMessage[] },
    { options: readonly { nodeGroupId: string }[] },
  ];
};

export type HealthCalls = {
  Check: [{ service: string }, { status: number }];
};

export type Quantities = Partial<Record<string, { text: string } | null>>;

export interface NodeMessage {
  metadata: { name: string; labels: Readonly<Record<string, string>> };
  spec: { taints: readonly { key: string; value: string; effect: string }[] };
  status: {
    capacity: Quantities;
    allocatable: Quantities;
    conditions: readonly { type: string; status: string }[];
  };
}

interface ContainerMessage {
  resources: { requests: Quantities } | null;
  restartPolicy?: string;
}

export interface PodMessage {
  spec: {
    containers: readonly ContainerMessage[];
    initContainers: readonly ContainerMessage[];
    overhead: Quantities;
    resources?: { requests: Quantities } | null;
  } | null;
}
