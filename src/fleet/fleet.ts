import { NO_FOOTPRINT, roomUnder } from "../cost/ceilings.js";
import { HetznerError } from "../hetzner/errors.js";
import { hasCode } from "../hetzner/failures.js";
import type { Server } from "../hetzner/resources.js";
import { placeholderOf } from "../model/ids.js";
import { noRoom, type Room } from "../model/limits.js";
import { matchesOf, type Matches } from "../model/node-match.js";
import type { Node } from "../model/node.js";
import { Refusal } from "../model/refusal.js";
import { serverNameOf } from "../model/server-name.js";
import { groupIdOf, isLaunchable, type Launchable } from "../offerings/offering.js";
import { Offerings, type FirstReading } from "../offerings/offerings.js";
import { UnavailableOfferings } from "../offerings/unavailable.js";
import { sleep } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { startLoop, type Loop } from "../runtime/loop.js";
import type { Event } from "../state/event-recorder.js";
import { during, type LeaderContext } from "../state/leader-context.js";
import { backoffMs, MINUTE, SECOND } from "../units/duration.js";
import { AutoscalerLoop } from "./autoscaler-loop.js";
import { Billing } from "./billing.js";
import { CreateQueue, failureOf, Postponed, Stopped } from "./create-queue.js";
import {
  bringUp,
  findLostCreate,
  hasUnknownOutcome,
  requestOf,
  type Created,
} from "./create-server.js";
import { deleteServer, removalOf } from "./delete-server.js";
import { detailsOfOrder, INTENTS, type Failure, type Instance, type Removal } from "./instance.js";
import { Inventory, LIST_LAG_MS, RECENT_LIST_MS, type Listing } from "./inventory.js";
import { JOIN_FAILURES, recordJoinFailure } from "./join-backoff.js";
import { Ledger } from "./ledger.js";
import { hasJoined } from "./member.js";
import { PlacementGroups } from "./placement-groups.js";
import { sortServers } from "./readings.js";
import { isOwnedBy, relabelled, type Purpose, type Relabel } from "./server-labels.js";
import {
  buildSnapshot,
  roomNow,
  SNAPSHOT_KEYS,
  type Snapshot,
  type SnapshotSource,
} from "./snapshot.js";

/** Pauses run out without an event, so a Snapshot does not stay true for long. */
const SNAPSHOT_LIFE_MS = SECOND;
const NODES_STALE_AFTER_MS = 2 * MINUTE;
const MAX_CREATES = 8;
const MAX_DELETES = 4;

/** `tookMs` runs from the order to the working Node. */
export type OnJoin = (pool: string, tookMs: number) => void;

/**
 * The one writer of the ledger. It reserves room in memory and at once, and then takes each server
 * from its create to its delete.
 */
export class Fleet {
  readonly inventory: Inventory;
  readonly offerings: Offerings;
  readonly unavailable: UnavailableOfferings;
  readonly billing: Billing;
  readonly autoscalerLoop: AutoscalerLoop;
  readonly #ledger: Ledger;
  readonly #placementGroups: PlacementGroups;
  readonly #listeners = new Set<() => void>();
  readonly #creates = new CreateQueue(MAX_CREATES);
  readonly #bringUps = new Map<string, AbortController>();
  /** By name: the deletes that are on their way, and those that wait to be tried again. */
  readonly #deletes = new Map<string, { failures: number; retryAt: number }>();
  #loops: { create: Loop; delete: Loop } | undefined;
  #cached: { snapshot: Snapshot; until: number } | undefined;
  #matches: { it: Matches; until: number } | undefined;
  /** When a successor's first list is sure to show every server that is confirmed. */
  #settledAt = 0;

  private constructor(
    readonly context: LeaderContext,
    first: FirstReading,
    private readonly onJoin?: OnJoin,
  ) {
    this.#ledger = new Ledger(context.clock, (before, after) => this.#changed(before, after));
    context.nodes.onChange(() => (this.#matches = undefined));
    this.inventory = new Inventory(context, this.#ledger, (listing) => this.#listed(listing));
    this.offerings = new Offerings(context, first);
    this.unavailable = new UnavailableOfferings(context.clock);
    this.billing = new Billing(context, () => this.#ledger.instances);
    this.autoscalerLoop = new AutoscalerLoop(context);
    this.#placementGroups = new PlacementGroups(context, this.#ledger);
  }

  /** Rebuilds everything from Hetzner's labels and the cluster's objects, and sets to work. */
  static async start(context: LeaderContext, first: FirstReading, onJoin?: OnJoin): Promise<Fleet> {
    const fleet = new Fleet(context, first, onJoin);
    await fleet.inventory.start(first);
    fleet.#start();
    return fleet;
  }

  /** Whether a create is unanswered, and how long a new server may still be missing from lists. */
  get unsettled(): { creating: boolean; listLagMs: number } {
    const creating = this.#ledger.instances.some((it) => it.phase !== "queued" && !it.server);
    return { creating, listLagMs: Math.max(0, this.#settledAt - this.context.clock.now()) };
  }

  snapshot(): Snapshot {
    const { clock } = this.context;
    if (this.#cached && clock.now() < this.#cached.until) return this.#cached.snapshot;
    const snapshot = buildSnapshot(this.#source(), this.#matched());
    this.#cached = { snapshot, until: clock.now() + SNAPSHOT_LIFE_MS };
    return snapshot;
  }

  /** For any change to the servers, the Nodes, the config or the catalog, while we lead. */
  onChange(listener: () => void): void {
    this.#listeners.add(listener);
  }

  /** Reserves room for all of them or throws a Refusal. Our controllers call it between CA's loops. */
  order(groupId: string, count: number, purpose: Purpose & { claimed?: boolean } = {}): Instance[] {
    const { owner, random } = this.context;
    const offering = this.checkRoom(groupId, count, purpose);
    const { pool, settings } = offering;
    const order = { pool, claimed: false, ...detailsOfOrder(offering), ...purpose };
    const newName = (): string =>
      serverNameOf(settings.hetzner.serverName, { ...owner, pool }, random);
    this.#loops?.create.wake();
    return Array.from({ length: count }, () => this.#ledger.ordered({ ...order, name: newName() }));
  }

  /** Throws the Refusal that an order of this size would get. */
  checkRoom(groupId: string, count: number, purpose: Purpose = {}): Launchable {
    const offering = this.offerings.byId(groupId);
    const room = offering
      ? roomNow(this.#source(), this.#matched(), offering, purpose)
      : this.snapshot().groups.get(groupId)?.room;
    if (!room) throw new Refusal("unknown-group", `there is no node group "${groupId}"`);
    if (isLaunchable(offering) && count <= room.count) return offering;
    const message = `${groupId} has room for ${room.count} more, not ${count}: ${room.reason}`;
    throw new Refusal("no-room", message);
  }

  /** Hands a server that we started on our own to CA, in place of a new one. */
  claim({ name }: Instance): void {
    this.#ledger.claimed(name);
    this.context.store.setEntry(INTENTS, name, { claimed: true });
  }

  /** Unless it has been drained, the server is kept after all if it turns out to have a Node. */
  remove({ name }: Instance, { drained }: { drained: boolean }): void {
    if (this.#ledger.named(name)?.phase === "queued") return this.#ledger.dropped(name);
    const [node, ...twins] = drained ? this.#nodesOf(name) : [];
    const removal = removalOf(node, twins);
    this.context.store.setEntry(INTENTS, name, { removal });
    this.#ledger.deleting(name, removal);
  }

  /** Like `remove`, for a server that never joined. CA sees a failed instance in its place. */
  abandon(instance: Instance, failure: Failure, how: { drained: boolean }): void {
    recordJoinFailure(this.context, instance);
    const message = `Server ${instance.name} is given up: ${failure.message}`;
    this.#fail(instance, failure, { reason: "ServerGivenUp", message });
    this.remove(instance, how);
  }

  async relabel(instance: Instance, change: Relabel): Promise<void> {
    const { hetzner, owner } = this.context;
    // Read again, because a write replaces all of its labels.
    const server = instance.server && (await hetzner.getServer(instance.server.id));
    if (!server || !isOwnedBy(owner, server))
      throw new Error("its server is gone, or no longer ours");
    await hetzner.relabelServer(server.id, relabelled(server.labels, change));
    this.#ledger.relabelled(instance.name, change);
  }

  dropFailure(id: string): void {
    this.#ledger.setFailure(id, undefined);
  }

  /**
   * Holds a place under serverLimit for a server outside the pools, or throws a Refusal. Returns the
   * function that gives it up.
   */
  reserveSlot(serverName: string): () => void {
    const { config, usage, standstill } = this.snapshot();
    const [room] = roomUnder(config.limits, usage.footprint, { ...NO_FOOTPRINT, serverLimit: 1n });
    const barrier = standstill ?? room;
    if (barrier?.count === 0) throw new Refusal("no-room", barrier.reason);
    this.#ledger.setSlot(serverName, true);
    return () => this.#ledger.setSlot(serverName, false);
  }

  #start(): void {
    const { context } = this;
    const { nodes, config, store } = context;
    const timing = { intervalMs: 30 * SECOND, retryMs: 5 * SECOND };
    const loop = (name: string, pass: () => Promise<void>): Loop =>
      startLoop(context, { name, ...timing, pass });
    this.offerings.start(() => this.#wake());
    this.#loops = {
      create: loop("sending creates", () => this.#sendCreates()),
      delete: loop("deleting servers", async () => this.#sendDeletes()),
    };
    this.#placementGroups.start(() => !this.#standstill());
    this.billing.start();
    const reloaded = (): void => {
      this.unavailable.forgetSettings();
      this.#wake();
    };
    during(context, config.onChange(reloaded));
    nodes.onChange((name) => this.#nodeChanged(name));
    during(context, () => this.#bringUps.forEach((bringUp) => bringUp.abort()));
    store.onChange((key) => SNAPSHOT_KEYS.includes(key) && this.#changed());
    for (const name of nodes.nodes.keys()) this.#nodeChanged(name);
  }

  #source(): SnapshotSource {
    const { clock, config, owner, nodes, store } = this.context;
    const { instances, others, slots, failures } = this.#ledger;
    return {
      at: clock.now(),
      config: config.current,
      owner,
      state: store,
      catalog: this.offerings.catalog,
      offerings: this.offerings.current,
      instances,
      others: [...others.values()],
      slots,
      failures,
      nodes: nodes.nodes,
      standstill: this.#standstill(),
      refusals: this.unavailable.refusals,
      spent: () => this.billing.spentThisMonth,
    };
  }

  #standstill(): Room | undefined {
    const { config, nodes, clock } = this.context;
    if (!config.current.enabled) return noRoom("enabled", "the config says enabled: false");
    const { doubt } = this.inventory;
    if (doubt !== undefined) return noRoom("hetzner", doubt);
    if (clock.now() - nodes.confirmedAt <= NODES_STALE_AFTER_MS) return undefined;
    return noRoom("kubernetes", "the API server has not confirmed the Nodes for over 2 minutes");
  }

  /** A heartbeat gives a Node a new version without an event, so this does not last long either. */
  #matched(): Matches {
    const { clock, nodes } = this.context;
    if (this.#matches && clock.now() < this.#matches.until) return this.#matches.it;
    const it = matchesOf(this.#ledger.index, nodes.nodes);
    this.#matches = { it, until: clock.now() + SNAPSHOT_LIFE_MS };
    return it;
  }

  #nodesOf(name: string): readonly Node[] {
    return this.#matched().byServer.get(name) ?? [];
  }

  #changed(before?: Instance, after?: Instance): void {
    this.#cached = undefined;
    if (!this.#matches?.it.outlasts(before, after)) this.#matches = undefined;
    if (before && (!after || after.joined || after.removal))
      this.#bringUps.get(before.name)?.abort();
    if (before && !after?.removal) this.#deletes.delete(before.name);
    if (before?.server && !after) this.billing.count(before);
    if (after?.removal) this.#loops?.delete.wake();
    for (const listener of this.#listeners) listener();
  }

  #wake(): void {
    this.#changed();
    this.#loops?.create.wake();
    this.#loops?.delete.wake();
  }

  #nodeChanged(name: string): void {
    const { nodes, store, clock } = this.context;
    const node = nodes.nodes.get(name);
    const instance = node && this.#ledger.index.behind(node);
    if (!instance || instance.joined || !hasJoined(node)) return this.#changed();
    const { pool, orderedAt } = instance;
    this.#ledger.joined(instance.name);
    store.setEntry(JOIN_FAILURES, pool, undefined);
    if (orderedAt !== undefined && !instance.rebuiltAt)
      this.onJoin?.(pool, clock.now() - orderedAt);
  }

  #listed(listing: Listing | undefined): void {
    if (!listing) return this.#changed();
    const { recorder, store } = this.context;
    for (const { id, name } of listing.survivors) {
      this.#ledger.survived(id);
      const message = `Server ${name} was taken to be gone, but still exists and counts again`;
      recorder.record({ reason: "DeleteFailed", message, warning: true });
    }
    for (const id of listing.gone) {
      const { name, pool, removal } = this.#ledger.index.withId(id) ?? {};
      const message = `Server ${name} is gone, and we did not delete it`;
      if (name && !removal) recorder.record({ reason: "ServerLost", message, warning: true, pool });
      this.#ledger.gone(id);
    }
    this.#enter(listing.servers.filter(({ id }) => this.#ledger.goneAt(id) === undefined));
    // A claim matters only until its server has joined.
    store.keepEntries(INTENTS, (name) => {
      const instance = this.#ledger.named(name);
      return instance?.removal !== undefined || instance?.joined === false;
    });
    // The catalog may have been read with the wrong token too.
    if (listing.recovered) this.offerings.refresh();
    this.#wake();
  }

  #enter(servers: readonly Server[]): void {
    const { ours, others } = sortServers(servers, this.#source());
    for (const instance of this.#ledger.listed(ours, others)) {
      const { server, phase, joined, name } = instance;
      const starting = phase === "made" && !joined && this.#nodesOf(name).length === 0;
      if (server && starting && !instance.rebuild) this.#bringUp(instance, { server });
    }
  }

  async #sendCreates(): Promise<void> {
    const { config, clock, signal } = this.context;
    if (!this.#creates.next(this.#ledger.instances)) return;
    const maxAgeMs = config.current.limits.serverLimit === undefined ? Infinity : RECENT_LIST_MS;
    if (!this.inventory.doubt) await this.inventory.refresh(maxAgeMs);
    while (this.#mayCreate()) {
      const instance = this.#creates.next(this.#ledger.instances);
      if (!instance) return;
      void this.#create(instance);
      // So that CA's calls are answered between the creates of a burst.
      await sleep(clock, 0, signal);
    }
  }

  #mayCreate(): boolean {
    return !this.#standstill() && this.offerings.upToDate && this.inventory.isTokenChecked;
  }

  async #create(instance: Instance): Promise<void> {
    const { context } = this;
    const { name } = instance;
    const ended = this.#creates.begin(instance);
    this.#ledger.creating(name);
    let failure: unknown;
    const created = await this.#send(name).catch((error: unknown) => void (failure = error));
    const unknown = hasUnknownOutcome(failure);
    const postponed = !unknown && (failure instanceof Postponed || hasCode(failure, "not_leader"));
    if (postponed) await sleep(context.clock, SECOND, context.signal).catch(() => undefined);
    ended(created !== undefined);
    this.#loops?.create.wake();
    // Its room stays reserved until we know.
    const found = unknown ? await findLostCreate(context, name).catch(() => undefined) : undefined;

    const now = this.#ledger.named(name);
    if (context.signal.aborted || !now) return;
    const server = created?.server ?? found ?? now.server;
    if (server) this.#created(now, { ...created, server });
    else if (postponed && !now.removal) this.#ledger.postponed(name);
    else this.#notCreated(now, failure);
  }

  async #send(name: string): Promise<Created> {
    let { instance, offering } = this.#cleared(name);
    if (offering.settings.hetzner.spread && !instance.placementGroup) {
      await this.#placementGroups.seat(instance.pool, (placementGroup) =>
        this.#ledger.prepared(name, { placementGroup }),
      );
      ({ instance, offering } = this.#cleared(name));
    }
    const details = detailsOfOrder(offering);
    this.#ledger.prepared(name, details);
    let attempts = 0;
    const beforeAttempt = (): void => {
      // The request budget and retries can take minutes, in which a limit may be lowered.
      this.#cleared(name);
      if (attempts++ > 0) this.#ledger.retried(name);
    };
    const request = requestOf(this.context.owner, { ...instance, ...details }, offering);
    return this.context.hetzner.createServer(request, { beforeAttempt });
  }

  /** Room was reserved with the order, but since then a limit may have fallen or a neighbour come. */
  #cleared(name: string): { instance: Instance; offering: Launchable } {
    const instance = this.#ledger.named(name);
    if (instance?.phase !== "creating" || !this.#mayCreate()) throw new Postponed();
    const offering = this.offerings.of(instance);
    if (!offering) throw new Stopped(noRoom("removed", "the config no longer lists its type"));
    const counts = (other: Instance): boolean => other !== instance && other.phase !== "queued";
    const room = roomNow(this.#source(), this.#matched(), offering, {
      replaces: instance.replaces,
      counts,
    });
    if (!isLaunchable(offering) || room.count === 0) throw new Stopped(room);
    return { instance, offering };
  }

  #created(instance: Instance, created: Created): void {
    const { clock, log } = this.context;
    const { server } = created;
    this.#settledAt = Math.max(this.#settledAt, clock.now() + LIST_LAG_MS, instance.keepUntil ?? 0);
    log.info({ server: server.name, id: server.id }, "created the server");
    const offering = this.offerings.of(instance);
    if (offering) this.unavailable.accepted(offering);
    this.#ledger.created(instance.name, server);
    if (!instance.removal && !instance.joined) this.#bringUp(instance, created);
  }

  #notCreated(instance: Instance, error: unknown): void {
    const failure = this.#learnFrom(instance, error);
    const message = `Pool ${instance.pool} got no server: ${failure.message}`;
    if (!instance.removal) this.#fail(instance, failure, { reason: "CreateFailed", message });
    this.#ledger.dropped(instance.name);
  }

  /** Starts a new server, or finishes one that an earlier leader left half made. */
  #bringUp(instance: Instance, created: Created): void {
    const { name, pool, record } = instance;
    const abort = new AbortController();
    this.#bringUps.set(name, abort);
    const current = this.offerings.of(instance)?.launchSpec;
    const launchSpec = current?.record.network === record.network ? current : undefined;
    void bringUp(this.context, { ...created, pool, launchSpec, signal: abort.signal })
      .catch((error: unknown) => {
        const now = this.#ledger.named(name);
        if (!now || abort.signal.aborted || this.context.signal.aborted) return;
        // Under another project's token the error says nothing of the server.
        if (this.inventory.isTokenChecked)
          this.abandon(now, this.#learnFrom(now, error), { drained: false });
      })
      .finally(() => this.#bringUps.delete(name));
  }

  #learnFrom(instance: Instance, error: unknown): Failure {
    const offering = this.offerings.of(instance);
    if (!offering || !(error instanceof HetznerError)) return failureOf(error);
    if (instance.placementGroup) this.#placementGroups.distrust();
    // The snapshot or the firewall may have been deleted since the catalog was read.
    if (error.errorClass === "configuration") this.offerings.refresh();
    return failureOf(error, this.unavailable.refused(offering, error));
  }

  #fail(instance: Instance, failure: Failure, event: Event): void {
    const { config, clock, recorder } = this.context;
    const { name, pool } = instance;
    const settings = config.current.pools.find((it) => it.name === pool);
    // CA 1.31 to 1.36 acts on a failure only if it has not seen the id before.
    const id = placeholderOf(`failed/${name}`);
    const groupId = groupIdOf(pool, settings, instance);
    this.#ledger.setFailure(id, { id, groupId, at: clock.now(), failure });
    recorder.record({ ...event, warning: true, pool });
  }

  /** An instance whose create is still on its way is deleted once it has a server. */
  #sendDeletes(): void {
    const { clock, config } = this.context;
    let free =
      MAX_DELETES - [...this.#deletes.values()].filter((it) => it.retryAt === Infinity).length;
    for (const instance of this.#ledger.instances) {
      const { name, server, removal, keepUntil = 0 } = instance;
      if (!server || !removal || (removal.drained.length === 0 && !config.current.enabled))
        continue;
      const { failures = 0, retryAt = 0 } = this.#deletes.get(name) ?? {};
      if (Math.max(retryAt, keepUntil) > clock.now() || free-- <= 0) continue;
      this.#deletes.set(name, { failures, retryAt: Infinity });
      void this.#delete(instance, server, removal)
        .catch((error: unknown) => this.#deleteLater(instance, failures + 1, error))
        .finally(() => this.#loops?.delete.wake());
    }
  }

  async #delete(instance: Instance, server: Server, removal: Removal): Promise<void> {
    if (!this.inventory.isTokenChecked) await this.inventory.refresh(0);
    const nodes = (): readonly Node[] => this.#nodesOf(instance.name);
    const deletion = { instance, server, removal, nodes };
    const outcome = await deleteServer(this.context, this.inventory, deletion);
    this.context.store.setEntry(INTENTS, instance.name, undefined);
    if (outcome === "gone") return this.#ledger.gone(server.id);
    this.#ledger.kept(instance.name);
    if (outcome !== "in use") this.#enter([...this.#ledger.others.values(), outcome]);
  }

  #deleteLater({ name, pool }: Instance, failures: number, error: unknown): void {
    const { clock, recorder, signal } = this.context;
    if (signal.aborted || !this.#deletes.has(name)) return;
    const delayMs = backoffMs(failures, 5 * SECOND, 5 * MINUTE);
    this.#deletes.set(name, { failures, retryAt: clock.now() + delayMs });
    this.#loops?.delete.wakeAfter(delayMs);
    const message = `Server ${name} could not be deleted yet: ${messageOf(error)}`;
    recorder.record({ reason: "DeleteFailed", message, warning: true, pool });
  }
}
