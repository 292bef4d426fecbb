import type { NodeMember } from "../fleet/member.js";
import type { NodeChange } from "../kubernetes/cluster.js";
import { nodeRef, type Event } from "../state/event-recorder.js";
import { backoffMs, MINUTE, SECOND } from "../units/duration.js";

/** A person may undo a label a few times, and a request may fail by chance. */
const TRIES_BY_CHANCE = 5;
const LONGEST_REST_MS = MINUTE;
const FORGET_AFTER_MS = 2 * LONGEST_REST_MS;

interface Streak {
  member: NodeMember;
  what: string;
  tries: number;
  at: number;
  error: string | undefined;
}

/** Slows a write to a Node that keeps being refused or undone, so that it holds up no other. */
export class RepeatedWrites {
  readonly #streaks = new Map<string, Streak>();

  /** Returns how long the same write has to rest. */
  tried(
    member: NodeMember,
    change: NodeChange,
    { at, error }: Pick<Streak, "at" | "error">,
  ): number {
    const tries = (this.#streakOf(member, change)?.tries ?? 0) + 1;
    const streak = { member, what: gistOf(change), tries, at, error };
    this.#streaks.set(member.instance.name, streak);
    return restOf(streak);
  }

  isResting(member: NodeMember, change: NodeChange, now: number): boolean {
    const streak = this.#streakOf(member, change);
    return streak !== undefined && now < streak.at + restOf(streak);
  }

  /** One for each pool, since its nodes tend to share the cause. Streaks that have ended are forgotten. */
  warnings(now: number): Event[] {
    const byPool = new Map<string, Event>();
    for (const [name, streak] of this.#streaks) {
      const { instance } = streak.member;
      if (now - streak.at > FORGET_AFTER_MS) this.#streaks.delete(name);
      else if (streak.tries > TRIES_BY_CHANCE && !byPool.has(instance.pool)) {
        byPool.set(instance.pool, warningOf(streak));
      }
    }
    return [...byPool.values()];
  }

  #streakOf({ instance }: NodeMember, change: NodeChange): Streak | undefined {
    const streak = this.#streaks.get(instance.name);
    return streak?.what === gistOf(change) ? streak : undefined;
  }
}

/** Without the annotations' values, one of which is the time. */
function gistOf({ annotations = {}, ...rest }: NodeChange): string {
  return JSON.stringify([rest, Object.keys(annotations)]);
}

function restOf({ tries, error }: Streak): number {
  if (tries <= TRIES_BY_CHANCE) return error === undefined ? 0 : SECOND;
  return backoffMs(tries - TRIES_BY_CHANCE, 2 * SECOND, LONGEST_REST_MS);
}

function warningOf({ member: { node, instance }, error }: Streak): Event {
  const why = error ?? "something else keeps changing them back; stop it, or change the pool";
  const message = `Node ${node.name} cannot be given the labels and taints of pool ${instance.pool}: ${why}`;
  const about = { pool: instance.pool, subject: nodeRef(node) };
  return { reason: "PlacementFailing", message, warning: true, ...about };
}
