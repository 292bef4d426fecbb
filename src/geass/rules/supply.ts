import type { NodeGroup } from "../../model/node-group.js";
import {
  addResources,
  NO_RESOURCES,
  type NodeResources,
  type NodeShape,
} from "../../model/node.js";
import type { PodNeeds } from "../../model/pod.js";
import { chooseOption, type ExpanderSettings, type Option } from "../../scheduling/expanders.js";
import { afterDaemons, copiesIn, requestsOn, whyNotOn } from "../../scheduling/fit.js";
import { checkCapacity, CHECKED, exclusionOf, type Claim, type Host } from "./capacity.js";
import { addTo, type Load } from "./load.js";
import { needsOf } from "./platform.js";

/** What a Geass workload needs before it can start. */
export interface Demand extends Claim {
  /** In the whole cluster. */
  healthyNodes: number;
}

const JOINED = { ready: true, cordoned: false };

type Remedy = { option: Option; reason: string } | { obstacles: string[] };

/**
 * The nodes that Geass's workloads can count on. Each workload that is provided for takes its
 * share, so that the next does not count on the same room.
 */
export class Supply {
  readonly #hosts: Host[];
  readonly #load: Load & {
    byNode: Map<string, NodeResources>;
    scheduledByNode: Map<string, NodeResources>;
    waiting: PodNeeds[];
  };

  constructor(hosts: readonly Host[], { byNode, scheduledByNode, waiting, daemons }: Load) {
    this.#hosts = [...hosts];
    this.#load = {
      byNode: new Map(byNode),
      scheduledByNode: new Map(scheduledByNode),
      waiting: [...waiting],
      daemons,
    };
  }

  /** Counts servers that are on their way. */
  expect(template: NodeShape, count: number): void {
    for (let added = 0; added < count; added++) {
      const name = `(new ${this.#hosts.length})`;
      this.#hosts.push({ ...template, ...JOINED, name });
      this.#load.byNode.set(name, this.#summedDaemonsOn(template));
      this.#load.scheduledByNode.set(name, requestsOn(this.#load.daemons, [template]));
    }
  }

  /** Whether Geass would let it start. */
  covers(demand: Demand): boolean {
    return this.#missingNodes(demand) === 0 && this.#passes(demand);
  }

  /** How many copies would find a node, which the check's sum does not tell. */
  placeable(claim: Claim): number {
    const places = this.#places(claim).reduce((sum, { copies }) => sum + copies, 0);
    return Math.min(claim.copies, places);
  }

  take(claim: Claim): void {
    const { byNode, scheduledByNode, waiting } = this.#load;
    let left = claim.copies;
    for (const { name, copies } of this.#places(claim)) {
      const taken = Math.min(left, copies);
      addTo(byNode, name, claim.requests, taken);
      addTo(scheduledByNode, name, claim.requests, taken);
      left -= taken;
    }
    const unplaced = addResources(NO_RESOURCES, claim.requests, left);
    if (left > 0) waiting.push(needsOf(claim.placement, unplaced));
  }

  /** The purchase that the expander picks among those after which the whole workload fits. */
  remedy(demand: Demand, groups: readonly NodeGroup[], expander: ExpanderSettings): Remedy {
    const obstacles: string[] = [];
    const homes: Option[] = [];
    const fillers: Option[] = [];
    // If only the number of nodes is short, a node that the workload cannot use helps too.
    const fitsAlready = this.#passes(demand);
    for (const group of groups) {
      const { id, room, template } = group;
      const needed = template ? this.#nodesFor(demand, template) : `is unknown: ${room.reason}`;
      const usable = typeof needed === "number";
      if (!usable && !fitsAlready) {
        obstacles.push(`${id} ${needed}`);
        continue;
      }
      const nodeCount = Math.max(usable ? needed : 0, this.#missingNodes(demand));
      if (nodeCount > room.count) {
        obstacles.push(`${id} has room for ${room.count} more, not ${nodeCount}: ${room.reason}`);
        continue;
      }
      const requests = addResources(NO_RESOURCES, demand.requests, demand.copies);
      (usable ? homes : fillers).push({ group, nodeCount, podCount: demand.copies, requests });
    }
    return chooseOption(homes, expander) ?? chooseOption(fillers, expander) ?? { obstacles };
  }

  /** Enough to pass the check and to give every copy a node; or why no number is enough. */
  #nodesFor(claim: Claim, template: NodeShape): number | string {
    const exclusion = exclusionOf(claim.placement, { ...template, ...JOINED, name: "" });
    if (exclusion) return exclusion.reason;
    const node = afterDaemons(template, this.#load.daemons);
    const unfit = whyNotOn(needsOf(claim.placement, claim.requests), node);
    if (unfit !== undefined) return `cannot hold one copy: ${unfit}`;

    const each = addResources(template.allocatable, this.#summedDaemonsOn(template), -1);
    if (CHECKED.some((key) => claim.requests[key] > 0 && each[key] <= 0)) {
      return "is filled by its DaemonSets as Geass counts them, with every init container";
    }

    // Pods that are waiting count against the workload as soon as one of its nodes admits them.
    const withOne = new Supply(this.#hosts, this.#load);
    withOne.expect(template, 1);
    const { lacking } = checkCapacity(claim, withOne.#hosts, withOne.#load);
    const more = (key: keyof typeof lacking): number =>
      lacking[key] && Math.ceil(lacking[key] / each[key]);
    const homeless = claim.copies - this.placeable(claim);
    const toPack = Math.ceil(homeless / copiesIn(node.allocatable, claim.requests));
    return Math.max(toPack, 1 + more("millicores"), 1 + more("memoryBytes"));
  }

  #summedDaemonsOn(template: NodeShape): NodeResources {
    const summed = this.#load.daemons.map((it) => ({ ...it, requests: it.summedRequests }));
    return requestsOn(summed, [template]);
  }

  #passes(claim: Claim): boolean {
    return checkCapacity(claim, this.#hosts, this.#load).refusal === undefined;
  }

  #missingNodes({ healthyNodes }: Demand): number {
    const healthy = this.#hosts.filter(({ ready, cordoned }) => ready && !cordoned);
    return Math.max(0, healthyNodes - healthy.length);
  }

  #places({ placement, requests }: Claim): { name: string; copies: number }[] {
    return this.#hosts
      .filter((host) => !exclusionOf(placement, host))
      .map(({ name, allocatable }) => {
        const used = this.#load.scheduledByNode.get(name) ?? NO_RESOURCES;
        const free = addResources(allocatable, used, -1);
        return { name, copies: copiesIn(free, requests) };
      });
  }
}
