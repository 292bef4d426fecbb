import type { Config } from "../config/model.js";
import { HetznerError } from "../hetzner/errors.js";
import type { Server } from "../hetzner/resources.js";
import type { OfferingKey } from "../model/ids.js";
import { messageOf } from "../runtime/log.js";
import { startLoop, type Loop } from "../runtime/loop.js";
import { during, type LeaderContext } from "../state/leader-context.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { loadCatalog, type Catalog } from "./catalog.js";
import { CAPACITIES, IMAGES, NEEDS } from "./learned.js";
import { groupIdOf, resolveOfferings, type Offering } from "./offering.js";

const REFRESH_MS = 15 * MINUTE;
/** Someone may be creating the missing snapshot or firewall right now. */
const REFRESH_WHILE_UNRESOLVED_MS = 2 * MINUTE;

/** What a new leader reads first, for which config, and with which revision of the token. */
export interface FirstReading {
  catalog: Catalog;
  servers: readonly Server[];
  config: Config;
  token: number;
}

/** Keeps the catalog fresh, and the pools' offerings in step with it and with the config. */
export class Offerings {
  #read: Omit<FirstReading, "servers"> & { triedAt: number; wholeAt: number };
  #resolved: { inputs: unknown[]; all: Offering[]; byId: Map<string, Offering> } | undefined;
  #wanted = false;
  #loop: Loop | undefined;

  constructor(
    private readonly context: LeaderContext,
    { catalog, config, token }: FirstReading,
  ) {
    const now = context.clock.now();
    this.#read = { catalog, config, token, triedAt: now, wholeAt: now };
  }

  start(onRefresh: () => void): void {
    const pass = async (): Promise<void> => {
      this.#storeImages();
      if (!this.#isDue()) return;
      await this.#readCatalog();
      this.#storeImages();
      onRefresh();
    };
    const { context } = this;
    this.#loop = startLoop(context, { name: "reading the catalog", intervalMs: 30 * SECOND, pass });
    during(context, context.config.onChange(this.#loop.wake));
  }

  get catalog(): Catalog {
    return this.#read.catalog;
  }

  /** When every part of the catalog was last read. */
  get readAt(): number {
    return this.#read.wholeAt;
  }

  /** When a read last ended, even if a part of it failed. */
  get triedAt(): number {
    return this.#read.triedAt;
  }

  /**
   * False just after a reload, when the config may name things that the catalog has not seen, and
   * after a new token, since the last one may have shown another project's snapshots and networks.
   */
  get upToDate(): boolean {
    const { config, hetzner } = this.context;
    return this.#read.config === config.current && this.#read.token === hetzner.tokenRevision();
  }

  /** The same array until one of its inputs changes. */
  get current(): readonly Offering[] {
    return this.#resolve().all;
  }

  byId(groupId: string): Offering | undefined {
    return this.#resolve().byId.get(groupId);
  }

  /** Undefined if the config no longer lists that type and location for that pool. */
  of(server: OfferingKey & { pool: string }): Offering | undefined {
    return this.byId(groupIdOf(server.pool, this.byId(server.pool)?.settings, server));
  }

  /** For when the project is known to have changed. */
  refresh(): void {
    this.#wanted = true;
    this.#loop?.wake();
  }

  #resolve() {
    const { store: state, clock } = this.context;
    const [config, { catalog }] = [this.context.config.current, this];
    const inputs = [config, catalog, state.get(CAPACITIES), state.get(NEEDS)];
    if (!this.#resolved?.inputs.every((input, index) => input === inputs[index])) {
      const all = resolveOfferings({ config, catalog, now: clock.now(), state });
      this.#resolved = { inputs, all, byId: new Map(all.map((it) => [it.id, it])) };
    }
    return this.#resolved;
  }

  #storeImages(): void {
    const { store } = this.context;
    const images = this.current.flatMap(({ pool, launchSpec: spec }) =>
      spec ? [[`${pool}/${spec.type.architecture}`, spec.image.id] as const] : [],
    );
    store.set(IMAGES, { ...store.get(IMAGES), ...Object.fromEntries(images) });
  }

  #isDue(): boolean {
    const { triedAt, wholeAt } = this.#read;
    const resolved =
      triedAt === wholeAt && this.current.every((it) => !it.missingSnapshot && it.launchSpec);
    const maxAgeMs = resolved ? REFRESH_MS : REFRESH_WHILE_UNRESOLVED_MS;
    return this.#wanted || !this.upToDate || this.context.clock.now() - triedAt >= maxAgeMs;
  }

  async #readCatalog(): Promise<void> {
    const { hetzner, clock, log } = this.context;
    const [config, revision] = [this.context.config.current, hetzner.tokenRevision()];
    this.#wanted = false;
    const errors: unknown[] = [];
    const onError = (error: unknown): void => void errors.push(error);
    const catalog = await loadCatalog(hetzner, config, { catalog: this.catalog, onError });
    const [triedAt, whole] = [clock.now(), errors.length === 0];
    if (!whole) log.warn({ error: messageOf(errors[0]) }, "keeping part of the last catalog");
    // A token that is refused stops everything anyway, and that has to be reported.
    const refused = errors.every(
      (it) => it instanceof HetznerError && it.errorClass === "credentials",
    );
    const token = refused ? revision : this.#read.token;
    this.#read = { catalog, config, token, triedAt, wholeAt: whole ? triedAt : this.#read.wholeAt };
  }
}
