// The loop of cluster-autoscaler 1.36 with its default flags, for runs that are too many or too long for
// the real one in test/interop: it packs Pending pods, asks our expander, and removes idle nodes.
import { podOf } from "../../src/kubernetes/pods.js";
import { CA_DELETING_TAINT, SCALE_DOWN_DISABLED } from "../../src/model/names.js";
import { addResources, hasTaint, NO_RESOURCES } from "../../src/model/node.js";
import { awaitsNode, isWorkload } from "../../src/model/pod.js";
import type { Clock } from "../../src/runtime/clock.js";
import { memoize } from "../../src/runtime/memoize.js";
import { alikePods, largestFirst } from "../../src/scheduling/batches.js";
import { packInOrder } from "../../src/scheduling/binpacking.js";
import { Simulator } from "../../src/scheduling/simulator.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { finish } from "../../src/units/steps.js";
import { madeUpNode } from "./stand-in-autoscaler.js";
import type { World } from "./world.js";

const SCAN_INTERVAL_MS = 10 * SECOND;
const LOOP_TAKES_MS = SECOND / 4;
const BACKOFF_MS = 5 * MINUTE;
const UNNEEDED_MS = 10 * MINUTE;
const DELAY_AFTER_ADD_MS = 10 * MINUTE;
const UTILIZATION_THRESHOLD = 0.5;
const LONGEST_DRAIN_MS = 2 * MINUTE;
const SOFT_TAINT = "DeletionCandidateOfClusterAutoscaler";
const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";

const readPod = memoize(podOf);

export function startModelledAutoscaler(world: World, timers: Pick<Clock, "after"> = world.clock) {
  return new ModelledAutoscaler(world, timers);
}

class ModelledAutoscaler {
  /** Servers asked for, and pods evicted, so far. */
  readonly did = { bought: 0, evicted: 0 };
  readonly #backedOffAt = new Map<string, number>();
  /** By Node name. */
  #unneededSince = new Map<string, number>();
  readonly #drainingSince = new Map<string, number>();
  #addedAt = -Infinity;
  #isStale = true;
  #minSizes = "";

  constructor(
    private readonly world: World,
    private readonly timers: Pick<Clock, "after">,
  ) {
    world.api.onWrite(({ resource }) => {
      if (resource === "pods" || resource === "nodes") this.#isStale = true;
    });
    this.#loop();
  }

  /** With frequent loops, a scale-up is followed by the next loop at once. */
  #loop() {
    const { clock, provider } = this.world;
    if (provider) this.#pass(provider);
    const delayMs = this.#addedAt === clock.now() ? LOOP_TAKES_MS : SCAN_INTERVAL_MS;
    this.timers.after(delayMs, () => this.#loop());
  }

  #pass(provider) {
    const { clock } = this.world;
    provider.refresh();
    for (const { id } of provider.groups()) {
      const failed = provider.instances(id).filter(({ failure }) => failure);
      if (failed.length === 0) continue;
      this.#backedOffAt.set(id, clock.now());
      const nodes = failed.map((it) => madeUpNode(it.id, "create-error"));
      provider.deleteNodes(id, nodes);
    }
    const pods = this.world.pods().map(readPod);
    if (pods.some(awaitsNode) && this.#scaleUp(provider, pods)) return;
    this.#finishDrains(provider, pods);
    const minSizes = provider
      .groups()
      .map(({ minSize }) => minSize)
      .join();
    if (this.#isStale || minSizes !== this.#minSizes) this.#findUnneeded(provider, pods);
    this.#minSizes = minSizes;
    this.#scaleDown(provider, pods);
  }

  #scaleUp(provider, pods): boolean {
    const { world } = this;
    const nodes = world.allNodes().filter(takesPods);
    const simulator = Simulator.of(nodes, pods);
    for (const { id, template } of provider.groups()) {
      const upcoming = provider.instances(id).filter(({ state }) => state === "creating");
      if (template) upcoming.forEach(() => simulator.addNode(template));
    }
    const homeless = pods.filter((it) => awaitsNode(it) && !simulator.place(it, simulator.nodes));
    const batches = alikePods(homeless).map((all) => ({ pod: all[0], count: all.length, all }));

    const options = provider.groups().flatMap((group) => {
      const room = group.maxSize - group.targetSize;
      const isBackedOff = world.clock.now() - this.#backedOffAt.get(group.id) < BACKOFF_MS;
      if (room <= 0 || isBackedOff || !group.template) return [];
      const sorted = largestFirst(batches, group.template);
      const { nodes, placed } = packInOrder(new Simulator(), sorted, group.template, room);
      const helped = [...placed].flatMap(([{ all }, count]) => all.slice(0, count));
      return helped.length > 0 ? { groupId: group.id, nodeCount: nodes.length, pods: helped } : [];
    });
    const best = options.length > 0 && finish(provider.bestOption(options));
    const chosen = best && options.find(({ groupId }) => groupId === best.id);
    if (!chosen) return false;
    provider.increaseSize(chosen.groupId, chosen.nodeCount);
    this.did.bought += chosen.nodeCount;
    this.#addedAt = world.clock.now();
    return true;
  }

  /** Removals are simulated one on top of another, empty nodes first and never by price. */
  #findUnneeded(provider, pods) {
    const { world } = this;
    const nodes = world.allNodes().filter(takesPods);
    const simulator = Simulator.of(nodes, pods);
    const before = this.#unneededSince;
    const rankOf = ({ name }) =>
      (podsOn(name, pods).length > 0 ? 2 : 0) + Number(!before.has(name));
    this.#unneededSince = new Map();
    for (const node of nodes.toSorted((a, b) => rankOf(a) - rankOf(b))) {
      if (!isEligible(node, provider.groupOf(node), podsOn(node.name, pods))) continue;
      const simulated = simulator.nodes.find(({ name }) => name === node.name);
      const moving = [...simulated.pods.keys()];
      const mark = simulator.mark();
      simulator.removeNode(simulated);
      if (moving.every((pod) => simulator.place(pod, simulator.nodes))) {
        this.#unneededSince.set(node.name, before.get(node.name) ?? world.clock.now());
      } else simulator.rollBack(mark);
    }
    this.#isStale = false;
    for (const node of nodes) {
      this.#setTaint(node, SOFT_TAINT, this.#unneededSince.has(node.name) && "PreferNoSchedule");
    }
  }

  #scaleDown(provider, pods) {
    const { world } = this;
    const now = world.clock.now();
    if (now - this.#addedAt < DELAY_AFTER_ADD_MS) return;
    for (const [name, since] of this.#unneededSince) {
      const isBusy = (other: string) => podsOn(other, pods).length > 0;
      // Empty nodes go together, and the others one at a time.
      if (this.#drainingSince.has(name)) continue;
      if (isBusy(name) && [...this.#drainingSince.keys()].some(isBusy)) continue;
      const node = world.node(name);
      const group = node && provider.groupOf(node);
      if (!group || group.targetSize - this.#drainingSince.size <= group.minSize) continue;
      if (now - since < (group.scaleDown.unneededMs ?? UNNEEDED_MS)) continue;
      this.#drainingSince.set(name, now);
      this.#setTaint(node, CA_DELETING_TAINT, "NoSchedule");
    }
  }

  #finishDrains(provider, pods) {
    const { world } = this;
    for (const [name, since] of this.#drainingSince) {
      const node = world.node(name);
      const group = node && hasTaint(node, CA_DELETING_TAINT) && provider.groupOf(node);
      const left = podsOn(name, pods);
      if (group && left.length > 0 && world.clock.now() - since < LONGEST_DRAIN_MS) {
        for (const pod of left.filter(({ deletesAt }) => !deletesAt)) void this.#evict(pod);
        continue;
      }
      this.#drainingSince.delete(name);
      try {
        if (group && left.length === 0) provider.deleteNodes(group.id, [node]);
        else if (node) this.#setTaint(node, CA_DELETING_TAINT, false);
      } catch {
        this.#setTaint(node, CA_DELETING_TAINT, false);
      }
    }
  }

  async #evict(pod) {
    await this.world.cluster.evict(pod);
    const now = this.world.pods().find(({ metadata }) => metadata.uid === pod.uid);
    if (!now || now.metadata.deletionTimestamp) this.did.evicted++;
  }

  #setTaint(node, key: string, effect: string | false) {
    if (hasTaint(node, key) === Boolean(effect)) return;
    const value = String(Math.floor(this.world.clock.now() / SECOND));
    const others = node.taints.filter((taint) => taint.key !== key);
    void this.world.cluster.changeNode(node, {
      taints: effect ? [...others, { key, value, effect }] : others,
    });
  }
}

function takesPods(node) {
  return node.ready && !node.cordoned && !hasTaint(node, CA_DELETING_TAINT);
}

function podsOn(nodeName: string, pods) {
  return pods.filter((pod) => pod.nodeName === nodeName && isWorkload(pod));
}

function requestsOf(pods) {
  return pods.reduce((sum, { requests }) => addResources(sum, requests), NO_RESOURCES);
}

function isEligible({ annotations, allocatable }, group, pods) {
  if (!group || group.targetSize <= group.minSize || annotations[SCALE_DOWN_DISABLED]) return false;
  if (pods.some((pod) => !pod.controller || pod.annotations[SAFE_TO_EVICT] === "false"))
    return false;
  const used = requestsOf(pods);
  const shares = ["millicores", "memoryBytes"].map((key) => used[key] / allocatable[key]);
  return Math.max(...shares) < (group.scaleDown.utilizationThreshold ?? UTILIZATION_THRESHOLD);
}
