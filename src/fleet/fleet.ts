import { NO_FOOTPRINT, roomUnder } from "../cost/ceilings.js";
import { randomName } from "../model/ids.js";
import type { Room } from "../model/limits.js";
import { Refusal } from "../model/refusal.js";
import type { Offering } from "../offerings/offering.js";
import { Offerings } from "../offerings/offerings.js";
import { UnavailableOfferings } from "../offerings/unavailable.js";
import { during, type LeaderContext } from "../state/leader-context.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { AutoscalerLoop } from "./autoscaler-loop.js";
import { Billing } from "./billing.js";
import { detailsOfOrder, instanceOf, type Failure, type Instance } from "./instance.js";
import { Inventory } from "./inventory.js";
import { JoinBackoff } from "./join-backoff.js";
import type { Clearance } from "./launcher.js";
import { Ledger } from "./ledger.js";
import { Lifecycle } from "./lifecycle.js";
import { hasJoined } from "./member.js";
import { NodeMatch } from "./node-match.js";
import { roomOf, usageOf, type Neighbours } from "./room.js";
import type { Purpose } from "./server-labels.js";
import { buildSnapshot, type Snapshot } from "./snapshot.js";

/** Pauses run out without an event, so a view does not stay true for long. */
const SNAPSHOT_LIFE_MS = SECOND;
const NODES_STALE_AFTER_MS = 2 * MINUTE;
/** Others create servers too, so under serverLimit a batch starts from a recent count. */
const RECENT_LIST_MS = 15 * SECOND;

export interface FleetHooks {
  /** `tookMs` runs from the order to the working Node. */
  onJoin?: (pool: string, tookMs: number) => void;
}

/** The parts of the ledger that anyone may read. */
type LedgerReader = Pick<Ledger, "behind" | "failure" | "others" | "wasDeleted">;

/** The one owner of our servers. Room is reserved here, in memory and at once, before any create. */
export class Fleet {
  readonly inventory: Inventory;
  readonly unavailable: UnavailableOfferings;
  readonly backoff: JoinBackoff;
  readonly billing: Billing;
  readonly autoscalerLoop: AutoscalerLoop;
  readonly #ledger: Ledger;
  readonly #match: NodeMatch;
  readonly #lifecycle: Lifecycle;
  readonly #listeners = new Set<() => void>();
  #snapshot: Snapshot | undefined;
  #healthyFloor = 0;

  private constructor(
    readonly context: LeaderContext,
    readonly offerings: Offerings,
    private readonly hooks: FleetHooks,
  ) {
    this.unavailable = new UnavailableOfferings(context.clock);
    this.backoff = new JoinBackoff(context);
    this.autoscalerLoop = new AutoscalerLoop(context);
    this.#ledger = new Ledger(context.clock, {
      change: () => this.#changed(),
      identity: (instance) => this.#match.reconsider(instance),
      gone: (instance) => this.#gone(instance),
    });
    this.#match = new NodeMatch(context.clock, this.#ledger, () => context.nodes.nodes.values());
    this.billing = new Billing(context, () => this.#ledger.instances);
    this.#lifecycle = new Lifecycle(context, {
      ledger: this.#ledger,
      offerings,
      unavailable: this.unavailable,
      backoff: this.backoff,
      prepare: () => this.#prepareToCreate(),
      clear: (instance) => this.#clear(instance),
    });
    this.inventory = new Inventory(context, {
      ledger: this.#ledger,
      catalog: () => offerings.catalog,
      onFound: (instances) => this.#found(instances),
      onListed: () => this.#refreshed(),
      // The catalog may have been read with the wrong token too.
      onRecovered: () => offerings.refresh(),
    });
    offerings.onRefresh = () => this.#refreshed();
  }

  /** Rebuilds everything from Hetzner's labels and the cluster's objects. */
  static async load(context: LeaderContext, hooks: FleetHooks = {}): Promise<Fleet> {
    const fleet = new Fleet(context, await Offerings.load(context), hooks);
    await fleet.inventory.start();
    fleet.#start();
    return fleet;
  }

  get ledger(): LedgerReader {
    return this.#ledger;
  }

  /** Whether a create is unanswered, and how long a new server may still be missing from lists. */
  get unsettled(): { creating: boolean; listLagMs: number } {
    const creating = this.#ledger.instances.some((it) => it.phase !== "queued" && !it.server);
    return { creating, listLagMs: this.#lifecycle.listLagMs };
  }

  snapshot(): Snapshot {
    const { clock, config, nodes } = this.context;
    if (this.#snapshot && clock.now() - this.#snapshot.at < SNAPSHOT_LIFE_MS) return this.#snapshot;
    return (this.#snapshot = buildSnapshot({
      at: clock.now(),
      config: config.current,
      ledger: this.#ledger,
      nodes: nodes.nodes,
      nodeOf: this.#match.nodeOf,
      neighbours: this.#neighbours(),
      offerings: this.offerings.current,
      standstill: this.#standstill(),
      barrierOf: (offering) => this.#barrierOf(offering),
      healthyFloor: this.#healthyFloor,
    }));
  }

  /** For any change to the servers, the Nodes, the config or the catalog, until the term ends. */
  onChange(listener: () => void): void {
    this.#listeners.add(listener);
  }

  /** Reserves room for all of them or throws a Refusal. Our controllers call it between CA's loops. */
  order(groupId: string, count: number, purpose: Purpose & { claimed?: boolean } = {}): Instance[] {
    const { offering, launchSpec } = this.checkRoom(groupId, count);
    const { owner, random, clock } = this.context;
    const details = detailsOfOrder(offering, launchSpec);
    const instances = Array.from({ length: count }, (): Instance => {
      const { pool } = offering;
      const name = randomName(`${owner.cluster}-${pool}`, random);
      const state = { phase: "queued", orderedAt: clock.now(), claimed: false } as const;
      return instanceOf({ name, pool, joined: false, ...details, ...state, ...purpose });
    });
    for (const instance of instances) this.#ledger.add(instance);
    this.#lifecycle.launcher.wake();
    return instances;
  }

  /** Throws the Refusal that an order of this size would get. */
  checkRoom(groupId: string, count: number): Exclude<Clearance, "wait" | { stop: Room }> {
    const group = this.snapshot().groups.get(groupId);
    if (!group) throw new Refusal("unknown-group", `there is no node group "${groupId}"`);
    const { offering, room } = group;
    if (offering?.launchSpec && count <= room.count)
      return { offering, launchSpec: offering.launchSpec };
    const message = `${groupId} has room for ${room.count} more, not ${count}: ${room.reason}`;
    throw new Refusal("no-room", message);
  }

  /** Hands a server that we started on our own to CA, in place of a new one. */
  claim(instance: Instance): void {
    this.#ledger.update(instance, { claimed: true });
  }

  /** Unless it has been drained, the server is kept after all if it turns out to have a Node. */
  remove(instance: Instance, { drained }: { drained: boolean }): void {
    this.#lifecycle.remove(instance, drained);
  }

  /** Like `remove`, for a server that never joined: CA sees a failed instance in its place. */
  abandon(instance: Instance, failure: Failure, { drained }: { drained: boolean }): void {
    this.#lifecycle.abandon(instance, failure, drained);
  }

  /** Makes an ordinary node of a replacement that is no longer needed. */
  unpair(instance: Instance): Promise<void> {
    return this.#lifecycle.unpair(instance);
  }

  dropFailure(id: string): void {
    this.#ledger.dropFailure(id);
  }

  /** The room that there would be if only some of our instances counted. */
  roomAmong(counts: (instance: Instance) => boolean, offering: Offering): Room {
    const usage = usageOf(this.#ledger.instances.filter(counts), this.#neighbours());
    return this.#barrierOf(offering) ?? roomOf(offering, this.context.config.current.limits, usage);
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

  /** What Geass needs of the whole fleet. The floor is a number of healthy nodes, or 0. */
  setGeassNeeds(needs: { requiredTags: ReadonlySet<string>; healthyFloor: number }): void {
    const { requiredTags } = this.offerings;
    const sameTags =
      needs.requiredTags.size === requiredTags.size &&
      [...requiredTags].every((tag) => needs.requiredTags.has(tag));
    if (sameTags && needs.healthyFloor === this.#healthyFloor) return;
    if (!sameTags) this.offerings.requiredTags = needs.requiredTags;
    this.#healthyFloor = needs.healthyFloor;
    this.#changed();
  }

  #start(): void {
    const { context } = this;
    during(
      context,
      context.nodes.onChange((name) => this.#nodeChanged(name)),
    );
    during(
      context,
      context.config.onChange(() => {
        this.unavailable.forgetSettings();
        this.#refreshed();
      }),
    );
    for (const name of context.nodes.nodes.keys()) this.#nodeChanged(name);
    this.#lifecycle.placementGroups.start(() => !this.#standstill());
    this.billing.start();
  }

  #changed(): void {
    this.#snapshot = undefined;
    for (const listener of this.#listeners) listener();
  }

  #neighbours(): Neighbours {
    const { others, slots } = this.#ledger;
    const nodes = this.context.nodes.nodes.size - this.#match.nodeOf.size;
    return { nodes, servers: [...others.values()], slots };
  }

  #refreshed(): void {
    this.#changed();
    this.#lifecycle.launcher.wake();
  }

  #gone(instance: Instance): void {
    this.#lifecycle.endBringUp(instance);
    if (instance.server) this.billing.count(instance);
  }

  #found(instances: readonly Instance[]): void {
    const nodeOf = new Map(
      [...this.context.nodes.nodes.values()].map((n) => [this.#ledger.behind(n), n]),
    );
    for (const instance of instances) {
      const { server } = instance;
      const node = nodeOf.get(instance);
      if (node) this.#ledger.update(instance, { joined: hasJoined(node) });
      else if (server) this.#lifecycle.bringUp(instance, { server });
    }
  }

  #nodeChanged(name: string): void {
    this.#match.forget();
    const node = this.context.nodes.nodes.get(name);
    const instance = node && this.#ledger.behind(node);
    if (instance && !instance.joined && hasJoined(node)) {
      const { pool, orderedAt } = instance;
      this.#ledger.update(instance, { joined: true });
      this.#lifecycle.endBringUp(instance);
      this.backoff.joined(pool);
      if (orderedAt !== undefined) this.hooks.onJoin?.(pool, this.context.clock.now() - orderedAt);
    }
    this.#changed();
  }

  #standstill(): Room | undefined {
    const { config, nodes, clock } = this.context;
    const because = (limit: string, reason: string): Room => ({ count: 0, limit, reason });
    if (!config.current.enabled) return because("enabled", "the config says enabled: false");
    const { doubt } = this.inventory;
    if (doubt !== undefined) return because("hetzner", doubt);
    if (clock.now() - nodes.confirmedAt <= NODES_STALE_AFTER_MS) return undefined;
    return because("kubernetes", "the API server has not confirmed the Nodes for over 2 minutes");
  }

  #barrierOf(offering: Offering): Room | undefined {
    return this.unavailable.barrier(offering) ?? this.backoff.barrier(offering.settings);
  }

  async #prepareToCreate(): Promise<boolean> {
    const { serverLimit } = this.context.config.current.limits;
    const maxAgeMs = serverLimit === undefined ? Infinity : RECENT_LIST_MS;
    if (!this.inventory.doubt) await this.inventory.refresh(maxAgeMs);
    return !this.#standstill() && this.offerings.upToDate;
  }

  /** Room was reserved with the order, but since then a limit may have fallen or a neighbour come. */
  #clear(instance: Instance): Clearance {
    if (this.#standstill() || !this.offerings.upToDate) return "wait";
    const offering = this.#lifecycle.offeringOf(instance);
    if (!offering) {
      return {
        stop: { count: 0, limit: "removed", reason: "the config no longer lists its type" },
      };
    }
    const sent = (other: Instance): boolean => other !== instance && other.phase !== "queued";
    const room = this.#barrierOf(offering) ?? this.roomAmong(sent, offering);
    const { launchSpec } = offering;
    return launchSpec && room.count > 0 ? { offering, launchSpec } : { stop: room };
  }
}
