import type { ErrorClass, HetznerError } from "../hetzner/errors.js";
import { MINUTE, type Clock } from "../runtime/clock.js";
import type { Room } from "../sizing/ceilings.js";
import type { Blueprint } from "./blueprint.js";
import { offeringId } from "./names.js";

const PAUSE_MS = 3 * MINUTE;
/** Long after the pause, a refusal is still a reason not to give up a working node. */
const WARY_MS = 30 * MINUTE;
const EVERY_GROUP = "every group";

interface Reaction {
  /** Whom the refusal concerns. */
  scope: (blueprint: Blueprint) => string;
  limit: string;
  explain: (blueprint: Blueprint, hetznerSays: string) => string;
}

const REACTIONS: Partial<Record<ErrorClass, Reaction>> = {
  "out-of-stock": {
    scope: (blueprint) => `offering ${offeringId(blueprint)}`,
    limit: "stock",
    explain: ({ serverType, location, settings }, hetznerSays) =>
      `${serverType} is sold out in ${location} (${hetznerSays})` +
      (settings.offerings.length === 1 ? "; a fallback would bridge this" : ""),
  },
  quota: {
    scope: () => EVERY_GROUP,
    limit: "quota",
    explain: (_, hetznerSays) =>
      `the Hetzner account's quota is spent (${hetznerSays}); ask Hetzner to raise it`,
  },
  credentials: {
    scope: () => EVERY_GROUP,
    limit: "token",
    explain: (_, hetznerSays) =>
      `Hetzner refuses the token (${hetznerSays}); give a read-write token of this project`,
  },
  configuration: {
    scope: ({ id }) => `group ${id}`,
    limit: "settings",
    explain: (_, hetznerSays) => `Hetzner refuses the pool's settings (${hetznerSays})`,
  },
};

/** Remembers the creates that Hetzner refused, so that nobody asks again for a few minutes. */
export class Stock {
  readonly #refusals = new Map<string, { at: number; room: Room }>();

  constructor(private readonly clock: Clock) {}

  /** Returns the barrier that now stands, or undefined if the fault says nothing of the next try. */
  refused(blueprint: Blueprint, error: HetznerError): Room | undefined {
    const reaction = REACTIONS[error.errorClass];
    if (!reaction) return undefined;
    const { limit, explain, scope } = reaction;
    const room = { count: 0, limit, reason: explain(blueprint, error.message) };
    this.#refusals.set(scope(blueprint), { at: this.clock.now(), room });
    return room;
  }

  /** An acceptance during a pause was sent before the refusal, so it proves nothing. */
  accepted(blueprint: Blueprint): void {
    if (this.barrier(blueprint)) return;
    for (const { scope } of Object.values(REACTIONS)) this.#refusals.delete(scope(blueprint));
  }

  /** New settings deserve a new try. */
  forgetSettings(): void {
    for (const [scope, { room }] of this.#refusals) {
      if (room.limit === "settings") this.#refusals.delete(scope);
    }
  }

  barrier(blueprint: Blueprint): Room | undefined {
    return this.#within(PAUSE_MS, blueprint);
  }

  /** A recent refusal that no create has disproved since. */
  lastRefusal(blueprint: Blueprint): Room | undefined {
    return this.#within(WARY_MS, blueprint);
  }

  #within(durationMs: number, blueprint: Blueprint): Room | undefined {
    return Object.values(REACTIONS)
      .map(({ scope }) => this.#refusals.get(scope(blueprint)))
      .find((refusal) => refusal && this.clock.now() - refusal.at < durationMs)?.room;
  }
}
