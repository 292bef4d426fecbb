import type { HttpExchange } from "../../hetzner/exchange.js";
import type { Clock } from "../../runtime/clock.js";
import type { Machines } from "../machine.js";
import type { Offering, Price } from "./catalogue.js";
import { Gateway, type LoggedRequest, type Mishap, type RequestMatch } from "./gateway.js";
import { boot, halt, removeServer } from "./lifecycle.js";
import { found } from "./refusal.js";
import { ROUTES } from "./routes.js";
import {
  seedServer,
  seedSnapshot,
  seedSystemImages,
  typeNamed,
  type ServerSeed,
  type SnapshotSeed,
} from "./seeds.js";
import {
  ProjectState,
  store,
  type ActionFault,
  type Labels,
  type Resource,
  type SandboxFirewall,
  type SandboxImage,
  type SandboxNetwork,
  type SandboxServer,
  type SandboxSshKey,
  type Settings,
} from "./state.js";

export interface ProjectOptions extends Partial<Settings> {
  clock: Clock;
  random?: () => number;
  token?: string;
}

/** Ends a fault. */
type Lift = () => void;

type MishapOf<Kind> = RequestMatch & Omit<Extract<Mishap, { kind: Kind }>, "kind">;

const DEFAULT_TOKEN = "sandbox0".repeat(8);

/** A simulated Hetzner Cloud project: its API, and the means to fill it, watch it and break it. */
export class SandboxProject implements Machines {
  /** For a client that is given `exchange`. Nothing listens there. */
  readonly endpoint = "http://127.0.0.1:1/v1";
  readonly exchange: HttpExchange = (request, signal) => this.#gateway.exchange(request, signal);
  readonly #state: ProjectState;
  readonly #gateway: Gateway;

  constructor({ clock, random = Math.random, token = DEFAULT_TOKEN, ...settings }: ProjectOptions) {
    this.#state = new ProjectState(clock, random);
    this.#gateway = new Gateway(this.#state, token);
    this.configure(settings);
    seedSystemImages(this.#state);
  }

  get token(): string {
    return this.#gateway.token;
  }

  set token(token: string) {
    this.#gateway.token = token;
  }

  /** Boot time, latency, quotas, stale lists and more. What is left out stays as it is. */
  configure(settings: Partial<Settings>): void {
    const given = Object.entries<unknown>(settings).filter(([, value]) => value !== undefined);
    Object.assign(this.#state.settings, Object.fromEntries(given));
  }

  /** Drops the work in progress, whose timers would keep the process alive. */
  stop(): void {
    this.#state.cancelTimers();
  }

  // Filling it

  /** By default a running cx23 in fsn1 with no labels. It boots only if it has user data. */
  addServer(seed: ServerSeed = {}): SandboxServer {
    return seedServer(this.#state, seed);
  }

  /** By default an amd64 Talos snapshot of 40 GB, labelled `os=talos`. */
  addSnapshot(seed: SnapshotSeed = {}): SandboxImage {
    return seedSnapshot(this.#state, seed);
  }

  addNetwork(name: string, seed: Partial<Omit<SandboxNetwork, "name">> = {}): SandboxNetwork {
    const defaults = {
      ipRange: "10.0.0.0/16",
      networkZone: "eu-central",
      subnets: ["10.0.1.0/24"],
    };
    return store(this.#state.networks, { ...this.#state.newResource(name), ...defaults, ...seed });
  }

  addFirewall(name: string, labels?: Labels, seed: Partial<SandboxFirewall> = {}): Resource {
    return store(this.#state.firewalls, { ...this.#state.newResource(name, labels), ...seed });
  }

  addSshKey(name: string, labels?: Labels): SandboxSshKey {
    const key = { ...this.#state.newResource(name, labels), publicKey: `ssh-ed25519 AAAA ${name}` };
    return store(this.#state.sshKeys, key);
  }

  addPlacementGroup(name: string, labels?: Labels): Resource {
    return store(this.#state.placementGroups, this.#state.newResource(name, labels));
  }

  // Watching it

  servers(): SandboxServer[] {
    return [...this.#state.servers.values()];
  }

  server(id: number): SandboxServer | undefined {
    return this.#state.servers.get(id);
  }

  snapshots(): SandboxImage[] {
    return [...this.#state.images.values()].filter(({ type }) => type === "snapshot");
  }

  sshKeys(): SandboxSshKey[] {
    return [...this.#state.sshKeys.values()];
  }

  placementGroups(): Resource[] {
    return [...this.#state.placementGroups.values()];
  }

  /** The last 20,000 requests, or those of them to one route, such as `POST /servers`. */
  requests(route?: string): LoggedRequest[] {
    checkRoute(route);
    return this.#gateway.requests.filter((request) => request.route === (route ?? request.route));
  }

  forgetRequests(): void {
    this.#gateway.requests.length = 0;
  }

  /** Called at the instant of the change. What the listener throws is an uncaught error. */
  onServer(listener: (server: SandboxServer, change: "created" | "deleted") => void): void {
    this.#state.listeners.push((server, change) => {
      if (change === "created" || change === "deleted") listener(server, change);
    });
  }

  onMachine(listener: Parameters<Machines["onMachine"]>[0]): void {
    this.#state.listeners.push((server, change) => {
      if (change !== "created") listener(server, change);
    });
  }

  // Changing the offer

  /** How many more creates succeed: 0 is sold out, Infinity the default. The flag stays as it is. */
  setStock(serverType: string, location: string, stock: number): void {
    this.#offering(serverType, location).stock = stock;
  }

  /** What the catalogue says about the stock, which stays as it is. */
  setStockFlag(serverType: string, location: string, available: boolean): void {
    this.#offering(serverType, location).flaggedAvailable = available;
  }

  setPrice(serverType: string, location: string, price: Price | undefined): void {
    this.#offering(serverType, location).price = price && { ...price };
  }

  deprecateType(serverType: string, location: string, unavailableAfter: number): void {
    const announcedAt = this.#state.clock.now();
    this.#offering(serverType, location).deprecation = { announcedAt, unavailableAfter };
  }

  retireType(serverType: string): void {
    typeNamed(this.#state, serverType).retired = true;
  }

  /** `limit` is per hour, and `remaining` starts at it. */
  setRateLimit({ limit, remaining }: { limit?: number; remaining?: number }): void {
    this.#gateway.rateLimit.set(limit, remaining);
  }

  // Breaking requests

  failRequests(fault: MishapOf<"error">): Lift {
    return this.#inject({ ...fault, kind: "error" });
  }

  /** The request takes effect, and the connection is reset or, with `hang`, falls silent. */
  loseReplies(fault: MishapOf<"lost reply">): Lift {
    return this.#inject({ ...fault, kind: "lost reply" });
  }

  /** The request is answered with a 504, and takes effect `delayMs` later. */
  delayEffects(fault: MishapOf<"late">): Lift {
    return this.#inject({ ...fault, kind: "late" });
  }

  /** A page of servers lacks one of its entries. */
  tearPages(fault: RequestMatch = {}): Lift {
    return this.#inject({ route: "GET /servers", ...fault, kind: "torn page" });
  }

  /** Lists leave a live server out, with nothing to show for it. */
  hideServer(id: number): Lift {
    return hold(this.#state.hiddenServerIds, id);
  }

  // Breaking servers

  failActions(fault: Partial<ActionFault> & { command: string }): Lift {
    const error = { code: "action_failed", message: "the action failed" };
    return hold(this.#state.actionFaults, { times: 1, error, ...fault });
  }

  /** The action runs for ever, and so do those that follow from it. */
  stallActions({ command, times = 1 }: { command: string; times?: number }): Lift {
    return hold(this.#state.actionFaults, { command, times });
  }

  lockServer(id: number, durationMs: number): void {
    this.#server(id).lockedUntil = this.#state.clock.now() + durationMs;
  }

  setPower(id: number, power: "on" | "off"): void {
    (power === "on" ? boot : halt)(this.#state, this.#server(id));
  }

  /** Deletes a server or any other resource, as its owner might by hand. */
  remove(id: number): void {
    const { servers, images, networks, firewalls, sshKeys, placementGroups } = this.#state;
    const server = servers.get(id);
    if (server) removeServer(this.#state, server);
    for (const all of [images, networks, firewalls, sshKeys, placementGroups]) all.delete(id);
  }

  #inject(fault: RequestMatch & Mishap): Lift {
    checkRoute(fault.route);
    return hold(this.#gateway.faults, { ...fault, times: fault.times ?? 1 });
  }

  #server(id: number): SandboxServer {
    return found(this.server(id), `server ${id}`);
  }

  #offering(serverType: string, location: string): Offering {
    const { offerings } = typeNamed(this.#state, serverType);
    const offering = offerings.find((it) => it.location.name === location);
    return found(offering, `${serverType} in ${location}`);
  }
}

function hold<T>(all: Set<T>, item: T): Lift {
  all.add(item);
  return () => void all.delete(item);
}

/** A misspelt route would match nothing, and so let a test pass that checks nothing. */
function checkRoute(route: string | undefined): void {
  if (route !== undefined) found(ROUTES[route], `route ${route}`);
}
