import type { ErrorClass, HetznerError } from "../hetzner/errors.js";
import { offeringId, sameOffering } from "../model/ids.js";
import { noRoom, type Limit, type Room } from "../model/limits.js";
import type { Clock } from "../runtime/clock.js";
import { MINUTE } from "../units/duration.js";
import type { Offering } from "./offering.js";

const PAUSE_MS = 3 * MINUTE;
/** Long after the pause, a refusal is still a reason not to give up a working node. */
const REMEMBER_MS = 30 * MINUTE;
/** One or two creates can fail by chance, even with their retries. */
const FAULTS_BY_CHANCE = 2;

/** A create that Hetzner has refused, and whom that concerns. */
export interface Refused {
  at: number;
  until: number;
  room: Room;
  covers: (offering: Offering) => boolean;
}

interface Reaction {
  limit: Limit;
  pauseMs?: number;
  covers: (refused: Offering, other: Offering, hetznerSays: string) => boolean;
  explain: (refused: Offering, hetznerSays: string) => string;
}

const REACTIONS: Record<ErrorClass, Reaction> = {
  "out-of-stock": {
    limit: "stock",
    covers: sameOffering,
    explain: ({ serverType, location, settings }, hetznerSays) =>
      `${serverType} is sold out in ${location} (${hetznerSays})` +
      (settings.offerings.length === 1 ? "; a fallback would bridge this" : ""),
  },
  quota: {
    limit: "quota",
    covers: needsAsMuch,
    explain: (_, hetznerSays) =>
      `the Hetzner account's quota is spent (${hetznerSays}); ask Hetzner to raise it`,
  },
  credentials: {
    limit: "token",
    covers: () => true,
    explain: (_, hetznerSays) =>
      `Hetzner refuses the token (${hetznerSays}); give a read-write token of this project`,
  },
  configuration: {
    limit: "settings",
    covers: (refused, other) => refused.id === other.id,
    explain: (_, hetznerSays) => `Hetzner refuses the pool's settings (${hetznerSays})`,
  },
  transient: {
    limit: "hetzner",
    pauseMs: MINUTE,
    covers: sameOffering,
    explain: ({ serverType, location }, hetznerSays) =>
      `Hetzner keeps failing to make a ${serverType} in ${location} (${hetznerSays})`,
  },
};

/**
 * How much a server takes of each quota, by the words of Hetzner's refusal. The first match counts.
 * Users report (2026) those for shared cores and Primary IPs, and we assume the others.
 */
const QUOTAS: [RegExp, (offering: Offering) => number][] = [
  [/dedicated/i, (it) => (isDedicated(it) ? coresOf(it) : 0)],
  [/shared/i, (it) => (isDedicated(it) ? 0 : coresOf(it))],
  [/core/i, coresOf],
  [/primary.ip/i, ({ settings: { hetzner } }) => +hetzner.publicIPv4 + +hetzner.publicIPv6],
  [/placement/i, ({ settings }) => Number(settings.hetzner.spread)],
  [/firewall/i, ({ settings }) => Math.sign(settings.hetzner.firewalls.length)],
  [/network/i, ({ settings }) => Number(settings.hetzner.network !== undefined)],
];

/** A server that takes less of what ran out may still be had. */
function needsAsMuch(refused: Offering, other: Offering, hetznerSays: string): boolean {
  const [, takes] = QUOTAS.find(([words]) => words.test(hetznerSays)) ?? [];
  return !takes || takes(other) >= takes(refused);
}

function isDedicated({ serverType }: Offering): boolean {
  return serverType.startsWith("ccx");
}

function coresOf({ launchSpec }: Offering): number {
  return launchSpec?.type.cores ?? 0;
}

export function refusalsFor(
  offering: Offering,
  refusals: readonly Refused[],
  now: number,
): { paused: Room | undefined; lastRefusal: Room | undefined } {
  const own = refusals.filter(({ at, covers }) => now - at < REMEMBER_MS && covers(offering));
  return { paused: own.find(({ until }) => now < until)?.room, lastRefusal: own[0]?.room };
}

/** Remembers the creates that Hetzner refused, so that nobody asks again for a few minutes. */
export class UnavailableOfferings {
  #refusals: readonly Refused[] = [];
  /** By offering: the transient faults in a row. */
  readonly #faults = new Map<string, number>();

  constructor(private readonly clock: Clock) {}

  /** Newest first. */
  get refusals(): readonly Refused[] {
    return this.#refusals;
  }

  /** Returns the pause that now stands, or undefined if the fault says nothing of the next try. */
  refused(offering: Offering, { errorClass, message }: HetznerError): Room | undefined {
    const { limit, explain, covers, pauseMs = PAUSE_MS } = REACTIONS[errorClass];
    const id = offeringId(offering);
    const faults = errorClass === "transient" ? (this.#faults.get(id) ?? 0) + 1 : 0;
    this.#faults.set(id, faults);
    if (faults > 0 && faults <= FAULTS_BY_CHANCE) return undefined;
    const [room, at] = [noRoom(limit, explain(offering, message)), this.clock.now()];
    this.#refusals = [
      { at, until: at + pauseMs, room, covers: (other) => covers(offering, other, message) },
      ...this.#refusals.filter((it) => at - it.at < REMEMBER_MS),
    ];
    return room;
  }

  /** An acceptance during a pause was sent before the refusal, so it proves nothing. */
  accepted(offering: Offering): void {
    if (refusalsFor(offering, this.#refusals, this.clock.now()).paused) return;
    this.#faults.delete(offeringId(offering));
    this.#refusals = this.#refusals.filter(({ covers }) => !covers(offering));
  }

  /** New settings deserve a new try. */
  forgetSettings(): void {
    this.#refusals = this.#refusals.filter(({ room }) => room.limit !== "settings");
  }
}
