import type { Labels } from "../model/node.js";
import type {
  Action,
  Firewall,
  Image,
  Labelled,
  Network,
  PlacementGroup,
  Pricing,
  Server,
  ServerRequest,
  ServerType,
} from "./resources.js";

/** Both run before each attempt, in this order, once it has no more to wait for. What they throw ends the call. */
interface Guard {
  reread?: () => Promise<void>;
  beforeAttempt?: () => void;
}

/**
 * The Hetzner Cloud API (https://docs.hetzner.cloud/reference/cloud). Every call has a deadline,
 * waits for the request budget, retries transient faults a few times and then throws a
 * HetznerError. Lists are whole, and deleting what is gone succeeds.
 */
export interface HetznerApi {
  /** Rises with each change of the token, also back to an earlier one. */
  tokenRevision(): number;
  /**
   * Hetzner's time minus ours, by the `Date` header of the latest answer that had one. The header
   * counts whole seconds, so this errs low by up to a second.
   */
  clockOffsetMs(): number | undefined;
  /** When the first request was sent that no answer has followed. A server error is no answer. */
  unansweredSince(): number | undefined;

  /** We assume that a list can lag or tear, so confirm with getServer that a missing server is gone. */
  listServers(): Promise<Server[]>;
  getServer(id: number): Promise<Server | undefined>;
  findServer(name: string): Promise<Server | undefined>;
  /**
   * After a lost reply it finds the server by name, and returns it with its actions so far if it
   * carries the request's labels. So one request never makes two servers.
   *
   * `beforeAttempt` runs right before each POST. What it throws ends the call, as a HetznerError
   * with `outcomeUnknown` if an earlier attempt was unclear.
   */
  createServer(
    request: ServerRequest,
    options?: { beforeAttempt?: () => void },
  ): Promise<{ server: Server; actions: Action[] }>;
  deleteServer(id: number, guard?: Guard): Promise<void>;
  /** Replaces the whole label map. */
  relabelServer(id: number, labels: Labels): Promise<void>;
  /** Undefined when the server is attached already. */
  attachToNetwork(id: number, networkId: number, ipRange?: string): Promise<Action | undefined>;
  powerOn(id: number): Promise<Action>;
  powerOff(id: number, guard?: Guard): Promise<Action>;
  /** Overwrites its disk. It makes one attempt, since a second would overwrite it again. */
  rebuildServer(id: number, imageId: number, userData: string): Promise<Action>;
  enableRescue(id: number, sshKeyId: number): Promise<Action>;
  listServerActions(id: number): Promise<Action[]>;
  /**
   * Resolves when all have succeeded, and throws a HetznerError for the first that fails. All
   * callers share one poller, which outlasts outages: only the signal ends a wait early.
   */
  waitForActions(actions: readonly Action[], signal: AbortSignal): Promise<void>;

  listServerTypes(): Promise<ServerType[]>;
  getPricing(): Promise<Pricing>;
  listImages(types: readonly ("snapshot" | "system" | "app")[]): Promise<Image[]>;
  createSnapshot(
    serverId: number,
    snapshot: { description: string; labels: Labels },
  ): Promise<{ image: Image; action: Action }>;
  deleteImage(id: number): Promise<void>;
  listNetworks(): Promise<Network[]>;
  listFirewalls(): Promise<Firewall[]>;
  listSshKeys(): Promise<Labelled[]>;
  createSshKey(key: { name: string; publicKey: string; labels: Labels }): Promise<Labelled>;
  deleteSshKey(id: number): Promise<void>;
  listPlacementGroups(): Promise<PlacementGroup[]>;
  /** Like createServer, it is safe to repeat. */
  createPlacementGroup(name: string, labels: Labels): Promise<PlacementGroup>;
  deletePlacementGroup(id: number): Promise<void>;
}
