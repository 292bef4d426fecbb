import type { Resources } from "../../model/node.js";

/** Where a workload may run. Geass never selects a site. */
export interface WorkloadPlacement {
  region?: string;
  /** The tags that it asks for. */
  tags: readonly string[];
  /** The tags that its project requires. */
  required: readonly string[];
}

/**
 * What its status says of a workload:
 * - `refused`: for capacity, and Geass is still trying.
 * - `gave-up`: for capacity, and Geass has stopped trying.
 * - `failed`: Geass has stopped trying, and names no verdict.
 * - `retrying`: Geass has been asked to try again, and has not answered yet.
 * - `awaits-nodes`: an HA database that waits for HA readiness.
 */
export type Standing = "refused" | "gave-up" | "failed" | "retrying" | "awaits-nodes" | "other";

/** A GeassApp or a GeassDatabase. */
export interface Workload {
  kind: "GeassApp" | "GeassDatabase";
  name: string;
  /** Empty for a shared database server. */
  project: string;
  /** Undefined for an app. */
  engine: string | undefined;
  draft: boolean;
  /** A database outside the cluster, which needs no node. */
  external: boolean;
  /** For one copy, with the defaults filled in. */
  requests: Resources;
  /** An app's replicas, or a database's instances. */
  replicas: number;
  /** 0 without autoscaling. */
  maxReplicas: number;
  highAvailability: boolean;
  tags: readonly string[];
  /** What a database without a project states in its place. */
  shared?: { region: string | undefined; organization: string | undefined };
  /** Where a database was first provisioned, and so where its volumes are. */
  recorded?: WorkloadPlacement;
  /** What the operator goes by while the dashboard holds edits back. */
  lastDeployed?: Workload;
}

/** Geass checks capacity in two places, which count differently. */
export type Judge = "dashboard" | "operator";

export const HA_INSTANCES = 3;

export function asSeenBy(workload: Workload, judge: Judge): Workload {
  const { lastDeployed, recorded } = workload;
  return judge === "operator" && lastDeployed
    ? { ...lastDeployed, recorded, lastDeployed }
    : workload;
}

export function copiesOf(workload: Workload, judge: Judge): number {
  const { kind, replicas, maxReplicas, highAvailability } = workload;
  if (highAvailability) return Math.max(HA_INSTANCES, replicas);
  if (judge === "operator") return Math.max(1, replicas);
  return kind === "GeassApp" ? Math.max(1, replicas, maxReplicas) : 1;
}

/** What a verdict calls the workload. */
export function labelOf({ engine }: Workload, judge: Judge): string {
  if (engine === undefined) return "service";
  return `${judge === "dashboard" && engine === "Postgres" ? "PostgreSQL" : engine} database`;
}

export function titleOf({ kind, name }: Workload): string {
  return `${kind} ${name}`;
}
