import type { HetznerSettings, Pool } from "../config/model.js";
import { highestMaxOf } from "../config/schedules.js";
import { SERVERS_PER_NETWORK } from "../fleet/room.js";
import type { Network } from "../hetzner/resources.js";
import { firewallObstacleOf } from "../images/firewalls.js";
import { CLUSTER_LABEL, POOL_LABEL } from "../model/names.js";
import { resolveAttachments, type Attachments } from "../offerings/attachments.js";
import type { Catalog } from "../offerings/catalog.js";
import type { Facts } from "./facts.js";
import { failure, orOk, warning, warningOn, type Verdict } from "./verdict.js";

/** A subnet's first and last address, and one for the gateway. */
const RESERVED_ADDRESSES = 3;

type Project = Pick<Facts, "config" | "catalog">;
type Part = Partial<Pick<HetznerSettings, "network" | "subnet" | "firewalls" | "sshKeys">>;

export function checkNetworks(project: Project): Verdict[] {
  const fix = "Correct hetzner.network and hetzner.subnet, or create them in the project";
  const problems = unresolved(project, ({ network, subnet }) => ({ network, subnet }), fix);
  return orOk(problems, "Every network and subnet that a pool names exists, and reaches it");
}

export function checkNetworkRoom(facts: Project & Pick<Facts, "servers">): Verdict[] {
  const { config, catalog, servers } = facts;
  const ours = servers.filter(({ labels }) => labels[CLUSTER_LABEL] === config.cluster);
  const problems = catalog.networks.flatMap((network) => {
    const pools = config.pools.filter((pool) => networkOf(pool, catalog) === network);
    if (pools.length === 0) return [];
    const names = new Set(pools.map(({ name }) => name));
    const pooled = ours.filter(({ labels }) => names.has(labels[POOL_LABEL] ?? ""));
    const others = network.serverIds.filter((id) => !pooled.some((it) => it.id === id)).length;
    return [...networkRoom(network, pools, others), ...subnetRoom(network, pools)];
  });
  return orOk(problems, "Every network and subnet has room for its pools at their max");
}

function networkRoom(network: Network, pools: readonly Pool[], others: number): Verdict[] {
  const addresses = network.subnets.reduce((sum, { ipRange }) => sum + addressesIn(ipRange), 0);
  const places = Math.min(SERVERS_PER_NETWORK, addresses);
  const wanted = others + mostOf(pools);
  if (wanted <= places) return [];
  const full = network.serverIds.length >= places;
  const message =
    `Network ${network.name} holds ${places} servers. It has ${network.serverIds.length}, ` +
    `and would need ${wanted} with its pools at their max`;
  const remedy = places < SERVERS_PER_NETWORK ? "Add a subnet" : "Put a pool on another network";
  return [(full ? failure : warning)(message, `${remedy}, or lower a pool's max`)];
}

/** Which subnet another server is in is not known, so only the pools themselves are counted. */
function subnetRoom({ subnets }: Network, pools: readonly Pool[]): Verdict[] {
  return subnets.flatMap(({ ipRange }) => {
    const wanted = mostOf(pools.filter(({ hetzner }) => hetzner.subnet === ipRange));
    const addresses = addressesIn(ipRange);
    if (wanted <= addresses) return [];
    return warning(
      `Subnet ${ipRange} has ${addresses} addresses, and its pools may grow to ${wanted}`,
      "Use a larger subnet, or lower a pool's max",
    );
  });
}

export function checkFirewalls({ config, catalog }: Project): Verdict[] {
  const fix = "Create the firewall, or correct hetzner.firewalls";
  const missing = unresolved({ config, catalog }, ({ firewalls }) => ({ firewalls }), fix);
  const exposed = config.pools.filter(
    ({ hetzner }) => hetzner.firewalls.length === 0 && (hetzner.publicIPv4 || hetzner.publicIPv6),
  );
  const open = warningOn(
    exposed,
    "Pools with public addresses and no firewall",
    "Set hetzner.firewalls, unless a firewall already selects these servers by label",
  );
  const verdicts = [...missing, ...open, ...builderShutIn({ config, catalog })];
  return orOk(verdicts, "Every pool with a public address has its firewalls");
}

function builderShutIn({ config, catalog }: Project): Verdict[] {
  if (!config.pools.some(({ talos }) => talos.buildSnapshots)) return [];
  const obstacle = firewallObstacleOf(catalog.firewalls, { cluster: config.cluster, uid: "" });
  if (!obstacle?.certain) return [];
  return [warning(`No snapshot can be built: ${obstacle.problem}`, obstacle.fix)];
}

export function checkSshKeys(project: Project): Verdict[] {
  const fix = "Add the key to the project, or correct hetzner.sshKeys";
  const missing = unresolved(project, ({ sshKeys }) => ({ sshKeys }), fix);
  return orOk(missing, "Every SSH key that a pool names exists");
}

/** Resolves one part of a pool's settings as a create would, so that each check sees its own. */
function resolve(pool: Pool, part: Part, catalog: Catalog): (Attachments | { problem: string })[] {
  const nothing = { network: undefined, subnet: undefined, firewalls: [], sshKeys: [] };
  const settings = { ...pool.hetzner, ...nothing, ...part };
  return pool.offerings.map(({ location }) => resolveAttachments(settings, location, catalog));
}

function unresolved(project: Project, partOf: (all: Part) => Part, fix: string): Verdict[] {
  return project.config.pools.flatMap((pool) =>
    resolve(pool, partOf(pool.hetzner), project.catalog).flatMap((it) =>
      "problem" in it ? failure(`${pool.name}: ${it.problem}`, fix) : [],
    ),
  );
}

function networkOf(pool: Pool, catalog: Catalog): Network | undefined {
  const resolved = resolve(pool, { network: pool.hetzner.network }, catalog);
  return resolved.find((it) => "network" in it)?.network;
}

function mostOf(pools: readonly Pool[]): number {
  return pools.reduce((sum, pool) => sum + highestMaxOf(pool), 0);
}

function addressesIn(ipRange: string): number {
  return Math.max(0, 2 ** (32 - Number(ipRange.split("/")[1] ?? 32)) - RESERVED_ADDRESSES);
}
