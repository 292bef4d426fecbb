import type { KubeApi } from "../../kubernetes/api.js";
import {
  nodePath,
  NODES,
  PODS,
  readyCondition,
  type KubeObject,
  type NodeObject,
} from "../../kubernetes/objects.js";
import type { PodObject } from "../../kubernetes/pods.js";
import { follow } from "../../kubernetes/watch.js";
import { messageOf } from "../../runtime/log.js";
import { startLoop, type Scope } from "../../runtime/loop.js";
import { SECOND } from "../../units/duration.js";
import type { Machine, Machines } from "../machine.js";
import { mergePatch } from "./json.js";
import { Kubelet, needsKubelet } from "./kubelet.js";
import { MemoryClient } from "./memory-api.js";
import * as agents from "./node-agents.js";
import { registrationOf, staticRegistrationOf, type StaticNode } from "./registration.js";
import { createRetrier } from "./retrier.js";
import { bootOf, type Boot } from "./user-data.js";

interface JoinOptions extends Scope {
  ccm: agents.Ccm;
  /** From a machine's boot to its Node. Default: 1 s. */
  joinMs?: number;
  /** From a machine's stop to its Node being NotReady. Default: 5 s. */
  noticeMs?: number;
  /** How long a pod takes to end, within its grace period. Default: no time. */
  podStopMs?: number;
  /** A node's own credential, so that NodeRestriction applies. */
  apiFor?: (nodeName: string) => KubeApi;
}

interface Member {
  kubelet: Kubelet;
  /** A static node has neither. */
  machine?: Machine;
  boot?: Boot;
  serverDeleted?: boolean;
  /** Its machine now registers under another name. */
  renamed?: boolean;
}

/** How long a CCM, Talos and the CSI driver take to act. It also paces any fight between them. */
const REACTION_MS = 200;

/** Boots the sandbox's machines into a cluster, in memory or real, until the signal aborts. */
export function joinMachines(machines: Machines, api: KubeApi, options: JoinOptions): SandboxNodes {
  return new SandboxNodes(machines, api, options);
}

/** Plays the kubelets, Talos, the CCM and the CSI driver. Its methods make things go wrong. */
export class SandboxNodes {
  readonly #api: KubeApi;
  readonly #options: JoinOptions;
  readonly #later: ReturnType<typeof createRetrier>;
  /** By Node name. */
  readonly #members = new Map<string, Member>();
  /** The machines that are on, each with a mark of its present boot. */
  readonly #poweredOn = new Map<number, symbol>();
  readonly #tending = new Set<string>();
  #neverJoins: ((machine: Machine) => boolean) | undefined;
  #providerIdOf: ((machine: Machine) => string | undefined) | undefined;
  #ccmHeld = false;

  constructor(machines: Machines, api: KubeApi, options: JoinOptions) {
    this.#api = api;
    this.#options = options;
    this.#later = createRetrier(options);
    machines.onMachine((machine, change) => {
      if (change === "booted") this.#powerOn(machine);
      else this.#powerOff(machine, change === "deleted");
    });
    this.#observe(NODES, (node: NodeObject) => {
      if (this.#nextStep(node)) this.#tend(node.metadata.name);
    });
    this.#observe(PODS, (pod: PodObject) => this.#runPod(pod));
    // Nothing in memory looks at heartbeats, and they would be most of a simulation's work.
    if (api instanceof MemoryClient) return;
    startLoop(options, {
      name: "the sandbox's node heartbeat",
      intervalMs: 10 * SECOND,
      pass: async () => {
        const running = [...this.#members.values()].filter(({ kubelet }) => kubelet.running);
        await Promise.all(running.map(({ kubelet }) => kubelet.heartbeat()));
      },
    });
  }

  async addStaticNode(node: StaticNode): Promise<void> {
    const { clock, ccm } = this.#options;
    const kubelet = new Kubelet(this.#apiFor(node.name), clock, staticRegistrationOf(node, ccm));
    this.#members.set(node.name, { kubelet });
    kubelet.running = true;
    // An administrator may set labels that a node may not.
    await kubelet.start(this.#api);
  }

  /** Machines that boot from now on and pass the test register no Node. Undefined ends this. */
  neverJoin(test: ((machine: Machine) => boolean) | undefined): void {
    this.#neverJoins = test;
  }

  /** Machines that boot from now on register with this providerID, where it gives one. */
  joinAs(providerIdOf: ((machine: Machine) => string | undefined) | undefined): void {
    this.#providerIdOf = providerIdOf;
  }

  /** The kubelet stops while its server runs on. The Node is NotReady when this returns. */
  async goNotReady(nodeName: string): Promise<void> {
    const { kubelet } = this.#member(nodeName);
    kubelet.running = false;
    await kubelet.reportLost(this.#api);
  }

  /** Restarts the kubelet, unless its server is off or gone, or has taken another name. */
  async recover(nodeName: string): Promise<void> {
    const { kubelet, machine, renamed } = this.#member(nodeName);
    if (!renamed && (!machine || this.#poweredOn.has(machine.id))) await this.#start(kubelet);
  }

  /** The kubelet comes back under another name, and leaves a Node with the same providerID behind. */
  async rename(nodeName: string, hostname: string): Promise<void> {
    const member = this.#member(nodeName);
    const { machine, boot } = member;
    if (!machine || !boot || member.renamed || !this.#poweredOn.has(machine.id)) return;
    const twin = this.#memberOf(machine, { ...boot, hostname }, `hcloud://${machine.id}`);
    member.renamed = true;
    this.#stop(member);
    this.#members.set(twin.kubelet.name, twin);
    await this.#start(twin.kubelet);
  }

  /** As after a restore of etcd: each running kubelet registers again, and the others are missed. */
  async restartKubelets(): Promise<void> {
    for (const member of this.#members.values()) {
      if (!member.kubelet.running) this.#missLater(member);
      else await this.#start(member.kubelet, member.machine ? undefined : this.#api);
    }
  }

  /** The CCM does nothing until the returned function is called. */
  holdCcm(): () => void {
    this.#ccmHeld = true;
    return () => {
      this.#ccmHeld = false;
      for (const name of this.#members.keys()) this.#tend(name);
    };
  }

  #powerOn(machine: Machine): void {
    const thisBoot = Symbol();
    this.#poweredOn.set(machine.id, thisBoot);
    const member = this.#members.get(machine.name);
    const isStatic = member && !member.machine;
    const joining = isStatic ? member : this.#boot(machine);
    if (!joining) return;
    this.#later(this.#options.joinMs ?? SECOND, async () => {
      if (this.#poweredOn.get(machine.id) !== thisBoot) return;
      for (const earlier of this.#members.values()) {
        if (earlier.machine?.id === machine.id) earlier.renamed = true;
      }
      this.#members.set(joining.kubelet.name, joining);
      await this.#start(joining.kubelet);
    });
  }

  #boot(machine: Machine): Member | undefined {
    const { userData, talosVersion } = machine;
    if (talosVersion === undefined || this.#neverJoins?.(machine)) return undefined;
    try {
      const boot = bootOf(machine.name, userData, talosVersion);
      return this.#memberOf(machine, boot, this.#providerIdOf?.(machine));
    } catch (error) {
      const fields = { server: machine.name, reason: messageOf(error) };
      this.#options.log.warn(
        fields,
        "a sandbox server cannot use its user data, and will never join",
      );
      return undefined;
    }
  }

  #memberOf(machine: Machine, boot: Boot, providerID: string | undefined): Member {
    const node = registrationOf(machine, boot, providerID);
    const kubelet = new Kubelet(this.#apiFor(node.metadata.name), this.#options.clock, node);
    return { kubelet, machine, boot };
  }

  async #start(kubelet: Kubelet, creator?: KubeApi): Promise<void> {
    kubelet.running = true;
    await kubelet.start(creator);
    for (const pod of await kubelet.pods()) this.#runPod(pod);
  }

  #powerOff({ id, name }: Machine, deleted: boolean): void {
    this.#poweredOn.delete(id);
    for (const member of this.#members.values()) {
      if (member.machine ? member.machine.id !== id : member.kubelet.name !== name) continue;
      member.serverDeleted = deleted;
      this.#stop(member);
    }
  }

  #stop(member: Member): void {
    const { kubelet } = member;
    if (kubelet.running) this.#missLater(member);
    else this.#tend(kubelet.name);
    kubelet.running = false;
  }

  #missLater(member: Member): void {
    const { kubelet } = member;
    this.#later(this.#options.noticeMs ?? 5 * SECOND, async () => {
      if (this.#members.get(kubelet.name) !== member || kubelet.running) return;
      await kubelet.reportLost(this.#api);
    });
  }

  #runPod(pod: PodObject): void {
    const { clock, podStopMs = 0 } = this.#options;
    const kubelet = this.#members.get(pod.spec.nodeName ?? "")?.kubelet;
    if (!kubelet?.running || !needsKubelet(pod)) return;
    const graceMs = Date.parse(pod.metadata.deletionTimestamp ?? "") - clock.now();
    this.#later(graceMs > 0 ? Math.min(podStopMs, graceMs) : 0, async () => {
      if (kubelet.running) await kubelet.sync(pod);
    });
  }

  #tend(name: string): void {
    if (this.#tending.has(name)) return;
    this.#tending.add(name);
    this.#later(REACTION_MS, async () => {
      this.#tending.delete(name);
      await this.#nextStep(await this.#api.request<NodeObject>("GET", nodePath(name)))?.();
    });
  }

  /** One write at a time: its event brings the next. */
  #nextStep(node: NodeObject): (() => Promise<unknown>) | undefined {
    const { name, resourceVersion } = node.metadata;
    const { kubelet, machine, boot, serverDeleted } = this.#members.get(name) ?? {};
    const ccm = this.#ccmHeld ? "none" : this.#options.ccm;
    const write = (api: KubeApi, patch?: object): (() => Promise<unknown>) | undefined =>
      patch &&
      (() =>
        api.request("PATCH", nodePath(name), mergePatch(patch, { metadata: { resourceVersion } })));

    if (serverDeleted) {
      const isLost = readyCondition(node.status)?.status !== "True";
      const isKnown = /^(hcloud:\/\/\d+)?$/.test(node.spec?.providerID ?? "");
      if (ccm !== "hetzner" || !isLost || !isKnown) return undefined;
      return () => this.#api.request("DELETE", nodePath(name));
    }
    const byCcm =
      ccm === "none"
        ? undefined
        : ((machine && agents.initialise(node, ccm, machine)) ?? agents.copyBetaLabels(node));
    if (byCcm || !kubelet?.running || !machine || !boot) return write(this.#api, byCcm);
    const labelForCsi = write(kubelet.api, agents.registerCsiDriver(node, machine));
    if (labelForCsi) return () => kubelet.addCsiDriver(machine.id).then(labelForCsi);
    return write(kubelet.api, agents.applyTalosLabels(node, boot));
  }

  #observe<T extends KubeObject>(path: string, see: (object: T) => void): void {
    void follow(this.#api, this.#options, {
      path,
      keep: (object: T) => object,
      // A simulation must replay exactly.
      random: () => 0.5,
      onList: (objects) => objects.forEach(see),
      onEvent: (type, object) => {
        if (type !== "DELETED") see(object);
      },
    });
  }

  #apiFor(nodeName: string): KubeApi {
    return this.#options.apiFor?.(nodeName) ?? this.#api;
  }

  #member(nodeName: string): Member {
    const member = this.#members.get(nodeName);
    if (!member) throw new Error(`the sandbox has no node ${nodeName}`);
    return member;
  }
}
