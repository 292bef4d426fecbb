// Plays a move through as it would happen: node by node, each pod to where the scheduler sends it.
import { isPromised, isStarting, isStaying, isTrial, type NodeMember } from "../../fleet/member.js";
import { groupOfInstance, type Snapshot } from "../../fleet/snapshot.js";
import type { Workloads } from "../../kubernetes/workloads.js";
import { CA_DELETING_TAINT, HOSTNAME_LABEL } from "../../model/names.js";
import {
  CORDON,
  hasTaint,
  isHealthy,
  type Node,
  type NodeShape,
  type Taint,
} from "../../model/node.js";
import { awaitsNode, isWorkload, type Pod } from "../../model/pod.js";
import { memoize } from "../../runtime/memoize.js";
import { batchesOf, type Batch } from "../../scheduling/batches.js";
import type { SimulatedNode } from "../../scheduling/filters.js";
import { tolerates, untoleratedTaint, whyNotAdmitted } from "../../scheduling/fit.js";
import { schedule } from "../../scheduling/scoring.js";
import { podsByNode, Simulator } from "../../scheduling/simulator.js";
import type { AnyPod } from "../../scheduling/topology.js";
import { addCount, total } from "../../units/count.js";
import { groupBy } from "../../units/group-by.js";
import type { Steps } from "../../units/steps.js";
import { isAwaited, isUnderWay, progressOf } from "../command.js";
import { byLargestRequest, qualifiedName } from "../evictable.js";
import { budgetFinder, CA_UNNEEDED_TAINT, holdOn, type PodFacts } from "./holds.js";
import { isSaving, poolOf, type Hold, type Move } from "./move.js";
import { SpareRoom } from "./spare-room.js";

/** What the scheduler's default spread takes off a node's score for each replica that is on it. */
const REPLICA_PENALTY = 0.3;
/** Taking a pod off a node and binding it costs about as much as looking at so many nodes. */
export const STEPS_A_POD = 100;
const STEPS_BETWEEN_PAUSES = 100_000;

/** The cluster in a simulator, with the moves that have been accepted so far. */
export class Rehearsal {
  readonly simulator: Simulator;
  /** The nodes on which moved pods may count. */
  readonly open = new Set<SimulatedNode>();
  /** Those that an accepted move sends pods to. */
  readonly receiving = new Set<SimulatedNode>();
  /** The nodes of accepted moves. Their pods are elsewhere here, but not yet in the cluster. */
  readonly #leaving = new Set<SimulatedNode>();
  /** The work done, counted so that a search ends at the same point on every machine. */
  steps = 0;
  #pausedAt = 0;
  readonly #nodes = new Map<string, SimulatedNode>();
  /** By controller, how many of its pods each node has. */
  readonly #replicas = new Map<string, Map<SimulatedNode | undefined, number>>();
  /** Nodes that were bought for Geass, whose room is spoken for. */
  readonly #promised: SimulatedNode[] = [];
  /** Pods without a node, which would be the first to take a new one. */
  #waiting: Batch[] = [];
  readonly #facts: PodFacts;
  readonly #spare: SpareRoom;

  private constructor(
    readonly snapshot: Snapshot,
    { daemons, budgets }: Workloads,
    private readonly taintsOf: (shape: NodeShape) => readonly Taint[],
  ) {
    this.simulator = new Simulator({ daemons, preferencesRequired: true });
    this.#spare = new SpareRoom(snapshot.pools.values());
    const replicasOf = (pod: Pod): number => total(this.#homesOf(pod));
    this.#facts = { config: snapshot.config, budgetsOf: budgetFinder(budgets), replicasOf };
  }

  /** It yields often, as does everything here that can take long. */
  static *of(snapshot: Snapshot, workloads: Workloads, taintsOf = softTaintsOf): Steps<Rehearsal> {
    const rehearsal = new Rehearsal(snapshot, workloads, memoize(taintsOf));
    const byNode = podsByNode(workloads.pods);
    for (const node of snapshot.nodes.values()) {
      rehearsal.#addNode(node, byNode.get(node.name) ?? []);
      if (rehearsal.needsPause()) yield;
    }
    yield* rehearsal.#seatArrivals(workloads.pods);
    return rehearsal;
  }

  /** True every few milliseconds of work. */
  needsPause(): boolean {
    if (this.steps < this.#pausedAt + STEPS_BETWEEN_PAUSES) return false;
    this.#pausedAt = this.steps;
    return true;
  }

  nodeOf({ node }: NodeMember): SimulatedNode {
    const found = this.#nodes.get(node.name);
    if (!found) throw new Error(`${node.name} is not in the rehearsal`);
    return found;
  }

  /** The pods that a drain would evict, in the order in which it would. */
  podsOn(member: NodeMember): Pod[] {
    const pods = [...this.nodeOf(member).pods.keys()].filter(isMovable);
    return pods.sort(byLargestRequest);
  }

  holdOn(member: NodeMember, how?: { begun: boolean }): Hold | undefined {
    return holdOn(member.node, this.podsOn(member), this.#facts, how);
  }

  /**
   * False if a pod would be stranded, or spare room lost. A hold if none would be, but the move would do other harm.
   * `arrived` are those of its new servers that are Ready.
   */
  judge(move: Move, arrived: readonly NodeMember[] = []): Hold | boolean {
    if (move.nodes.some((member) => this.#leaving.has(this.nodeOf(member)))) return false;
    let hold: Hold | undefined;
    // How much the scheduler minds replicas depends on more than we know, so both ends are played.
    for (const penalty of [0, REPLICA_PENALTY]) {
      const seats = this.simulator.trial(() => this.#play(move, arrived, penalty));
      if (!seats) return false;
      hold ??= this.#harmOf(seats);
    }
    return hold ?? true;
  }

  /** Later moves find the room taken, but cannot count on this one being made. */
  accept(move: Move, arrived: readonly NodeMember[] = []): void {
    for (const { pod, from, to } of this.#play(move, arrived, REPLICA_PENALTY) ?? []) {
      addCount(this.#homesOf(pod), from, -1);
      addCount(this.#homesOf(pod), to, 1);
      this.receiving.add(to);
    }
    for (const node of move.nodes.map((member) => this.nodeOf(member))) {
      this.#leaving.add(node);
      this.open.delete(node);
      this.#spare.delete(poolOf(move), node);
    }
  }

  /** The open nodes, but for these, that are not plainly too full or tainted for every one of the pods. */
  roomFor(pods: readonly AnyPod[], without: readonly NodeMember[]): SimulatedNode[] {
    const leaving = without.map((member) => this.nodeOf(member));
    const least = (key: "millicores" | "memoryBytes"): number =>
      pods.reduce((min, { requests }) => Math.min(min, requests[key]), Infinity) || -Infinity;
    const [millicores, memoryBytes] = [least("millicores"), least("memoryBytes")];
    const found: SimulatedNode[] = [];
    for (const node of this.open) {
      const { free } = node;
      if (free.millicores < millicores || free.memoryBytes < memoryBytes || leaving.includes(node))
        continue;
      if (pods.some((pod) => !untoleratedTaint(pod.tolerations, node.taints))) found.push(node);
    }
    this.steps += this.open.size;
    return found;
  }

  #play(move: Move, arrived: readonly NodeMember[], penalty: number): Seat[] | undefined {
    const { simulator } = this;
    const { nodes, purchases } = move;
    const spareBefore = this.#spare.count();
    const drains = nodes.map((member) => ({ member, pods: this.podsOn(member) }));
    const bought = purchases.flatMap(({ template }) =>
      template ? simulator.addNode(template) : [],
    );
    const added = [...arrived.map((member) => this.nodeOf(member)), ...bought];
    for (const { pod, count } of this.#waiting) simulator.place(pod, added, count);
    const targets = [
      ...added,
      ...this.roomFor(
        drains.flatMap(({ pods }) => pods),
        nodes,
      ),
    ];

    const seats: Seat[] = [];
    const moved = new Map<unknown, Map<SimulatedNode, number>>();
    for (const { member, pods } of drains) {
      this.#cordon(member, pods);
      for (const pod of pods) {
        const [homes, arrivals] = [
          this.#homesOf(pod),
          moved.get(pod.controller?.uid) ?? new Map<SimulatedNode, number>(),
        ];
        const to = this.#schedule(
          pod,
          targets,
          (node) =>
            this.#softTaintsOn(node, pod) +
            penalty * ((homes.get(node) ?? 0) + (arrivals.get(node) ?? 0)),
        );
        if (!to) return undefined;
        addCount(arrivals, to, 1);
        moved.set(pod.controller?.uid, arrivals);
        seats.push({ pod, from: this.nodeOf(member), to });
      }
    }
    const gone = nodes.map((member) => this.nodeOf(member));
    const spareAfter = this.#spare.count({ pool: poolOf(move), gone, added });
    return spareAfter.some((count, at) => count < (spareBefore[at] ?? 0)) ? undefined : seats;
  }

  /** Each of them outweighs all that the scheduler gives a node for its free room. */
  #softTaintsOn({ shape }: SimulatedNode, { tolerations }: Pod): number {
    return this.taintsOf(shape).reduce((sum, it) => sum + Number(!tolerates(tolerations, it)), 0);
  }

  /** The empty node still counts for a spread, and a terminating pod for an anti-affinity. */
  #cordon(member: NodeMember, evicted: readonly Pod[]): void {
    const node = this.nodeOf(member);
    const staying = [...node.pods.keys()].filter((pod) => !isMovable(pod));
    const lingering = evicted
      .filter((pod) => pod.controller?.kind !== "StatefulSet")
      .filter((pod) =>
        pod.antiAffinity.some((it) => it.required && it.topologyKey !== HOSTNAME_LABEL),
      )
      .map((pod) => ({ ...pod, deletesAt: 0 }));
    this.simulator.removeNode(node);
    this.simulator.addNode({ ...member.node, taints: [...member.node.taints, CORDON] }, [
      ...staying,
      ...lingering,
    ]);
    this.steps += STEPS_A_POD * (evicted.length + staying.length);
  }

  #schedule(
    pod: Pod,
    nodes: readonly SimulatedNode[],
    penaltyOn?: (node: SimulatedNode) => number,
  ): SimulatedNode | undefined {
    this.steps += nodes.length;
    return schedule(this.simulator, pod, nodes, penaltyOn);
  }

  #harmOf(seats: readonly Seat[]): Hold | undefined {
    const promised = this.#promised.find((node) =>
      seats.some(({ pod }) => !whyNotAdmitted(pod, node)),
    );
    if (promised)
      return {
        message: `its pods could take the room on ${promised.name}, which was bought for Geass`,
      };
    if (!this.snapshot.config.savings.keepReplicasApart) return undefined;
    for (const own of groupBy(seats, ({ pod }) => pod.controller?.uid ?? pod.uid).values()) {
      const [{ pod }] = own as [Seat];
      const before = this.#homesOf(pod);
      // A workload on more nodes than it loses pods is still on two.
      if (before.size < 2 || before.size > own.length + 2) continue;
      const after = new Map(before);
      for (const { from, to } of own) {
        addCount(after, from, -1);
        addCount(after, to, 1);
      }
      after.delete(undefined);
      if (after.size > 1) continue;
      return {
        message: `pod ${qualifiedName(pod)} would share one node with all its replicas, and savings.keepReplicasApart is on`,
      };
    }
    return undefined;
  }

  #addNode(node: Node, pods: readonly Pod[]): void {
    const { snapshot } = this;
    const simulated = this.simulator.addNode(node, pods);
    this.#nodes.set(node.name, simulated);
    for (const pod of pods.filter(isMovable)) addCount(this.#homesOf(pod), simulated, 1);
    // A StatefulSet makes a pod's successor only once the pod is gone.
    const returning = pods.filter((it) => it.deletesAt && it.controller?.kind === "StatefulSet");
    for (const pod of returning) addCount(this.#homesOf(pod), undefined, 1);
    this.steps += STEPS_A_POD * pods.length;
    const member = snapshot.behind(node);
    if (member && isLasting(snapshot, node)) this.#spare.add(member.instance.pool, simulated);
    if (member && isPromised(snapshot, member)) this.#promised.push(simulated);
    else if (isLasting(snapshot, node) && !hasTaint(node, CA_UNNEEDED_TAINT))
      this.open.add(simulated);
  }

  /** Pods that have no node, or are losing theirs with nothing bought for them, have the first pick. */
  *#seatArrivals(pods: readonly Pod[]): Steps<void> {
    const { snapshot, simulator } = this;
    const displaced = [...snapshot.nodes.values()]
      .filter(isLeavingUnreplaced)
      .flatMap(({ name }) => [...(this.#nodes.get(name)?.pods.keys() ?? [])].filter(isMovable));
    const pending = pods.filter(awaitsNode);
    const ready = [...snapshot.nodes.values()]
      .filter((node) => isLasting(snapshot, node))
      .flatMap(({ name }) => this.#nodes.get(name) ?? []);
    const unseated: Pod[] = [];
    for (const pod of [...pending, ...displaced]) {
      const node = this.#schedule(pod, ready);
      if (pod.nodeName === "") addCount(this.#homesOf(pod), node, 1);
      if (!node) unseated.push(pod);
      if (this.needsPause()) yield;
    }
    const upcoming = snapshot.members
      .filter((member) => isStarting(member) && !isAwaited(snapshot, member))
      .flatMap(({ instance }) => groupOfInstance(snapshot, instance)?.template ?? []);
    this.#waiting = simulator.trial(() => {
      const nodes = upcoming.map((template) => simulator.addNode(template));
      return batchesOf(unseated).map((batch) => ({
        ...batch,
        count: batch.count - simulator.place(batch.pod, nodes, batch.count),
      }));
    });
  }

  /** Pods that have no node are under undefined. */
  #homesOf({ controller, uid }: Pod): Map<SimulatedNode | undefined, number> {
    const workload = controller?.uid ?? uid;
    let homes = this.#replicas.get(workload);
    if (!homes) this.#replicas.set(workload, (homes = new Map()));
    return homes;
  }
}

interface Seat {
  pod: Pod;
  from: SimulatedNode;
  to: SimulatedNode;
}

export function softTaintsOf({ taints }: NodeShape): Taint[] {
  return taints.filter(({ effect }) => effect === "PreferNoSchedule");
}

function isMovable(pod: AnyPod): pod is Pod {
  return "uid" in pod && pod.deletesAt === undefined && isWorkload(pod as Pod);
}

/** Ready, open to pods, and no part of a removal or a replacement. */
export function isLasting(snapshot: Snapshot, node: Node): boolean {
  if (!isHealthy(node) || hasTaint(node, CA_DELETING_TAINT) || isUnderWay(node)) return false;
  const member = snapshot.behind(node);
  return (
    !member ||
    (!isTrial(member.instance) &&
      member.joined &&
      isStaying(member) &&
      !isAwaited(snapshot, member))
  );
}

/** A saving's own pods are rehearsed with its move. */
function isLeavingUnreplaced(node: Node): boolean {
  if (hasTaint(node, CA_DELETING_TAINT)) return true;
  const command = isUnderWay(node) ? progressOf(node)?.command : undefined;
  return command?.replacements.length === 0 && !isSaving(command);
}
