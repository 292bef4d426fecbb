import type { Fleet } from "../fleet/fleet.js";
import type { Instance } from "../fleet/instance.js";
import type { Member, NodeMember } from "../fleet/member.js";
import { isHealthy } from "../model/node.js";
import { messageOf } from "../runtime/log.js";
import { nodeRef } from "../state/event-recorder.js";
import { formatDuration, SECOND } from "../units/duration.js";
import type { Obstacle, Retirement } from "./causes.js";
import { drainOnce } from "./drain.js";
import { noteEvictions } from "./evicted.js";
import { LAST_THREE } from "./first-step.js";
import { changeTo, isSealed, progressOf, type Progress } from "./progress.js";
import { isWorking, type Situation } from "./situation.js";
import type { NodeStatus } from "./status.js";

/** A pod can still be bound just after the cordon, and a StatefulSet's successor takes a moment. */
const QUIET_MS = 4 * SECOND;

/** Where a node stands after its turn. */
export interface Outcome extends Obstacle {
  step: NodeStatus["step"];
}

interface Turn extends Retirement {
  member: NodeMember;
  progress: Progress;
}

/** The writes that take one node out. Each is short, and safe to repeat after a restart. */
export class Steps {
  readonly #clearSince = new WeakMap<Instance, number>();

  constructor(
    private readonly fleet: Fleet,
    private readonly onMoved: () => void,
  ) {}

  /** False if the Node has changed meanwhile. The next pass then decides afresh. */
  async moveTo({ node, instance }: NodeMember, progress: Progress | undefined): Promise<boolean> {
    this.#clearSince.delete(instance);
    const written = await this.fleet.context.cluster.changeNode(node, changeTo(node, progress));
    // Only a step forward hurries the next pass, so starting and giving up cannot spin.
    if (written && progress && progress.step !== progressOf(node)?.step) this.onMoved();
    return written !== undefined;
  }

  async replace(
    turn: Turn,
    situation: Situation,
    replacement: Member | undefined,
  ): Promise<Outcome> {
    const { member, progress } = turn;
    if (!replacement) return this.#orderReplacement(turn, situation);
    if (!isWorking(replacement)) {
      const { instance, node, joined } = replacement;
      const state = node?.cordoned ? "cordoned" : `not Ready ${joined ? "any more" : "yet"}`;
      const message = `its replacement ${instance.name} is ${state}`;
      return { step: "replacing", message, passing: !joined };
    }
    if (progress.keepThree && isHealthy(member.node) && situation.healthy.length <= 3) {
      return { step: "replacing", message: LAST_THREE };
    }
    const next = { ...progress, step: "draining", since: this.fleet.context.clock.now() } as const;
    const moved = situation.stillHolds && (await this.moveTo(member, next));
    return {
      step: moved ? "draining" : "replacing",
      message: "its replacement is Ready",
      passing: true,
    };
  }

  async #orderReplacement({ member }: Turn, situation: Situation): Promise<Outcome> {
    const { fleet } = this;
    const homes = situation.homesFor(member);
    const message = await fleet.autoscalerLoop.betweenLoops(() => {
      const { config, groups } = fleet.snapshot();
      // The wait can be long enough for the change to be undone.
      if (config !== situation.snapshot.config) return "the config has just changed";
      const home = homes.find(({ id }) => groups.get(id)?.room.count);
      if (home) fleet.order(home.id, 1, { replaces: member.instance.name });
      return home && "its replacement is ordered";
    });
    if (message) return { step: "replacing", message, passing: true };
    await this.moveTo(member, undefined);
    return { step: "waiting", message: "there is no room for its replacement any more" };
  }

  async drain(turn: Turn): Promise<Outcome> {
    const { member, progress } = turn;
    const { node, instance } = member;
    const { context } = this.fleet;
    const draining = (message: string): Outcome => ({ step: "draining", message, passing: true });
    if (!isSealed(node)) {
      await this.moveTo(member, progress);
      return draining("cordoning it again");
    }
    const now = context.clock.now();
    const config = context.config.current;
    const clearSince = this.#clearSince.get(instance) ?? now;
    const last = now - clearSince >= QUIET_MS;
    // A request that keeps failing has to time out too, or the node would stay cordoned.
    const obstacle = await drainOnce(context.cluster, node, {
      now,
      cordonedAt: progress.since,
      last,
      beforeEvicting: (pods) =>
        noteEvictions(context, { node: node.name, since: progress.since }, pods),
    }).catch(messageOf);
    if (obstacle !== undefined) {
      this.#clearSince.delete(instance);
      const overdue = now - progress.since >= config.recycle.drainTimeoutMs;
      return overdue ? this.#block(turn, obstacle) : draining(obstacle);
    }
    this.#clearSince.set(instance, clearSince);
    // If the Node or the config has changed during this turn, the next one decides.
    const unchanged =
      context.nodes.nodes.get(node.name) === node &&
      context.config.current === config &&
      !this.fleet.snapshot().standstill;
    return last && unchanged ? this.remove(turn) : draining("it is empty");
  }

  /** For a drained node, or a server that has none. */
  remove({ member, cause, why }: Retirement): Outcome {
    const { instance, node } = member;
    const drained = node !== undefined;
    if (cause === "unjoined") {
      const failure = { code: "join_timeout", message: why, outOfResources: false };
      this.fleet.abandon(instance, failure, { drained });
    } else {
      this.fleet.remove(instance, { drained });
      this.tell(member, "Recycled", `Deleting ${instance.name}, because ${why}`);
    }
    return { step: "deleting", message: "its server is being deleted", passing: true };
  }

  async #block({ member, progress }: Turn, obstacle: string): Promise<Outcome> {
    const { clock, config } = this.fleet.context;
    const timeout = formatDuration(config.current.recycle.drainTimeoutMs);
    const message = `its drain was given up after ${timeout}: ${obstacle}`;
    const blocked = {
      ...progress,
      step: "blocked",
      since: clock.now(),
      obstacle: message,
    } as const;
    return { step: (await this.moveTo(member, blocked)) ? "blocked" : "draining", message };
  }

  tell({ instance, node }: Member, reason: string, message: string): void {
    const about = { pool: instance.pool, subject: node && nodeRef(node) };
    this.fleet.context.recorder.record({ reason, message, ...about });
  }
}
