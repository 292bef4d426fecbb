import type { ScaleDown } from "../config/model.js";
import type { Labels } from "../placement/node.js";
import type { ExpanderName, Offer } from "../sizing/offer.js";

export interface NodeGroup extends Offer {
  minSize: number;
  maxSize: number;
  targetSize: number;
  scaleDown: ScaleDown;
  /** Whether one of its servers is still on its way to being a Ready node. */
  starting: boolean;
}

/** A node as CA names it, which may be one that CA made up for an instance. */
export interface NodeRef {
  name: string;
  providerID: string;
  labels: Labels;
  annotations: Labels;
}

export interface InstanceStatus {
  id: string;
  state: "creating" | "running" | "deleting";
  /** Set on a failed instance, whose state is `creating`. */
  failure?: { code: string; message: string; outOfResources: boolean };
}

/** A request that we will not carry out. The kind says whether to wait, ask for less or fix it. */
export class Refusal extends Error {
  override readonly name = "Refusal";

  constructor(
    readonly kind: "no-room" | "unknown-group" | "invalid" | "not-now" | "not-ready",
    message: string,
  ) {
    super(message);
  }
}

/** What CA may ask of the fleet. Every answer comes from memory; a "no" is a Refusal. */
export interface Provider {
  /** CA begins a loop. */
  refresh(): void;
  /** The same objects until something changes, so that callers can cache by identity. */
  groups(): readonly NodeGroup[];
  /** Undefined for an id that is unknown, perhaps because its pool was just removed. */
  group(id: string): NodeGroup | undefined;
  /** Undefined for a node that is not ours. */
  groupOf(node: NodeRef): NodeGroup | undefined;
  instances(groupId: string): readonly InstanceStatus[];
  increaseSize(groupId: string, delta: number): void;
  /** `delta` is negative. Only creates that have not been sent are cancelled. */
  decreaseTargetSize(groupId: string, delta: number): void;
  deleteNodes(groupId: string, nodes: readonly NodeRef[]): void;

  expanderChain(): readonly ExpanderName[];
  /** The cluster's nodes and the servers on their way, by zone label. */
  nodesBySite(): ReadonlyMap<string, number>;
}
