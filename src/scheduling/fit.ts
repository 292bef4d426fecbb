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
import {
  meets,
  NODE_NAME_FIELD,
  type PodNeeds,
  type Requirement,
  type Toleration,
} from "../model/pod.js";
import { formatBytes, formatMillicores, GIB, MIB } from "../units/quantity.js";

/** Why the scheduler would keep this pod off this node even if it were empty. Undefined if it fits. */
export function whyNotOn(needs: PodNeeds, node: NodeShape): string | undefined {
  return whyNotAdmitted(needs, node) ?? shortfall(needs.requests, node.allocatable);
}

type Labelled = Pick<NodeShape, "labels"> & { name?: string };

/** By its labels and taints alone, whatever its size. */
export function whyNotAdmitted(
  needs: PodNeeds,
  node: Labelled & Pick<NodeShape, "taints">,
): string | undefined {
  return whyNotSelected(needs, node) ?? untoleratedTaint(needs.tolerations, node.taints);
}

export function whyNotSelected(needs: PodNeeds, node: Labelled): string | undefined {
  const unmet = unmetSelector(needs.nodeSelector, node.labels);
  if (unmet) return unmet;
  const reason = unmetTerms(needs.affinity, node);
  return reason && `the pod's node affinity ${reason}`;
}

/** How many pods with these requests the room holds. */
export function copiesIn(free: NodeResources, requests: Resources): number {
  const { millicores, memoryBytes, storageBytes, extended } = requests;
  let copies = free.pods;
  if (millicores > 0) copies = Math.min(copies, free.millicores / millicores);
  if (memoryBytes > 0) copies = Math.min(copies, free.memoryBytes / memoryBytes);
  if (storageBytes > 0) copies = Math.min(copies, free.storageBytes / storageBytes);
  for (const name in extended) {
    copies = Math.min(copies, (free.extended?.[name] ?? 0) / (extended[name] ?? 1));
  }
  return copies < 1 ? 0 : Math.floor(copies);
}

/** The node as other pods find it, once its DaemonSets have taken their share. */
export function afterDaemons(template: NodeShape, daemons: readonly PodNeeds[]): NodeShape {
  const allocatable = addResources(template.allocatable, requestsOn(daemons, [template]), -1);
  return { ...template, allocatable };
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

/** Undefined if there is no term, or one holds. */
export function unmetTerms(terms: PodNeeds["affinity"], node: Labelled): string | undefined {
  if (terms.length === 0) return undefined;
  const namesNode = terms.some((term) => term.some(({ key }) => key === NODE_NAME_FIELD));
  const labels =
    namesNode && node.name ? { ...node.labels, [NODE_NAME_FIELD]: node.name } : node.labels;
  const reasons: string[] = [];
  for (const term of terms) {
    const unmet = term.find((requirement) => !meets(labels, requirement));
    if (unmet)
      reasons.push(`needs ${wordsFor(unmet)}, and the node has ${labelOf(labels, unmet.key)}`);
    else if (term.length === 0) reasons.push("has an empty term, which matches no node");
    else return undefined;
  }
  return reasons.join("; or it ");
}

export function untoleratedTaint(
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

export function shortfall(requests: Resources, room: NodeResources): string | undefined {
  if (room.pods < 1) return "the node has no room for another pod";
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
  return requestsOfAll(pods.filter((pod) => nodes.some((node) => !whyNotAdmitted(pod, node))));
}

export function requestsOfAll(all: readonly { requests: Resources }[]): NodeResources {
  return all.reduce((total, { requests }) => addResources(total, requests), NO_RESOURCES);
}
