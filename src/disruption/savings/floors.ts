import { healthyNodesOf, type NodeMember } from "../../fleet/member.js";
import { membersOfPool, type Snapshot } from "../../fleet/snapshot.js";
import { CA_DELETING_TAINT } from "../../model/names.js";
import { hasTaint, type Node } from "../../model/node.js";
import { addCount } from "../../units/count.js";
import { isUnderWay } from "../command.js";
import { poolOf, type Move } from "./move.js";

/** How far each pool is above its min, and the cluster above the healthy nodes that Geass needs. */
export class Floors {
  readonly #aboveMin = new Map<string, number>();
  #aboveHealthy: number;

  /** Nodes that are on their way out count as gone. */
  constructor(snapshot: Snapshot) {
    for (const { name, min } of snapshot.pools.values()) {
      const lasting = membersOfPool(snapshot, name).filter(
        ({ joined, node }) => joined && node && !isLeaving(node),
      );
      this.#aboveMin.set(name, lasting.length - min);
    }
    const healthy = healthyNodesOf(snapshot.nodes).filter((node) => !isLeaving(node));
    this.#aboveHealthy = healthy.length - snapshot.healthyFloor;
  }

  /** Negative if the pool or the cluster is below its floor. */
  slackOf(pool: string): number {
    return Math.min(this.#aboveMin.get(pool) ?? 0, this.#aboveHealthy);
  }

  /** How many servers have to come if these go. */
  fewestToBuy(nodes: readonly NodeMember[]): number {
    return Math.max(0, nodes.length - Math.max(0, this.slackOf(poolOf({ nodes }))));
  }

  /** No other move may count on the servers that this one adds. */
  take({ nodes, purchases }: Move): void {
    const lost = Math.max(0, nodes.length - purchases.length);
    addCount(this.#aboveMin, poolOf({ nodes }), -lost);
    this.#aboveHealthy -= lost;
  }
}

function isLeaving(node: Node): boolean {
  return isUnderWay(node) || hasTaint(node, CA_DELETING_TAINT);
}
