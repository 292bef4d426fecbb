import { isHealthy, type Node } from "../model/node.js";
import { digestOf } from "../runtime/digest.js";
import type { LiveWorkload } from "./api/client.js";
import type { Receipts } from "./receipts.js";
import { checkCapacity, claimOf } from "./rules/capacity.js";
import { HA_NODES } from "./rules/ha.js";
import { NO_LOAD } from "./rules/load.js";
import type { Platform } from "./rules/platform.js";
import type { Demand } from "./rules/supply.js";
import { isWithheld } from "./rules/verdicts.js";
import type { Workload } from "./rules/workload.js";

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
