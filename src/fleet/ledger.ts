import type { Server } from "../hetzner/resources.js";
import { nameInPlaceholder, serverIdOf } from "../model/ids.js";
import type { Clock } from "../runtime/clock.js";
import { MINUTE } from "../units/duration.js";
import type { FailedInstance, Instance } from "./instance.js";

/** Longer than any list can lag behind a delete. */
const TOMBSTONE_MS = 10 * MINUTE;
/** CA removes a failed instance in its next loop. This is for when it is not running. */
const FAILURE_MS = 5 * MINUTE;

interface LedgerHooks {
  change: () => void;
  /** It came, went or got its server, so `behind` may answer otherwise for its name and its id. */
  identity: (instance: Instance) => void;
  gone: (instance: Instance) => void;
}

/** Everything that counts against a ceiling. Only the fleet changes it. */
export class Ledger {
  readonly #byName = new Map<string, Instance>();
  readonly #byServerId = new Map<number, Instance>();
  readonly #tombstones = new Map<number, number>();
  readonly #failures = new Map<string, FailedInstance>();
  readonly #slots = new Set<string>();
  #instances: readonly Instance[] | undefined;
  #others: ReadonlyMap<number, Server> = new Map();

  constructor(
    private readonly clock: Clock,
    private readonly on: LedgerHooks,
  ) {}

  /** In the order they were added. */
  get instances(): readonly Instance[] {
    return (this.#instances ??= [...this.#byName.values()]);
  }

  /** The project's other servers, by id. */
  get others(): ReadonlyMap<number, Server> {
    return this.#others;
  }

  /** The names of servers that we are making for something other than a pool. */
  get slots(): ReadonlySet<string> {
    return this.#slots;
  }

  get failures(): FailedInstance[] {
    const oldest = this.clock.now() - FAILURE_MS;
    for (const { id, at } of this.#failures.values()) if (at < oldest) this.#failures.delete(id);
    return [...this.#failures.values()];
  }

  has(instance: Instance): boolean {
    return this.#byName.get(instance.name) === instance;
  }

  named(name: string): Instance | undefined {
    return this.#byName.get(name);
  }

  withServer(id: number): Instance | undefined {
    return this.#byServerId.get(id);
  }

  /** A Hetzner id settles it. Under any other providerID, or none, the name does. */
  behind(node: { name: string; providerID: string }): Instance | undefined {
    const serverId = serverIdOf(node.providerID);
    if (serverId === undefined) return this.named(nameInPlaceholder(node.providerID) ?? node.name);
    // A Node can register before the reply to its create has told us the id.
    return this.withServer(serverId) ?? this.#awaitingId(node.name);
  }

  #awaitingId(name: string): Instance | undefined {
    const instance = this.named(name);
    return instance?.server ? undefined : instance;
  }

  wasDeleted(serverId: number): boolean {
    return this.buriedAt(serverId) !== undefined;
  }

  buriedAt(serverId: number): number | undefined {
    const at = this.#tombstones.get(serverId);
    return at !== undefined && this.clock.now() - at < TOMBSTONE_MS ? at : undefined;
  }

  add(instance: Instance): void {
    this.#byName.set(instance.name, instance);
    this.#instances = undefined;
    this.on.identity(instance);
    this.update(instance, {});
  }

  update(instance: Instance, change: Partial<Omit<Instance, "name">>): void {
    Object.assign(instance, change);
    if ("server" in change) this.on.identity(instance);
    if (instance.server && this.has(instance)) this.#byServerId.set(instance.server.id, instance);
    this.on.change();
  }

  /** Frees its room. */
  drop(instance: Instance): void {
    if (!this.has(instance)) return;
    this.#byName.delete(instance.name);
    this.#instances = undefined;
    if (instance.server) this.#byServerId.delete(instance.server.id);
    this.on.identity(instance);
    this.on.gone(instance);
    this.on.change();
  }

  /** Hetzner says that the server is gone, so a list that still shows it is behind. */
  bury(serverId: number): void {
    const now = this.clock.now();
    for (const [id, at] of this.#tombstones) {
      if (now - at < TOMBSTONE_MS) break;
      this.#tombstones.delete(id);
    }
    this.#tombstones.set(serverId, now);
    const instance = this.withServer(serverId);
    if (instance) this.drop(instance);
  }

  unbury(serverId: number): void {
    this.#tombstones.delete(serverId);
  }

  setOthers(servers: readonly Server[]): void {
    this.#others = new Map(servers.map((server) => [server.id, server]));
    this.on.change();
  }

  setSlot(name: string, held: boolean): void {
    this.#slots[held ? "add" : "delete"](name);
    this.on.change();
  }

  failure(id: string): FailedInstance | undefined {
    return this.#failures.get(id);
  }

  addFailure(failed: FailedInstance): void {
    this.#failures.set(failed.id, failed);
    this.on.change();
  }

  dropFailure(id: string): void {
    if (this.#failures.delete(id)) this.on.change();
  }
}
