// What a config would do to the running fleet, by the planners that `serve` would run on it.
import { protectionOf } from "../disruption/evictable.js";
import type { Input } from "../disruption/method.js";
import { drift } from "../disruption/methods/drift.js";
import { surplus } from "../disruption/methods/surplus.js";
import { blankInput, planDisruption, type Disruption } from "../disruption/planner.js";
import { replacementGroups } from "../disruption/replacement.js";
import {
  flagDifferences,
  isOurAutoscaler,
  type Controller,
  type FlagDifference,
} from "../doctor/controllers.js";
import { hasNode, isStaying, isSurge, type NodeMember } from "../fleet/member.js";
import { isOfEarlierName } from "../fleet/server-labels.js";
import { groupOfInstance, type Snapshot } from "../fleet/snapshot.js";
import type { Workloads } from "../kubernetes/workloads.js";
import type { Identity } from "../model/identity.js";
import type { Price } from "../model/node-group.js";
import { taintText } from "../model/node.js";
import { isWorkload } from "../model/pod.js";
import { appliedTo, identityOfMember } from "../nodes/change.js";
import { complianceChanges, homelessAfter } from "../nodes/placement-warnings.js";
import { describeLaunch, planMinimums, type Launch } from "../provisioning/minimums.js";
import { planSpare } from "../provisioning/spare.js";
import { podsByNode } from "../scheduling/simulator.js";
import { counted } from "../units/count.js";
import { groupBy } from "../units/group-by.js";
import { formatMoney, sumOf } from "../units/money.js";

export interface RunningCluster
  extends Pick<Input, "apiServerVersion" | "withVolumes" | "paused">, Workloads {
  /** The fleet as it is, under the new config. */
  snapshot: Snapshot;
  controllers: readonly Controller[];
}

interface Departure {
  node: string;
  pool: string;
  why: string;
  /** Those that would be evicted. */
  pods: number;
  /** What would hold it back at first. */
  waits: string | null;
}

export interface Changes {
  currency: string;
  /** `rebuilt`: the same server is installed again. */
  replaced: (Departure & { by: string | null; rebuilt: boolean })[];
  drained: Departure[];
  /** Labels as `key=value`, and taints as `key=value:effect`. */
  relabelled: { node: string; pool: string; added: string[]; removed: string[] }[];
  bought: { group: string; nodes: number; why: string }[];
  /** The run rate. */
  monthly: { before: string; after: string; change: string };
  /** `restarts` is null if no pod runs a cluster-autoscaler. */
  autoscaler: { restarts: boolean | null; flags: FlagDifference[] };
  warnings: string[];
  /** What would keep the config from working. */
  problems: string[];
}

export function changesOf(running: RunningCluster): Changes {
  const { snapshot, apiServerVersion, withVolumes, paused } = running;
  const input = { ...blankInput(snapshot), apiServerVersion, withVolumes, paused };
  const { candidates } = planDisruption(input, [surplus, drift]);
  const byNode = podsByNode(running.pods.filter(isWorkload));
  const leaving = [...candidates.values()].map((candidate) => {
    const { member, method } = candidate;
    const groups = method === drift && hasNode(member) ? replacementGroups(member, input) : [];
    const successor = candidate.rebuild
      ? groupOfInstance(snapshot, member.instance)
      : (groups.find(({ roomToReplace }) => roomToReplace.count > 0) ?? groups[0]);
    const pods = byNode.get(member.node?.name ?? "") ?? [];
    const departure = departureOf(candidate, { pods, budgets: running.budgets }, input);
    return { method, successor, departure, rebuilt: candidate.rebuild === true };
  });
  const present = snapshot.members.filter((it) => isStaying(it) && !isSurge(snapshot, it));
  const staying = present.filter(({ instance }) => !candidates.has(instance.name));
  const launches = launchesOf(running);
  const edits = snapshot.members
    .filter(hasNode)
    .filter(isStaying)
    .flatMap((it) => editOf(snapshot, it) ?? []);

  const before = monthlyOf(present.map(({ instance }) => instance));
  const after = monthlyOf([
    ...staying.map(({ instance }) => instance),
    ...leaving.flatMap(({ successor }) => successor ?? []),
    ...launches.flatMap(({ group, count }) => Array.from({ length: count }, () => group)),
  ]);
  const autoscaler = running.controllers.find(isOurAutoscaler);
  const flags = autoscaler ? flagDifferences(snapshot.config, autoscaler) : [];
  const nodes = [...snapshot.nodes.values()];
  return {
    currency: snapshot.catalog.pricing.currency,
    replaced: leaving
      .filter((it) => it.method === drift)
      .map((it) => ({ ...it.departure, by: it.successor?.id ?? null, rebuilt: it.rebuilt })),
    drained: leaving.filter((it) => it.method === surplus).map((it) => it.departure),
    relabelled: edits.map(({ nodeName: node, pool, added, removed }) => ({
      node,
      pool,
      added,
      removed,
    })),
    bought: launches.map((it) => ({
      group: it.group.id,
      nodes: it.count,
      why: describeLaunch(it),
    })),
    monthly: {
      before: formatMoney(before),
      after: formatMoney(after),
      change: formatMoney(after - before),
    },
    autoscaler: { restarts: autoscaler ? flags.length > 0 : null, flags },
    warnings: edits.flatMap((edit) => [
      ...homelessAfter(edit, nodes, snapshot.requiredTags),
      ...(byNode.has(edit.nodeName) ? complianceChanges(edit) : []),
    ]),
    problems: problemsOf(snapshot),
  };
}

/** Servers for a pool's min give spare room too, so the larger of the two purchases covers both. */
function launchesOf(running: RunningCluster): Launch[] {
  const { snapshot } = running;
  const forMins = planMinimums(snapshot, running);
  const byPool: Map<string, Launch[]> = groupBy(forMins, ({ group }) => group.pool);
  const sizeOf = (all: readonly Launch[] = []): number =>
    all.reduce((sum, { count }) => sum + count, 0);
  for (const { pool, launches } of planSpare(snapshot, running)) {
    if (sizeOf(launches) > sizeOf(byPool.get(pool))) byPool.set(pool, launches);
  }
  return [...byPool.values()].flat();
}

function departureOf(
  { member, method, why, wait, rebuild }: Disruption,
  workload: Pick<Workloads, "pods" | "budgets">,
  input: Input,
): Departure {
  const { instance, node } = member;
  const proposal =
    hasNode(member) && method.propose(member, { ...workload, replacements: [], rebuild }, input);
  const waits = [
    wait?.message,
    node && protectionOf(node, workload.pods),
    proposal && "message" in proposal && proposal.message,
  ].filter(Boolean);
  const about = { node: node?.name ?? instance.name, pool: instance.pool };
  return { ...about, why, pods: workload.pods.length, waits: waits.join("; ") || null };
}

function editOf(snapshot: Snapshot, member: NodeMember) {
  const before = appliedTo(member.node);
  const after = identityOfMember(snapshot, member);
  if (!before || !after) return undefined;
  const [added, removed] = [onlyIn(after, before), onlyIn(before, after)];
  if (added.length + removed.length === 0) return undefined;
  return { nodeName: member.node.name, pool: member.instance.pool, before, after, added, removed };
}

function onlyIn(one: Identity, other: Identity): string[] {
  const wordsOf = ({ labels, taints }: Identity): string[] => [
    ...Object.entries(labels).map(([key, value]) => `${key}=${value}`),
    ...taints.map(taintText),
  ];
  const known = new Set(wordsOf(other));
  return wordsOf(one).filter((word) => !known.has(word));
}

function monthlyOf(servers: readonly { price: Price | undefined }[]): bigint {
  return sumOf(servers.map(({ price }) => price?.monthly ?? 0n));
}

function problemsOf({ groupsByPool, pools, neighbours, owner }: Snapshot): string[] {
  const stopped = [...pools.values()].flatMap(({ name, talos }) => {
    const offerings = groupsByPool.get(name)?.flatMap(({ offering }) => offering ?? []) ?? [];
    const works = offerings.some(
      (it) => it.launchSpec ?? (talos.buildSnapshots && it.missingSnapshot),
    );
    return works ? [] : `Pool ${name} could buy no server: ${offerings[0]?.problem}`;
  });
  const left = neighbours.servers.filter((server) => isOfEarlierName(owner, server)).length;
  const renamed = `Under the name ${owner.cluster}, this cluster's ${counted(left, "server")} would be in no pool`;
  return left > 0 ? [...stopped, renamed] : stopped;
}
