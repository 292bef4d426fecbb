import { hasCode } from "../hetzner/failures.js";
import { offeringId, sameOffering } from "../model/ids.js";
import type { Room } from "../model/limits.js";
import type { LaunchSpec, Offering } from "../offerings/offering.js";
import { sleep } from "../runtime/clock.js";
import { startLoop, type Loop } from "../runtime/loop.js";
import type { LeaderContext } from "../state/leader-context.js";
import { SECOND } from "../units/duration.js";
import {
  findLostCreate,
  hasUnknownOutcome,
  LATE_CREATE_MS,
  requestOf,
  type Created,
} from "./create-server.js";
import { detailsOfOrder, type Instance } from "./instance.js";
import type { Ledger } from "./ledger.js";
import type { PlacementGroups } from "./placement-groups.js";

const MAX_IN_FLIGHT = 8;

/** What the fleet says of an instance at the moment that its create would be sent. */
export type Clearance = { offering: Offering; launchSpec: LaunchSpec } | { stop: Room } | "wait";

/** A create that we held back ourselves. */
export class Stopped extends Error {
  constructor(readonly room: Room) {
    super(room.reason);
  }
}

class Postponed extends Error {}

export interface LauncherParts {
  ledger: Ledger;
  placementGroups: PlacementGroups;
  /** Brings up to date what `clear` relies on. False if nothing can be sent now. */
  prepare: () => Promise<boolean>;
  clear: (instance: Instance) => Clearance;
  onCreated: (instance: Instance, created: Created) => void;
  onFailed: (instance: Instance, error: unknown) => void;
}

/**
 * Sends the queued creates. Each batch of an offering begins with one alone, so a type that is sold
 * out costs one refused create.
 */
export class Launcher {
  readonly #inFlight = new Set<Instance>();
  /** The offerings whose current batch Hetzner has begun to accept. */
  readonly #proven = new Set<string>();
  readonly #loop: Loop;

  constructor(
    private readonly context: LeaderContext,
    private readonly parts: LauncherParts,
  ) {
    const pass = (): Promise<void> => this.#dispatch();
    const timing = { intervalMs: 60 * SECOND, retryMs: 5 * SECOND };
    this.#loop = startLoop(context, { name: "sending creates", ...timing, pass });
  }

  wake(): void {
    this.#loop.wake();
  }

  async #dispatch(): Promise<void> {
    const waiting = this.#firstInLine();
    const underWay = new Set([...waiting, ...this.#inFlight].map(offeringId));
    for (const id of this.#proven) if (!underWay.has(id)) this.#proven.delete(id);
    if (waiting.length === 0 || !(await this.parts.prepare())) return;

    for (let free = MAX_IN_FLIGHT - this.#inFlight.size; free > 0; free--) {
      const instance = this.#nextOf(this.#firstInLine());
      if (!instance) return;
      void this.#launch(instance);
      // So that CA's calls are answered between the creates of a burst.
      await sleep(this.context.clock, 0, this.context.signal);
    }
  }

  /** The oldest queued instance of each offering. */
  #firstInLine(): Instance[] {
    const firsts: Instance[] = [];
    for (const instance of this.parts.ledger.instances) {
      if (instance.phase !== "queued") continue;
      if (!firsts.some((first) => sameOffering(first, instance))) firsts.push(instance);
    }
    return firsts;
  }

  /** From the offering with the fewest in flight, so that a large batch starves no other. */
  #nextOf(waiting: readonly Instance[]): Instance | undefined {
    const flying = (instance: Instance): number =>
      [...this.#inFlight].filter((other) => sameOffering(other, instance)).length;
    return waiting
      .filter((instance) => this.#proven.has(offeringId(instance)) || flying(instance) === 0)
      .toSorted((a, b) => flying(a) - flying(b))[0];
  }

  async #launch(instance: Instance): Promise<void> {
    const { ledger, onCreated, onFailed } = this.parts;
    this.#inFlight.add(instance);
    ledger.update(instance, { phase: "creating" });
    let created: Created | undefined;
    let failure: unknown;
    try {
      created = await this.#send(instance);
      this.#proven.add(offeringId(instance));
    } catch (error) {
      failure = error;
      this.#proven.delete(offeringId(instance));
    }
    const unknown = hasUnknownOutcome(failure);
    const postponed = !unknown && (failure instanceof Postponed || hasCode(failure, "not_leader"));
    if (postponed)
      await sleep(this.context.clock, SECOND, this.context.signal).catch(() => undefined);
    this.#inFlight.delete(instance);
    this.wake();

    // Its room stays reserved until we know.
    if (unknown) created = await findLostCreate(this.context, instance.name).catch(() => undefined);
    if (this.context.signal.aborted || !ledger.has(instance)) return;
    created ??= instance.server && { server: instance.server };
    if (created) onCreated(instance, created);
    else if (postponed && instance.phase === "creating")
      ledger.update(instance, { phase: "queued" });
    else onFailed(instance, failure);
  }

  async #send(instance: Instance): Promise<Created> {
    const { ledger, placementGroups } = this.parts;
    let { offering, launchSpec } = this.#cleared(instance);
    if (offering.settings.hetzner.spread) {
      await placementGroups.seat(instance);
      ({ offering, launchSpec } = this.#cleared(instance));
    }
    ledger.update(instance, detailsOfOrder(offering, launchSpec));
    const request = requestOf(this.context.owner, instance, offering, launchSpec);
    let attempts = 0;
    const beforeAttempt = (): void => {
      // The request budget and retries can take minutes, in which a limit may be lowered.
      this.#cleared(instance);
      if (attempts++ === 0) return;
      ledger.update(instance, { keepUntil: this.context.clock.now() + LATE_CREATE_MS });
    };
    return this.context.hetzner.createServer(request, { beforeAttempt });
  }

  #cleared(instance: Instance): { offering: Offering; launchSpec: LaunchSpec } {
    const clearance = instance.phase === "creating" ? this.parts.clear(instance) : "wait";
    if (clearance === "wait") throw new Postponed("the create was put off");
    if ("stop" in clearance) throw new Stopped(clearance.stop);
    return clearance;
  }
}
