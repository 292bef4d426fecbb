import {
  addResources,
  NO_RESOURCES,
  type NodeResources,
  type NodeShape,
  type Resources,
} from "../model/node.js";
import type { PodNeeds, Tenant } from "../model/pod.js";
import { requestsOn, whyNotOn } from "./fit.js";
import { whyApart } from "./sharing.js";

/** Pods that are all alike. */
export interface Batch {
  name: string;
  count: number;
  needs: PodNeeds;
  /** Without it, they share a node with any pod. */
  tenant?: Tenant;
}

export interface Packing {
  nodeCount: number;
  podCount: number;
  requests: Resources;
  /** How many pods of each batch found a place. */
  placed: Map<Batch, number>;
}

/** Nodes that are filled alike. They are kept as one, so the work does not grow with the pods. */
interface Run {
  nodes: number;
  free: NodeResources;
  /** One for each batch that has pods there. */
  tenants: readonly Tenant[];
}

const PACKED = ["millicores", "memoryBytes", "storageBytes"] as const;

export function copiesIn(free: NodeResources, requests: Resources): number {
  let copies = free.pods;
  for (const key of PACKED) {
    if (requests[key] > 0) copies = Math.min(copies, Math.floor(free[key] / requests[key]));
  }
  for (const [name, amount] of Object.entries(requests.extended ?? {})) {
    copies = Math.min(copies, Math.floor((free.extended?.[name] ?? 0) / amount));
  }
  return Math.max(0, copies);
}

/** The node as other pods find it, once its DaemonSets have taken their share. */
export function afterDaemons(template: NodeShape, daemons: readonly PodNeeds[]): NodeShape {
  const allocatable = addResources(template.allocatable, requestsOn(daemons, [template]), -1);
  return { ...template, allocatable };
}

/** Why not one pod of the batch can run on an empty node. */
export function whyNotPacked({ needs }: Pick<Batch, "needs">, node: NodeShape): string | undefined {
  const full = node.allocatable.pods < 1 ? "the node has no room for another pod" : undefined;
  return whyNotOn(needs, node) ?? full;
}

/** First fit, largest pods first, as the cluster-autoscaler estimates. */
export function pack(batches: readonly Batch[], node: NodeShape, maxNodes = Infinity): Packing {
  const { millicores, memoryBytes } = node.allocatable;
  const size = ({ needs: { requests } }: Batch): number =>
    requests.millicores / (millicores || 1) + requests.memoryBytes / (memoryBytes || 1);
  const fitting = batches.filter((batch) => whyNotPacked(batch, node) === undefined);

  const pods = fitting.reduce((sum, { count }) => sum + count, 0);
  const nodes = Math.min(maxNodes, pods);
  let runs: Run[] = [{ nodes, free: node.allocatable, tenants: [] }];
  let total = NO_RESOURCES;
  const placed = new Map<Batch, number>();
  for (const batch of fitting.toSorted((a, b) => size(b) - size(a))) {
    const filled = fill(runs, batch);
    runs = filled.runs;
    placed.set(batch, filled.placed);
    total = addResources(total, batch.needs.requests, filled.placed);
  }
  const unused = runs.find(({ free }) => free === node.allocatable)?.nodes ?? 0;
  const { pods: podCount, ...requests } = total;
  return { nodeCount: nodes - unused, podCount, requests, placed };
}

function fill(before: readonly Run[], batch: Batch): { runs: Run[]; placed: number } {
  const { needs, tenant } = batch;
  const { requests } = needs;
  const repels = (other: Tenant): boolean => Boolean(tenant && whyApart(tenant, other));
  const most = tenant && repels(tenant) ? 1 : Infinity;
  const runs: Run[] = [];
  let left = batch.count;
  for (const run of before) {
    const { nodes, free } = run;
    const each = left && Math.min(copiesIn(free, requests), most);
    if (each === 0 || run.tenants.some(repels)) {
      runs.push(run);
      continue;
    }
    const tenants = tenant ? [...run.tenants, tenant] : run.tenants;
    const whole = Math.min(nodes, Math.floor(left / each));
    const rest = whole < nodes ? left - whole * each : 0;
    const parts = [
      { nodes: whole, free: addResources(free, requests, -each), tenants },
      { nodes: Math.sign(rest), free: addResources(free, requests, -rest), tenants },
      { nodes: nodes - whole - Math.sign(rest), free, tenants: run.tenants },
    ];
    runs.push(...parts.filter((part) => part.nodes > 0));
    left -= whole * each + rest;
  }
  return { runs, placed: batch.count - left };
}
