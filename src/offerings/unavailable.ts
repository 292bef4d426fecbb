import type { ErrorClass, HetznerError } from "../hetzner/errors.js";
import { offeringId } from "../model/ids.js";
import type { Room } from "../model/limits.js";
import type { Clock } from "../runtime/clock.js";
import { MINUTE } from "../units/duration.js";
import type { Offering } from "./offering.js";

const PAUSE_MS = 3 * MINUTE;
/** Long after the pause, a refusal is still a reason not to give up a working node. */
const WARY_MS = 30 * MINUTE;
/** One or two creates can fail by chance, even with their retries. */
const FAULTS_BY_CHANCE = 2;

/** Whom a refusal can concern. */
const SCOPES = {
  offering: (offering: Offering) => `offering ${offeringId(offering)}`,
  everyone: () => "every group",
  group: ({ id }: Offering) => `group ${id}`,
};

interface Reaction {
  /** `times` counts the offering's refusals of this class in a row, this one included. */
  scope: (error: HetznerError, times: number) => keyof typeof SCOPES | undefined;
  limit: string;
  pauseMs?: number;
  explain: (offering: Offering, hetznerSays: string) => string;
}

const REACTIONS: Record<ErrorClass, Reaction> = {
  "out-of-stock": {
    scope: () => "offering",
    limit: "stock",
    explain: ({ serverType, location, settings }, hetznerSays) =>
      `${serverType} is sold out in ${location} (${hetznerSays})` +
      (settings.offerings.length === 1 ? "; a fallback would bridge this" : ""),
  },
  quota: {
    // A smaller type, or one with the other kind of cores, may fit, and must not wait for ever.
    scope: ({ message }, times) => (times > 1 && /core/i.test(message) ? "offering" : "everyone"),
    limit: "quota",
    explain: (_, hetznerSays) =>
      `the Hetzner account's quota is spent (${hetznerSays}); ask Hetzner to raise it`,
  },
  credentials: {
    scope: () => "everyone",
    limit: "token",
    explain: (_, hetznerSays) =>
      `Hetzner refuses the token (${hetznerSays}); give a read-write token of this project`,
  },
  configuration: {
    scope: () => "group",
    limit: "settings",
    explain: (_, hetznerSays) => `Hetzner refuses the pool's settings (${hetznerSays})`,
  },
  transient: {
    scope: (_, times) => (times > FAULTS_BY_CHANCE ? "offering" : undefined),
    limit: "hetzner",
    pauseMs: MINUTE,
    explain: ({ serverType, location }, hetznerSays) =>
      `Hetzner keeps failing to make a ${serverType} in ${location} (${hetznerSays})`,
  },
};

interface Pause {
  at: number;
  until: number;
  room: Room;
}

/** Remembers the creates that Hetzner refused, so that nobody asks again for a few minutes. */
export class UnavailableOfferings {
  /** By scope. */
  readonly #pauses = new Map<string, Pause>();
  /** By offering. */
  readonly #streaks = new Map<string, { errorClass: ErrorClass; times: number }>();

  constructor(private readonly clock: Clock) {}

  /** Returns the barrier that now stands, or undefined if the fault says nothing of the next try. */
  refused(offering: Offering, error: HetznerError): Room | undefined {
    const { errorClass } = error;
    const { limit, explain, scope, pauseMs = PAUSE_MS } = REACTIONS[errorClass];
    const streak = this.#streaks.get(offeringId(offering));
    const times = streak?.errorClass === errorClass ? streak.times + 1 : 1;
    this.#streaks.set(offeringId(offering), { errorClass, times });
    const concerned = scope(error, times);
    if (!concerned) return undefined;
    const room = { count: 0, limit, reason: explain(offering, error.message) };
    const at = this.clock.now();
    this.#pauses.set(SCOPES[concerned](offering), { at, until: at + pauseMs, room });
    return room;
  }

  /** An acceptance during a pause was sent before the refusal, so it proves nothing. */
  accepted(offering: Offering): void {
    if (this.barrier(offering)) return;
    this.#streaks.delete(offeringId(offering));
    for (const scope of Object.values(SCOPES)) this.#pauses.delete(scope(offering));
  }

  /** New settings deserve a new try. */
  forgetSettings(): void {
    for (const [scope, { room }] of this.#pauses) {
      if (room.limit === "settings") this.#pauses.delete(scope);
    }
  }

  barrier(offering: Offering): Room | undefined {
    return this.#pausesOf(offering).find(({ until }) => this.clock.now() < until)?.room;
  }

  /** A recent refusal that no create has disproved since. */
  lastRefusal(offering: Offering): Room | undefined {
    return this.#pausesOf(offering).find(({ at }) => this.clock.now() - at < WARY_MS)?.room;
  }

  #pausesOf(offering: Offering): Pause[] {
    return Object.values(SCOPES).flatMap((scope) => this.#pauses.get(scope(offering)) ?? []);
  }
}
