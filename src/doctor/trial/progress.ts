import { likelyCauses } from "../../disruption/methods/unjoined.js";
import { isStaying, JOINED_ANNOTATION, type Member } from "../../fleet/member.js";
import { groupOfInstance, type Group, type Snapshot } from "../../fleet/snapshot.js";
import { placeholderOf } from "../../model/ids.js";
import { HOSTNAME_LABEL, TRIAL_TAINT, UNINITIALIZED_TAINT } from "../../model/names.js";
import {
  hasTaint,
  taintText,
  type NodeResources,
  type NodeShape,
  type Taint,
} from "../../model/node.js";
import { isStartupTaint } from "../../talos/lift.js";
import { formatDuration, MINUTE, SECOND } from "../../units/duration.js";
import { formatMoney } from "../../units/money.js";
import { formatMillicores, MIB } from "../../units/quantity.js";
import { STEPS, type Step, type Trial, type TrialRequest } from "./record.js";

/** Inside the hour that Hetzner bills in any case. */
const LIFE_MS = 55 * MINUTE;
const DELETE_WITHIN_MS = 5 * MINUTE;
/** A request that nobody answered must not buy a server days later. */
const REQUEST_LIFE_MS = 10 * MINUTE;

/** How to tell that each step up to a working Node is done. */
const JOIN_STEPS: [Step, (member: Member) => boolean][] = [
  ["create", ({ instance }) => instance.server !== undefined],
  ["register", ({ node }) => node !== undefined],
  ["initialize", ({ node }) => node !== undefined && !hasTaint(node, UNINITIALIZED_TAINT)],
  ["ready", ({ node }) => node?.ready === true],
  // Node sync writes this together with the last of the labels.
  ["place", ({ node }) => node !== undefined && JOINED_ANNOTATION in node.annotations],
];

interface Observation {
  snapshot: Snapshot;
  cancelled: boolean;
  /** Hetzner's and Kubernetes's own words on the server, if they have any. */
  complaints: readonly string[];
}

export function trialMemberOf({ members }: Snapshot, trial: Trial): Member | undefined {
  return members.find(({ instance }) => instance.expiresAt === trial.expiresAt);
}

/** The trial, and the group to buy its server in. Without a group it has failed already. */
export function beginTrial(
  { askedAt, pool, cancelled }: TrialRequest,
  snapshot: Snapshot,
): { trial: Trial; group?: Group } {
  const { at } = snapshot;
  const expiresAt = Math.floor((at + LIFE_MS) / SECOND) * SECOND;
  const empty = { facts: { pool }, steps: [], allocatable: [], failures: [], ended: false };
  const trial = { askedAt, startedAt: at, expiresAt, ...empty };
  const refused = (message: string): { trial: Trial } => ({
    trial: { ...failed(trial, message, at), ended: true },
  });
  if (cancelled) return refused("it was interrupted");
  if (Math.abs(at - askedAt) > REQUEST_LIFE_MS)
    return refused(`the request is dated ${new Date(askedAt).toISOString()}; is your clock right?`);

  const groups = [...snapshot.groups.values()].filter((it) => it.pool === pool || it.id === pool);
  const group = groups.find(({ room }) => room.count > 0);
  if (!group) return refused(groups[0]?.room.reason ?? `the provider's config has no pool ${pool}`);
  const { serverType, location, price, offering } = group;
  const facts = {
    pool: group.pool,
    serverType,
    location,
    ...(price && { hourlyPrice: formatMoney(price.hourly) }),
    snapshot: offering?.launchSpec?.record.image ?? "",
  };
  return { trial: { ...trial, facts }, group };
}

/** The trial as it stands after this look at the fleet. */
export function advanceTrial(before: Trial, seen: Observation): Trial {
  const { snapshot, complaints } = seen;
  const { at } = snapshot;
  const member = trialMemberOf(snapshot, before);
  if (before.decidedAt === undefined) return joining(before, member, seen);
  if (!member)
    return { ...(isDone(before, "create") ? done(before, "delete", at) : before), ended: true };
  if (at < before.decidedAt + DELETE_WITHIN_MS) return before;
  const late = `${member.instance.name} still exists, and the provider goes on trying`;
  return { ...failed(before, [late, ...complaints].join(". "), at, "delete"), ended: true };
}

function joining(before: Trial, member: Member | undefined, seen: Observation): Trial {
  const { snapshot, cancelled, complaints } = seen;
  const { at, config, failures } = snapshot;
  if (!member || !isStaying(member)) {
    const id = placeholderOf(`failed/${before.facts.server}`);
    const words = failures.find((it) => it.id === id)?.failure.message;
    return failed(before, [words ?? "the server is gone", ...complaints].join(". "), at);
  }

  const { instance, node } = member;
  const reached = JOIN_STEPS.filter(([step, holds]) => !isDone(before, step) && holds(member));
  const versions = node && { os: node.osImage, kubelet: node.kubeletVersion };
  const trial = {
    ...reached.reduce((soFar, [step]) => done(soFar, step, at), before),
    facts: { ...before.facts, server: instance.name, ...versions },
  };
  if (node && isDone(trial, "place")) {
    const template = groupOfInstance(snapshot, instance)?.template;
    if (!template) return failed(trial, "its pool has left the config", at);
    const { allocatable, differences } = compareWithTemplate(node, template);
    return differences.length > 0
      ? failed({ ...trial, allocatable }, differences.join("; "), at)
      : { ...done(trial, "compare", at), allocatable, decidedAt: at };
  }
  if (cancelled) return failed(trial, "it was interrupted", at);
  const patienceMs = Math.min(config.joinTimeoutMs, LIFE_MS);
  if (at < Math.min(trial.startedAt + patienceMs, trial.expiresAt)) return trial;
  const late = `it has not joined within ${formatDuration(patienceMs)}`;
  const why = instance.server ? likelyCauses(member) : (snapshot.standstill?.reason ?? []);
  return failed(trial, [late, ...complaints, why].flat().join(". "), at);
}

function isDone({ steps }: Trial, step: Step): boolean {
  return steps.some((it) => it.step === step);
}

function done(trial: Trial, step: Step, at: number): Trial {
  return { ...trial, steps: [...trial.steps, { step, afterMs: Math.round(at - trial.startedAt) }] };
}

/** Unless a step is named, the failure is that of the first one which is not done. */
function failed(trial: Trial, message: string, at: number, named?: Step): Trial {
  const step = named ?? STEPS.find((each) => !isDone(trial, each)) ?? "delete";
  return { ...trial, failures: [...trial.failures, { step, message }], decidedAt: at };
}

interface Comparison {
  allocatable: Trial["allocatable"];
  /** Each is a way in which a pod could fit the template and not the Node, or the reverse. */
  differences: string[];
}

/** A template may err low in its sizes, since they are estimates until a node has been seen. */
export function compareWithTemplate(node: NodeShape, template: NodeShape): Comparison {
  const labels = Object.entries(template.labels)
    .filter(([key, value]) => key !== HOSTNAME_LABEL && node.labels[key] !== value)
    .map(([key, value]) => `label ${key} is ${node.labels[key] ?? "missing"}, not ${value}`);

  const [has, promised] = [lastingTaintsOf(node), lastingTaintsOf(template)];
  const taints = [
    ...promised.filter((it) => !has.includes(it)).map((it) => `taint ${it} is missing`),
    ...has.filter((it) => !promised.includes(it)).map((it) => `taint ${it} is not in the template`),
  ];

  const rows = resourcesOf(template.allocatable).map(([resource, amountIn, format]) => {
    const [expected, actual] = [amountIn(template.allocatable), amountIn(node.allocatable)];
    return { resource, template: format(expected), node: format(actual), short: actual < expected };
  });
  const sizes = rows
    .filter(({ short }) => short)
    .map((it) => `allocatable ${it.resource} is ${it.node}, below the template's ${it.template}`);
  return {
    allocatable: rows.map(({ short: _short, ...row }) => row),
    differences: [...labels, ...taints, ...sizes],
  };
}

function lastingTaintsOf({ taints }: NodeShape): string[] {
  const passes = (taint: Taint): boolean =>
    isStartupTaint(taint) ||
    taint.key === TRIAL_TAINT.key ||
    taint.key.startsWith("node.kubernetes.io/");
  return taints.filter((taint) => !passes(taint)).map(taintText);
}

type Resource = [name: string, (resources: NodeResources) => number, (amount: number) => string];

function resourcesOf({ extended = {} }: NodeResources): Resource[] {
  const mebibytes = (bytes: number): string => `${Math.floor(bytes / MIB)}Mi`;
  return [
    ["cpu", (it) => it.millicores, formatMillicores],
    ["memory", (it) => it.memoryBytes, mebibytes],
    ["ephemeral-storage", (it) => it.storageBytes, mebibytes],
    ["pods", (it) => it.pods, String],
    // A device plugin adds its resources only after the Node is Ready, so those are not compared.
    ...Object.keys(extended)
      .filter((name) => name.startsWith("hugepages-"))
      .map((name): Resource => [name, (it) => it.extended?.[name] ?? 0, mebibytes]),
  ];
}
