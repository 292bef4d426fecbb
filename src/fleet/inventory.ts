import type { Server } from "../hetzner/resources.js";
import type { Catalog } from "../offerings/catalog.js";
import { messageOf } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import type { LeaderContext } from "../state/leader-context.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { detailsOfServer, instanceOf, type Instance } from "./instance.js";
import type { Ledger } from "./ledger.js";
import { serverFactsOf } from "./server-labels.js";

const LIST_EVERY_MS = 2 * MINUTE;
const STALE_AFTER_MS = 5 * MINUTE;
/** For this long a list may lack a new server, or show a deleted one. */
const LIST_LAG_MS = 30 * SECOND;

interface InventoryParts {
  ledger: Ledger;
  catalog: () => Catalog;
  /** Servers of ours that this term did not order. */
  onFound: (instances: readonly Instance[]) => void;
  onListed: () => void;
  /** A list has succeeded after one that failed. */
  onRecovered: () => void;
}

/** Keeps the ledger true to the servers that Hetzner really has. */
export class Inventory {
  #listedAt = -Infinity;
  #error: string | undefined;
  /** Of the token that the last good list was read with. */
  #tokenDigest: string | undefined;
  #listing: Promise<void> | undefined;

  constructor(
    private readonly context: LeaderContext,
    private readonly parts: InventoryParts,
  ) {}

  /** When the last good list was asked for. */
  get listedAt(): number {
    return this.#listedAt;
  }

  /** Why the ledger cannot be relied on now, if it cannot. */
  get doubt(): string | undefined {
    if (this.#error !== undefined) return `Hetzner does not list the servers: ${this.#error}`;
    const stale = this.context.clock.now() - this.#listedAt > STALE_AFTER_MS;
    return stale ? "Hetzner has not listed the servers for over 5 minutes" : undefined;
  }

  async start(): Promise<void> {
    // Pages can shift and hide a server. Later lists are checked against the ledger; the first has
    // only a second one to check it.
    await this.#list();
    await this.#list();
    const pass = (): Promise<void> => this.refresh(LIST_EVERY_MS);
    startLoop(this.context, { name: "listing servers", intervalMs: 20 * SECOND, pass });
  }

  /** Lists again, unless the last list is good, younger than this and read with today's token. */
  async refresh(maxAgeMs: number): Promise<void> {
    const { clock, hetzner } = this.context;
    const good = this.#error === undefined && this.#tokenDigest === hetzner.tokenDigest();
    if (good && clock.now() - this.#listedAt < maxAgeMs) return;
    await (this.#listing ??= this.#list().finally(() => (this.#listing = undefined)));
  }

  async #list(): Promise<void> {
    const startedAt = this.context.clock.now();
    const tokenDigest = this.context.hetzner.tokenDigest();
    try {
      const listed = await this.context.hetzner.listServers();
      this.#checkProject(listed, tokenDigest);
      await this.#findSurvivors(listed, startedAt);
      this.#enter([...listed, ...(await this.#findUnlisted(listed, startedAt))]);
      if (this.#error !== undefined) this.parts.onRecovered();
      [this.#listedAt, this.#error, this.#tokenDigest] = [startedAt, undefined, tokenDigest];
    } catch (error) {
      this.#error = messageOf(error);
      throw error;
    } finally {
      this.parts.onListed();
    }
  }

  /** To another project's token, every server looks gone. */
  #checkProject(listed: readonly Server[], tokenDigest: string): void {
    const { hetzner, nodes } = this.context;
    const { ledger } = this.parts;
    if (tokenDigest !== hetzner.tokenDigest()) throw new Error("the token is just being rotated");
    if (tokenDigest === this.#tokenDigest) return;
    if (listed.some(({ id }) => ledger.withServer(id) ?? ledger.others.has(id))) return;
    const witness = [...nodes.nodes.values()].find((it) => it.ready && ledger.behind(it)?.server);
    if (!witness) return;
    throw new Error(
      `the new token shows none of them, although Node ${witness.name} is Ready; ` +
        "give a token of the cluster's own project",
    );
  }

  /** Hetzner can accept a delete and then fail to carry it out. */
  async #findSurvivors(listed: readonly Server[], startedAt: number): Promise<void> {
    const { ledger } = this.parts;
    for (const { id } of listed) {
      if ((ledger.buriedAt(id) ?? Infinity) >= startedAt - LIST_LAG_MS) continue;
      const server = await this.context.hetzner.getServer(id);
      if (!server || server.status === "deleting") continue;
      ledger.unbury(id);
      const message = `Server ${server.name} was taken to be gone, but still exists and counts again`;
      this.context.recorder.record({ reason: "DeleteFailed", message, warning: true });
    }
  }

  /** A list proves that a server exists, but only a look-up proves that it does not. */
  async #findUnlisted(listed: readonly Server[], startedAt: number): Promise<Server[]> {
    const { ledger } = this.parts;
    const listedIds = new Set(listed.map(({ id }) => id));
    const ours = ledger.instances.flatMap(({ server, phase }) =>
      server && phase !== "deleting" && server.createdAt < startedAt - LIST_LAG_MS ? [server] : [],
    );
    const found: Server[] = [];
    for (const { id } of [...ours, ...ledger.others.values()]) {
      if (listedIds.has(id)) continue;
      const server = await this.context.hetzner.getServer(id);
      if (server) found.push(server);
      else this.#lose(id);
    }
    return found;
  }

  #lose(serverId: number): void {
    const instance = this.parts.ledger.withServer(serverId);
    this.parts.ledger.bury(serverId);
    if (!instance || instance.phase === "deleting") return;
    const message = `Server ${instance.name} is gone, and we did not delete it`;
    this.context.recorder.record({
      reason: "ServerLost",
      message,
      warning: true,
      pool: instance.pool,
    });
  }

  #enter(servers: readonly Server[]): void {
    const { ledger, onFound } = this.parts;
    const known = new Set(ledger.instances);
    const others: Server[] = [];
    for (const server of servers) {
      if (!ledger.wasDeleted(server.id) && !this.#enterIfOurs(server)) others.push(server);
    }
    ledger.setOthers(others);
    onFound(ledger.instances.filter((instance) => !known.has(instance)));
  }

  #enterIfOurs(server: Server): boolean {
    const { ledger, catalog } = this.parts;
    const facts = serverFactsOf(this.context.owner, server);
    const known = ledger.withServer(server.id);
    // Relabelled or renamed by hand: it is not the instance that we knew.
    if (known && (known.pool !== facts?.pool || known.name !== server.name)) ledger.drop(known);
    if (!facts) return false;

    const now = this.context.clock.now();
    const details = detailsOfServer(server, facts, { catalog: catalog(), now });
    const instance = ledger.named(server.name);
    if (instance) {
      // While it is being made, a server does not show its address and network yet.
      const preliminary = !instance.joined && server.status !== "running";
      ledger.update(instance, { ...(!preliminary && details), server });
      return true;
    }
    const { name, placementGroup } = server;
    const { pool, replaces, demand, claimed = true } = facts;
    const state = { phase: "made", server, placementGroup, claimed, joined: false } as const;
    ledger.add(instanceOf({ ...details, ...state, name, pool, replaces, demand }));
    return true;
  }
}
