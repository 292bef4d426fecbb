import { IPV4_PRICE, LOCATIONS, type CatalogueType, type Price } from "./catalogue.js";
import type {
  ProjectState,
  Resource,
  SandboxAction,
  SandboxFirewall,
  SandboxImage,
  SandboxNetwork,
  SandboxServer,
  SandboxSshKey,
} from "./state.js";

// Hetzner's JSON of 2026, with the fields that other clients read too, and without those it removed.

const VAT = 0.19;
const INCLUDED_TRAFFIC_BYTES = 20 * 2 ** 40;

export function architectureName(architecture: string): string {
  return architecture === "arm64" ? "arm" : "x86";
}

function time(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, "+00:00");
}

function amount(net: number): object {
  return { net: net.toFixed(10), gross: (net * (1 + VAT)).toFixed(10) };
}

function price(location: string, { hourly, monthly }: Price): object {
  return { location, price_hourly: amount(hourly), price_monthly: amount(monthly) };
}

/** Every server carries its type's prices, and formatting them anew would slow simulations down. */
const formatted = new WeakMap<Price, object>();

function prices(type: CatalogueType): object[] {
  return type.offerings.flatMap(({ location, price: cost }) => {
    if (!cost) return [];
    const entry = formatted.get(cost) ?? {
      included_traffic: INCLUDED_TRAFFIC_BYTES,
      price_per_tb_traffic: amount(1),
      ...price(location.name, cost),
    };
    formatted.set(cost, entry);
    return [entry];
  });
}

function common({ id, name, labels, createdAt }: Resource): object {
  return { id, name, labels, created: time(createdAt) };
}

export function serverType(type: CatalogueType): object {
  return {
    id: type.id,
    name: type.name,
    description: type.name.toUpperCase(),
    category: /^ca?x/.test(type.name) ? "cost_optimized" : "regular_purpose",
    cores: type.cores,
    memory: type.memoryGb,
    disk: type.diskGb,
    storage_type: "local",
    cpu_type: type.dedicated ? "dedicated" : "shared",
    architecture: architectureName(type.architecture),
    deprecation: null,
    prices: prices(type),
    locations: type.offerings.map(({ location, flaggedAvailable, deprecation }) => ({
      id: location.id,
      name: location.name,
      available: flaggedAvailable,
      recommended: flaggedAvailable && !deprecation,
      deprecation: deprecation
        ? {
            announced: time(deprecation.announcedAt),
            unavailable_after: time(deprecation.unavailableAfter),
          }
        : null,
    })),
  };
}

export function server(it: SandboxServer, state: ProjectState): object {
  // On loopback, so that whatever connects to a sandbox server stays on this machine.
  const ipv4 = { id: it.id, ip: "127.0.0.1", blocked: false, dns_ptr: "localhost" };
  const ipv6 = { id: it.id, ip: "2001:db8::/64", blocked: false, dns_ptr: [] };
  return {
    status: it.status,
    server_type: serverType(it.type),
    location: it.site,
    image: it.image && state.images.has(it.image.id) ? image(it.image) : null,
    iso: null,
    placement_group: it.placementGroup ? placementGroup(it.placementGroup, state) : null,
    public_net: {
      ipv4: it.publicIPv4 ? ipv4 : null,
      ipv6: it.publicIPv6 ? ipv6 : null,
      floating_ips: [],
      firewalls: it.firewallIds.map((id) => ({ id, status: "applied" })),
    },
    private_net: (it.status === "initializing" ? [] : it.networks).map(({ id, ip }) => ({
      network: id,
      ip,
      alias_ips: [],
      mac_address: "86:00:00:00:00:01",
    })),
    locked: it.lockedUntil > state.clock.now(),
    protection: { delete: it.protected, rebuild: it.protected },
    rescue_enabled: it.rescue === "enabled",
    primary_disk_size: it.diskGb,
    volumes: [],
    load_balancers: [],
    backup_window: null,
    outgoing_traffic: 0,
    ingoing_traffic: 0,
    included_traffic: INCLUDED_TRAFFIC_BYTES,
    ...common(it),
  };
}

export function action(it: SandboxAction): object {
  return {
    id: it.id,
    command: it.command,
    status: it.status,
    progress: it.status === "running" ? 0 : 100,
    started: time(it.startedAt),
    finished: it.finishedAt === undefined ? null : time(it.finishedAt),
    resources: [{ id: it.serverId, type: "server" }],
    error: it.error ?? null,
  };
}

export function image(it: SandboxImage): object {
  const snapshot = it.type === "snapshot";
  return {
    id: it.id,
    name: snapshot ? null : it.name,
    labels: it.labels,
    created: time(it.createdAt),
    type: it.type,
    status: it.status,
    description: it.description,
    architecture: architectureName(it.architecture),
    disk_size: it.diskGb,
    image_size: snapshot ? 0.25 : null,
    os_flavor: "ubuntu",
    os_version: snapshot ? null : "24.04",
    created_from: it.source ?? null,
    bound_to: null,
    rapid_deploy: !snapshot,
    protection: { delete: false },
    deleted: null,
    deprecation: null,
  };
}

export function network(it: SandboxNetwork, state: ProjectState): object {
  const { vswitchSubnets = [] } = it;
  const subnet = { network_zone: it.networkZone, gateway: it.ipRange.replace(/\d+\/\d+$/, "1") };
  return {
    ...common(it),
    ip_range: it.ipRange,
    subnets: [
      ...it.subnets.map((ip_range) => ({ ...subnet, ip_range, type: "cloud", vswitch_id: null })),
      ...vswitchSubnets.map((ip_range) => ({
        ...subnet,
        ip_range,
        type: "vswitch",
        vswitch_id: 1,
      })),
    ],
    routes: [],
    servers: state.serversInNetwork(it.id).map(({ id }) => id),
    load_balancers: [],
    protection: { delete: false },
    expose_routes_to_vswitch: false,
  };
}

export function firewall(it: SandboxFirewall, state: ProjectState): object {
  const servers = [...state.servers.values()].filter((s) => s.firewallIds.includes(it.id));
  const { rules = [], selectors = [] } = it;
  const applied_to = [
    ...servers.map(({ id }) => ({ type: "server", server: { id } })),
    ...selectors.map((selector) => ({ type: "label_selector", label_selector: { selector } })),
  ];
  // Hetzner's schema of July 2026 makes a firewall's labels optional.
  const labels = Object.keys(it.labels).length > 0 ? it.labels : undefined;
  return { ...common(it), labels, rules, applied_to };
}

export function sshKey(it: SandboxSshKey): object {
  const fingerprint = it.id
    .toString(16)
    .padStart(32, "0")
    .replace(/..(?!$)/g, "$&:");
  return { ...common(it), fingerprint, public_key: it.publicKey };
}

export function placementGroup(it: Resource, state: ProjectState): object {
  return {
    ...common(it),
    type: "spread",
    servers: state.serversInGroup(it.id).map(({ id }) => id),
  };
}

export function pricing(types: readonly CatalogueType[]): object {
  const everywhere = (cost: Price): object[] => LOCATIONS.map(({ name }) => price(name, cost));
  const monthly = (net: number): object[] =>
    LOCATIONS.map(({ name }) => ({ location: name, price_monthly: amount(net) }));
  return {
    currency: "EUR",
    vat_rate: (VAT * 100).toFixed(6),
    server_types: types.map((type) => ({ id: type.id, name: type.name, prices: prices(type) })),
    primary_ips: [
      { type: "ipv6", prices: everywhere({ hourly: 0, monthly: 0 }) },
      { type: "ipv4", prices: everywhere(IPV4_PRICE) },
    ],
    volume: { price_per_gb_month: amount(0.0572) },
    image: { price_per_gb_month: amount(0.0143) },
    server_backup: { percentage: "20.0000000000" },
    // hcloud-go reads the first of these, and the first of its prices, unchecked.
    floating_ips: [
      { type: "ipv4", prices: monthly(3) },
      { type: "ipv6", prices: monthly(1) },
    ],
    floating_ip: { price_monthly: amount(3) },
    load_balancer_types: [],
  };
}
