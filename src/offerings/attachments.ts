import type { HetznerSettings } from "../config/model.js";
import type { Labelled, Network } from "../hetzner/resources.js";
import { networkZoneOf } from "../model/locations.js";
import { digestOf } from "../runtime/digest.js";
import type { Catalog } from "./catalog.js";

/** The objects that a pool names, by id. */
export interface Attachments {
  network: Network | undefined;
  subnet: string | undefined;
  firewallIds: readonly number[];
  sshKeyIds: readonly number[];
  publicIPv4: boolean;
  publicIPv6: boolean;
}

/** All or nothing: a server must never come up without its firewall. */
export function resolveAttachments(
  settings: HetznerSettings,
  location: string,
  catalog: Catalog,
): Attachments | { problem: string } {
  const problems: string[] = [];
  function find<T extends Labelled>(
    what: string,
    all: readonly T[],
    wanted: readonly string[],
  ): T[] {
    const found = wanted.flatMap((name) => {
      const match = all.find((it) => String(it.id) === name) ?? all.find((it) => it.name === name);
      if (!match) problems.push(`the project has no ${what} "${name}"; create it or fix the name`);
      return match ? [match] : [];
    });
    return [...new Set(found)].toSorted((a, b) => a.id - b.id);
  }

  const networkNames = settings.network === undefined ? [] : [settings.network];
  const [network] = find("network", catalog.networks, networkNames);
  const firewallIds = find("firewall", catalog.firewalls, settings.firewalls).map(({ id }) => id);
  const sshKeyIds = find("SSH key", catalog.sshKeys, settings.sshKeys).map(({ id }) => id);
  const { subnet, publicIPv4, publicIPv6 } = settings;
  const subnetProblem = network && subnetProblemOf(network, subnet, location);
  if (subnetProblem) problems.push(subnetProblem);
  if (problems.length > 0) return { problem: problems.join("; ") };
  return { network, subnet, firewallIds, sshKeyIds, publicIPv4, publicIPv6 };
}

function subnetProblemOf(
  network: Network,
  subnet: string | undefined,
  location: string,
): string | undefined {
  const subnets = network.subnets.filter(({ ipRange }) => ipRange === (subnet ?? ipRange));
  const vswitch = network.vswitchRanges.find((range) => range === (subnet ?? range));
  if (vswitch !== undefined && subnets.length === 0) {
    return `subnet ${vswitch} is of type vswitch, which takes no cloud server; use a subnet of type cloud in network "${network.name}"`;
  }
  if (subnet !== undefined && subnets.length === 0) {
    const ranges = network.subnets.map(({ ipRange }) => ipRange).join(", ") || "none";
    return `network "${network.name}" has no subnet ${subnet}; its subnets are: ${ranges}`;
  }
  const zone = networkZoneOf(location);
  if (subnets.some(({ networkZone }) => networkZone === (zone ?? networkZone))) return undefined;
  return `network "${network.name}" has no subnet that reaches ${location}; add one or move the pool`;
}

/** Made from ids, so that naming the same network another way outdates no server. */
export function networkDigestOf(attachments: Attachments): string {
  const { network, subnet, firewallIds, publicIPv4, publicIPv6 } = attachments;
  return digestOf([network?.id, subnet, firewallIds, publicIPv4, publicIPv6]);
}
