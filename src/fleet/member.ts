import { OUR_DOMAIN, STARTUP_TAINT, UNINITIALIZED_TAINT } from "../model/names.js";
import { hasTaint, type Node } from "../model/node.js";
import type { Instance } from "./instance.js";
import type { Ledger } from "./ledger.js";

/** When the Node first worked. It tells a node that has died from one that never lived. */
export const JOINED_ANNOTATION = `${OUR_DOMAIN}/joined`;

/** How far we are with taking the Node out. */
export const RECYCLE_ANNOTATION = `${OUR_DOMAIN}/recycle.v1`;

/** An instance together with its Node. */
export interface Member {
  instance: Instance;
  node: Node | undefined;
  /** It has a Node, and that has worked at some time. */
  joined: boolean;
}

export interface NodeMember extends Member {
  node: Node;
}

export function membersOf(ledger: Ledger, nodeOf: ReadonlyMap<Instance, Node>): Member[] {
  return ledger.instances.map((instance) => {
    const node = nodeOf.get(instance);
    return { instance, node, joined: node !== undefined && (instance.joined || hasJoined(node)) };
  });
}

export function hasJoined(node: Node): boolean {
  if (JOINED_ANNOTATION in node.annotations) return true;
  const starting = hasTaint(node, STARTUP_TAINT) || hasTaint(node, UNINITIALIZED_TAINT);
  return node.ready === true && node.providerID !== "" && !starting;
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
