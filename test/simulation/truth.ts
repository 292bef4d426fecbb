// What really is, from the sandbox's own state and never the fleet's.
import { CLUSTER_UID, type World } from "../support/world.js";

export const POOL = "hetzner-autoscaler/pool";

export class Truth {
  /** Our servers as they were bought, whatever their labels say since. */
  readonly #bought = new Map<number, { name: string; pool: string; createdAt: number }>();

  constructor(private readonly world: World) {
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
    const isLater = (other) => other.name.length > node.name.length;
    return server !== undefined && this.nodesOf(server).some(isLater);
  }
}

/** A twin's name is always the longer one. */
export const twinNameOf = (nodeName: string) => `${nodeName}-twin`;

function runsOn({ name, providerID }, server) {
  return providerID ? providerID === `hcloud://${server.id}` : name === server.name;
}
