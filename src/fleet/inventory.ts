import { z } from "zod";
import type { Server } from "../hetzner/resources.js";
import { providerIdOf, serverIdOf } from "../model/ids.js";
import { CLUSTER_LABEL } from "../model/names.js";
import type { Node } from "../model/node.js";
import type { Owner } from "../model/server.js";
import type { FirstReading } from "../offerings/offerings.js";
import { messageOf } from "../runtime/log.js";
import { startLoop } from "../runtime/loop.js";
import type { LeaderContext } from "../state/leader-context.js";
import { stateKey } from "../state/store.js";
import { MINUTE, SECOND } from "../units/duration.js";
import type { LedgerReader } from "./ledger.js";
import { isOwnedBy } from "./server-labels.js";

const LIST_EVERY_MS = 2 * MINUTE;
const STALE_AFTER_MS = 5 * MINUTE;
/** We assume that for this long a list may lack a new server, or show a deleted one. */
export const LIST_LAG_MS = 5 * SECOND;
/** Others create servers too, so under serverLimit a purchase starts from a list this recent. */
export const RECENT_LIST_MS = 15 * SECOND;

/** A few servers of the project that are Nodes outside our pools, to know it by when those are empty. */
const WITNESSES = stateKey("witnesses.v1", z.array(z.number()), []);
const MOST_WITNESSES = 3;

export interface Listing {
  servers: readonly Server[];
  /** The ids of known servers that a look-up has shown to be gone. */
  gone: readonly number[];
  /** A delete is an action, which can fail after Hetzner has accepted it (API of July 2026). */
  survivors: readonly Server[];
  /** It follows a list that failed, or is the first with a new token. */
  recovered: boolean;
}

/** To another project's token, every server looks gone. */
class AnotherProject extends Error {}

/** Reads which servers Hetzner really has, and knows when that cannot be relied on. */
export class Inventory {
  #listedAt = -Infinity;
  #error: string | undefined;
  /** The token of the last good list, and whether it has shown a server of this cluster. */
  #token: { revision: number; proven: boolean } | undefined;
  #listing: Promise<void> | undefined;

  constructor(
    private readonly context: LeaderContext,
    private readonly ledger: LedgerReader,
    /** Undefined for a list that failed. */
    private readonly onListed: (listing: Listing | undefined) => void,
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

  /** While it is false, nothing may be bought, and a 404 means nothing. */
  get isTokenChecked(): boolean {
    return this.#token?.revision === this.context.hetzner.tokenRevision();
  }

  get isTokenProven(): boolean {
    return this.isTokenChecked && this.#token?.proven === true;
  }

  async start(first: FirstReading): Promise<void> {
    // The wrong token is a standstill, so that the status and an Event can say so.
    await this.#list(first).catch((error: unknown) => {
      if (!(error instanceof AnotherProject)) throw error;
    });
    const pass = (): Promise<void> => this.refresh(LIST_EVERY_MS);
    startLoop(this.context, { name: "listing servers", intervalMs: 20 * SECOND, pass });
  }

  /** Lists again, unless the last list is good, younger than this and read with today's token. */
  async refresh(maxAgeMs: number): Promise<void> {
    const good = this.#error === undefined && this.isTokenChecked;
    if (good && this.context.clock.now() - this.#listedAt < maxAgeMs) return;
    await (this.#listing ??= this.#list().finally(() => (this.#listing = undefined)));
  }

  async #list(earlier?: FirstReading): Promise<void> {
    const { clock, hetzner } = this.context;
    const startedAt = clock.now();
    const revision = hetzner.tokenRevision();
    try {
      // Pages can shift and hide a server. Later lists are checked against the ledger; the first has
      // only a second one to check it.
      const reusable = earlier?.token === revision ? earlier.servers : undefined;
      const first = this.#token ? [] : (reusable ?? (await hetzner.listServers()));
      const both = [...first, ...(await hetzner.listServers())];
      const listed = [...new Map(both.map((server) => [server.id, server])).values()];
      const proven = this.#checkProject(listed, revision);
      const listing = await this.#confirm(listed, startedAt - LIST_LAG_MS);
      if (revision !== hetzner.tokenRevision()) throw new Error("the token is just being rotated");
      [this.#listedAt, this.#error, this.#token] = [startedAt, undefined, { revision, proven }];
      this.onListed(listing);
      this.#storeWitnesses();
    } catch (error) {
      this.#error = messageOf(error);
      if (error instanceof AnotherProject && revision === this.#token?.revision)
        this.#token.revision = NaN;
      this.onListed(undefined);
      throw error;
    }
  }

  #storeWitnesses(): void {
    const { nodes, store } = this.context;
    const ids = [...nodes.nodes.values()]
      .flatMap(({ providerID }) => serverIdOf(providerID) ?? [])
      .filter((id) => this.ledger.others.has(id))
      .sort((a, b) => a - b);
    if (ids.length > 0) store.set(WITNESSES, ids.slice(0, MOST_WITNESSES));
  }

  /** Returns whether the token is proven, and throws if it is disproven. */
  #checkProject(listed: readonly Server[], revision: number): boolean {
    const { owner, nodes, store } = this.context;
    const { index, others, instances } = this.ledger;
    if (this.#token?.revision === revision && this.#token.proven) return true;
    const knows = (id: number): boolean =>
      others.has(id) || index.withId(id) !== undefined || store.get(WITNESSES).includes(id);
    const verdict = checkProject(listed, { owner, nodes: [...nodes.nodes.values()], knows });
    const unseen =
      !verdict && this.#token?.revision !== revision && instances.find((it) => it.server);
    if (unseen && !listed.some(({ id }) => knows(id))) {
      throw new AnotherProject(`the token does not show server ${unseen.name}; ${REMEDY}`);
    }
    return verdict;
  }

  /** A list proves that a server exists, but only a look-up proves that it does not. */
  async #confirm(listed: readonly Server[], before: number): Promise<Listing> {
    const { ledger } = this;
    const [servers, gone, survivors] = [[...listed], [] as number[], [] as Server[]];
    const listedIds = new Set(listed.map(({ id }) => id));
    const ours = ledger.instances.flatMap(({ server, phase }) =>
      server && phase !== "deleting" && server.createdAt < before ? [server] : [],
    );
    const unlisted = [...ours, ...ledger.others.values()].filter(({ id }) => !listedIds.has(id));
    const undead = listed.filter(({ id }) => (ledger.goneAt(id) ?? Infinity) < before);
    for (const { id } of [...undead, ...unlisted]) {
      const server = await this.context.hetzner.getServer(id);
      if (listedIds.has(id))
        survivors.push(...(server && server.status !== "deleting" ? [server] : []));
      else if (server) servers.push(server);
      else gone.push(id);
    }
    const rotated = this.#token !== undefined && !this.isTokenChecked;
    return { servers, gone, survivors, recovered: this.#error !== undefined || rotated };
  }
}

const REMEDY = "give a token of the cluster's own project";

/**
 * True if the list is of the cluster's project, and false if nothing tells. It throws if the server
 * of a Ready Node should be there: one of ours, or one that an earlier token has shown.
 */
export function checkProject(
  listed: readonly Server[],
  seen: { owner: Owner; nodes: readonly Node[]; knows?: (id: number) => boolean },
): boolean {
  const { owner, nodes, knows } = seen;
  if (listed.some((server) => isOwnedBy(owner, server))) return true;
  const witnesses = nodes.filter(({ ready, providerID, labels }) => {
    const id = serverIdOf(providerID);
    return ready && id !== undefined && (labels[CLUSTER_LABEL] === owner.cluster || knows?.(id));
  });
  const ids = new Set(listed.map(({ id }) => providerIdOf(id)));
  if (witnesses.some(({ providerID }) => ids.has(providerID))) return true;
  if (!witnesses[0]) return false;
  const message = `the token shows none of our servers, although Node ${witnesses[0].name} is Ready`;
  throw new AnotherProject(`${message}; ${REMEDY}`);
}
