import type { Fleet } from "../fleet/fleet.js";
import { isStarting, isStaying, type Member } from "../fleet/member.js";
import { nodesBySite } from "../fleet/snapshot.js";
import { CA_DELETING_TAINT } from "../model/names.js";
import { barsPods, hasTaint, isHealthy, type Node, type NodeShape } from "../model/node.js";
import { digestOf } from "../runtime/digest.js";
import { messageOf } from "../runtime/log.js";
import type { Event } from "../state/event-recorder.js";
import { MINUTE } from "../units/duration.js";
import type { GeassClient, LiveWorkload } from "./api/client.js";
import type { Receipts } from "./receipts.js";
import { checkCapacity, claimOf } from "./rules/capacity.js";
import { HA_NODES } from "./rules/ha.js";
import { NO_LOAD, type Load } from "./rules/load.js";
import type { Platform } from "./rules/platform.js";
import { Supply, type Demand } from "./rules/supply.js";
import { isWithheld } from "./rules/verdicts.js";
import { titleOf, type Workload } from "./rules/workload.js";

export interface WorkloadDemand extends Demand {
  /** Names the workload, its generation and what it waits for. Its servers carry it as a label. */
  id: string;
  workload: LiveWorkload;
}

interface DemandSource {
  platform: Platform;
  nodes: readonly Node[];
  receipts: Pick<Receipts, "isKnown" | "wasRetried">;
}

/** A database can first wait for HA readiness and then be refused, so it has an id for each. */
export function idsOf(workload: LiveWorkload): { capacity: string; ha: string } {
  const { ref, generation, lastDeployed } = workload;
  // Deploying edits that were held back changes the size, but not the generation.
  const held = lastDeployed ? ["held back"] : [];
  const idFor = (cause: string): string => digestOf([ref.uid, generation, cause, ...held]);
  return { capacity: idFor("capacity"), ha: idFor("ha") };
}

/** Those that were bought for come first, so that none loses its nodes to another; then the oldest. */
export function demandsOf(
  workloads: readonly LiveWorkload[],
  source: DemandSource,
): WorkloadDemand[] {
  const served = ({ id }: WorkloadDemand): number => Number(source.receipts.isKnown(id));
  return workloads
    .filter(({ standing, draft, external }) => standing !== "other" && !draft && !external)
    .flatMap((workload) => demandOf(workload, source) ?? [])
    .toSorted((a, b) => served(b) - served(a) || a.workload.createdAt - b.workload.createdAt);
}

function demandOf(workload: LiveWorkload, source: DemandSource): WorkloadDemand | undefined {
  const { platform, nodes, receipts } = source;
  const { capacity: id, ha } = idsOf(workload);
  const demand = { ...claimOf(workload, platform, "operator"), id, workload, healthyNodes: 0 };
  switch (workload.standing) {
    case "awaits-nodes": {
      // With three nodes it waits for something else, such as the report or an add-on.
      const short = nodes.filter(isHealthy).length < HA_NODES;
      return short ? { ...demand, id: ha, healthyNodes: HA_NODES } : undefined;
    }
    case "retrying":
      // It has no pods yet, and its room must not be promised to another.
      return receipts.wasRetried(id) ? demand : undefined;
    case "failed": {
      // Geass withholds some verdicts. If empty nodes would not hold the workload, it was one of those.
      const { refusal = "" } = checkCapacity(demand, nodes, NO_LOAD);
      const underWay = receipts.isKnown(id) && !receipts.wasRetried(id);
      return isWithheld(refusal) || underWay ? demand : undefined;
    }
    default:
      return demand;
  }
}

export function healthyFloorOf(workloads: readonly Workload[]): number {
  return workloads.some((it) => it.highAvailability && !it.external && !it.draft) ? HA_NODES : 0;
}

/** How long a new Node's other taints, such as a network plugin's, are taken to be temporary. */
const SETTLING_MS = 5 * MINUTE;
/** An Event is read in a terminal, and a config can have a hundred pools. */
const OBSTACLES_SHOWN = 8;

interface Parts {
  fleet: Fleet;
  geass: GeassClient;
  load: Load;
  receipts: Receipts;
}

/** Orders what the demands lack, and returns a warning for each that cannot be met. */
export function buyFor(demands: readonly WorkloadDemand[], parts: Parts): Event[] {
  const { fleet, load, receipts } = parts;
  const { config, recorder, random } = fleet.context;
  const supply = supplyOf(fleet, load);

  function buy(demand: WorkloadDemand): string | undefined {
    const { id, workload } = demand;
    if (receipts.isSpent(id)) {
      return `Nodes were bought once for generation ${workload.generation}, and are gone or taken; change its spec to have more bought`;
    }
    const snapshot = fleet.snapshot();
    const groups = [...snapshot.groups.values()].filter(({ offering }) => offering);
    const expander = { chain: config.current.expander, nodesBySite: nodesBySite(snapshot), random };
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

/**
 * Geass does not notice new nodes once it has given up. This asks it to try again for the workloads
 * that would pass now, and returns a notice for each that a person has to retry.
 */
export async function retryFor(demands: readonly WorkloadDemand[], parts: Parts): Promise<Event[]> {
  const { fleet, load } = parts;
  const supply = new Supply([...fleet.context.nodes.nodes.values()], load);
  const starting = fleet.snapshot().members.filter(isStarting);
  const notices: Event[] = [];
  for (const demand of demands) {
    const { id, workload } = demand;
    if (!supply.covers(demand)) continue;
    supply.take(demand);
    if (!workload.object || starting.some(({ instance }) => instance.demand === id)) continue;
    const why = await retry(demand, parts);
    if (why === undefined) continue;
    const message = `${titleOf(workload)} fits now. Choose Retry on it in Geass's dashboard: ${why}`;
    notices.push({ reason: "GeassNeedsRetry", message, warning: true, subject: workload.ref });
  }
  return notices;
}

/** Says why, if the retry is left to a person. */
async function retry(demand: WorkloadDemand, parts: Parts): Promise<string | undefined> {
  const { id, workload } = demand;
  const { fleet, geass, receipts } = parts;
  const { config, clock, recorder, store } = fleet.context;
  if (!config.current.geass.retry) return "geass.retry is off";
  if (receipts.wasRetried(id)) return `generation ${workload.generation} has had its one retry`;
  try {
    if (!(await geass.retry(workload, clock.now()))) return undefined;
  } catch (error) {
    return `its status cannot be written (${messageOf(error)})`;
  }
  receipts.retried(id);
  const message = `${titleOf(workload)} fits now, and Geass is asked to try again`;
  recorder.record({ reason: "GeassRetry", message, subject: workload.ref });
  await store.save();
  return undefined;
}
