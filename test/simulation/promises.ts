// The promises of docs/architecture.md, judged from the sandbox's own state and never the fleet's.
import { SECOND } from "../../src/units/duration.js";
import { WORKER_SECRETS } from "../support/config.js";
import { CLUSTER_UID, type World } from "../support/world.js";

const POOL = "hetzner-autoscaler/pool";
const GIB = 2 ** 30;
/** A create that was sent under an earlier config can land this much later. */
const IN_FLIGHT_MS = 45 * SECOND;

export class Promises {
  readonly broken: string[] = [];
  readonly #configs = [];
  /** A retry is not judged again: nothing can take back a delete that may already have landed. */
  readonly #deletesSent = new Set<number>();

  constructor(private readonly world: World) {
    this.noteConfig();
    world.project.onServer((server, change) => {
      if (change === "created") this.#checkCeilings(server);
    });
    world.api.onWrite(({ resource, before, after }) => {
      if (resource === "pods" && !before?.spec.nodeName && after?.spec.nodeName)
        this.#checkPlaced(after);
    });
  }

  isOurs({ labels }) {
    return labels["hetzner-autoscaler/cluster-uid"] === CLUSTER_UID;
  }

  noteConfig() {
    const { config, clock } = this.world;
    const previous = this.#configs.at(-1);
    if (previous) previous.until = clock.now();
    this.#configs.push({ config, until: Infinity });
  }

  /** Sees every request that a provider sends to Hetzner. */
  onHetznerRequest({ method, url }) {
    const server = this.world.project.server(Number(/\/servers\/(\d+)/.exec(url)?.[1]));
    if (method === "GET" || !server) return;
    this.#require(this.isOurs(server), `3: ${method} on ${server.name}, which is not ours`);
    if (method !== "DELETE" || this.#deletesSent.has(server.id)) return;
    const dead = !this.world.node(server.name)?.ready;
    const pods = this.world
      .pods()
      .filter((it) => it.spec.nodeName === server.name && !(dead && it.metadata.deletionTimestamp));
    this.#deletesSent.add(server.id);
    this.#require(pods.length === 0, `4: ${server.name} is deleted under ${pods.length} pod(s)`);
  }

  /** Sees every request that a provider sends to Kubernetes. */
  onKubeRequest(method, path) {
    if (method === "GET") return;
    this.#require(!/\/pods\/[^/]+$/.test(path), `4: ${method} ${path} is no eviction`);
    const name = /\/nodes\/([^/?]+)/.exec(path)?.[1];
    this.#require(!name?.startsWith("static-"), `3: ${method} on the static node ${name}`);
    const alive =
      method === "DELETE" && this.world.project.servers().some((it) => it.name === name);
    this.#require(!alive, `3: Node ${name} is deleted while its server exists`);
  }

  /** Within the room that CA was shown it has to work; beyond it, the refusal has to say why. */
  increase(groupId, delta, room) {
    try {
      this.world.provider.increaseSize(groupId, delta);
      this.#require(delta <= room, `1: ${groupId} grew by ${delta} with room for ${room}`);
    } catch (error) {
      this.#require(delta > room, `6: ${groupId} refused ${delta} with room for ${room}`);
      this.#require(
        /^\S+ has room for \d+ more, not \d+: .{20}/.test(error.message),
        `8: ${String(error)}`,
      );
    }
  }

  /** What CA reads must always be there, and add up. */
  checkAnswers() {
    const { provider } = this.world;
    for (const { id, minSize, maxSize, targetSize } of provider?.groups() ?? []) {
      const instances = provider.instances(id);
      const staying = instances.filter(({ state }) => state !== "deleting").length;
      const distinct = new Set(instances.map((it) => it.id)).size === instances.length;
      const sound =
        minSize <= maxSize && targetSize <= maxSize && targetSize === staying && distinct;
      this.#require(sound, `6: ${id} reads ${[minSize, targetSize, maxSize, staying].join("/")}`);
    }
  }

  checkSecrets() {
    const { logs, api, project } = this.world;
    const said = JSON.stringify([logs, api.objects("events"), api.objects("configmaps")]);
    for (const secret of [...WORKER_SECRETS, project.token.slice(0, 32)]) {
      this.#require(!said.includes(secret), `7: ${secret} was said`);
    }
  }

  #checkCeilings(created) {
    if (!this.isOurs(created)) return;
    const { project, clock, api } = this.world;
    const ours = project.servers().filter((server) => this.isOurs(server));
    const sum = (amountOf) => ours.reduce((total, server) => total + amountOf(server), 0);
    const priceOf = ({ type, location }) =>
      type.offerings.find((it) => it.location.name === location).price.monthly + 0.5;
    const names = [
      ...ours.map(({ name }) => name),
      ...api.objects("nodes").map((it) => it.metadata.name),
    ];
    const pool = created.labels[POOL];
    const used = {
      maxNodesTotal: new Set(names).size,
      serverLimit: project.servers().length,
      maxMonthlyCost: Math.round(sum(priceOf) * 100) * 1e8,
      maxCores: sum(({ cores }) => cores),
      maxMemoryBytes: sum(({ memoryGb }) => memoryGb * GIB),
      maxDiskBytes: sum(({ diskGb }) => diskGb * GIB),
      max: sum(({ labels }) => Number(labels[POOL] === pool)),
    };
    const allows = ({ config: { limits, pools, enabled } }) => {
      const ceilings = { ...limits, max: pools.find(({ name }) => name === pool)?.max ?? 0 };
      return (
        enabled &&
        Object.entries(used).every(([name, amount]) => amount <= (ceilings[name] ?? Infinity))
      );
    };
    const recent = this.#configs.filter(({ until }) => clock.now() - until <= IN_FLIGHT_MS);
    this.#require(recent.some(allows), `1: ${created.name} makes it ${JSON.stringify(used)}`);
  }

  #checkPlaced({ spec: { nodeName } }) {
    const { labels } = this.world.node(nodeName);
    const region = labels[POOL] === "placed" ? "eu" : undefined;
    const initialised = "failure-domain.beta.kubernetes.io/region" in labels;
    const placed = !region || (initialised && labels["topology.kubernetes.io/region"] === region);
    this.#require(placed, `5: a pod landed on ${nodeName} before it was placed`);
  }

  #require(holds: boolean, otherwise: string) {
    if (!holds) this.broken.push(`promise ${otherwise}`);
  }
}
