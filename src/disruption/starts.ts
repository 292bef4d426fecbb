import type { RecycleSettings } from "../config/model.js";
import type { Fleet } from "../fleet/fleet.js";
import type { NodeMember } from "../fleet/member.js";
import { isSurge, type Snapshot } from "../fleet/snapshot.js";
import type { DisruptionBudget } from "../kubernetes/cluster.js";
import { isHealthy } from "../model/node.js";
import { messageOf } from "../runtime/log.js";
import { HOUR, MINUTE } from "../units/duration.js";
import type { Obstacle, Retirement } from "./causes.js";
import { podsToSeeOff } from "./drain.js";
import { firstStepOf } from "./first-step.js";
import { isAwaited, isUnderWay, progressOf, type Progress } from "./progress.js";
import { isWorking, type Situation } from "./situation.js";
import type { Outcome, Steps } from "./steps.js";
import { nextOpening } from "./windows.js";

/** Each costs a list of pods, and a large pool may be blocked for days. */
const LOOKS_PER_PASS = 25;
const SHORTEST_REST_MS = MINUTE;
const LONGEST_REST_MS = HOUR;

export interface Waiting extends Retirement {
  member: NodeMember;
}

export interface Round {
  situation: Situation;
  retirements: ReadonlyMap<string, Retirement>;
  /** Drains whose pods still have no node. Each takes the place of a node under way. */
  unsettled: readonly string[];
}

/** Decides which of the waiting nodes may begin its way out, and begins it. */
export class Starts {
  /** What the last look at each node found, oldest first. */
  readonly #looks = new Map<string, Obstacle>();

  constructor(
    private readonly fleet: Fleet,
    private readonly steps: Steps,
  ) {}

  /** Starts at most one, since the next has to be judged on a cluster without it. */
  async consider(waiting: readonly Waiting[], round: Round): Promise<Map<Waiting, Outcome>> {
    const gateOf = gatesOf(round);
    const outcomes = new Map<Waiting, Outcome>();
    const open = waiting.filter((candidate) => {
      const gate = gateOf(candidate);
      const obstacle = gate ?? this.#looks.get(candidate.member.instance.name) ?? NOT_ITS_TURN;
      outcomes.set(candidate, { step: "waiting", ...obstacle });
      return !gate;
    });
    const names = new Set(open.map(({ member }) => member.instance.name));
    for (const name of this.#looks.keys()) if (!names.has(name)) this.#looks.delete(name);
    if (open.length === 0) return outcomes;

    const budgets = await this.fleet.context.cluster.disruptionBudgets();
    for (const candidate of this.#nextToLookAt(open)) {
      const { name } = candidate.member.instance;
      // A node that cannot be read or written must not hold up those behind it.
      const outcome = await this.#begin(candidate, round, budgets).catch(
        (error: unknown): Outcome => ({ step: "waiting", message: messageOf(error) }),
      );
      this.#looks.delete(name);
      outcomes.set(candidate, outcome ?? { step: "waiting", ...NOT_ITS_TURN });
      if (outcome?.step !== "waiting") break;
      this.#looks.set(name, outcome);
    }
    return outcomes;
  }

  /** Undefined if the cluster has changed under this pass. */
  async #begin(
    candidate: Waiting,
    round: Round,
    budgets: readonly DisruptionBudget[],
  ): Promise<Outcome | undefined> {
    const step = await this.#firstStepOf(candidate, round, budgets);
    if (typeof step !== "string") return { step: "waiting", ...step };
    const { member, why } = candidate;
    const began = progressOf(member.node)?.began ?? round.situation.snapshot.at;
    const keepThree = hasThreeHealthy(member, round);
    const progress = { step, since: this.fleet.context.clock.now(), began, keepThree };
    if (!round.situation.stillHolds || !(await this.steps.moveTo(member, progress)))
      return undefined;
    const how = step === "replacing" ? "Replacing" : "Draining";
    this.steps.tell(member, "Recycling", `${how} ${member.node.name}, because ${why}`);
    return { step, message: "it has just begun", passing: true };
  }

  /** In their order of going, but of too many, those looked at longest ago. */
  #nextToLookAt(open: readonly Waiting[]): Waiting[] {
    const recency = new Map([...this.#looks.keys()].map((name, index) => [name, index]));
    const recencyOf = ({ member }: Waiting): number => recency.get(member.instance.name) ?? -1;
    const due = new Set(
      open.toSorted((a, b) => recencyOf(a) - recencyOf(b)).slice(0, LOOKS_PER_PASS),
    );
    return open.filter((candidate) => due.has(candidate));
  }

  async #firstStepOf(
    { member, cause }: Waiting,
    { situation, retirements }: Round,
    budgets: readonly DisruptionBudget[],
  ): Promise<ReturnType<typeof firstStepOf>> {
    const { snapshot } = situation;
    const all = await this.fleet.context.cluster.podsOn(member.node.name);
    const steps = snapshot.members.map(({ node }) => node && progressOf(node)?.step);
    // Some budgets open only for a cordoned node, so after the longest rest it is tried regardless.
    const rested = snapshot.at - (progressOf(member.node)?.since ?? Infinity) >= LONGEST_REST_MS;
    const candidate = {
      member,
      cause,
      pods: podsToSeeOff(member.node, all, snapshot.at),
      budgets,
      hasReplacement: situation.replacementOf(member, retirements) !== undefined,
      wary: steps.includes("blocked") && !rested,
      busy: steps.includes("draining") || steps.includes("replacing"),
    };
    return firstStepOf(candidate, situation, this.fleet);
  }
}

/** A replacement from an earlier attempt is not one of them: it stands in for the node. */
function hasThreeHealthy(member: NodeMember, { situation, retirements }: Round): boolean {
  const replacement = situation.replacementOf(member, retirements);
  const twice = replacement && isWorking(replacement) && isHealthy(member.node);
  return situation.lastingHealthy - (twice ? 1 : 0) >= 3;
}

/**
 * A blocked node rests for as long as it was tried before its last drain, so that an obstacle that
 * stays does not keep it cordoned. After that it still waits for the budgets, up to the longest rest.
 */
function retryAtOf({ since, began }: Progress, { drainTimeoutMs }: RecycleSettings): number {
  const restMs = Math.min(LONGEST_REST_MS, since - began - drainTimeoutMs);
  return since + Math.max(restMs, Math.min(SHORTEST_REST_MS, drainTimeoutMs));
}

const NOT_ITS_TURN: Obstacle = { message: "it waits for its turn", passing: true };

/** What keeps a node waiting whatever runs on it. */
function gatesOf(round: Round): (candidate: Waiting) => Obstacle | undefined {
  const { situation, retirements, unsettled } = round;
  const { snapshot } = situation;
  const { recycle } = snapshot.config;
  const underWay = snapshot.members.flatMap(({ instance, node }) =>
    node && isUnderWay(node) ? [retirements.get(instance.name)?.cause] : [],
  );
  const repairs = underWay.filter((cause) => cause === "unhealthy").length;
  const planned = underWay.filter((cause) => cause !== "unhealthy" && cause !== "unjoined").length;
  const allowed = allowedOf(recycle, snapshot);
  const opensAt = nextOpening(recycle.windows, snapshot.at);

  return ({ member, cause }) => {
    const progress = progressOf(member.node);
    if (progress && snapshot.at < retryAtOf(progress, recycle)) return NOT_ITS_TURN;
    if (cause === "unjoined") return undefined;
    // A repair has its own allowance: the rollout may be waiting for the very node that died.
    if (cause === "unhealthy") return repairs < allowed ? undefined : NOT_ITS_TURN;
    if (isAwaited(snapshot, member)) return NOT_ITS_TURN;
    if (cause === "outdated" && opensAt > snapshot.at) {
      const when = Number.isFinite(opensAt) ? `at ${new Date(opensAt).toISOString()}` : "never";
      return { message: `the next of recycle.windows opens ${when}`, passing: true };
    }
    if (planned + unsettled.length < allowed) return undefined;
    return unsettled[0] === undefined ? NOT_ITS_TURN : { message: unsettled[0] };
  };
}

/** A percentage is of our working nodes, without the surge, and is rounded up. */
function allowedOf({ maxUnavailable }: RecycleSettings, snapshot: Snapshot): number {
  if ("count" in maxUnavailable) return maxUnavailable.count;
  const size = snapshot.members.filter((m) => m.joined && !isSurge(snapshot, m)).length;
  return Math.max(1, Math.ceil((size * maxUnavailable.percent) / 100));
}
