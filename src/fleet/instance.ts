import { footprintOf, type Footprint } from "../cost/ceilings.js";
import type { Server, ServerType } from "../hetzner/resources.js";
import type { OfferingKey } from "../model/ids.js";
import type { InstanceStatus, Price } from "../model/node-group.js";
import type { BuildRecord } from "../model/server.js";
import { isSold, priceOf, type Catalog } from "../offerings/catalog.js";
import type { LaunchSpec, Offering } from "../offerings/offering.js";
import type { Purpose, Rebuild, ServerFacts } from "./server-labels.js";

/**
 * - `queued`: its room is reserved, and nothing has been sent.
 * - `creating`: the create is on its way, or its outcome is not known yet.
 * - `made`: the server exists.
 * - `deleting`: it still counts against the ceilings, until Hetzner confirms that it is gone.
 * - `unlabelled`: its labels were edited by hand, so it is counted and never touched.
 */
type Phase = "queued" | "creating" | "made" | "deleting" | "unlabelled";

/** What a delete rests on. The server is kept after all if another Node of it may run pods. */
export interface Removal {
  /** The Node that was drained, if any, and then its stale twins. */
  drained: string[];
  /** The Node was closed to new pods after the drain, so the drain counts only while it still is. */
  closed: boolean;
}

/** One of our servers, from the moment that its room is reserved until it is gone. */
export interface Instance extends OfferingKey, Purpose {
  readonly name: string;
  readonly pool: string;
  readonly phase: Phase;
  readonly server?: Server;
  readonly record: BuildRecord;
  readonly price: Price | undefined;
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
  readonly rebuild?: Rebuild;
  readonly rebuiltAt?: number;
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

export function detailsOfOrder(offering: Offering, launchSpec: LaunchSpec): Details {
  const { serverType, location, price } = offering;
  const { record, network, type } = launchSpec;
  return { serverType, location, record, networkId: network?.id, ...costOf(type, price) };
}

export function detailsOfServer(
  server: Server,
  facts: ServerFacts,
  { catalog, now }: { catalog: Catalog; now: number },
): Details {
  const { serverType: type, location } = server;
  const where = { location, publicIPv4: server.ipv4 !== undefined };
  const listed = catalog.serverTypes.find(({ name }) => name === type.name);
  const today = listed && isSold(listed, location, now) && priceOf(catalog.pricing, listed, where);
  const price = today || (facts.price ?? priceOf(catalog.pricing, type, where));
  return {
    serverType: type.name,
    location,
    record: facts.record,
    networkId: server.networkIds[0],
    ...costOf(type, price),
  };
}

/** Equal footprints are one object, so that thousands of servers can be counted by kind. */
const FOOTPRINTS = new Map<string, Footprint>();

function costOf(type: ServerType, price: Price | undefined): Pick<Details, "price" | "footprint"> {
  const monthly = price?.monthly ?? 0n;
  const key = [type.cores, type.memoryGb, type.diskGb, monthly].join();
  const footprint = FOOTPRINTS.get(key) ?? footprintOf(type, monthly);
  FOOTPRINTS.set(key, footprint);
  return { price, footprint };
}
