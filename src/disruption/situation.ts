import type { Fleet } from "../fleet/fleet.js";
import { isStaying, type Member, type NodeMember } from "../fleet/member.js";
import { groupsOfPool, healthyNodesOf, type Snapshot, type Group } from "../fleet/snapshot.js";
import { CONTROL_PLANE_LABEL, CSI_LOCATION_LABEL } from "../model/names.js";
import { isHealthy, type Node } from "../model/node.js";
import { inOrderOfChoice } from "../provisioning/minimums.js";
import type { Retirement } from "./causes.js";
import { isKeptByUser } from "./drain.js";
import { isUnderWay, progressOf } from "./progress.js";

/** The cluster as one pass of the recycler sees it, and the questions that its steps ask of it. */
export class Situation {
  readonly snapshot: Snapshot;
  readonly healthy: readonly Node[];

  constructor(
    private readonly fleet: Fleet,
    /** The names of the nodes that have a volume attached. */
    private readonly withVolumes: ReadonlySet<string>,
  ) {
    this.snapshot = fleet.snapshot();
    this.healthy = healthyNodesOf(fleet.context.nodes.nodes);
  }

  /** A pass takes time, and must not cordon a node on a picture that has since got worse. */
  get stillHolds(): boolean {
    const { config, standstill, members } = this.fleet.snapshot();
    if (config !== this.snapshot.config || standstill) return false;
    const healthy = healthyNodesOf(this.fleet.context.nodes.nodes);
    return healthy.length >= this.healthy.length && members.length <= this.snapshot.members.length;
  }

  /**
   * Those under way, the not Ready, those without a volume, then the newest. Last come a volume's
   * last home and what the user keeps, so that a pool shrinks without them if it can.
   */
  readonly order = (a: Member, b: Member): number => {
    const createdAt = ({ instance }: Member): number =>
      instance.server?.createdAt ?? this.snapshot.at;
    return this.#rank(a) - this.#rank(b) || createdAt(b) - createdAt(a);
  };

  #rank(member: Member): number {
    const { node } = member;
    if (node && isUnderWay(node)) return 0;
    if (node && isKeptByUser(node)) return 5;
    if (!node?.ready) return 1;
    if (!this.withVolumes.has(node.name)) return 2;
    return this.isLastHomeOfVolume({ ...member, node }) ? 4 : 3;
  }

  /** A Hetzner volume can attach only in its own location. */
  isLastHomeOfVolume({ node, instance }: NodeMember): boolean {
    const isHome = ({ name, labels }: Node): boolean =>
      name !== node.name &&
      labels[CSI_LOCATION_LABEL] === instance.location &&
      !(CONTROL_PLANE_LABEL in labels);
    return this.withVolumes.has(node.name) && !this.healthy.some(isHome);
  }

  /** Where its replacement may be bought, best first, whether or not there is room. */
  homesFor(member: NodeMember): Group[] {
    const { pool, location } = member.instance;
    const groups = inOrderOfChoice(groupsOfPool(this.snapshot, pool));
    if (!this.withVolumes.has(member.node.name)) return groups;
    const here = groups.filter((group) => group.location === location);
    return this.isLastHomeOfVolume(member) ? here : [...new Set([...here, ...groups])];
  }

  /** Why Hetzner refused the last order, if it has done so wherever there is room for another. */
  lastRefusalFor(member: NodeMember): string | undefined {
    const refusals = this.homesFor(member).flatMap(({ offering, room }) => {
      const refusal = offering && this.fleet.unavailable.lastRefusal(offering);
      return refusal || room.count > 0 ? [refusal] : [];
    });
    return refusals.includes(undefined) ? undefined : refusals[0]?.reason;
  }

  /** One from an earlier attempt serves too, unless it has to go itself. */
  replacementOf(old: NodeMember, retirements: ReadonlyMap<string, Retirement>): Member | undefined {
    const began = progressOf(old.node)?.began ?? Infinity;
    return this.snapshot.members.findLast((member) => {
      const { replaces, name, server } = member.instance;
      if (replaces !== old.instance.name || !isStaying(member)) return false;
      return !retirements.has(name) || (server?.createdAt ?? 0) >= began;
    });
  }

  /** Their nodes stay after all. They fill up with other pods, and cannot serve another time. */
  needlessReplacements(retirements: ReadonlyMap<string, Retirement>): Member[] {
    if (this.snapshot.standstill) return [];
    return this.snapshot.members.filter((member) => {
      const old = this.snapshot.member(member.instance.replaces);
      return old && isStaying(old) && !retirements.has(old.instance.name) && isWorking(member);
    });
  }

  /** The healthy nodes that will be left once the replacements under way are through. */
  get lastingHealthy(): number {
    return this.healthy.filter((node) => !this.#hasWorkingReplacement(node)).length;
  }

  #hasWorkingReplacement(node: Node): boolean {
    if (!isUnderWay(node)) return false;
    return this.snapshot.members.some(
      (member) =>
        this.snapshot.member(member.instance.replaces)?.node?.name === node.name &&
        isWorking(member),
    );
  }
}

/** Ready and placed. */
export function isWorking(member: Member): boolean {
  return isStaying(member) && member.joined && member.node !== undefined && isHealthy(member.node);
}
