// Where new pods should not go. kube-scheduler picks the emptiest node, so left alone it gives every
// node a long Job sooner or later, and none ever runs empty.
import { hasNode, isStaying } from "../../fleet/member.js";
import type { Snapshot } from "../../fleet/snapshot.js";
import { isWorkload, type Pod } from "../../model/pod.js";
import { podsByNode } from "../../scheduling/simulator.js";
import { groupBy } from "../../units/group-by.js";
import { STEERING_TAINTS } from "../command.js";
import { runsOut } from "./holds.js";
import { isEmptiness, namesOf, type Move } from "./move.js";

/** By server, how many of the steering taints its node should have. */
export type Steering = ReadonlyMap<string, number>;

/** Nodes that run only Jobs are filled oldest first, since the old ones have gathered the long Jobs. */
export function rankByAge({ members }: Snapshot, pods: readonly Pod[]): Steering {
  const byNode = podsByNode(pods.filter(isWorkload));
  const ofJobs = members
    .filter(isStaying)
    .filter(hasNode)
    .filter(({ node }) => byNode.get(node.name)?.every(runsOut))
    .map(({ instance }) => instance)
    .sort((a, b) => (a.server?.createdAt ?? 0) - (b.server?.createdAt ?? 0));
  const pools = [...groupBy(ofJobs, ({ pool }) => pool).values()].filter((it) => it.length > 1);
  return new Map(
    pools.flatMap((own) => {
      const unsteered = Math.max(1, own.length - STEERING_TAINTS.length + 1);
      return own.map(({ name }, at) => [name, Math.max(0, at + 1 - unsteered)]);
    }),
  );
}

/** The nodes of a move come last of all, unless they have a rank and only wait for their Jobs. */
export function steeringOf(moves: readonly Move[], ranks: Steering): Steering {
  const leaving = moves.flatMap((move) =>
    namesOf(move).filter((name) => isEmptiness(move) || !ranks.has(name)),
  );
  return new Map([...ranks, ...leaving.map((name) => [name, STEERING_TAINTS.length] as const)]);
}
