import type { Size } from "../model/allocatable.js";
import type { Price } from "../model/node-group.js";

// Hetzner's objects, as far as the program reads them. Times are milliseconds since the epoch.

export type Architecture = "amd64" | "arm64";

export interface Labelled {
  id: number;
  name: string;
  labels: Readonly<Record<string, string>>;
}

/** Net, for one location. */
export interface LocationPrice extends Price {
  location: string;
}

export interface ServerType extends Size {
  name: string;
  architecture: Architecture;
  prices: readonly LocationPrice[];
  /** `unavailableAfter` is set where the type is deprecated. */
  locations: readonly { name: string; available: boolean; unavailableAfter?: number }[];
}

export interface Server extends Labelled {
  /** An open set: `initializing`, `starting`, `running`, `off`, `deleting` and more. */
  status: string;
  createdAt: number;
  serverType: ServerType;
  location: string;
  imageId: number | undefined;
  ipv4: string | undefined;
  networkIds: readonly number[];
  placementGroup: { id: number; name: string } | undefined;
}

export interface Action {
  id: number;
  command: string;
  /** `running`, `success` or `error`. */
  status: string;
  error: { code: string; message: string } | undefined;
}

/** A snapshot's name is empty. */
export interface Image extends Labelled {
  type: string;
  status: string;
  description: string;
  architecture: Architecture;
  diskGb: number;
  createdAt: number;
}

export interface Network extends Labelled {
  /** Those that take cloud servers. */
  subnets: readonly { ipRange: string; networkZone: string }[];
  /** The ranges of those that lead to dedicated servers instead. */
  vswitchRanges: readonly string[];
  serverIds: readonly number[];
}

export interface Firewall extends Labelled {
  /** It applies itself to every server whose labels match one. */
  selectors: readonly string[];
  /** Those that it is applied to directly. */
  serverIds: readonly number[];
  rules: readonly FirewallRule[];
}

export interface FirewallRule {
  direction: string;
  protocol: string;
  /** One port, a range such as `80-85`, or `any`. */
  port: string;
  sourceIps: readonly string[];
}

export type PlacementGroup = Labelled;

export interface Pricing {
  currency: string;
  ipv4: readonly LocationPrice[];
}

export interface ServerRequest {
  name: string;
  serverType: string;
  location: string;
  image: number | string;
  labels: Readonly<Record<string, string>>;
  userData?: string;
  start: boolean;
  networkIds: readonly number[];
  firewallIds: readonly number[];
  sshKeyIds: readonly number[];
  placementGroupId?: number;
  publicIPv4: boolean;
  publicIPv6: boolean;
}
