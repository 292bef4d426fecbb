import type { Clock } from "../../runtime/clock.js";
import type { Machine } from "../machine.js";
import { fullCatalogue, type CatalogueType, type Location } from "./catalogue.js";

export type Labels = Readonly<Record<string, string>>;

export interface Resource {
  id: number;
  name: string;
  labels: Labels;
  createdAt: number;
}

export interface SandboxServer extends Resource, Machine {
  type: CatalogueType;
  site: Location;
  status: string;
  image: SandboxImage | undefined;
  networks: { id: number; subnet: string; ip: string }[];
  firewallIds: readonly number[];
  sshKeyIds: readonly number[];
  placementGroup: Resource | undefined;
  publicIPv4: boolean;
  publicIPv6: boolean;
  protected: boolean;
  lockedUntil: number;
  /** `enabled` lasts until the next start, which boots the rescue system. */
  rescue: "off" | "enabled" | "booted";
  actions: SandboxAction[];
}

/** A snapshot's name is empty. */
export interface SandboxImage extends Resource {
  type: "snapshot" | "system";
  status: string;
  description: string;
  architecture: Machine["architecture"];
  diskGb: number;
  talosVersion: string | undefined;
  source?: { id: number; name: string };
}

export interface SandboxNetwork extends Resource {
  ipRange: string;
  networkZone: string;
  subnets: readonly string[];
  /** These lead to dedicated servers, and take no cloud server. */
  vswitchSubnets?: readonly string[];
}

/** It filters nothing. Its rules and selectors are only listed, in Hetzner's spelling. */
export interface SandboxFirewall extends Resource {
  rules?: readonly object[];
  selectors?: readonly string[];
}

export interface SandboxSshKey extends Resource {
  publicKey: string;
}

export interface SandboxAction {
  id: number;
  command: string;
  serverId: number;
  status: "running" | "success" | "error";
  startedAt: number;
  finishedAt?: number;
  error?: { code: string; message: string };
}

export interface ActionFault {
  /** Such as `create_server`, `start_server`, `attach_to_network` or `create_image`. */
  command: string;
  /** Without one, the action never ends. */
  error?: { code: string; message: string };
  /** The server is removed when the action fails, as we assume that Hetzner may do. */
  removesServer?: boolean;
  times: number;
}

export interface Quota {
  servers?: number;
  sharedCores?: number;
  dedicatedCores?: number;
  primaryIps?: number;
}

export interface Settings {
  /** From the create to a running server. A short action takes a tenth of it. */
  bootMs: number;
  latencyMs: number;
  /** Lists of servers show those that existed this long ago. */
  listLagMs: number;
  maxPageSize: number;
  quota: Quota;
  /** A delete is refused as `locked` while an action runs. */
  locksDeletes: boolean;
  serversPerNetwork: number;
  /** Where a server too many for its network fails. */
  fullNetworkFails: "request" | "action";
}

type ServerChange = "created" | "booted" | "stopped" | "deleted";

/** All that one project holds. */
export class ProjectState {
  readonly settings: Settings = {
    bootMs: 30_000,
    latencyMs: 0,
    listLagMs: 0,
    maxPageSize: 50,
    quota: {},
    locksDeletes: false,
    serversPerNetwork: 100,
    fullNetworkFails: "request",
  };
  readonly types = fullCatalogue();
  readonly servers = new Map<number, SandboxServer>();
  readonly images = new Map<number, SandboxImage>();
  readonly networks = new Map<number, SandboxNetwork>();
  readonly firewalls = new Map<number, SandboxFirewall>();
  readonly sshKeys = new Map<number, SandboxSshKey>();
  readonly placementGroups = new Map<number, Resource>();
  readonly actions = new Map<number, SandboxAction>();
  readonly actionFaults = new Set<ActionFault>();
  readonly hiddenServerIds = new Set<number>();
  readonly listeners: ((server: SandboxServer, change: ServerChange) => void)[] = [];
  /** For lists that lag. */
  recentlyDeleted: { server: SandboxServer; at: number }[] = [];
  readonly #timers = new Set<() => void>();
  /** Past 32 bits, as ids may be in Hetzner's API of July 2026. */
  #lastId = 5_000_000_000;

  constructor(
    readonly clock: Clock,
    readonly random: () => number,
  ) {}

  nextId(): number {
    return ++this.#lastId;
  }

  newResource(name: string, labels: Labels = {}): Resource {
    return { id: this.nextId(), name, labels: { ...labels }, createdAt: this.clock.now() };
  }

  after(delayMs: number, callback: () => void): void {
    const cancel = this.clock.after(delayMs, () => {
      this.#timers.delete(cancel);
      callback();
    });
    this.#timers.add(cancel);
  }

  cancelTimers(): void {
    for (const cancel of this.#timers) cancel();
    this.#timers.clear();
  }

  announce(server: SandboxServer, change: ServerChange): void {
    for (const listener of this.listeners) {
      try {
        listener(server, change);
      } catch (error) {
        // Thrown from here it would reach the client as a network fault, and be retried away.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }

  serversInNetwork(id: number): SandboxServer[] {
    return [...this.servers.values()].filter(({ networks }) => networks.some((it) => it.id === id));
  }

  serversInGroup(id: number): SandboxServer[] {
    return [...this.servers.values()].filter(({ placementGroup }) => placementGroup?.id === id);
  }
}

export function store<T extends { id: number }>(collection: Map<number, T>, resource: T): T {
  collection.set(resource.id, resource);
  return resource;
}

/** Uses up one turn of the first fault that applies. */
export function takeFault<T extends { times: number }>(
  faults: Set<T>,
  applies: (fault: T) => boolean,
): T | undefined {
  for (const fault of faults) {
    if (fault.times <= 0 || !applies(fault)) continue;
    if (--fault.times <= 0) faults.delete(fault);
    return fault;
  }
  return undefined;
}
