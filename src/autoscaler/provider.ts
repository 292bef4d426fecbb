import type { ExpanderName, InstanceStatus, SizedGroup } from "../model/node-group.js";
import type { Labels } from "../model/node.js";

/** A node as CA names it, which may be one that CA made up for an instance. */
export interface NodeRef {
  name: string;
  providerID: string;
  labels: Labels;
  annotations: Labels;
}

/** What CA may ask of the fleet. Every answer comes from memory; a "no" is a Refusal. */
export interface Provider {
  /** CA begins a loop. */
  refresh(): void;
  /** The same objects until something changes, so that callers can cache by identity. */
  groups(): readonly SizedGroup[];
  /** Undefined for an id that is unknown, perhaps because its pool was just removed. */
  group(id: string): SizedGroup | undefined;
  /** Undefined for a node that is not ours. */
  groupOf(node: NodeRef): SizedGroup | undefined;
  instances(groupId: string): readonly InstanceStatus[];
  increaseSize(groupId: string, delta: number): void;
  /** `delta` is negative. Only creates that have not been sent are cancelled. */
  decreaseTargetSize(groupId: string, delta: number): void;
  deleteNodes(groupId: string, nodes: readonly NodeRef[]): void;

  expanderChain(): readonly ExpanderName[];
  /** The cluster's nodes and the servers on their way, by zone label. */
  nodesBySite(): ReadonlyMap<string, number>;
}
