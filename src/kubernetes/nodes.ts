import { isDeepStrictEqual } from "node:util";
import type { Labels, Node, NodeResources, Taint } from "../model/node.js";
import { parseBytes } from "../units/quantity.js";
import type { NodeChange } from "./cluster.js";
import { readyCondition, type NodeObject, type TaintObject } from "./objects.js";
import { resourcesOf } from "./resources.js";

export function nodeOf({ metadata, spec, status }: NodeObject): Node {
  const ready = readyCondition(status);
  return {
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    createdAt: Date.parse(metadata.creationTimestamp),
    providerID: spec?.providerID ?? "",
    labels: metadata.labels ?? {},
    annotations: metadata.annotations ?? {},
    taints: (spec?.taints ?? []).map(taintOf),
    cordoned: spec?.unschedulable === true,
    capacity: nodeResourcesOf(status?.capacity),
    allocatable: nodeResourcesOf(status?.allocatable),
    ready: ready && ready.status === "True",
    readyChangedAt: Date.parse(ready?.lastTransitionTime ?? metadata.creationTimestamp),
    kubeletVersion: status?.nodeInfo?.kubeletVersion ?? "",
    osImage: status?.nodeInfo?.osImage ?? "",
  };
}

function taintOf({ key, value = "", effect, timeAdded }: TaintObject): Taint {
  return { key, value, effect, ...(timeAdded && { timeAdded }) };
}

function nodeResourcesOf(quantities: Labels = {}): NodeResources {
  const text = (name: string): string => quantities[name] ?? "";
  return { pods: parseBytes(text("pods")) ?? 0, ...resourcesOf(Object.keys(quantities), text) };
}

/** True if no more than a heartbeat lies between the two. */
export function isUnchanged(before: Node, after: Node): boolean {
  return isDeepStrictEqual(before, { ...after, resourceVersion: before.resourceVersion });
}

/** A merge patch leaves alone the fields that we do not know. The version makes it conditional. */
export function patchOf({ resourceVersion }: Node, change: NodeChange): object {
  const { labels, annotations, taints, cordoned, providerID } = change;
  return {
    metadata: { resourceVersion, labels, annotations },
    spec: { taints, providerID, unschedulable: cordoned === false ? null : cordoned },
  };
}
