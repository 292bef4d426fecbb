import type { Fleet } from "../fleet/fleet.js";
import { hasNode, isStaying, RECYCLE_ANNOTATION, type Member } from "../fleet/member.js";
import { messageOf } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import { during } from "../state/leader-context.js";
import { valueIn } from "../state/store.js";
import { SECOND } from "../units/duration.js";
import type { Retirement } from "./causes.js";
import { unbuyable } from "./first-step.js";
import { progressOf } from "./progress.js";
import { Report } from "./report.js";
import { Starts, type Round, type Waiting } from "./starts.js";
import { PAUSED, PING } from "./status.js";
import { Steps, type Outcome } from "./steps.js";
import { Survey } from "./survey.js";

const IDLE_MS = 10 * SECOND;
const BUSY_MS = 2 * SECOND;

/**
 * Takes out the servers that are outdated, dead, surplus or never joined. Every pass starts from the
 * cluster's objects alone and moves each node by at most one step.
 */
export function startRecycler(fleet: Fleet): void {
  const { context } = fleet;
  const recycler = new Recycler(fleet, () => loop.wake());
  let cancel = (): void => {};
  async function pass(): Promise<void> {
    cancel();
    if (await recycler.pass()) cancel = context.clock.after(BUSY_MS, () => loop.wake());
  }
  const loop = startLoop(context, { name: "recycling", intervalMs: IDLE_MS, pass });
  during(
    context,
    context.config.onChange(() => loop.wake()),
  );
  during(context, () => cancel());
}

class Recycler {
  readonly #survey: Survey;
  readonly #steps: Steps;
  readonly #starts: Starts;
  readonly #report: Report;
  #ping: { value: number; seenAt: number; answered: number };

  constructor(
    private readonly fleet: Fleet,
    onMoved: () => void,
  ) {
    this.#survey = new Survey(fleet);
    this.#steps = new Steps(fleet, onMoved);
    this.#starts = new Starts(fleet, this.#steps);
    this.#report = new Report(fleet.context);
    const value = fleet.context.store.get(PING);
    this.#ping = { value, seenAt: -Infinity, answered: value };
  }

  /** Returns whether the next pass should follow soon. */
  async pass(): Promise<boolean> {
    const stored = await this.fleet.context.cluster.readState();
    this.fleet.context.store.restoreMissing(stored);
    const paused = valueIn(stored, PAUSED);
    const answered = this.#answer(valueIn(stored, PING));
    const round = await this.#survey.take(paused);
    const { snapshot } = round.situation;
    // The snapshot that a new config asks for may simply not have been listed yet.
    if (!this.fleet.offerings.upToDate || snapshot.config !== this.fleet.context.config.current)
      return true;

    const outcomes = await this.#advance(round);
    const state = this.#report.publish(outcomes, snapshot, { paused, answered });
    return state === "running" || answered !== this.#ping.value;
  }

  /** Whoever asks may just have made a snapshot, so the answer waits for a new catalog. */
  #answer(value: number): number {
    const { offerings, context } = this.fleet;
    if (value !== this.#ping.value) {
      this.#ping = { ...this.#ping, value, seenAt: context.clock.now() };
      offerings.refresh();
    } else if (offerings.readAt >= this.#ping.seenAt) this.#ping.answered = value;
    return this.#ping.answered;
  }

  async #advance(round: Round): Promise<Map<Retirement, Outcome>> {
    const { situation, retirements } = round;
    const outcomes = new Map<Retirement, Outcome>();
    const waiting: Waiting[] = [];
    // One node's trouble must not stop the others, or leave them cordoned.
    for (const member of situation.snapshot.members) {
      if (!isStaying(member) || retirements.has(member.instance.name)) continue;
      await this.#release(member).catch((error: unknown) => {
        const fields = { node: member.node?.name, error: messageOf(error) };
        this.fleet.context.log.warn(fields, "could not put the node back to work");
      });
    }
    for (const { instance } of situation.needlessReplacements(retirements)) {
      await this.fleet.unpair(instance).catch((error: unknown) => {
        const fields = { server: instance.name, error: messageOf(error) };
        this.fleet.context.log.warn(fields, "could not make an ordinary node of the replacement");
      });
    }
    for (const retirement of retirements.values()) {
      const { member } = retirement;
      const outcome = await this.#turnOf(retirement, round).catch((error: unknown): Outcome => ({
        step: "waiting",
        message: messageOf(error),
      }));
      if (outcome) outcomes.set(retirement, outcome);
      else if (hasNode(member)) waiting.push({ ...retirement, member });
    }
    const started = await this.#starts.consider(waiting, round);
    return new Map(
      [...outcomes, ...started].map(([it, outcome]) => [it, retold(it, outcome, round)]),
    );
  }

  /** Undefined for a node that has yet to begin. */
  async #turnOf(retirement: Retirement, round: Round): Promise<Outcome | undefined> {
    const { member, halt } = retirement;
    const progress = member.node && progressOf(member.node);
    if (halt) {
      if (halt.chosen || progress?.step !== "blocked") await this.#release(member);
      return { step: "waiting", ...halt };
    }
    if (!hasNode(member)) return this.#steps.remove(retirement);
    if (!progress || progress.step === "blocked") return undefined;
    const turn = { ...retirement, member, progress };
    if (progress.step === "draining") return this.#steps.drain(turn);
    const { situation, retirements } = round;
    return this.#steps.replace(turn, situation, situation.replacementOf(member, retirements));
  }

  async #release(member: Member): Promise<void> {
    if (!hasNode(member) || !(RECYCLE_ANNOTATION in member.node.annotations)) return;
    if (!(await this.#steps.moveTo(member, undefined))) return;
    this.#steps.tell(member, "RecyclingStopped", `${member.node.name} stays, for now`);
  }
}

/** Asking again for what Hetzner has refused is no progress, until it gives a server. */
function retold({ member }: Retirement, outcome: Outcome, round: Round): Outcome {
  if (outcome.step !== "replacing" || !hasNode(member)) return outcome;
  const { situation, retirements } = round;
  if (situation.replacementOf(member, retirements)?.instance.server) return outcome;
  const reason = situation.lastRefusalFor(member);
  return reason ? { step: "waiting", ...unbuyable(reason) } : outcome;
}
