import type { Config } from "../config/model.js";
import type { HetznerApi } from "../hetzner/api.js";
import type {
  Firewall,
  Image,
  Labelled,
  Network,
  Pricing,
  ServerType,
} from "../hetzner/resources.js";
import type { Price } from "../model/node-group.js";
import { needsNamedImages } from "../talos/snapshots.js";

/** What Hetzner sells, and what the project holds apart from servers. */
export interface Catalog {
  serverTypes: readonly ServerType[];
  pricing: Pricing;
  images: readonly Image[];
  networks: readonly Network[];
  firewalls: readonly Firewall[];
  sshKeys: readonly Labelled[];
}

/**
 * Whole lists, matched to pools afterwards, so the number of calls does not grow with the pools. The
 * fallback stands in for any list that cannot be read.
 */
export async function loadCatalog(
  hetzner: HetznerApi,
  config: Pick<Config, "pools">,
  fallback?: { catalog: Catalog; onError: (error: unknown) => void },
): Promise<Catalog> {
  const part = <K extends keyof Catalog>(key: K, read: Promise<Catalog[K]>): Promise<Catalog[K]> =>
    read.catch((error: unknown) => {
      if (!fallback) throw error;
      fallback.onError(error);
      return fallback.catalog[key];
    });
  const named = config.pools.some((pool) => needsNamedImages(pool.talos));
  const [serverTypes, pricing, images, networks, firewalls, sshKeys] = await Promise.all([
    part("serverTypes", hetzner.listServerTypes()),
    part("pricing", hetzner.getPricing()),
    part("images", hetzner.listImages(named ? ["snapshot", "system", "app"] : ["snapshot"])),
    part("networks", hetzner.listNetworks()),
    part("firewalls", hetzner.listFirewalls()),
    part("sshKeys", hetzner.listSshKeys()),
  ]);
  return { serverTypes, pricing, images, networks, firewalls, sshKeys };
}

/** Undefined if Hetzner names no price for the server, or for its address. */
export function priceOf(
  pricing: Pricing,
  type: ServerType,
  { location, publicIPv4 }: { location: string; publicIPv4: boolean },
): Price | undefined {
  const server = type.prices.find((price) => price.location === location);
  const address = publicIPv4
    ? pricing.ipv4.find((price) => price.location === location)
    : { hourly: 0n, monthly: 0n };
  if (!server || !address) return undefined;
  return { hourly: server.hourly + address.hourly, monthly: server.monthly + address.monthly };
}

/** A price proves nothing: users report (2026) that retired types keep theirs. */
export function isSold(type: ServerType, location: string, now: number): boolean {
  const here = type.locations.find(({ name }) => name === location);
  return here !== undefined && now < (here.unavailableAfter ?? Infinity);
}
