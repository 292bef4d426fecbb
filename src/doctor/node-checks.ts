import { isTainted } from "../config/rules.js";
import { isOfEarlierName, isOwnedBy, isStray, serverFactsOf } from "../fleet/server-labels.js";
import type { Server } from "../hetzner/resources.js";
import { providerIdOf, serverIdOf } from "../model/ids.js";
import { CLUSTER_LABEL, CLUSTER_UID_LABEL, NODE_GROUP_LABEL, POOL_LABEL } from "../model/names.js";
import { barsPods, isHealthy, type Node } from "../model/node.js";
import { fewNames } from "../units/count.js";
import type { Facts } from "./facts.js";
import { failureOn, ok, orOk, warning, warningOn, type Verdict } from "./verdict.js";

type Both = Pick<Facts, "nodes" | "servers" | "owner">;

export function checkProviderIds({ nodes, servers, owner }: Both): Verdict[] {
  const ids = new Set(servers.map(({ id }) => providerIdOf(id)));
  const onHetzner = nodes.filter(({ providerID }) => serverIdOf(providerID) !== undefined);
  const lost = onHetzner.filter(({ providerID }) => !ids.has(providerID));
  const ours = new Map(servers.filter((it) => isOwnedBy(owner, it)).map((it) => [it.name, it]));
  const mismatched = nodes.filter(({ name, providerID }) => {
    const server = ours.get(name);
    return server && providerID !== "" && providerID !== providerIdOf(server.id);
  });
  const lastWith = new Map(nodes.map((node) => [node.providerID, node]));
  const twins = nodes.flatMap((node) => {
    const last = lastWith.get(node.providerID);
    return last && last !== node && node.providerID !== "" ? [node, last] : [];
  });
  const unset = nodes.filter(({ providerID }) => providerID === "");
  const problems = [
    ...(lost.length === onHetzner.length
      ? failureOn(
          lost,
          "The token's project has none of the cluster's servers",
          "Use a token of the project that the cluster runs in",
        )
      : warningOn(
          lost,
          "Nodes whose providerID names no server of this project",
          "If their servers are gone, remove them with kubectl delete node",
        )),
    ...failureOn(
      twins,
      "Nodes that share a providerID",
      "Remove the fixed provider-id from their kubelet settings, and register them again",
    ),
    ...warningOn(
      mismatched,
      "Autoscaled Nodes whose providerID is not their server's",
      "Remove whatever sets that id from the machine config, and recycle them",
    ),
    ...warningOn(
      unset,
      "Nodes without a providerID",
      "Run Hetzner's CCM, or set spec.providerID to hcloud://<server id>",
    ),
  ];
  return orOk(problems, "Every Node has a providerID of its own");
}

/** DNS, metrics and operators tolerate none of the pools' taints. */
export function checkUntaintedHome({ nodes, config }: Pick<Facts, "nodes" | "config">): Verdict[] {
  const homes = nodes.filter((node) => isHealthy(node) && !node.taints.some(barsPods));
  const pools = config.pools.filter(
    (pool) => pool.max > 0 && pool.offerings.some((it) => !isTainted(config.cluster, pool, it)),
  );
  const all = [...pools.map(({ name }) => ({ name: `pool ${name}` })), ...homes];
  if (all.length > 0) return [ok(`The cluster's services can run on ${fewNames(all)}`)];
  return [
    warning(
      "Every working Node and every pool is tainted, so pods without tolerations have no home",
      "Add a static worker, or a pool without taints and without reserved or compliance tags",
    ),
  ];
}

export function checkStrayServers(facts: Both & Pick<Facts, "config" | "now">): Verdict[] {
  const { nodes, servers, owner, config, now } = facts;
  const known = new Set(nodes.flatMap(({ name, providerID }) => [name, providerID]));
  const hasNode = ({ id, name }: Server): boolean => known.has(providerIdOf(id)) || known.has(name);
  const pools = new Set(config.pools.map(({ name }) => name));
  const unadopted = servers.filter((server) => {
    const group = server.labels[NODE_GROUP_LABEL];
    if (group === undefined || CLUSTER_LABEL in server.labels) return false;
    return hasNode(server) || pools.has(group);
  });
  const strays = servers.filter((server) => isStray(owner, server));
  const renamed = servers.filter((server) => isOfEarlierName(owner, server));
  const expired = servers.filter((it) => (serverFactsOf(owner, it)?.expiresAt ?? Infinity) <= now);
  const problems = [
    ...warningOn(
      expired,
      "Trial servers that are past their expiry, and still billed",
      "Start the provider, or run doctor --launch again; either deletes them",
    ),
    ...warningOn(
      strays,
      `Servers of another cluster named ${owner.cluster}, which are still billed`,
      `If that cluster is gone, run teardown --earlier with their ${CLUSTER_UID_LABEL} label`,
    ),
    ...warningOn(
      renamed,
      "Servers that this cluster got under another name, which no pool counts or removes",
      `Set cluster back to their ${CLUSTER_LABEL} label, or drain and delete them`,
    ),
    ...warningOn(
      unadopted,
      "Servers of another autoscaler, which no pool counts or removes",
      "Take them over with the adopt command, or drain and delete them",
    ),
  ];
  return orOk(problems, "No server is left from an earlier cluster or autoscaler");
}

export function checkLonghorn(facts: Pick<Facts, "replicas" | "nodes" | "config">): Verdict[] {
  const { replicas, nodes, config } = facts;
  if (!replicas) return [ok("Longhorn is not installed")];
  const autoscaled = ({ labels }: Node): boolean =>
    labels[CLUSTER_LABEL] === config.cluster && POOL_LABEL in labels;
  const ours = new Set(nodes.filter(autoscaled).map(({ name }) => name));
  const exposed = replicas
    .filter(({ node }) => ours.has(node))
    .map(({ node, volume }) => ({ name: `${volume} on ${node}` }));
  const problems = failureOn(
    exposed,
    "Longhorn keeps replicas on autoscaled nodes, whose disks go with them",
    "Evict the replicas in Longhorn, and turn on its createDefaultDiskLabeledNodes setting",
  );
  return orOk(problems, "Longhorn keeps no replica on an autoscaled node");
}
