import {
  CA_DELETING_TAINT,
  OUR_DOMAIN,
  STARTUP_TAINT,
  TRIAL_TAINT,
  UNINITIALIZED_TAINT,
} from "../model/names.js";
import { hasTaint, isHealthy, type Node } from "../model/node.js";
import { MINUTE } from "../units/duration.js";
import type { Instance } from "./instance.js";

/** When the Node first worked. It tells a node that has died from one that never lived. */
export const JOINED_ANNOTATION = `${OUR_DOMAIN}/joined`;

/** How far we are with taking the Node out. */
export const RECYCLE_ANNOTATION = `${OUR_DOMAIN}/recycle.v1`;

/** An instance together with its Node. */
export interface Member {
  instance: Instance;
  node: Node | undefined;
  /** Other Nodes of the same server, which its kubelet has left behind under earlier names. */
  twins?: readonly Node[];
  /** It has a Node, and that has worked at some time. */
  joined: boolean;
}

export interface NodeMember extends Member {
  node: Node;
}

/** `nodes` has the live one first. */
export function memberOf(instance: Instance, nodes: readonly Node[] = []): Member {
  const node = nodes[0];
  const joined = node !== undefined && (instance.joined || hasJoined(node));
  return { instance, node, twins: nodes.length > 1 ? nodes.slice(1) : undefined, joined };
}

export function hasJoined(node: Node): boolean {
  if (JOINED_ANNOTATION in node.annotations) return true;
  const starting = hasTaint(node, STARTUP_TAINT) || hasTaint(node, UNINITIALIZED_TAINT);
  return node.ready === true && node.providerID !== "" && !starting;
}

export function isTrial({ expiresAt }: Instance): boolean {
  return expiresAt !== undefined;
}

export function isStaying({ instance }: Member): boolean {
  return instance.phase !== "deleting";
}

export function isStarting(member: Member): boolean {
  return isStaying(member) && !member.joined;
}

export function hasNode(member: Member): member is NodeMember {
  return member.node !== undefined;
}

/** Whether it stands beside a server that it is about to replace, or is only on trial. */
export function isSurge(
  { member }: { member: (name: string | undefined) => Member | undefined },
  { instance }: Member,
): boolean {
  if (isTrial(instance)) return true;
  const old = member(instance.replaces);
  return old?.node !== undefined && isStaying(old) && RECYCLE_ANNOTATION in old.node.annotations;
}

/** Ready, not cordoned, not on trial, and not being removed by CA. */
export function healthyNodesOf(nodes: ReadonlyMap<string, Node>): Node[] {
  return [...nodes.values()].filter(
    (node) =>
      isHealthy(node) && !hasTaint(node, CA_DELETING_TAINT) && !hasTaint(node, TRIAL_TAINT.key),
  );
}

/** Time for Geass to try again and put the workload on the node. */
const DEMAND_HOLD_MS = 15 * MINUTE;

/** Whether it was bought for a Geass workload that may yet come. */
export function isPromised({ at }: { at: number }, { instance, node }: Member): boolean {
  if (instance.demand === undefined) return false;
  return at < (Date.parse(node?.annotations[JOINED_ANNOTATION] ?? "") || at) + DEMAND_HOLD_MS;
}
