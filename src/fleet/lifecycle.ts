import { HetznerError } from "../hetzner/errors.js";
import { placeholderOf, sameOffering } from "../model/ids.js";
import type { Room } from "../model/limits.js";
import { groupIdOf, type Offering } from "../offerings/offering.js";
import type { Offerings } from "../offerings/offerings.js";
import type { UnavailableOfferings } from "../offerings/unavailable.js";
import { messageOf } from "../runtime/log.js";
import type { LeaderContext } from "../state/leader-context.js";
import { SECOND } from "../units/duration.js";
import { bringUp } from "./bring-up.js";
import type { Created } from "./create-server.js";
import type { Failure, Instance } from "./instance.js";
import type { JoinBackoff } from "./join-backoff.js";
import { Launcher, Stopped, type LauncherParts } from "./launcher.js";
import { PlacementGroups } from "./placement-groups.js";
import { Remover } from "./remover.js";
import { isOwnedBy, withoutReplaces } from "./server-labels.js";

/** How long Hetzner's server list may take to show a new server. */
const LIST_LAG_MS = 5 * SECOND;
const NOT_FOR_WANT_OF_ROOM = ["settings", "token", "hetzner", "backoff", "removed"];

interface LifecycleParts extends Pick<LauncherParts, "ledger" | "prepare" | "clear"> {
  offerings: Offerings;
  unavailable: UnavailableOfferings;
  backoff: JoinBackoff;
}

/** Takes each instance from the queue to a running server and on to its end, and learns from faults. */
export class Lifecycle {
  readonly placementGroups: PlacementGroups;
  readonly launcher: Launcher;
  readonly #remover: Remover;
  readonly #bringUps = new Map<Instance, AbortController>();
  #settledAt = 0;

  constructor(
    private readonly context: LeaderContext,
    private readonly parts: LifecycleParts,
  ) {
    this.placementGroups = new PlacementGroups(context, parts.ledger);
    this.#remover = new Remover(context, parts.ledger);
    this.launcher = new Launcher(context, {
      ...parts,
      placementGroups: this.placementGroups,
      onCreated: (instance, created) => this.#created(instance, created),
      onFailed: (instance, error) => this.#notCreated(instance, error),
    });
    context.signal.addEventListener("abort", () => {
      for (const instance of this.#bringUps.keys()) this.endBringUp(instance);
    });
  }

  /** How long until a successor's first list is sure to show every server that is confirmed. */
  get listLagMs(): number {
    return Math.max(0, this.#settledAt - this.context.clock.now());
  }

  offeringOf(instance: Instance): Offering | undefined {
    const matches = (it: Offering): boolean =>
      it.pool === instance.pool && sameOffering(it, instance);
    return this.parts.offerings.current.find(matches);
  }

  /** Starts a new server, or finishes one that an earlier term left half made. */
  bringUp(instance: Instance, { server, actions }: Created): void {
    const abort = new AbortController();
    this.#bringUps.set(instance, abort);
    const current = this.offeringOf(instance)?.launchSpec;
    const launchSpec = current?.record.network === instance.record.network ? current : undefined;
    void bringUp(this.context, { server, actions, launchSpec, signal: abort.signal })
      .catch((error: unknown) => {
        if (abort.signal.aborted || this.context.signal.aborted) return;
        const barrier = this.#learnFrom(instance, error);
        this.abandon(instance, failureOf(error, barrier), false);
      })
      .finally(() => this.#bringUps.delete(instance));
  }

  endBringUp(instance: Instance): void {
    this.#bringUps.get(instance)?.abort();
  }

  remove(instance: Instance, drained: boolean): void {
    this.endBringUp(instance);
    this.#remover.remove(instance, drained);
  }

  /** Deletes a server that will not become a node. Its first hour is lost, so the pool backs off. */
  abandon(instance: Instance, failure: Failure, drained: boolean): void {
    const pool = this.context.config.current.pools.find(({ name }) => name === instance.pool);
    const { server, joined } = instance;
    if (pool && server && !joined) this.parts.backoff.failed(pool, server.createdAt);
    this.#report(instance, failure, `Server ${instance.name} is given up: ${failure.message}`);
    this.remove(instance, drained);
  }

  async unpair(instance: Instance): Promise<void> {
    const { hetzner, owner } = this.context;
    // Read again, because a write replaces all of its labels.
    const server = instance.server && (await hetzner.getServer(instance.server.id));
    if (!server || !isOwnedBy(owner, server)) return;
    await hetzner.relabelServer(server.id, withoutReplaces(server.labels));
    this.parts.ledger.update(instance, { replaces: undefined });
  }

  #created(instance: Instance, created: Created): void {
    const { ledger, unavailable } = this.parts;
    const { server } = created;
    const listedAt = this.context.clock.now() + LIST_LAG_MS;
    this.#settledAt = Math.max(this.#settledAt, listedAt, instance.keepUntil ?? 0);
    this.context.log.info({ server: server.name, id: server.id }, "created the server");
    const offering = this.offeringOf(instance);
    if (offering) unavailable.accepted(offering);
    const wanted = instance.phase !== "deleting";
    ledger.update(instance, { server, phase: wanted ? "made" : "deleting" });
    if (!wanted) this.#remover.wake();
    else if (!instance.joined) this.bringUp(instance, created);
  }

  #notCreated(instance: Instance, error: unknown): void {
    const barrier = error instanceof Stopped ? error.room : this.#learnFrom(instance, error);
    if (instance.phase !== "deleting") {
      const failure = failureOf(error, barrier);
      this.#report(instance, failure, `Pool ${instance.pool} got no server: ${failure.message}`);
    }
    this.parts.ledger.drop(instance);
  }

  #learnFrom(instance: Instance, error: unknown): Room | undefined {
    const offering = this.offeringOf(instance);
    if (!offering || !(error instanceof HetznerError)) return undefined;
    if (instance.placementGroup) this.placementGroups.distrust();
    // The snapshot or the firewall may have been deleted since the catalog was read.
    if (error.errorClass === "configuration") this.parts.offerings.refresh();
    return this.parts.unavailable.refused(offering, error);
  }

  #report(instance: Instance, failure: Failure, message: string): void {
    const { config, clock, recorder } = this.context;
    const { name, pool } = instance;
    const settings = config.current.pools.find((it) => it.name === pool);
    // CA acts on a failure only if it has not seen the id before.
    const id = placeholderOf(`failed/${name}`);
    const groupId = groupIdOf(pool, settings, instance);
    this.parts.ledger.addFailure({ id, groupId, at: clock.now(), failure });
    const reason = instance.server ? "ServerGivenUp" : "CreateFailed";
    recorder.record({ reason, message, warning: true, pool });
  }
}

function failureOf(error: unknown, barrier: Room | undefined): Failure {
  return {
    code: error instanceof HetznerError ? error.code : (barrier?.limit ?? "failed"),
    message: barrier?.reason ?? messageOf(error),
    outOfResources: barrier !== undefined && !NOT_FOR_WANT_OF_ROOM.includes(barrier.limit),
  };
}
