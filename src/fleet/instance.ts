import { z } from "zod";
import { footprintOf, type Footprint } from "../cost/ceilings.js";
import type { Server, ServerType } from "../hetzner/resources.js";
import type { OfferingKey } from "../model/ids.js";
import type { InstanceStatus, Price } from "../model/node-group.js";
import { isSold, priceOf, type Catalog } from "../offerings/catalog.js";
import type { Launchable } from "../offerings/offering.js";
import { recordKey } from "../state/store.js";
import { cached } from "../units/cached.js";
import type { ServerFacts } from "./server-labels.js";

/**
 * - `queued`: its room is reserved, and nothing has been sent.
 * - `creating`: the create is on its way, or its outcome is not known yet.
 * - `made`: the server exists.
 * - `deleting`: it still counts against the ceilings, until Hetzner confirms that it is gone.
 * - `unlabelled`: its labels were edited by hand, so it is counted and never touched.
 */
type Phase = "queued" | "creating" | "made" | "deleting" | "unlabelled";

/** What a delete rests on. The server is kept after all if another Node of it may run pods. */
const removal = z.object({
  /** The Node that was drained, if any, and then its stale twins. */
  drained: z.array(z.string()),
  /** The Node was closed to new pods after the drain, so the drain counts only while it still is. */
  closed: z.boolean(),
});
export type Removal = z.infer<typeof removal>;

/** By server name: the claims and deletes that its labels do not show. */
export const INTENTS = recordKey(
  "intents.v1",
  z.object({ claimed: z.boolean().optional(), removal: removal.optional() }),
);

/** One of our servers, from the moment that its room is reserved until it is gone. */
export interface Instance extends OfferingKey, Readonly<ServerFacts> {
  readonly name: string;
  readonly phase: Phase;
  readonly server?: Server;
  readonly footprint: Footprint;
  /** The network that it is in or is about to join. */
  readonly networkId: number | undefined;
  readonly placementGroup?: { id: number; name: string };
  /** Undefined for a server from an earlier leader. */
  readonly orderedAt?: number;
  /** Until then an earlier try of its create may still land, and only its name keeps that one out. */
  readonly keepUntil?: number;
  /** CA has asked for it, or has been given it in place of a new one. */
  readonly claimed: boolean;
  /** It has been a working Node while we lead. */
  readonly joined: boolean;
  readonly removal?: Removal;
}

/** When the system on its disk was put there. */
export function installedAt({ rebuiltAt, server }: Instance): number | undefined {
  return rebuiltAt ?? server?.createdAt;
}

/** Gives all instances one layout in V8. Spreads give each its own, and slow every walk. */
export function instanceOf(fields: Instance): Instance {
  return {
    name: fields.name,
    pool: fields.pool,
    serverType: fields.serverType,
    location: fields.location,
    replaces: fields.replaces,
    demand: fields.demand,
    expiresAt: fields.expiresAt,
    boughtFor: fields.boughtFor,
    phase: fields.phase,
    server: fields.server,
    record: fields.record,
    price: fields.price,
    footprint: fields.footprint,
    networkId: fields.networkId,
    placementGroup: fields.placementGroup,
    orderedAt: fields.orderedAt,
    keepUntil: fields.keepUntil,
    claimed: fields.claimed,
    joined: fields.joined,
    removal: fields.removal,
    rebuild: fields.rebuild,
    rebuiltAt: fields.rebuiltAt,
  } satisfies Record<keyof Instance, unknown>;
}

export type Failure = NonNullable<InstanceStatus["failure"]>;

/** Tells CA that a server it was counting on will not come. */
export interface FailedInstance {
  id: string;
  groupId: string;
  at: number;
  failure: Failure;
}

export type Details = Pick<
  Instance,
  "serverType" | "location" | "record" | "price" | "footprint" | "networkId"
>;

export function detailsOfOrder({ serverType, location, price, launchSpec }: Launchable): Details {
  const { record, network, type } = launchSpec;
  return { serverType, location, record, networkId: network?.id, ...costOf(type, price) };
}

export function detailsOfServer(
  server: Server,
  facts: ServerFacts,
  catalog: Catalog,
  now: number,
): Details {
  const { serverType: type, location } = server;
  const where = { location, publicIPv4: server.ipv4 !== undefined };
  const listed = catalog.serverTypes.find(({ name }) => name === type.name);
  const today = listed && isSold(listed, location, now) && priceOf(catalog.pricing, listed, where);
  const price = today || (facts.price ?? priceOf(catalog.pricing, type, where));
  const [networkId] = server.networkIds;
  return {
    serverType: type.name,
    location,
    record: facts.record,
    networkId,
    ...costOf(type, price),
  };
}

/** Equal footprints are one object, so that thousands of servers can be counted by kind. */
const FOOTPRINTS = new Map<string, Footprint>();

function costOf(type: ServerType, price: Price | undefined): Pick<Details, "price" | "footprint"> {
  const monthly = price?.monthly ?? 0n;
  const key = [type.cores, type.memoryGb, type.diskGb, monthly].join();
  return { price, footprint: cached(FOOTPRINTS, key, () => footprintOf(type, monthly)) };
}
