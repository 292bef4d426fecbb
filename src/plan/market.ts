import { openProjectReadOnly } from "../app/clients.js";
import { seederOf } from "../app/sandbox.js";
import type { Config } from "../config/model.js";
import { snapshotOf, takeReadings } from "../fleet/readings.js";
import { usageWith, type Usage } from "../fleet/room.js";
import { nodesBySite, roomAt, type Snapshot } from "../fleet/snapshot.js";
import { allowancesOf } from "../fleet/supply.js";
import type { HetznerApi } from "../hetzner/api.js";
import type { Cluster } from "../kubernetes/cluster.js";
import { ZONE_LABEL } from "../model/names.js";
import type { NodeGroup } from "../model/node-group.js";
import type { Labels, NodeShape } from "../model/node.js";
import { NEEDS } from "../offerings/learned.js";
import { planMinimums } from "../provisioning/minimums.js";
import { systemClock as clock } from "../runtime/clock.js";
import { progress } from "../runtime/log.js";
import { SandboxProject } from "../sandbox/hetzner/project.js";
import type { Allowance } from "../scheduling/cheapest-plan.js";
import type { ExpanderSettings, Option } from "../scheduling/expanders.js";
import type { Market } from "../scheduling/plan.js";
import { valueIn } from "../state/store.js";

interface MarketSource {
  config: Config;
  /** Default: only if there is no token. */
  sandbox?: boolean;
  /** Without a cluster, the only nodes that count are our own servers. */
  cluster?: Cluster;
  /** Default: those that the provider has stored. */
  requiredTags?: readonly string[];
}

interface Reading extends Snapshot {
  sandbox: boolean;
  /** Our servers that have no Node yet. */
  coming: readonly NodeShape[];
  /** The data of the provider's ConfigMap. */
  stored: Labels;
}

/** The groups that the provider would offer now, from one Snapshot. Nothing is ever written. */
export class DryRunMarket implements Market {
  /** By node group: what the provider would buy for the pools' min before anything else. */
  readonly minimums = new Map<string, number>();
  /** Those of the minimums that no purchase has used yet. */
  readonly #unused = new Map<string, number>();
  readonly #nodesBySite: Map<string, number>;
  #usage: Usage;

  constructor(readonly reading: Reading) {
    this.#usage = reading.usage;
    this.#nodesBySite = nodesBySite(reading);
    for (const { group, count } of planMinimums(reading)) {
      this.minimums.set(group.id, count);
      this.#unused.set(group.id, count);
      this.#order(group.id, count);
    }
  }

  static async read(source: MarketSource): Promise<DryRunMarket> {
    const { config, cluster } = source;
    const { hetzner, sandbox } = hetznerOf(source);
    const readings = await takeReadings(config, { hetzner, cluster, clock });
    const stored = valueIn(readings.stored, NEEDS);
    const requiredTags = config.geass.enabled ? (source.requiredTags ?? stored.requiredTags) : [];
    const needs = JSON.stringify({ ...stored, requiredTags });
    const snapshot = snapshotOf({
      ...readings,
      stored: { ...readings.stored, [NEEDS.key]: needs },
    });
    const coming = [...snapshot.groups.values()].flatMap(({ members, template }) =>
      members.flatMap(({ node }) => (!node && template) || []),
    );
    return new DryRunMarket({ ...snapshot, sandbox, coming, stored: readings.stored });
  }

  /** Servers for a min take room from every group but their own, whose pods would run on them. */
  groups(): NodeGroup[] {
    const listed = [...this.reading.groups.values()].filter(({ offering }) => offering);
    return listed.map((group) => {
      const unused = this.#unused.get(group.id);
      const usage = unused ? usageWith(this.#usage, group.offering, -unused) : this.#usage;
      return { ...group, room: roomAt(this.reading, group, usage) };
    });
  }

  /** A tie goes to the first option, so that the same question gets the same answer. */
  expander(): ExpanderSettings {
    return { chain: this.reading.config.expander, nodesBySite: this.#nodesBySite, random: () => 0 };
  }

  allowances(): Allowance[] {
    const without = (usage: Usage, [id, count]: [string, number]): Usage =>
      usageWith(usage, this.reading.groups.get(id)?.offering, -count);
    return allowancesOf(this.reading, [...this.#unused].reduce(without, this.#usage));
  }

  buy({ group: { id }, nodeCount }: Option): void {
    const unused = this.#unused.get(id) ?? 0;
    this.#unused.set(id, Math.max(0, unused - nodeCount));
    this.#order(id, Math.max(0, nodeCount - unused));
  }

  #order(groupId: string, count: number): void {
    const { offering, template } = this.reading.groups.get(groupId) ?? {};
    const site = template?.labels[ZONE_LABEL];
    this.#usage = usageWith(this.#usage, offering, count);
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
