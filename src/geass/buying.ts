import type { Fleet } from "../fleet/fleet.js";
import { isStarting, isStaying, type Member } from "../fleet/member.js";
import { nodesBySite } from "../fleet/snapshot.js";
import { CA_DELETING_TAINT } from "../model/names.js";
import { barsPods, hasTaint, isHealthy, type NodeShape } from "../model/node.js";
import type { Event } from "../state/event-recorder.js";
import { MINUTE } from "../units/duration.js";
import type { WorkloadDemand } from "./demands.js";
import type { Receipts } from "./receipts.js";
import type { Load } from "./rules/load.js";
import { Supply } from "./rules/supply.js";
import { titleOf } from "./rules/workload.js";

/** How long a new Node's other taints, such as a network plugin's, are taken to be temporary. */
const SETTLING_MS = 5 * MINUTE;
/** An Event is read in a terminal, and a config can have a hundred pools. */
const OBSTACLES_SHOWN = 8;

/** Orders what the demands lack, and returns a warning for each that cannot be met. */
export function buyFor(
  demands: readonly WorkloadDemand[],
  { fleet, load, receipts }: { fleet: Fleet; load: Load; receipts: Receipts },
): Event[] {
  const { config, recorder, random } = fleet.context;
  const supply = supplyOf(fleet, load);

  function buy(demand: WorkloadDemand): string | undefined {
    const { id, workload } = demand;
    if (receipts.isSpent(id)) {
      return `Nodes were bought once for generation ${workload.generation}, and are gone or taken; change its spec to have more bought`;
    }
    const groups = [...fleet.snapshot().groups.values()].filter(({ offering }) => offering);
    const expander = {
      chain: config.current.expander,
      nodesBySite: nodesBySite(fleet.snapshot()),
      random,
    };
    const remedy = supply.remedy(demand, groups, expander);
    if ("obstacles" in remedy) return `No pool can serve it: ${summaryOf(remedy.obstacles)}`;

    const { group, nodeCount } = remedy.option;
    fleet.order(group.id, nodeCount, { demand: id, boughtFor: titleOf(workload) });
    receipts.ordered(id);
    if (group.template) supply.expect(group.template, nodeCount);
    const message = `Adding ${nodeCount} to ${group.id} for ${titleOf(workload)} (${remedy.reason})`;
    recorder.record({ reason: "GeassScaleUp", message, pool: group.pool, subject: workload.ref });
    return undefined;
  }

  return demands.flatMap((demand) => {
    const { workload } = demand;
    // One that is retrying keeps its room, but only a new refusal shows that it lacks any.
    const settled = supply.covers(demand) || workload.standing === "retrying";
    const obstacle = settled ? undefined : buy(demand);
    if (obstacle === undefined) {
      supply.take(demand);
      return [];
    }
    const message = `${titleOf(workload)} lacks capacity. ${obstacle}`;
    return { reason: "GeassNoCapacity", message, warning: true, subject: workload.ref };
  });
}

/** The Nodes that stay, and each server on its way as the node that it is going to be. */
function supplyOf(fleet: Fleet, load: Load): Supply {
  const { groups, at } = fleet.snapshot();
  const nodes = new Map(fleet.context.nodes.nodes);
  const coming: NodeShape[] = [];
  for (const { members, template } of groups.values()) {
    for (const member of members) {
      const arriving = template && isArriving(member, template, at);
      if (arriving) coming.push(template);
      if (member.node && (arriving || !isStaying(member))) nodes.delete(member.node.name);
    }
  }
  const supply = new Supply([...nodes.values()], load);
  for (const template of coming) supply.expect(template, 1);
  return supply;
}

function isArriving(member: Member, template: NodeShape, now: number): boolean {
  const { node } = member;
  if (!node || !member.joined) return isStarting(member);
  if (!isStaying(member) || !isHealthy(node) || hasTaint(node, CA_DELETING_TAINT)) return false;
  const hasOtherTaint = node.taints.some(
    (taint) => barsPods(taint) && !hasTaint(template, taint.key),
  );
  return hasOtherTaint && now - node.createdAt < SETTLING_MS;
}

function summaryOf(obstacles: readonly string[]): string {
  const hidden = obstacles.length - OBSTACLES_SHOWN;
  const shown = obstacles.slice(0, OBSTACLES_SHOWN).join(". ") || "the config has none";
  return hidden > 0 ? `${shown}. \`geass check --config\` lists ${hidden} more` : shown;
}
