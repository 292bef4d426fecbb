// kube-scheduler's filter plugins, as of Kubernetes 1.31 to 1.36.
import { CORDON, type NodeResources, type NodeShape } from "../model/node.js";
import type { HostPort } from "../model/pod.js";
import { counted } from "../units/count.js";
import {
  copiesIn,
  shortfall,
  tolerates,
  unmetTerms,
  untoleratedTaint,
  whyNotSelected,
} from "./fit.js";
import type { AnyPod, Place, Tally, Ties } from "./topology.js";

/** A node with the pods that are on it in a simulation. */
export interface SimulatedNode extends Place {
  /** The Node or template that it was made from. */
  readonly shape: NodeShape;
  readonly free: NodeResources;
  /** With the number of copies of each. */
  readonly pods: ReadonlyMap<AnyPod, number>;
  readonly hostPorts: readonly HostPort[];
  /** Those that count against a limit. */
  readonly volumes: number;
}

/**
 * How many copies of the pod a node can take at once, or why it takes none. The reason is a
 * function because a search meets millions of refusals and reads none.
 */
type Filter = (ties: Required<Ties>, node: SimulatedNode) => number | (() => string);

const unless = (reason: string | undefined): ReturnType<Filter> =>
  reason ? () => reason : Infinity;

const Unmodelled: Filter = ({ pod }) => {
  const cause = whyUnmodelled(pod);
  return unless(cause && `we cannot tell where the pod fits, because ${cause}`);
};

const NodeUnschedulable: Filter = ({ pod }, { cordoned }) =>
  cordoned && !tolerates(pod.tolerations, CORDON) ? () => "the node is cordoned" : Infinity;

const NodeAffinity: Filter = ({ pod }, node) => unless(whyNotSelected(pod, node));

const TaintToleration: Filter = ({ pod }, node) =>
  unless(untoleratedTaint(pod.tolerations, node.taints));

const NodeResourcesFit: Filter = ({ pod }, { free }) =>
  copiesIn(free, pod.requests) || (() => shortfall(pod.requests, free) ?? "");

const NodePorts: Filter = ({ pod }, node) => {
  if (pod.hostPorts.length === 0) return Infinity;
  const taken = pod.hostPorts.find((port) => node.hostPorts.some((it) => collide(port, it)));
  if (!taken) return 1;
  const holds = (other: AnyPod): boolean => other.hostPorts.some((it) => collide(taken, it));
  return () => `host port ${taken.port} keeps the pod apart from ${titleOn(node, holds)}`;
};

const VolumeBinding: Filter = ({ pod }, node) => {
  for (const { claim, affinity } of pod.volumes) {
    const unmet = unmetTerms(affinity, node);
    if (unmet) return () => `the volume of the claim ${claim} ${unmet}`;
  }
  return Infinity;
};

const NodeVolumeLimits: Filter = ({ pod }, node) => {
  const each = limitedVolumesOf(pod);
  if (each === 0) return Infinity;
  const limit = Math.min(...pod.volumes.map((it) => it.limit ?? Infinity));
  const copies = Math.floor((limit - node.volumes) / each);
  return copies > 0
    ? copies
    : () =>
        `the pod needs ${counted(each, "volume")}, and the node has ${node.volumes} of at most ${limit}`;
};

const PodTopologySpread: Filter = ({ spread, countedBy }, node) => {
  let copies = Infinity;
  for (const { tally, constraint } of spread) {
    const { topologyKey, maxSkew, minDomains } = constraint;
    const here = tally.selectedAt(node);
    if (here === undefined)
      return () => `the pod spreads by ${topologyKey}, and the node has no such label`;
    const slack = maxSkew + tally.fewest(minDomains) - here;
    const countsItself = countedBy.includes(tally);
    if (slack < Number(countsItself))
      return () => `the pod's spread by ${topologyKey} would exceed its maxSkew of ${maxSkew}`;
    if (countsItself) copies = Math.min(copies, slack);
  }
  return copies;
};

const PodAffinity: Filter = ({ affinity, countedBy }, node) => {
  if (affinity.length === 0) return Infinity;
  // The first of some pods that seek each other may go anywhere.
  const isFirst = affinity.every((tally) => tally.isEmpty && countedBy.includes(tally));
  const unmet = affinity.find((tally) => (tally.selectedAt(node) ?? -1) < (isFirst ? 0 : 1));
  return unmet
    ? () => `the pod's affinity finds no pod that it needs with the node's ${unmet.domains.key}`
    : Infinity;
};

const PodAntiAffinity: Filter = ({ antiAffinity, countedBy }, node) => {
  let copies = Infinity;
  for (const tally of antiAffinity) {
    const here = tally.selectedAt(node);
    if (here)
      return () =>
        `a pod anti-affinity keeps the pod apart from ${titleOn(node, tally.selects, tally)}`;
    if (here === 0 && countedBy.includes(tally)) copies = 1;
  }
  for (const tally of countedBy) {
    if (tally.repelsAt(node))
      return () =>
        `the anti-affinity of another pod keeps the pod from the node's ${tally.domains.key}`;
  }
  return copies;
};

/** Named as the scheduler's plugins are, but for the first, and for InterPodAffinity's two halves. */
export const FILTERS = {
  Unmodelled,
  NodeUnschedulable,
  NodeAffinity,
  TaintToleration,
  VolumeBinding,
  NodeResourcesFit,
  NodePorts,
  NodeVolumeLimits,
  PodTopologySpread,
  PodAffinity,
  PodAntiAffinity,
};

/** Undefined if the model knows everything that the pod needs. */
export function whyUnmodelled({ unmodelled, claims, volumes }: AnyPod): string | undefined {
  return (
    unmodelled ?? (volumes.length < claims.length ? "its volumes were not looked up" : undefined)
  );
}

/** All drivers share one count, and a claim that was not looked up is in it. Both err on the safe side. */
export function limitedVolumesOf({ claims, volumes }: AnyPod): number {
  return claims.length && claims.length - volumes.filter(({ limit }) => limit === undefined).length;
}

function collide(a: HostPort, b: HostPort): boolean {
  const sameAddress = a.address === "" || b.address === "" || a.address === b.address;
  return a.port === b.port && a.protocol === b.protocol && sameAddress;
}

function titleOn(node: SimulatedNode, test: (pod: AnyPod) => boolean, tally?: Tally): string {
  const other = [...node.pods.keys()].find(test);
  if (!other) return `a pod with the node's ${tally?.domains.key}`;
  if (!other.name) return "another pod";
  return "uid" in other ? `the pod ${other.namespace}/${other.name}` : `DaemonSet ${other.name}`;
}
