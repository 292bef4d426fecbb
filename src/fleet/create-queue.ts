import { HetznerError } from "../hetzner/errors.js";
import { offeringId, sameOffering } from "../model/ids.js";
import { isOutOfResources, type Room } from "../model/limits.js";
import { messageOf } from "../runtime/log.js";
import type { Failure, Instance } from "./instance.js";

/**
 * Which create goes next. Each batch of an offering begins with one alone, so a type that is sold
 * out costs one refused create.
 */
export class CreateQueue {
  readonly #inFlight = new Set<Instance>();
  /** The offerings whose current batch Hetzner has begun to accept. */
  readonly #accepted = new Set<string>();

  constructor(private readonly mostInFlight: number) {}

  /** The oldest of the offering with the fewest in flight, so that a large batch starves no other. */
  next(instances: readonly Instance[]): Instance | undefined {
    if (this.#inFlight.size >= this.mostInFlight) return undefined;
    const firsts: Instance[] = [];
    for (const instance of instances) {
      if (instance.phase !== "queued") continue;
      if (!firsts.some((first) => sameOffering(first, instance))) firsts.push(instance);
    }
    const underWay = new Set([...firsts, ...this.#inFlight].map(offeringId));
    for (const id of this.#accepted) if (!underWay.has(id)) this.#accepted.delete(id);
    const flying = (instance: Instance): number =>
      [...this.#inFlight].filter((other) => sameOffering(other, instance)).length;
    return firsts
      .filter((instance) => this.#accepted.has(offeringId(instance)) || flying(instance) === 0)
      .toSorted((a, b) => flying(a) - flying(b))[0];
  }

  /** Returns the function that says how the create has ended. */
  begin(instance: Instance): (accepted: boolean) => void {
    this.#inFlight.add(instance);
    return (accepted) => {
      this.#inFlight.delete(instance);
      this.#accepted[accepted ? "add" : "delete"](offeringId(instance));
    };
  }
}

/** A create that we held back ourselves, for good. */
export class Stopped extends Error {
  constructor(readonly room: Room) {
    super(room.reason);
  }
}

/** A create that goes back into the queue. */
export class Postponed extends Error {
  override readonly message = "the create was put off";
}

export function failureOf(
  error: unknown,
  paused = error instanceof Stopped ? error.room : undefined,
): Failure {
  return {
    code: error instanceof HetznerError ? error.code : (paused?.limit ?? "failed"),
    message: paused?.reason ?? messageOf(error),
    outOfResources: paused !== undefined && isOutOfResources(paused),
  };
}
