import {
  addResources,
  barsPods,
  NO_RESOURCES,
  taintText,
  type Labels,
  type NodeResources,
  type NodeShape,
  type Resources,
  type Taint,
} from "../model/node.js";
import { meets, type PodNeeds, type Requirement, type Toleration } from "../model/pod.js";
import { formatBytes, formatMillicores, GIB, MIB } from "../units/quantity.js";

/** Why the scheduler would keep this pod off this node even if it were empty. Undefined if it fits. */
export function whyNotOn(needs: PodNeeds, node: NodeShape): string | undefined {
  return whyNotAdmitted(needs, node) ?? shortfall(needs.requests, node.allocatable);
}

/** By its labels and taints alone, whatever its size. */
export function whyNotAdmitted(
  needs: PodNeeds,
  node: Pick<NodeShape, "labels" | "taints">,
): string | undefined {
  return (
    unmetSelector(needs.nodeSelector, node.labels) ??
    unmetAffinity(needs.affinity, node.labels) ??
    untoleratedTaint(needs.tolerations, node.taints)
  );
}

export function tolerates(tolerations: readonly Toleration[], taint: Taint): boolean {
  return tolerations.some(
    ({ key, operator, value, effect }) =>
      (effect === "" || effect === taint.effect) &&
      (key === "" || key === taint.key) &&
      (operator === "Exists" || value === taint.value),
  );
}

function unmetSelector(selector: Labels, labels: Labels): string | undefined {
  for (const [key, value] of Object.entries(selector)) {
    if (!meets(labels, { key, operator: "In", values: [value] })) {
      return `the pod selects ${key}=${value}, and the node has ${labelOf(labels, key)}`;
    }
  }
  return undefined;
}

function unmetAffinity(terms: PodNeeds["affinity"], labels: Labels): string | undefined {
  const reasons: string[] = [];
  for (const term of terms) {
    const unmet = term.find((requirement) => !meets(labels, requirement));
    if (unmet)
      reasons.push(`needs ${wordsFor(unmet)}, and the node has ${labelOf(labels, unmet.key)}`);
    else if (term.length === 0) reasons.push("has an empty term, which matches no node");
    else return undefined;
  }
  return reasons.length === 0 ? undefined : `the pod's node affinity ${reasons.join("; or it ")}`;
}

function untoleratedTaint(
  tolerations: readonly Toleration[],
  taints: readonly Taint[],
): string | undefined {
  const taint = taints.find((t) => barsPods(t) && !tolerates(tolerations, t));
  return taint && `the pod does not tolerate the taint ${taintText(taint)}`;
}

const RESOURCES = [
  ["millicores", "CPU"],
  ["memoryBytes", "memory"],
  ["storageBytes", "ephemeral storage"],
] as const;

function shortfall(requests: Resources, room: Resources): string | undefined {
  const short = RESOURCES.find(([key]) => requests[key] > Math.max(0, room[key]));
  if (!short) return extendedShortfall(requests, room);
  const [key, name] = short;
  // Rounding apart keeps the two figures different when they are close.
  const [asked, free] =
    key === "millicores"
      ? [formatMillicores(requests[key]), formatMillicores(room[key])]
      : [`${roundBytes(requests[key], Math.ceil)} of`, roundBytes(room[key], Math.floor)];
  return `the pod requests ${asked} ${name}, and the node has ${free} for pods`;
}

function extendedShortfall(requests: Resources, room: Resources): string | undefined {
  for (const [name, asked] of Object.entries(requests.extended ?? {})) {
    const free = Math.max(0, room.extended?.[name] ?? 0);
    const format = name.startsWith("hugepages-") ? formatBytes : String;
    if (asked > free) {
      return `the pod requests ${format(asked)} of ${name}, and the node has ${format(free)} for pods`;
    }
  }
  return undefined;
}

function roundBytes(bytes: number, round: (value: number) => number): string {
  return bytes > 0 && bytes % GIB === 0 ? `${bytes / GIB}Gi` : `${round(bytes / MIB)}Mi`;
}

function wordsFor({ key, operator, values }: Requirement): string {
  if (operator === "Exists") return `the label ${key}`;
  if (operator === "DoesNotExist") return `no label ${key}`;
  return `${key} ${operator} (${values.join(", ")})`;
}

function labelOf(labels: Labels, key: string): string {
  return Object.hasOwn(labels, key) ? `${key}=${labels[key]}` : "no such label";
}

/** What those of the pods request that at least one of the nodes admits. */
export function requestsOn(
  pods: readonly PodNeeds[],
  nodes: readonly Pick<NodeShape, "labels" | "taints">[],
): NodeResources {
  return pods
    .filter((pod) => nodes.some((node) => whyNotAdmitted(pod, node) === undefined))
    .reduce((sum, { requests }) => addResources(sum, requests), NO_RESOURCES);
}
