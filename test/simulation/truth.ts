// What really is, from the sandbox's own state and never the fleet's.
import { fullCatalogue } from "../../src/sandbox/hetzner/catalogue.js";
import { CLUSTER_UID, type World } from "../support/world.js";

export const POOL = "hetzner-autoscaler/pool";
const CATALOGUE = fullCatalogue();

export class Truth {
  /** Our servers as they were bought, whatever their labels say since. */
  readonly #bought = new Map<number, { name: string; pool: string; createdAt: number }>();
  readonly #hostnames = new Map<number, string>();
  readonly #lowestPrices = new Map<string, number>();

  constructor(private readonly world: World) {
    world.project.onMachine(({ id }, change) => change === "booted" && this.#hostnames.delete(id));
    world.project.onServer(({ id, name, labels, createdAt }, change) => {
      const isOurs = labels["hetzner-autoscaler/cluster-uid"] === CLUSTER_UID;
      if (change === "created" && isOurs)
        this.#bought.set(id, { name, pool: labels[POOL], createdAt });
    });
  }

  poolBoughtFor({ id }): string | undefined {
    return this.#bought.get(id)?.pool;
  }

  createdAt(serverName: string): number | undefined {
    return [...this.#bought.values()].find(({ name }) => name === serverName)?.createdAt;
  }

  /** A month, with the IPv4 address. */
  lowestPriceOf(serverType: string, location: string): number {
    const ipv4 = 0.5;
    const lowest = this.#lowestPrices.get(`${serverType}/${location}`);
    return (lowest ?? listPriceOf(serverType, location).monthly) + ipv4;
  }

  setPrice(serverType: string, location: string, factor: number) {
    const list = listPriceOf(serverType, location);
    const price = {
      hourly: +(list.hourly * factor).toFixed(4),
      monthly: +(list.monthly * factor).toFixed(2),
    };
    const key = `${serverType}/${location}`;
    this.#lowestPrices.set(
      key,
      Math.min(price.monthly, this.#lowestPrices.get(key) ?? list.monthly),
    );
    this.world.project.setPrice(serverType, location, price);
  }

  ourServers() {
    return this.world.project.servers().filter(({ id }) => this.#bought.has(id));
  }

  /** Two, if its kubelet has come back under another name. */
  nodesOf(server) {
    return this.world.allNodes().filter((node) => runsOn(node, server));
  }

  serverOf(node) {
    return this.world.project.servers().find((server) => runsOn(node, server));
  }

  /** Its kubelet has moved on to another Node, so nothing runs here any more. */
  isStaleTwin(node) {
    const server = this.serverOf(node);
    return server !== undefined && node.name !== (this.#hostnames.get(server.id) ?? server.name);
  }

  /** Until the server boots again. */
  async renameKubelet(node) {
    const hostname = `${node.name}-twin`;
    this.#hostnames.set(this.serverOf(node).id, hostname);
    await this.world.nodes.rename(node.name, hostname);
  }
}

/** It may be off or without a Node, and stays so if its rebuild has failed. */
export function isKeptForRebuild({ labels }) {
  return "hetzner-autoscaler/rebuild" in labels;
}

function listPriceOf(serverType: string, location: string) {
  const { offerings } = CATALOGUE.find(({ name }) => name === serverType);
  return offerings.find((it) => it.location.name === location).price;
}

function runsOn({ name, providerID }, server) {
  return providerID ? providerID === `hcloud://${server.id}` : name === server.name;
}
