import type { Run } from "./run.js";

/** What is still in motion or left over. A rollout may rest at a ceiling, if it says so. */
export function unrest({ world, promises }: Run): string | undefined {
  const { provider } = world;
  if (!provider) return "no provider leads";
  const servers = world.servers().filter((server) => promises.isOurs(server));
  const nodes = world.poolNodes();
  const listOf = (all) => all.sort().join();
  const real = listOf(servers.map(({ id }) => `hcloud://${id}`));
  const instances = provider.groups().flatMap(({ id }) => provider.instances(id));
  if (world.config.enabled) {
    if (listOf(nodes.map(({ providerID }) => providerID)) !== real)
      return "servers and Nodes differ";
    if (listOf(instances.map(({ id }) => id)) !== real) return "the ledger and Hetzner differ";
    if (instances.some(({ state }) => state !== "running")) return "an instance is not running";
    const used = new Set(servers.map(({ placementGroup }) => placementGroup?.id));
    if (world.project.placementGroups().some(({ id }) => !used.has(id))) return "a group is empty";
  }
  // While the provider is switched off, a Node whose server is gone stays as it is.
  const alive = nodes.filter((node) => servers.some(({ name }) => name === node.name));
  return alive.some(({ cordoned }) => cordoned) ? "a node is cordoned" : undefined;
}

/** What is not yet as the config says. */
export function unfinished(run: Run): string | undefined {
  const { world, promises } = run;
  const { config, provider } = world;
  const motion = unrest(run);
  if (motion) return motion;
  if (world.rollout().state !== "idle") return `recycling is ${world.rollout().state}`;
  if (world.pods().some(({ spec }) => !spec.nodeName)) return "a pod is Pending";
  const servers = world.servers().filter((server) => promises.isOurs(server));
  for (const { name, talosVersion } of servers) {
    const node = world.node(name);
    const group = node && provider.groupOf(node);
    const pool = config.pools.find((it) => it.name === group?.pool);
    if (!group?.template || talosVersion !== pool?.talos.version) return `${name} is outdated`;
    const { "kubernetes.io/hostname": _, ...labels } = group.template.labels;
    const placed = Object.entries(labels).every(([key, value]) => node.labels[key] === value);
    if (!node.ready || !placed) return `${name} is not as its template says`;
    if (Object.keys(node.annotations).some((key) => /recycle|scale-down/.test(key))) {
      return `${name} is still marked`;
    }
  }
  const sizeOf = (pool) =>
    servers.filter(({ labels }) => labels["hcloud/node-group"] === pool).length;
  const wrong = config.pools.find(({ name, min, max }) => sizeOf(name) < min || sizeOf(name) > max);
  return wrong && `pool ${wrong.name} has the wrong size`;
}
