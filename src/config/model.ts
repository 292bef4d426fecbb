import type { Budget } from "../cost/budget.js";
import type { Identity, Placement } from "../model/identity.js";
import type { OfferingKey } from "../model/ids.js";
import type { Limits } from "../model/limits.js";
import type { ExpanderName, ScaleDown } from "../model/node-group.js";
import type { NodeResources } from "../model/node.js";
import type { MachineConfig } from "../talos/machine-config.js";
import type { SnapshotSpec } from "../talos/snapshots.js";
import type { StatedConfig } from "./schema.js";

/** The effective config: every source merged, every default filled in, every rule checked. */
export interface Config {
  cluster: string;
  enabled: boolean;
  expander: readonly ExpanderName[];
  scaleDown: ScaleDown;
  autoscaler: AutoscalerOptions;
  limits: Limits;
  budget?: Budget;
  joinTimeoutMs: number;
  notReadyTimeoutMs: number;
  recycle: RecycleSettings;
  savings: SavingsSettings;
  geass: Required<NonNullable<StatedConfig["geass"]>>;
  pools: readonly Pool[];
}

/** Settings that have their effect only as CA's flags. */
interface AutoscalerOptions {
  capacityBuffers: boolean;
  ignoreDaemonSetsUtilization: boolean;
  skipNodesWithLocalStorage?: boolean;
  skipNodesWithSystemPods?: boolean;
}

export interface RecycleSettings {
  enabled: boolean;
  maxUnavailable: { count: number } | { percent: number };
  drainTimeoutMs: number;
  maxAgeMs?: number;
  /** When a replacement may start. Empty for any time. */
  windows: readonly Window[];
  /** Default: replace. */
  strategy?: "replace" | "rebuild";
  /** How many servers replacements may add above their pool's max. Default: 0. */
  surge?: number;
}

export interface Window {
  schedule: string;
  durationMs: number;
  timeZone: string;
}

/** While its window is open, what it states replaces the pool's own. */
export type Schedule = Window & Partial<Pick<Pool, "min" | "max" | "spare">>;

/** Room for so many more pods with these requests. */
export interface Spare {
  pods: number;
  millicores: number;
  memoryBytes: number;
}

interface SavingsSettings {
  enabled: boolean;
  paidHours: boolean;
  afterMs: number;
  /** From 0 to 1. */
  minSaving: number;
  keepReplicasApart: boolean;
  evictSingleReplicas: boolean;
  podDeletionCost: boolean;
}

/** Its labels and taints include those moved out of its machine config. */
export interface Pool extends Identity {
  name: string;
  /** As stated. A Snapshot's pools have the sizes that are in force. */
  min: number;
  max: number;
  spare?: Spare;
  schedules?: readonly Schedule[];
  /** It has `serverTypes` or `locations`, and a plan decides what it buys. */
  choosesType?: boolean;
  /** The first choice, then the fallbacks in order. If it chooses its type, every pattern in every location. */
  offerings: readonly [OfferingSpec, ...OfferingSpec[]];
  /** The pool's own values over the top-level ones. */
  scaleDown: ScaleDown;
  /** Only what the pool states. Read it through `recycleOf`. */
  recycle?: Partial<RecycleSettings>;
  /** The operator's word on what a node has room for. */
  allocatable: Partial<NodeResources>;
  talos: TalosSettings;
  hetzner: HetznerSettings;
}

export interface OfferingSpec extends OfferingKey {
  placement?: Placement;
}

export interface TalosSettings extends SnapshotSpec {
  machineConfig: MachineConfig;
  kubernetesVersion?: string;
  buildSnapshots: boolean;
}

/** Hetzner's objects are given by name or by id. */
export interface HetznerSettings {
  network?: string;
  subnet?: string;
  firewalls: readonly string[];
  sshKeys: readonly string[];
  publicIPv4: boolean;
  publicIPv6: boolean;
  /** A pattern for the names of new servers. */
  serverName: string;
  serverLabels: Readonly<Record<string, string>>;
  spread: boolean;
}

/** The config in force, which a reload replaces as a whole. */
export interface ConfigSource {
  readonly current: Config;
  /** Returns a function that unsubscribes. */
  onChange(listener: () => void): () => void;
}
