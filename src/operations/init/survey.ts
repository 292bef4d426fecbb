import type { HetznerApi } from "../../hetzner/api.js";
import type { Server } from "../../hetzner/resources.js";
import type { KubeApi } from "../../kubernetes/api.js";
import type { Cluster } from "../../kubernetes/cluster.js";
import { listDaemonSets } from "../../kubernetes/daemon-sets.js";
import { serverIdOf } from "../../model/ids.js";
import { CONTROL_PLANE_LABEL, NODE_GROUP_LABEL, UNINITIALIZED_TAINT } from "../../model/names.js";
import type { Node } from "../../model/node.js";
import { loadCatalog, type Catalog } from "../../offerings/catalog.js";
import { whyReserved } from "../../talos/labels.js";
import { groupBy } from "../../units/group-by.js";
import { findInTreeAutoscaler, type InTreeAutoscaler } from "./in-tree.js";

const CILIUM_TAINT = "node.cilium.io/agent-not-ready";

/** What `init` has read of the project and the cluster. */
export interface Survey {
  catalog: Catalog;
  /** The cluster's Nodes, each with its server if the project has it. */
  members: readonly SurveyedNode[];
  /** Those that new nodes should resemble: the autoscaled ones, else the workers, else all. */
  models: readonly SurveyedNode[];
  startupTaints: readonly string[];
  inTree: InTreeAutoscaler | undefined;
  now: number;
}

export interface SurveyedNode {
  node: Node;
  server: Server | undefined;
}

export async function survey(
  hetzner: HetznerApi,
  { kube, cluster }: { kube: KubeApi; cluster: Cluster },
  now: number,
): Promise<Survey> {
  const [catalog, servers, nodes, daemons = [], inTree] = await Promise.all([
    loadCatalog(hetzner, { pools: [] }),
    hetzner.listServers(),
    cluster.listNodes(),
    listDaemonSets(kube),
    findInTreeAutoscaler(kube),
  ]);
  const members = nodes.map((node) => ({
    node,
    server: servers.find(({ id, name }) =>
      node.providerID ? serverIdOf(node.providerID) === id : name === node.name,
    ),
  }));
  if (
    nodes.some(({ providerID }) => serverIdOf(providerID) !== undefined) &&
    !members.some(({ server }) => server)
  ) {
    throw new Error(
      "the project has none of this cluster's servers; are the token and the kubeconfig for the same cluster?",
    );
  }
  const models =
    [
      members.filter(({ server }) => server?.labels[NODE_GROUP_LABEL]),
      members.filter(({ node, server }) => server && !(CONTROL_PLANE_LABEL in node.labels)),
    ].find((some) => some.length > 0) ?? members;

  const seen = [
    ...nodes.flatMap(({ taints }) => taints.map(({ key }) => key)),
    ...(inTree?.pools ?? []).flatMap(({ talos }) => talos.machineConfig.startupTaints),
    // Its operator puts the taint on a new Node, if the worker config does not.
    ...(daemons.some(({ name }) => name === "cilium") ? [CILIUM_TAINT] : []),
  ].filter((key) => key.endsWith("not-ready") && !whyReserved(key));
  const flagged = ["startup-taint", "ignore-taint"].flatMap((flag) => inTree?.flag(flag) ?? []);
  const startupTaints = [...seen, ...flagged.filter((key) => key !== UNINITIALIZED_TAINT)];
  return { catalog, members, models, startupTaints, inTree, now };
}

/** The values that are there, each once, and the most frequent first. */
export function byFrequency<T>(values: readonly (T | undefined)[]): T[] {
  const groups = [...groupBy(values, (value) => value)];
  return groups
    .sort(([, a], [, b]) => b.length - a.length)
    .flatMap(([value]) => (value === undefined ? [] : [value]));
}
