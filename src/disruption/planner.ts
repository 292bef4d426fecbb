import type { Instance } from "../fleet/instance.js";
import {
  hasNode,
  healthyNodesOf,
  isStaying,
  RECYCLE_ANNOTATION,
  type Member,
  type NodeMember,
} from "../fleet/member.js";
import type { Relabel } from "../fleet/server-labels.js";
import type { Group, Snapshot } from "../fleet/snapshot.js";
import { CA_DELETING_TAINT } from "../model/names.js";
import { hasTaint, HEALTHY_FLOOR, isHealthy, type Node, type Taint } from "../model/node.js";
import { MINUTE } from "../units/duration.js";
import {
  groupKey,
  isOutOfService,
  isUnderWay,
  progressOf,
  recycleFor,
  STEERING_TAINTS,
  withoutSteering,
  stillMissing,
  type Command,
  type Progress,
} from "./command.js";
import type { Candidate, Input, Method, Wait } from "./method.js";
import { METHODS } from "./methods/index.js";
import { oversizePools } from "./methods/surplus.js";
import { isRebuilding } from "./rebuild.js";
import {
  BELOW_FLOOR,
  cannotBuy,
  inOrderOfGoing,
  isWorking,
  replacementGroups,
} from "./replacement.js";
import { NO_SAVINGS } from "./savings/move.js";
import { NOT_ITS_TURN, replacementsFor, retryAt, startRules } from "./start.js";
import type { NodeStatus } from "./status.js";

const SLOWEST_DELETE_MS = 5 * MINUTE;

const REBUILDING = moving("replacing", "its server is being rebuilt");
const DELETING = moving("deleting", "its server is being deleted");

/** A candidate, with the method that it belongs to. */
export type Disruption = Candidate & { method: Method };

export type Action =
  /** Its turn has come, and what runs on it decides the rest. */
  | { kind: "start"; member: NodeMember; candidate: Disruption }
  | { kind: "launch"; group: Group; replaces: string | undefined }
  /** Without progress, the node goes back to work. */
  | { kind: "store"; member: NodeMember; progress?: Progress }
  | { kind: "steer"; node: Node; taints: Taint[] }
  | { kind: "drain"; member: NodeMember; progress: Progress; candidate: Disruption }
  | { kind: "delete"; candidate: Disruption }
  /** With `why` it begins, and without it goes on. */
  | { kind: "rebuild"; member: Member; why?: string }
  /** Makes an ordinary node of a replacement, or of a rebuilt server. */
  | { kind: "relabel"; instance: Instance; change: Relabel };

/** Where a server stands, and what is to be done about it next. */
type Step = Wait & { step: NodeStatus["step"]; action?: Action };

/** Without a candidate, the server stays after all or is being deleted already. */
export type Decision = Step & { member: Member; candidate?: Disruption; inRollout: boolean };

export interface Plan extends Input {
  /** Both are by server name, and the candidates are in their order of going. */
  candidates: ReadonlyMap<string, Disruption>;
  decisions: ReadonlyMap<string, Decision>;
}

/** That of a provider which has read nothing but the Snapshot, and has nothing under way. */
export function blankInput(snapshot: Snapshot): Input {
  return {
    snapshot,
    healthy: healthyNodesOf(snapshot.nodes),
    paused: false,
    savings: NO_SAVINGS,
    apiServerVersion: "",
    withVolumes: new Set(),
    stranded: [],
    shrinking: {},
    startingSince: new Map(),
    deletingSince: new Map(),
    buildProblems: [],
  };
}

/** Works out the next step of every server that has to go, from what the cluster's objects hold. */
export function planDisruption(input: Input, methods = METHODS): Plan {
  const decisions = new Map<string, Decision>();
  const plan = { ...input, candidates: findCandidates(input, methods), decisions };
  for (const member of input.snapshot.members) {
    if (plan.candidates.has(member.instance.name)) continue;
    const action = steer(member, input.savings.steering.get(member.instance.name));
    const step = action ? waiting(NOT_ITS_TURN, action) : tidyUp(member, plan);
    if (!step) continue;
    const method = methods.find(({ name }) => name === progressOf(member.node)?.command?.method);
    const inRollout = step.step !== "waiting" && !method?.optional;
    decisions.set(member.instance.name, { ...step, member, inRollout });
  }
  const waitToStart = startRules(plan);
  function queue(member: NodeMember, candidate: Disruption): Step {
    const wait = waitToStart(member, candidate.method);
    return wait ? waiting(wait) : waiting(NOT_ITS_TURN, { kind: "start", member, candidate });
  }
  for (const [name, candidate] of plan.candidates) {
    const { member, wait, method } = candidate;
    let step: Step = wait ? waiting(wait) : lastStep(candidate, candidate.rebuild);
    if (hasNode(member)) step = resume(member, candidate, plan) ?? queue(member, candidate);
    const isGoing = method.optional && isUnderWay(member.node);
    const strength = isGoing ? STEERING_TAINTS.length : input.savings.steering.get(name);
    const action = steer(member, strength) ?? step.action;
    decisions.set(name, { ...step, action, member, candidate, inRollout: !method.optional });
  }
  return plan;
}

/** The last step of a server that runs no pods. */
export function lastStep(candidate: Disruption, rebuild = false): Step & { action: Action } {
  const { member, why } = candidate;
  return rebuild
    ? { ...REBUILDING, action: { kind: "rebuild", member, why } }
    : { ...DELETING, action: { kind: "delete", candidate } };
}

function steer(member: Member, strength = 0): Action | undefined {
  const { node } = member;
  if (!node || !isStaying(member)) return undefined;
  if (STEERING_TAINTS.every(({ key }, at) => hasTaint(node, key) === at < strength))
    return undefined;
  const taints = [...withoutSteering(node.taints), ...STEERING_TAINTS.slice(0, strength)];
  return { kind: "steer", node, taints };
}

function moving(step: Step["step"], message: string, action?: Action): Step {
  return { step, message, temporary: true, action };
}

function waiting(wait: Wait, action?: Action): Step {
  return { step: wait.blocked ? "blocked" : "waiting", ...wait, action };
}

function findCandidates(input: Input, methods: readonly Method[]): Map<string, Disruption> {
  const { snapshot, paused } = input;
  const found = new Map<string, Disruption>();
  const grace = new Map(oversizePools(snapshot, input.shrinking).map((it) => [it.pool, it.grace]));
  function waitFor({ node, instance }: Member, { pausable }: Method): Wait | undefined {
    if (snapshot.standstill) return { message: snapshot.standstill.reason };
    if (node && hasTaint(node, CA_DELETING_TAINT)) {
      return { message: "the cluster-autoscaler is removing it", temporary: true };
    }
    if (!pausable) return undefined;
    const message = "recycling is paused; `recycle resume` goes on";
    return paused ? { message, temporary: true, paused } : grace.get(instance.pool);
  }
  for (const method of methods) {
    const stored = snapshot.members.flatMap((member): Candidate | [] => {
      const progress = method.isValid && progressOf(member.node);
      if (progress?.command?.method !== method.name) return [];
      const kept =
        progress.step === "blocked"
          ? snapshot.at < retryAt(progress, method, recycleFor(snapshot, member))
          : method.isValid?.(progress.command, input);
      return kept ? { member, why: progress.command.why } : [];
    });
    for (const candidate of [...stored, ...method.candidates(input)]) {
      const { member } = candidate;
      const { name } = member.instance;
      if (!isStaying(member) || isRebuilding(member, input) || found.has(name)) continue;
      found.set(name, { ...candidate, method, wait: waitFor(member, method) ?? candidate.wait });
    }
  }
  return new Map(inOrderOfGoing(found.values(), input).map((it) => [it.member.instance.name, it]));
}

/** For a server that no method names, but that an earlier command has touched. */
function tidyUp(member: Member, plan: Plan): Step | undefined {
  const { snapshot, candidates, deletingSince } = plan;
  const { instance } = member;
  const { rebuild } = instance;
  if (rebuild && isStaying(member)) {
    if (snapshot.standstill) return { step: "replacing", message: snapshot.standstill.reason };
    if (!isRebuilding(member, plan))
      return waiting(NOT_ITS_TURN, { kind: "relabel", instance, change: { rebuild: undefined } });
    if (rebuild.step === "booting")
      return moving("replacing", "its server is rebuilt, and has yet to join");
    const late = snapshot.at - rebuild.since >= snapshot.config.joinTimeoutMs;
    return { ...REBUILDING, ...(late && { step: "blocked" }), action: { kind: "rebuild", member } };
  }
  if (hasNode(member) && RECYCLE_ANNOTATION in member.node.annotations) {
    if (isStaying(member)) return waiting(NOT_ITS_TURN, { kind: "store", member });
    const forMs = snapshot.at - (deletingSince.get(instance.name) ?? snapshot.at);
    if (forMs < Math.max(recycleFor(snapshot, member).drainTimeoutMs, SLOWEST_DELETE_MS))
      return DELETING;
    return { step: "blocked", message: "its server cannot be deleted; see the DeleteFailed Event" };
  }
  // A replacement whose node stays fills up with other pods, and cannot serve another time.
  const old = snapshot.member(instance.replaces);
  const needless = old && isStaying(old) && !candidates.has(old.instance.name);
  if (!needless || !isWorking(member) || snapshot.standstill) return undefined;
  return waiting(NOT_ITS_TURN, { kind: "relabel", instance, change: { replaces: undefined } });
}

/** The next step of its stored command. Undefined for a node that has yet to start, or to start again. */
function resume(member: NodeMember, candidate: Disruption, plan: Plan): Step | undefined {
  const { method, why, wait } = candidate;
  const progress = progressOf(member.node);
  const stop: Action = { kind: "store", member };
  // A blocked node keeps its rest, unless the operator steps in.
  const resting = progress?.step === "blocked" && !wait?.paused;
  if (wait) return waiting(wait, progress && !resting ? stop : undefined);
  if (!progress) return undefined;
  const command = progress.command ?? {
    method: method.name,
    why,
    nodes: [member.instance.name],
    replacements: [replacementGroups(member, plan).map(groupKey)],
  };
  if (resting && command.method === method.name) return undefined;
  if (!stands(command, plan) || (command.rebuild && !candidate.rebuild))
    return waiting(NOT_ITS_TURN, stop);
  if (progress.step === "replacing") return replace(member, command, progress, plan);
  return isOutOfService(member.node)
    ? moving("draining", "it has just begun", { kind: "drain", member, progress, candidate })
    : moving("draining", "cordoning it again", { kind: "store", member, progress });
}

/** A command stands or falls as a whole: each node that is left has to store it, and be free to go. */
function stands({ method, nodes }: Command, { snapshot, candidates }: Plan): boolean {
  return nodes.every((name) => {
    const member = snapshot.member(name);
    if (!member || !isStaying(member)) return name !== nodes.at(-1);
    const candidate = candidates.get(name);
    const stored = progressOf(member.node)?.command?.nodes ?? [name];
    const agrees = isUnderWay(member.node) && stored.join() === nodes.join();
    return agrees && candidate?.method.name === method && !candidate.wait;
  });
}

/** The node stays open until all the new servers work, and the nodes before it have gone. */
function replace(member: NodeMember, command: Command, progress: Progress, plan: Plan): Step {
  const earlier = command.nodes.slice(0, command.nodes.indexOf(member.instance.name));
  if (earlier.some((name) => plan.candidates.has(name))) return waiting(NOT_ITS_TURN);
  const launching = launch(member, command, plan);
  if (launching) return launching;
  const late = replacementsFor(command.nodes.at(-1), plan).find((it) => !isWorking(it));
  if (late) {
    const { instance, node, joined } = late;
    const state = node?.cordoned ? "cordoned" : `not Ready ${joined ? "any more" : "yet"}`;
    const message = `its replacement ${instance.name} is ${state}`;
    return { step: "replacing", message, temporary: !joined };
  }
  const stranded = plan.stranded.find(({ from }) => earlier.includes(from));
  if (stranded) return waiting(stranded);
  if (progress.keepThree && isHealthy(member.node) && plan.healthy.length <= HEALTHY_FLOOR) {
    return { step: "replacing", message: BELOW_FLOOR };
  }
  const next = { ...progress, step: "draining", since: plan.snapshot.at } as const;
  return moving("replacing", "its replacement is Ready", { kind: "store", member, progress: next });
}

/** Undefined once there is nothing left to order, and Hetzner is not expected to refuse what is. */
function launch(member: NodeMember, command: Command, plan: Plan): Step | undefined {
  const replaces = command.nodes.at(-1);
  const instances = replacementsFor(replaces, plan).map(({ instance }) => instance);
  const [next] = stillMissing(command, instances);
  // One type after the other: should Hetzner refuse one, what was bought before it is wasted.
  const isItsTurn = instances.every((it) => it.server ?? next?.includes(groupKey(it)));
  const unordered = isItsTurn ? next : undefined;
  const made = instances.filter(({ server }) => server);
  const keys = unordered ?? stillMissing(command, made)[0];
  if (!keys) return undefined;
  const byKey = new Map([...plan.snapshot.groups.values()].map((it) => [groupKey(it), it]));
  const groups = keys.flatMap((key) => byKey.get(key) ?? []);
  const group = groups.find(({ roomToReplace }) => roomToReplace.count > 0);
  if (unordered && !group) {
    const message = "there is no room for its replacement any more";
    return waiting({ message }, { kind: "store", member });
  }
  const action = unordered && group && ({ kind: "launch", group, replaces } as const);
  // Asking again for what Hetzner has refused is no progress, until it gives a server.
  const refusals = groups
    .filter((it) => it.roomToReplace.count || it.lastRefusal)
    .map((it) => it.lastRefusal);
  if (refusals[0] && !refusals.includes(undefined)) return waiting(cannotBuy(refusals[0]), action);
  return action && moving("replacing", "its replacement is being ordered", action);
}
