import { addResources, type Node, type NodeShape } from "../model/node.js";
import { isFinished, type Daemon, type Pod } from "../model/pod.js";
import { addCount } from "../units/count.js";
import { groupBy } from "../units/group-by.js";
import { FILTERS, limitedVolumesOf, type SimulatedNode } from "./filters.js";
import { whyNotAdmitted } from "./fit.js";
import { Topology, type AnyPod } from "./topology.js";

interface SimulatorOptions {
  /** Each node keeps room for those that would run on it. */
  daemons?: readonly Daemon[];
  /** Preferred anti-affinity and `ScheduleAnyway` spread count as required. */
  preferencesRequired?: boolean;
}

/** Why a node takes no more of a pod. */
export interface Misfit {
  filter: keyof typeof FILTERS;
  reason: string;
}

type Writable<T> = { -readonly [Key in keyof T]: T[Key] };
type NodeState = Writable<SimulatedNode> & { pods: Map<AnyPod, number> };

const FILTER_NAMES = Object.keys(FILTERS) as (keyof typeof FILTERS)[];
const FILTER_LIST = Object.values(FILTERS);

/**
 * A cluster on which to try what kube-scheduler would allow. It may refuse what the scheduler would
 * accept, but never the reverse. Pods are told apart by identity, so pass one object and a count for
 * pods that are alike. Every change can be undone.
 */
export class Simulator {
  readonly #nodes = new Set<SimulatedNode>();
  readonly #daemons: readonly Daemon[];
  readonly #daemonsByShape = new WeakMap<NodeShape, readonly Daemon[]>();
  readonly #topology: Topology;
  /** Undefined until the first mark, since nothing before it can be undone. */
  #undo: (() => void)[] | undefined;

  constructor({ daemons = [], preferencesRequired = false }: SimulatorOptions = {}) {
    this.#daemons = daemons;
    this.#topology = new Topology(preferencesRequired);
  }

  /** The Nodes, with those of the pods that are bound to one and still hold their room. */
  static of(nodes: Iterable<Node>, pods: Iterable<Pod>, options?: SimulatorOptions): Simulator {
    const simulator = new Simulator(options);
    const byNode = podsByNode(pods);
    for (const node of nodes) simulator.addNode(node, byNode.get(node.name));
    return simulator;
  }

  get nodes(): SimulatedNode[] {
    return [...this.#nodes];
  }

  /**
   * A Node, or a new node from a template, with the pods given and the DaemonSets that have none
   * among them. An empty node can tighten a topology spread, so add nodes first where that matters.
   */
  addNode(
    shape: NodeShape & Partial<Pick<Node, "name" | "cordoned">>,
    pods: readonly AnyPod[] = [],
  ): SimulatedNode {
    const { name, labels, taints, cordoned = false, allocatable } = shape;
    const node: NodeState = {
      name,
      labels,
      taints,
      cordoned,
      shape,
      free: allocatable,
      pods: new Map(),
      hostPorts: [],
      volumes: 0,
    };
    this.#enter(node);
    this.#undo?.push(() => this.#leave(node));
    for (const pod of pods) this.bind(pod, node);
    for (const daemon of this.#daemonsOn(shape)) {
      if (!pods.some((pod) => isOf(daemon, pod))) this.bind(daemon, node);
    }
    return node;
  }

  /** With its pods. */
  removeNode(node: SimulatedNode): void {
    for (const [pod, count] of node.pods) this.bind(pod, node, -count);
    this.#leave(node);
    this.#undo?.push(() => this.#enter(node));
  }

  /** Puts pods on a node without asking whether they fit. A negative count takes them off. */
  bind(pod: AnyPod, node: SimulatedNode, count = 1): void {
    this.#add(pod, node as NodeState, count);
    this.#undo?.push(() => this.#add(pod, node as NodeState, -count));
  }

  fits(pod: AnyPod, node: SimulatedNode): boolean {
    return this.#copies(pod, node) > 0;
  }

  /** Undefined if it fits. */
  whyNot(pod: AnyPod, node: SimulatedNode): Misfit | undefined {
    const ties = this.#topology.tiesToPlace(pod);
    for (const filter of FILTER_NAMES) {
      const verdict = FILTERS[filter](ties, node);
      if (typeof verdict !== "number") return { filter, reason: verdict() };
    }
    return undefined;
  }

  /** Binds up to `count` copies, each to the first of the nodes that it fits. Returns how many. */
  place(pod: AnyPod, nodes: readonly SimulatedNode[], count = 1): number {
    const { millicores, memoryBytes } = pod.requests;
    let left = count;
    for (let before = Infinity; left > 0 && left < before;) {
      before = left;
      for (const node of nodes) {
        // Nearly all refusals are for one of these two, so they are asked first and cheaply.
        if (millicores > 0 && millicores > node.free.millicores) continue;
        if (memoryBytes > 0 && memoryBytes > node.free.memoryBytes) continue;
        const copies = Math.min(left, this.#copies(pod, node));
        if (copies === 0) continue;
        this.bind(pod, node, copies);
        if ((left -= copies) === 0) break;
      }
      // Only a spread lets a node take more once others have taken theirs.
      if (pod.spread.length === 0) break;
    }
    return count - left;
  }

  /** A point to roll back to. */
  mark(): number {
    return (this.#undo ??= []).length;
  }

  rollBack(mark: number): void {
    while (this.#undo && this.#undo.length > mark) this.#undo.pop()?.();
  }

  /** Runs it and undoes what it changed, at a cost that grows only with those changes. */
  trial<T>(attempt: () => T): T {
    const mark = this.mark();
    try {
      return attempt();
    } finally {
      this.rollBack(mark);
    }
  }

  #copies(pod: AnyPod, node: SimulatedNode): number {
    let copies = Infinity;
    const ties = this.#topology.tiesToPlace(pod);
    for (const filter of FILTER_LIST) {
      const verdict = filter(ties, node);
      if (typeof verdict !== "number") return 0;
      copies = Math.min(copies, verdict);
    }
    return copies;
  }

  #add(pod: AnyPod, node: NodeState, count: number): void {
    addCount(node.pods, pod, count);
    node.free = addResources(node.free, pod.requests, -count);
    node.volumes += limitedVolumesOf(pod) * count;
    if (pod.hostPorts.length > 0)
      node.hostPorts = [...node.pods.keys()].flatMap((it) => it.hostPorts);
    this.#topology.addPods(pod, node, count);
  }

  #enter(node: SimulatedNode): void {
    this.#nodes.add(node);
    this.#topology.addNode(node);
  }

  #leave(node: SimulatedNode): void {
    this.#nodes.delete(node);
    this.#topology.deleteNode(node);
  }

  #daemonsOn(shape: NodeShape): readonly Daemon[] {
    let daemons = this.#daemonsByShape.get(shape);
    daemons ??= this.#daemons.filter((daemon) => whyNotAdmitted(daemon, shape) === undefined);
    this.#daemonsByShape.set(shape, daemons);
    return daemons;
  }
}

/** The pods that hold room, by the name of their Node. */
export function podsByNode(pods: Iterable<Pod>): Map<string, Pod[]> {
  const holding = [...pods].filter((pod) => pod.nodeName !== "" && !isFinished(pod));
  return groupBy(holding, (pod) => pod.nodeName);
}

function isOf({ namespace, name }: Daemon, pod: AnyPod): boolean {
  const { controller } = pod;
  return (
    controller?.kind === "DaemonSet" && controller.name === name && pod.namespace === namespace
  );
}
