// The part of the planner that decides when a command may start, and what it is.
import type { RecycleSettings } from "../config/model.js";
import { recycleOf } from "../config/recycle.js";
import { isStaying, isSurge, type Member, type NodeMember } from "../fleet/member.js";
import type { Snapshot } from "../fleet/snapshot.js";
import { HEALTHY_FLOOR, isHealthy } from "../model/node.js";
import { HOUR, MINUTE } from "../units/duration.js";
import { groupBy } from "../units/group-by.js";
import {
  groupKey,
  isAwaited,
  isUnderWay,
  progressOf,
  recycleFor,
  type Command,
  type Progress,
} from "./command.js";
import { budgetInTheWay, isAwaitedJob, podsToSeeOff, protectionOf } from "./evictable.js";
import type { Method, Wait, Workload } from "./method.js";
import type { Action, Plan } from "./planner.js";
import { isRebuilding } from "./rebuild.js";
import { isWorking, lastingHealthy } from "./replacement.js";
import { nextOpening } from "./windows.js";

const SHORTEST_REST_MS = MINUTE;
const LONGEST_REST_MS = HOUR;

export const NOT_ITS_TURN: Wait = { message: "it waits for its turn", temporary: true };

/** What keeps a node from starting, whatever runs on it. */
export function startRules(plan: Plan): (member: NodeMember, method: Method) => Wait | undefined {
  const { snapshot, candidates, stranded } = plan;
  // A pool that states its own maxUnavailable has it to itself. The others share the top-level one.
  const scopeOf = ({ instance: { pool } }: Member): string =>
    snapshot.pools.get(pool)?.recycle?.maxUnavailable ? pool : "";
  const scopes = new Map(
    [...groupBy(snapshot.members, scopeOf)].map(([scope, members]) => {
      const taken = members.flatMap((member) => {
        const { node, instance } = member;
        const { name } = instance;
        // A command drains one node at a time, so it counts once.
        const last = isUnderWay(node) && (progressOf(node)?.command?.nodes.at(-1) ?? name) === name;
        if (!last && !isRebuilding(member, plan)) return [];
        return candidates.has(name) ? candidates.get(name)?.method.allowance : "planned";
      });
      const recycle = recycleOf(snapshot.config, snapshot.pools.get(scope));
      return [scope, { taken, allowed: maxUnavailable(recycle, members, snapshot) }];
    }),
  );
  const openings = new Map<RecycleSettings["windows"], number>();

  return (member, method) => {
    const { allowance, windowed } = method;
    const recycle = recycleFor(snapshot, member);
    const progress = progressOf(member.node);
    if (progress && snapshot.at < retryAt(progress, method, recycle)) return NOT_ITS_TURN;
    if (!allowance) return undefined;
    const { allowed = 0, taken = [] } = scopes.get(scopeOf(member)) ?? {};
    const left = allowed - taken.filter((it) => it === allowance).length;
    if (allowance !== "planned") return left > 0 ? undefined : NOT_ITS_TURN;
    if (isAwaited(snapshot, member)) return NOT_ITS_TURN;
    const opensAt = openings.get(recycle.windows) ?? nextOpening(recycle.windows, snapshot.at);
    openings.set(recycle.windows, opensAt);
    if (windowed && opensAt > snapshot.at) {
      const when = Number.isFinite(opensAt) ? `at ${new Date(opensAt).toISOString()}` : "never";
      return { message: `the next of recycle.windows opens ${when}`, temporary: true };
    }
    // A drain whose pods have no node yet still takes its place.
    return left > stranded.length ? undefined : (stranded[0] ?? NOT_ITS_TURN);
  };
}

/** A percentage is of the working nodes, without the surge, and is rounded up. */
function maxUnavailable(
  { maxUnavailable }: RecycleSettings,
  members: readonly Member[],
  snapshot: Snapshot,
): number {
  if ("count" in maxUnavailable) return maxUnavailable.count;
  const size = members.filter((it) => it.joined && !isSurge(snapshot, it)).length;
  return Math.max(1, Math.ceil((size * maxUnavailable.percent) / 100));
}

/**
 * A blocked node rests for as long as it was tried before its last drain, so that an obstacle that
 * stays does not keep it cordoned. After that it still waits for the budgets, up to the longest rest.
 */
export function retryAt(
  { since, began }: Progress,
  { optional }: Method,
  { drainTimeoutMs }: RecycleSettings,
): number {
  if (optional) return since + Math.min(24 * HOUR, Math.max(30 * MINUTE, since - began));
  const restMs = Math.min(LONGEST_REST_MS, since - began - drainTimeoutMs);
  return since + Math.max(restMs, Math.min(SHORTEST_REST_MS, drainTimeoutMs));
}

/** Turns the method's proposal into a command. */
export function planStart(
  { member, candidate: { method, why, rebuild } }: Action & { kind: "start" },
  { pods: all, budgets }: Pick<Workload, "pods" | "budgets">,
  plan: Plan,
): { members: NodeMember[]; progress: Progress & { command: Command } } | Wait {
  const { at, members: fleet } = plan.snapshot;
  const before = progressOf(member.node);
  const pods = podsToSeeOff(member.node, all, at);
  const evicted = pods.filter((pod) => method.optional || !isAwaitedJob(pod, member.node));
  // Once a drain has timed out, none starts against a budget that is known to be spent. But some
  // budgets open only for a cordoned node, so after the longest rest it is tried regardless.
  const anyBlocked = fleet.some(({ node }) => progressOf(node)?.step === "blocked");
  const heedBudgets = anyBlocked && at - (before?.since ?? Infinity) < LONGEST_REST_MS;
  const spent = heedBudgets && budgetInTheWay(evicted, budgets, { atOnce: false });
  const message = protectionOf(member.node, evicted) ?? spent;
  if (message) return { message };

  const earlier = replacementsFor(member.instance.name, plan);
  const proposal = method.propose(member, { pods, budgets, rebuild, replacements: earlier }, plan);
  if ("message" in proposal) return proposal;
  const members = [...(proposal.others ?? []), member];
  const nodes = members.map(({ instance }) => instance.name);
  if (nodes.some((name) => plan.decisions.get(name)?.action?.kind !== "start")) return NOT_ITS_TURN;

  const replacements = proposal.replacements.map((groups) => groups.map(groupKey));
  const command = { method: method.name, why, nodes, replacements, rebuild: proposal.rebuild };
  const step = nodes.length > 1 || replacements.length > 0 ? "replacing" : "draining";
  // A replacement from an earlier attempt is not one of the three: it stands in for the node.
  const twice = earlier.some(isWorking) && isHealthy(member.node);
  const keepThree = !method.optional && lastingHealthy(plan) - Number(twice) >= HEALTHY_FLOOR;
  return { members, progress: { step, since: at, began: before?.began ?? at, keepThree, command } };
}

/** One from an earlier attempt serves too, unless it has to go itself. */
export function replacementsFor(old: string | undefined, { snapshot, candidates }: Plan): Member[] {
  const began = progressOf(snapshot.member(old)?.node)?.began ?? Infinity;
  return snapshot.members.filter((member) => {
    const { replaces, name, server } = member.instance;
    if (replaces !== old || !isStaying(member)) return false;
    return !candidates.has(name) || (server?.createdAt ?? 0) >= began;
  });
}
