import { openProjectReadOnly } from "../app/clients.js";
import { seederOf } from "../app/sandbox.js";
import type { Config, Pool } from "../config/model.js";
import { detailsOfOrder, detailsOfServer, type Instance } from "../fleet/instance.js";
import { roomOf, usageOf, type Neighbours } from "../fleet/room.js";
import { serverFactsOf } from "../fleet/server-labels.js";
import type { HetznerApi } from "../hetzner/api.js";
import { unless } from "../kubernetes/api.js";
import type { Cluster } from "../kubernetes/cluster.js";
import type { Room } from "../model/limits.js";
import { CLUSTER_UID_LABEL, ZONE_LABEL } from "../model/names.js";
import { byChoice, type NodeGroup } from "../model/node-group.js";
import type { Node, NodeShape } from "../model/node.js";
import { entryOf } from "../model/stored.js";
import { loadCatalog, type Catalog } from "../offerings/catalog.js";
import { groupIdOf, resolveOfferings, type Offering } from "../offerings/offering.js";
import { CAPACITIES } from "../offerings/offerings.js";
import { nodeOfServer } from "../operations/node-of-server.js";
import { systemClock as clock } from "../runtime/clock.js";
import { progress } from "../runtime/log.js";
import { SandboxProject } from "../sandbox/hetzner/project.js";
import type { ExpanderSettings, Option } from "../scheduling/expanders.js";
import type { Market } from "../scheduling/plan.js";
import { valueIn } from "../state/store.js";

interface MarketSource {
  config: Config;
  sandbox: boolean | undefined;
  /** Without a cluster, the only nodes that count are our own servers. */
  live: { cluster: Cluster; nodes: readonly Node[] } | undefined;
  requiredTags: readonly string[];
}

interface Reading {
  config: Config;
  sandbox: boolean;
  catalog: Catalog;
  offerings: readonly Offering[];
  neighbours: Neighbours;
  /** Our servers that have no Node yet. */
  coming: readonly NodeShape[];
}

type Holding = Pick<Instance, "pool" | "footprint" | "networkId">;

/** The offers that the provider would make now, from one reading. Nothing is ever written. */
export class DryRunMarket implements Market {
  /** By node group: what the provider would buy for the pools' min before anything else. */
  readonly minimums = new Map<string, number>();
  readonly #holdings: Holding[];
  /** Those of the minimums that no purchase has used yet. */
  readonly #unused = new Map<string, Holding[]>();
  readonly #nodesBySite = new Map<string, number>();

  private constructor(
    readonly reading: Reading,
    holdings: Holding[],
    nodes: readonly NodeShape[],
  ) {
    this.#holdings = holdings;
    for (const node of nodes) this.#countAtSite(node, 1);
    for (const pool of reading.config.pools) this.#keepMinimum(pool);
  }

  static async read(source: MarketSource): Promise<DryRunMarket> {
    const { config, live } = source;
    const { hetzner, sandbox } = hetznerOf(source);
    const [catalog, servers, uid, store] = await Promise.all([
      loadCatalog(hetzner, config),
      hetzner.listServers(),
      live?.cluster.identity(),
      // Whoever may not read the provider's notes gets estimated capacities.
      live && unless([403], live.cluster.readState()),
    ]);
    const now = clock.now();
    const capacities = valueIn(store ?? {}, CAPACITIES);
    const offerings = resolveOfferings({
      config,
      catalog,
      now,
      requiredTags: new Set(config.geass.enabled ? source.requiredTags : []),
      capacityOf: (serverType) => entryOf(capacities, serverType),
    });

    const ours = servers.flatMap((server) => {
      const owner = { cluster: config.cluster, uid: uid ?? server.labels[CLUSTER_UID_LABEL] ?? "" };
      const facts = serverFactsOf(owner, server);
      if (!facts) return [];
      return { server, pool: facts.pool, ...detailsOfServer(server, facts, { catalog, now }) };
    });
    const nodes = live?.nodes ?? [];
    const nodeless = ours.filter(({ server }) => !nodeOfServer(server, nodes));
    const coming = nodeless.flatMap((held) => {
      const pool = config.pools.find(({ name }) => name === held.pool);
      return offerings.find(({ id }) => id === groupIdOf(held.pool, pool, held))?.template ?? [];
    });
    const neighbours = {
      nodes: nodes.length - (ours.length - nodeless.length),
      servers: servers.filter((server) => !ours.some((held) => held.server === server)),
      slots: new Set<string>(),
    };
    const reading = { config, sandbox, catalog, offerings, neighbours, coming };
    return new DryRunMarket(reading, ours, [...nodes, ...coming]);
  }

  groups(): NodeGroup[] {
    return this.reading.offerings.map((it) => ({ ...it, room: this.#roomOf(it, it.id) }));
  }

  /** A tie goes to the first option, so that the same question gets the same answer. */
  expander(): ExpanderSettings {
    return { chain: this.reading.config.expander, nodesBySite: this.#nodesBySite, random: () => 0 };
  }

  buy({ group, nodeCount }: Option): void {
    const offering = this.reading.offerings.find(({ id }) => id === group.id);
    if (!offering) throw new Error(`${group.id} is not for sale`);
    const used = this.#unused.get(group.id)?.splice(0, nodeCount) ?? [];
    this.#holdings.push(...used, ...this.#order(offering, nodeCount - used.length));
  }

  /** In the provider's order: pool by pool, and in each as the expander ranks its groups. */
  #keepMinimum({ name, min }: Pool): void {
    let lacking = min - this.#holdings.filter(({ pool }) => pool === name).length;
    const offerings = this.reading.offerings.filter(({ pool }) => pool === name).toSorted(byChoice);
    for (const offering of offerings) {
      const count = Math.min(lacking, this.#roomOf(offering).count);
      if (count <= 0) continue;
      this.minimums.set(offering.id, count);
      this.#unused.set(offering.id, this.#order(offering, count));
      lacking -= count;
    }
  }

  /** Servers for a min take room from every group but `usedBy`, whose pods would run on them. */
  #roomOf(offering: Offering, usedBy?: string): Room {
    const { config, neighbours } = this.reading;
    const kept = [...this.#unused].flatMap(([id, holdings]) => (id === usedBy ? [] : holdings));
    return roomOf(offering, config.limits, usageOf([...this.#holdings, ...kept], neighbours));
  }

  #order(offering: Offering, count: number): Holding[] {
    const { id, pool, launchSpec, template } = offering;
    if (!launchSpec || !template) throw new Error(`${id} is not for sale`);
    this.#countAtSite(template, count);
    const holding = { pool, ...detailsOfOrder(offering, launchSpec) };
    return Array.from({ length: count }, () => holding);
  }

  #countAtSite({ labels: { [ZONE_LABEL]: site } }: NodeShape, count: number): void {
    if (site !== undefined) this.#nodesBySite.set(site, (this.#nodesBySite.get(site) ?? 0) + count);
  }
}

function hetznerOf({ config, sandbox }: MarketSource): { hetzner: HetznerApi; sandbox: boolean } {
  const { env } = process;
  if (!sandbox && (env.HCLOUD_TOKEN?.trim() || env.HCLOUD_TOKEN_FILE?.trim())) {
    return { hetzner: openProjectReadOnly(), sandbox: false };
  }
  const because = sandbox ? "Using" : "HCLOUD_TOKEN is not set, so using";
  progress(`${because} the sandbox: an empty project, with prices that may not be today's.`);
  const project = new SandboxProject({ clock });
  seederOf(project)(config);
  const { endpoint, exchange, token } = project;
  const hetzner = openProjectReadOnly({ endpoint, exchange, token: () => token });
  return { hetzner, sandbox: true };
}
