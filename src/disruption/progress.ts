import { z } from "zod";
import { RECYCLE_ANNOTATION, type Member } from "../fleet/member.js";
import { isSurge, type Snapshot } from "../fleet/snapshot.js";
import type { NodeChange } from "../kubernetes/cluster.js";
import { OUR_DOMAIN } from "../model/names.js";
import type { Node } from "../model/node.js";
import { parseStored } from "../model/stored.js";

/** An operator asks for the node to be replaced. The value says when. */
export const REQUEST_ANNOTATION = `${OUR_DOMAIN}/recycle-requested`;
const EXCLUDE_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";

const schema = z.object({
  step: z.enum(["replacing", "draining", "blocked"]),
  /** When this step began, and when the first one did. */
  since: z.number(),
  began: z.number(),
  /** The cluster had three healthy nodes then, so it has to keep three. */
  keepThree: z.boolean(),
  /** What blocked the drain. */
  obstacle: z.string().optional(),
  /** We did these, and so we undo them. */
  cordoned: z.boolean().optional(),
  excluded: z.boolean().optional(),
});

/** It lives on the Node and changes in one write with the cordon, so a restart finds both or neither. */
export type Progress = z.infer<typeof schema>;

export function progressOf(node: Node): Progress | undefined {
  return parseStored(schema, node.annotations[RECYCLE_ANNOTATION]);
}

export function isUnderWay(node: Node): boolean {
  const step = progressOf(node)?.step;
  return step === "replacing" || step === "draining";
}

/** Whether it is the replacement of a node that is under way. */
export function isAwaited(snapshot: Snapshot, member: Member): boolean {
  const old = snapshot.member(member.instance.replaces)?.node;
  return old !== undefined && isSurge(snapshot, member) && isUnderWay(old);
}

export function isSealed(node: Node): boolean {
  return node.cordoned && EXCLUDE_LABEL in node.labels;
}

/** Moves to a step, or with undefined back to normal. Only a draining node is cordoned. */
export function changeTo(node: Node, next: Progress | undefined): NodeChange {
  const before = progressOf(node);
  if (next?.step === "draining") {
    const cordoned = before?.cordoned === true || !node.cordoned;
    const excluded = before?.excluded === true || !(EXCLUDE_LABEL in node.labels);
    return {
      annotations: { [RECYCLE_ANNOTATION]: JSON.stringify({ ...next, cordoned, excluded }) },
      cordoned: true,
      ...(excluded && { labels: { [EXCLUDE_LABEL]: "true" } }),
    };
  }
  const stored = next && JSON.stringify({ ...next, cordoned: undefined, excluded: undefined });
  return {
    annotations: { [RECYCLE_ANNOTATION]: stored ?? null },
    ...(before?.cordoned && { cordoned: false }),
    ...(before?.excluded && { labels: { [EXCLUDE_LABEL]: null } }),
  };
}
