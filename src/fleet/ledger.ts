import { isDeepStrictEqual } from "node:util";
import type { Server } from "../hetzner/resources.js";
import { indexServers } from "../model/node-match.js";
import type { Clock } from "../runtime/clock.js";
import { MINUTE } from "../units/duration.js";
import { LATE_CREATE_MS } from "./create-server.js";
import {
  instanceOf,
  type Details,
  type FailedInstance,
  type Instance,
  type Removal,
} from "./instance.js";
import type { FoundInstance } from "./readings.js";
import type { Relabel } from "./server-labels.js";

/** Longer than any list can lag behind a delete. */
const TOMBSTONE_MS = 10 * MINUTE;
/** CA 1.31 to 1.36 removes a failed instance in its next loop. This is for when it is not running. */
const FAILURE_MS = 5 * MINUTE;

/** What anyone may read of the ledger. */
export type LedgerReader = Readonly<Pick<Ledger, "instances" | "index" | "others" | "goneAt">>;

/**
 * Everything that counts against a ceiling, and every transition of a server. Only the fleet calls
 * them. Instances are never changed, only replaced.
 *
 *     queued ──> creating ──> made ──> deleting ──> gone
 *        ^──────────┘          ^──────────┘
 *         postponed               kept
 */
export class Ledger {
  /** The project's other servers, by id. */
  others: ReadonlyMap<number, Server> = new Map();
  /** The names of servers that we are making for something other than a pool. */
  slots: readonly string[] = [];
  readonly index = indexServers<Instance>([]);
  readonly #byName = new Map<string, Instance>();
  readonly #tombstones = new Map<number, number>();
  #instances: readonly Instance[] | undefined;
  #failures: readonly FailedInstance[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly onChange: (before?: Instance, after?: Instance) => void,
  ) {}

  /** In the order that they were added. */
  get instances(): readonly Instance[] {
    return (this.#instances ??= [...this.#byName.values()]);
  }

  get failures(): FailedInstance[] {
    return this.#failures.filter(({ at }) => this.clock.now() - at <= FAILURE_MS);
  }

  named(name: string): Instance | undefined {
    return this.#byName.get(name);
  }

  /** When Hetzner said that the server was gone, if that was not long ago. */
  goneAt(serverId: number): number | undefined {
    const at = this.#tombstones.get(serverId);
    return at !== undefined && this.clock.now() - at < TOMBSTONE_MS ? at : undefined;
  }

  ordered(order: Omit<Instance, "phase" | "joined" | "orderedAt">): Instance {
    return this.#put({ ...order, phase: "queued", joined: false, orderedAt: this.clock.now() });
  }

  creating(name: string): void {
    this.#change(name, { phase: "creating" });
  }

  /** What is settled only on the way to its create. */
  prepared(name: string, details: Partial<Details & Pick<Instance, "placementGroup">>): void {
    this.#change(name, details);
  }

  retried(name: string): void {
    this.#change(name, { keepUntil: this.clock.now() + LATE_CREATE_MS });
  }

  postponed(name: string): void {
    this.#change(name, { phase: "queued" });
  }

  created(name: string, server: Server): void {
    this.#change(name, { server, phase: this.named(name)?.removal ? "deleting" : "made" });
  }

  claimed(name: string): void {
    this.#change(name, { claimed: true });
  }

  joined(name: string): void {
    this.#change(name, { joined: true });
  }

  /** A server that has been reinstalled has to join again. */
  relabelled(name: string, change: Relabel): void {
    this.#change(name, { ...change, ...(change.rebuiltAt !== undefined && { joined: false }) });
  }

  deleting(name: string, removal: Removal): void {
    this.#change(name, { phase: "deleting", removal });
  }

  kept(name: string): void {
    this.#change(name, { phase: "made", removal: undefined });
  }

  /** It was cancelled or refused, or is no longer ours. Its room is free. */
  dropped(name: string): void {
    const before = this.named(name);
    if (this.#byName.delete(name)) this.#changed(before, undefined);
  }

  /** Hetzner says that the server is gone, so a list that still shows it is behind. */
  gone(serverId: number): void {
    for (const id of this.#tombstones.keys()) {
      if (this.goneAt(id) !== undefined) break;
      this.#tombstones.delete(id);
    }
    this.#tombstones.set(serverId, this.clock.now());
    const instance = this.index.withId(serverId);
    if (instance) this.dropped(instance.name);
  }

  survived(serverId: number): void {
    this.#tombstones.delete(serverId);
  }

  /** Takes in what Hetzner shows, and returns the instances that are new to the ledger. */
  listed(ours: readonly FoundInstance[], others: readonly Server[]): Instance[] {
    const { withId } = this.index;
    const isUnlabelled = ({ phase }: Instance): boolean => phase === "unlabelled";
    const isSame = (a: Instance, b: Instance): boolean =>
      a.name === b.name && a.pool === b.pool && isUnlabelled(a) === isUnlabelled(b);
    // Relabelled or renamed by hand: it is not the instance that we knew.
    const edited = ours.filter((found) => !isSame(found, withId(found.server.id) ?? found));
    for (const { id } of [...others, ...edited.map(({ server }) => server)]) {
      this.dropped(withId(id)?.name ?? "");
    }
    this.others = new Map(others.map((server) => [server.id, server]));
    this.onChange();
    return ours.flatMap((found) => {
      const { name, server, serverType, location, price, footprint, networkId } = found;
      const known = this.named(name);
      if (!known) return this.#put(found);
      // We assume that a server does not show its address and network while it is being made.
      const preliminary = !known.joined && server.status !== "running";
      // A list can be older than the server's rebuild.
      const record = (known.rebuiltAt === undefined ? found : known).record;
      const details = { serverType, location, record, price, footprint, networkId };
      const after = instanceOf({ ...known, ...(!preliminary && details), server });
      if (!isDeepStrictEqual(known, after)) this.#put(after);
      return [];
    });
  }

  setSlot(name: string, held: boolean): void {
    this.slots = this.slots.filter((it) => it !== name).concat(held ? name : []);
    this.onChange();
  }

  setFailure(id: string, failed: FailedInstance | undefined): void {
    this.#failures = this.failures.filter((it) => it.id !== id).concat(failed ?? []);
    this.onChange();
  }

  #change(name: string, change: Partial<Instance>): void {
    const before = this.named(name);
    if (before) this.#put({ ...before, ...change });
  }

  #put(fields: Instance): Instance {
    const [before, after] = [this.named(fields.name), instanceOf(fields)];
    this.#byName.set(after.name, after);
    this.#changed(before, after);
    return after;
  }

  #changed(before: Instance | undefined, after: Instance | undefined): void {
    this.#instances = undefined;
    this.index.replace(before, after);
    this.onChange(before, after);
  }
}
