import type { Run } from "./run.js";
import { differenceFrom } from "./templates.js";
import { isKeptForRebuild, POOL } from "./truth.js";

/** What is still in motion or left over. A rollout may rest at a ceiling, if it says so. */
export function unrest({ world, truth }: Run): string | undefined {
  const { provider } = world;
  if (!provider) return "no provider leads";
  const servers = truth.ourServers();
  if (servers.some(isKeptForRebuild) && world.rollout().state === "blocked") return undefined;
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
  const alive = nodes.filter((node) => truth.serverOf(node) && !truth.isStaleTwin(node));
  // So does one whose rebuild has begun, which cannot be undone.
  const isFrozen = (node) => !world.config.enabled && isKeptForRebuild(truth.serverOf(node));
  return alive.some((node) => node.cordoned && !isFrozen(node)) ? "a node is cordoned" : undefined;
}

/** What is not yet as the config says. */
export function unfinished(run: Run): string | undefined {
  const { world, truth } = run;
  const { config, provider } = world;
  const motion = unrest(run);
  if (motion) return motion;
  if (world.rollout().state !== "idle") return `recycling is ${world.rollout().state}`;
  if (world.pods().some(({ spec }) => !spec.nodeName)) return "a pod is Pending";
  const servers = truth.ourServers();
  for (const server of servers) {
    const { name, talosVersion } = server;
    const [node] = truth.nodesOf(server);
    const group = node && provider.groupOf(node);
    const pool = config.pools.find((it) => it.name === group?.pool);
    if (!group?.template || talosVersion !== pool?.talos.version) return `${name} is outdated`;
    const difference = node.ready ? differenceFrom(group.template, node) : "being Ready";
    if (difference) return `${name} and its template differ in ${difference}`;
    if (Object.keys(node.annotations).some((key) => /recycle|scale-down/.test(key))) {
      return `${name} is still marked`;
    }
  }
  for (const { name, min, max } of config.pools.filter((it) => it.name !== "broken")) {
    const size = servers.filter(({ labels }) => labels[POOL] === name).length;
    if (size < min || size > max) return `pool ${name} has the wrong size`;
    const { room } = provider.groups().find((it) => it.pool === name);
    if (room.count !== max - size) return `pool ${name} cannot reach its max: ${room.reason}`;
  }
  return undefined;
}
