import type { InstanceStatus, SizedGroup } from "../model/node-group.js";
import type { Node } from "../model/node.js";
import type { PodTemplate } from "../model/pod.js";
import type { Steps } from "../units/steps.js";

/** A node as CA names it, which may be one that CA 1.31 to 1.36 made up for an instance. */
export type NodeRef = Pick<Node, "name" | "providerID" | "labels" | "annotations">;

export interface PendingPod extends PodTemplate {
  uid: string;
}

/** CA's estimate: so many more nodes of the group would take these pods. */
export interface ExpanderOption {
  groupId: string;
  nodeCount: number;
  pods: readonly PendingPod[];
}

export interface Choice {
  id: string;
  /** In a pool that chooses its types, it can be less than CA's estimate, and 0 has CA ask again. */
  nodeCount: number;
  reason: string;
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
  /** Adds no more than `bestOption` has planned. CA 1.31 to 1.36 reads the size again, and asks for the rest. */
  increaseSize(groupId: string, delta: number): void;
  /** `delta` is negative. Only creates that have not been sent are cancelled. */
  decreaseTargetSize(groupId: string, delta: number): void;
  deleteNodes(groupId: string, nodes: readonly NodeRef[]): void;
  /** Which of CA's options is to grow. Undefined if none is, for now. */
  bestOption(options: readonly ExpanderOption[]): Steps<Choice | undefined>;
}
