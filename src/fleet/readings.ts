// From what Hetzner and the cluster show to instances, for the leader and for one-off commands alike.
import type { Config } from "../config/model.js";
import type { HetznerApi } from "../hetzner/api.js";
import type { Server } from "../hetzner/resources.js";
import { unless } from "../kubernetes/api.js";
import type { Cluster } from "../kubernetes/cluster.js";
import { CLUSTER_LABEL, CLUSTER_UID_LABEL, NODE_GROUP_LABEL, POOL_LABEL } from "../model/names.js";
import { indexServers, matchNodes } from "../model/node-match.js";
import type { Labels, Node } from "../model/node.js";
import type { Owner } from "../model/server.js";
import { entryOf } from "../model/stored.js";
import { loadCatalog, type Catalog } from "../offerings/catalog.js";
import { resolveOfferings } from "../offerings/offering.js";
import type { Clock } from "../runtime/clock.js";
import { stateIn } from "../state/store.js";
import type { Money } from "../units/money.js";
import { storedSpendOf } from "./billing.js";
import { detailsOfServer, INTENTS, type Instance } from "./instance.js";
import { hasJoined } from "./member.js";
import { isOwnedBy, serverFactsOf } from "./server-labels.js";
import { buildSnapshot, type Snapshot, type SnapshotSource } from "./snapshot.js";

export type FoundInstance = Instance & { server: Server };

type Known = Pick<SnapshotSource, "at" | "owner" | "catalog" | "nodes" | "state" | "instances">;

/** Tells our servers from the project's others. */
export function sortServers(
  servers: readonly Server[],
  { at, owner, catalog, nodes, state, instances }: Known,
): { ours: FoundInstance[]; others: Server[] } {
  const named = servers.map((server) => ({ name: server.name, server }));
  const matches = matchNodes(indexServers(named), nodes.values());
  const { withId } = indexServers(instances);
  const [ours, others] = [[] as FoundInstance[], [] as Server[]];
  for (const each of named) {
    const { name, server } = each;
    const [node] = matches.get(each) ?? [];
    const labelled = serverFactsOf(owner, server);
    const pool = labelled?.pool ?? formerPoolOf(server, { owner, node, known: withId(server.id) });
    if (pool === undefined) {
      others.push(server);
      continue;
    }
    const facts = labelled ?? { pool, record: {}, price: undefined };
    const intent = labelled && entryOf(state.get(INTENTS), name);
    ours.push({
      ...facts,
      ...detailsOfServer(server, facts, catalog, at),
      name,
      server,
      placementGroup: server.placementGroup,
      phase: !labelled ? "unlabelled" : intent?.removal ? "deleting" : "made",
      removal: intent?.removal,
      claimed: intent?.claimed ?? labelled?.claimed ?? true,
      joined: node !== undefined && (!labelled || hasJoined(node)),
    });
  }
  return { ours, others };
}

/** A server whose labels were edited by hand stays in its pool while its Node is ours, or is to come. */
function formerPoolOf(
  server: Server,
  { owner, node, known }: { owner: Owner; node: Node | undefined; known: Instance | undefined },
): string | undefined {
  if (node?.labels[CLUSTER_LABEL] === owner.cluster) return node.labels[POOL_LABEL];
  if (known && !known.joined) return known.pool;
  return isOwnedBy(owner, server) ? server.labels[NODE_GROUP_LABEL] : undefined;
}

export interface Readings {
  at: number;
  config: Config;
  catalog: Catalog;
  servers: readonly Server[];
  /** The UID of kube-system. Without a cluster, any server under the config's name counts as ours. */
  uid: string | undefined;
  nodes: readonly Node[];
  /** The data of the provider's ConfigMap. */
  stored: Labels;
}

/** The Snapshot that a leader would start from. */
export function snapshotOf({ servers, uid, stored, ...readings }: Readings): Snapshot {
  const { cluster } = readings.config;
  const namesake = servers.find(({ labels }) => labels[CLUSTER_LABEL] === cluster);
  const owner = { cluster, uid: uid ?? namesake?.labels[CLUSTER_UID_LABEL] ?? "" };
  const nodes = new Map(readings.nodes.map((node) => [node.name, node]));
  const known = { ...readings, owner, nodes, state: stateIn(stored), instances: [] };
  const { ours: instances, others } = sortServers(servers, known);
  const quiet = { slots: [], failures: [], refusals: [], standstill: undefined };
  const spent = (): Money => storedSpendOf(known.state, instances, known.at);
  const offerings = resolveOfferings({ ...known, now: known.at });
  return buildSnapshot({ ...known, ...quiet, instances, others, offerings, spent });
}

/** Sends only reads. Whoever may not read the provider's ConfigMap goes without what it has learned. */
export async function takeReadings(
  config: Config,
  { hetzner, cluster, clock }: { hetzner: HetznerApi; cluster: Cluster | undefined; clock: Clock },
): Promise<Readings> {
  const [catalog, servers, uid, nodes = [], stored = {}] = await Promise.all([
    loadCatalog(hetzner, config),
    hetzner.listServers(),
    cluster?.identity(),
    cluster?.listNodes(),
    cluster && unless([403], cluster.readState()),
  ]);
  return { at: clock.now(), config, catalog, servers, uid, nodes, stored };
}
