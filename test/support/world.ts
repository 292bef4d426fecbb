// The real fleet and controllers between the sandbox's project and cluster, on a virtual clock.
import { Leadership } from "../../src/app/leadership.js";
import { SANDBOX_IMAGER, seederOf } from "../../src/app/sandbox.js";
import type { Config } from "../../src/config/model.js";
import { ROLLOUT } from "../../src/disruption/status.js";
import type { Imager } from "../../src/images/imager.js";
import { createCluster } from "../../src/kubernetes/client.js";
import { nodeOf } from "../../src/kubernetes/nodes.js";
import type { Clock } from "../../src/runtime/clock.js";
import { silentLog } from "../../src/runtime/log.js";
import { memoize } from "../../src/runtime/memoize.js";
import { joinMachines } from "../../src/sandbox/cluster/join.js";
import { MemoryApi } from "../../src/sandbox/cluster/memory-api.js";
import { SandboxProject } from "../../src/sandbox/hetzner/project.js";
import { VirtualClock } from "./virtual-clock.js";
import { valueIn } from "../../src/state/store.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { configOf, workerConfig } from "./config.js";

/** Stored objects never change. */
const readNode = memoize(nodeOf);

export const CLUSTER_UID = "5f0c2a1e-0000-4000-8000-000000000001";

/** A pool in the YAML's shape. */
export function pool(overrides = {}) {
  return { name: "workers", serverType: "cx43", location: "fsn1", min: 0, max: 4, ...overrides };
}

/** Mulberry32, so that a run can be replayed. */
export function seededRandom(seed: number) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export interface WorldOptions {
  /** Files that the config names. */
  files?: Record<string, string>;
  /** Each is a Node and a server. Default: 3. */
  staticNodes?: number;
  ccm?: "hetzner" | "talos" | "none";
  /** False leaves out the snapshots, networks, firewalls and keys that the config names. */
  seedProject?: boolean;
  /** Settings of the project, such as `bootMs`. */
  project?: object;
  apiServerVersion?: string;
  seed?: number;
  /** Default: noon on 1 December 2026. */
  startAt?: number;
  imager?: Imager;
}

/** With a provider that leads and has loaded. */
export async function startWorld(document: object, options: WorldOptions = {}) {
  const world = await createWorld(document, options);
  await world.start();
  return world;
}

/** With no provider yet. `document` is in the YAML's shape, or is a loaded Config. */
export async function createWorld(document: object, options: WorldOptions = {}) {
  const world = new World(document, options);
  for (let index = 1; index <= (options.staticNodes ?? 3); index++) {
    const { id, name } = world.project.addServer({ name: `static-${index}` });
    await world.nodes.addStaticNode({ name, serverId: id, controlPlane: true, taints: [RESERVED] });
  }
  return world;
}

/** Static nodes take no pods, so that every pod of a test needs one of ours. */
const RESERVED = { key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" } as const;

const WITHOUT_CCM = {
  "worker.yaml": workerConfig({
    machine: { kubelet: { extraArgs: undefined } },
    cluster: { externalCloudProvider: undefined },
  }),
};

interface ProcessOptions {
  /** These two see each request that the process sends. */
  hetzner?: (request) => void;
  kube?: (method: string, path: string) => void;
  namespace?: string;
  /** What sets the process's timers. Default: the world's clock. */
  timers?: Pick<Clock, "after">;
  leaseMs?: number;
}

export class World {
  readonly clock: VirtualClock;
  readonly random;
  readonly project: SandboxProject;
  /** The administrator's connection. */
  readonly api: MemoryApi;
  readonly cluster;
  /** The kubelets and the CCM. */
  readonly nodes;
  readonly logs = [];
  /** What is added to the true time on the system clock of the processes' machine. */
  clockErrorMs = 0;
  /** The project whose token the processes are given. */
  tokenOf: SandboxProject;
  config: Config;
  /** The newest process. */
  process: ReturnType<World["spawn"]>;
  readonly #options: WorldOptions;
  readonly #listeners = new Set<() => void>();
  readonly #seedProject;

  constructor(document: object, options: WorldOptions) {
    const clock = (this.clock = new VirtualClock(options.startAt));
    const { ccm = "hetzner", seedProject = true, seed = 1, apiServerVersion: version } = options;
    this.#options = { ...options, files: { ...(ccm === "none" && WITHOUT_CCM), ...options.files } };
    this.random = seededRandom(seed);
    this.project = new SandboxProject({ clock, random: this.random, ...options.project });
    this.tokenOf = this.project;
    this.api = new MemoryApi({ clock, identity: CLUSTER_UID, version });
    this.cluster = createCluster(this.api, { clock, log: silentLog, namespace: "kube-system" });
    const { signal } = new AbortController();
    this.nodes = joinMachines(this.project, this.api, { clock, log: silentLog, signal, ccm });
    this.#seedProject = seedProject ? seederOf(this.project) : () => {};
    this.edit(document);
  }

  get fleet() {
    return this.process.leadership.fleet;
  }

  /** What CA's calls reach. */
  get provider() {
    return this.process.leadership.provider;
  }

  /** Replaces the config, as a reload does. */
  edit(document: object, files = this.#options.files) {
    this.config = "joinTimeoutMs" in document ? (document as Config) : configOf(document, files);
    this.#seedProject(this.config);
    for (const listener of this.#listeners) listener();
  }

  /** Starts a process, without waiting for it to lead. */
  spawn(options: ProcessOptions = {}) {
    const { namespace = "kube-system", timers = this.clock, leaseMs = MINUTE, ...spies } = options;
    const { clock, project, random, clockErrorMs: errorAtStartMs } = this;
    const kube = this.api.client();
    const state = { dead: false };
    const write = (level) => (fields, message) =>
      this.logs.push({ at: new Date(clock.now()), level, message, ...fields });
    const current = () => this.config;
    const leadership = new Leadership({
      clock: {
        now: () => clock.now() + errorAtStartMs,
        wall: () => clock.now() + this.clockErrorMs,
        after: (delayMs, callback) => timers.after(delayMs, callback),
      },
      random,
      kube: {
        request(method, path, body) {
          if (!state.dead) spies.kube?.(method, path);
          return kube.request(method, path, body);
        },
        watch: (path, options) => kube.watch(path, options),
      },
      log: {
        debug: write("debug"),
        info: write("info"),
        warn: write("warn"),
        error: write("error"),
      },
      config: {
        get current() {
          return current();
        },
        onChange: (listener) => {
          this.#listeners.add(listener);
          return () => this.#listeners.delete(listener);
        },
      },
      hetzner: {
        endpoint: project.endpoint,
        token: () => this.tokenOf.token,
        exchange: (request, signal) => {
          if (state.dead) return new Promise(() => {});
          spies.hetzner?.(request);
          const isHome = request.headers.authorization.endsWith(project.token);
          // What a killed process has sent still arrives.
          return (isHome ? project : this.tokenOf).exchange(request, unlessDead(signal, state));
        },
      },
      namespace,
      holder: "provider",
      imager: this.#options.imager ?? SANDBOX_IMAGER,
      leaseMs,
    });
    /** As `kill -9` does: nothing is finished, saved or released. */
    function kill() {
      state.dead = true;
      kube.setFault("dead");
      leadership.halt();
    }
    return (this.process = { leadership, kube, kill, isAlive: () => !state.dead });
  }

  /** Hands the processes the token of a new project, which has all that the config names. */
  useOtherProject() {
    const other = new SandboxProject({ clock: this.clock, token: "another0".repeat(8) });
    // Hetzner gives no id out twice, so the same snapshot has another one there.
    other.addSshKey("unrelated");
    seederOf(other)(this.config);
    return (this.tokenOf = other);
  }

  async start() {
    this.spawn();
    await this.until(() => this.provider);
  }

  async crashAndRestart() {
    this.process.kill();
    await this.start();
  }

  pass(durationMs: number) {
    return this.clock.advance(durationMs);
  }

  /** Lets time pass until the condition holds, and returns how long that took. */
  async until(condition: () => unknown, withinMs = 30 * MINUTE) {
    const start = this.clock.now();
    await this.pass(0);
    while (!condition()) {
      if (this.clock.now() - start >= withinMs) {
        const said = this.logs.filter(({ level }) => level !== "debug").slice(-15);
        const lines = [...said, this.rollout()].map((line) => JSON.stringify(line)).join("\n");
        throw new Error(`after ${withinMs / SECOND} s, still not: ${String(condition)}\n${lines}`);
      }
      await this.pass(SECOND);
    }
    return this.clock.now() - start;
  }

  /** Asks for servers as CA does, and waits until all of the group's are working Nodes. */
  async grow(groupId: string, count: number) {
    this.provider.increaseSize(groupId, count);
    await this.until(() => this.provider.instances(groupId).every((it) => it.state === "running"));
    await this.pass(SECOND);
  }

  /** The servers that really exist and carry a pool's label. */
  servers(poolName?: string) {
    return this.project.servers().filter(({ labels }) => inPool(labels, poolName));
  }

  /** The Nodes that really exist and carry a pool's label. */
  poolNodes(poolName?: string) {
    return this.allNodes().filter(({ labels }) => inPool(labels, poolName));
  }

  allNodes() {
    return this.api.objects("nodes").map(readNode);
  }

  node(name: string) {
    return this.allNodes().find((node) => node.name === name);
  }

  pods() {
    return this.api.objects("pods");
  }

  /** The messages of the Kubernetes Events with this reason. */
  events(reason: string) {
    return this.api
      .objects("events")
      .filter((event) => event.reason === reason)
      .map((event) => event.message ?? event.note);
  }

  rollout() {
    const ours = this.api
      .objects("configmaps")
      .find((it) => it.metadata.namespace === "kube-system");
    return valueIn(ours?.data ?? {}, ROLLOUT);
  }
}

function inPool(labels, poolName) {
  const actual = labels["hetzner-autoscaler/pool"];
  return actual !== undefined && actual === (poolName ?? actual);
}

function unlessDead(signal: AbortSignal, state: { dead: boolean }) {
  const followed = new AbortController();
  signal.addEventListener("abort", () => state.dead || followed.abort(signal.reason));
  return followed.signal;
}
