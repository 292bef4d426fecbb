import type { Origin } from "../yaml/findings.js";
import { child, isNull, itemsOf, looseChild, textOf, treeOf, type Tree } from "../yaml/tree.js";
import { conform } from "./conform.js";
import type { Loading } from "./input.js";
import { configSchema, list, MAX_POOLS, poolSchema } from "./schema.js";
import { count, toggle, type Value } from "./values.js";

export const KSAIL_NODE_LABELS = { "ksail.io/autoscaled": "true" };

/** What a KSail file says beyond our own keys: its static servers. */
export interface KsailFacts {
  controlPlanes?: number;
  workers?: number;
  at: Origin;
}

const nodeSchema = configSchema
  .pick({
    enabled: true,
    expander: true,
    scaleDownUnneededTime: true,
    scaleDownUtilizationThreshold: true,
    capacityBuffers: true,
    ignoreDaemonsetsUtilization: true,
    skipNodesWithLocalStorage: true,
    skipNodesWithSystemPods: true,
  })
  .extend({
    maxNodesTotal: count.optional(),
    pools: list(
      poolSchema.pick({
        name: true,
        serverType: true,
        location: true,
        min: true,
        max: true,
        labels: true,
        taints: true,
      }),
      MAX_POOLS,
    ).optional(),
  });

/** A fragment with only `spec` counts. */
export function isKsail(document: Tree): boolean {
  const apiVersion = textOf(looseChild(document, "apiVersion"));
  if (apiVersion !== undefined) return apiVersion.toLowerCase().startsWith("ksail.io/");
  return ["cluster", "provider"].some((key) => looseChild(document, "spec", key));
}

/** Restates a KSail file in our keys, and checks it. Each value keeps its own place, for messages. */
export function readKsail(document: Tree, loading: Loading): { layers: Tree[]; facts: KsailFacts } {
  const { findings } = loading;
  const cluster = (...path: string[]): Tree | undefined =>
    stated(document, "spec", "cluster", ...path);
  const hetzner = (key: string): Tree | undefined =>
    stated(document, "spec", "provider", "hetzner", key);
  function read<T>(tree: Tree | undefined, schema: Value<T>): T | undefined {
    return tree && schema.safeParse(textOf(conform(tree, schema, findings))).data;
  }

  const block = cluster("autoscaler", "node");
  const node = block && conform(block, nodeSchema, findings);
  const oldSwitch = cluster("nodeAutoscaling");
  const [was, is] = [
    read(oldSwitch, toggle),
    toggle.safeParse(textOf(child(node, "enabled"))).data,
  ];
  if (oldSwitch && was !== undefined && is !== undefined && was !== is) {
    findings.fault(oldSwitch.at, "disagrees with autoscaler.node.enabled; remove this older key");
  }
  checkPlatform(cluster, hetzner, loading);

  const serverLimit = hetzner("serverLimit");
  const extensions = cluster("talos", "extensions");
  const own = Object.keys(nodeSchema.shape).filter((key) => key !== "maxNodesTotal");
  const inside = treeOf(
    {
      ...Object.fromEntries(own.map((key) => [key, child(node, key)])),
      limits: { maxNodesTotal: child(node, "maxNodesTotal") },
    },
    document.at,
  );
  const outside = treeOf(
    {
      cluster: stated(document, "metadata", "name"),
      enabled: oldSwitch,
      limits: {
        // To KSail, 0 means its default.
        serverLimit: read(serverLimit, count) === 0 ? undefined : serverLimit,
      },
      talos: {
        version: cluster("talos", "version"),
        schematicId: cluster("talos", "schematicId"),
        extensions:
          extensions?.kind === "list" && itemsOf(extensions).length === 0 ? undefined : extensions,
        kubernetesVersion: cluster("kubernetesVersion"),
      },
      hetzner: {
        network: expand(hetzner("networkName"), loading),
        sshKeys: expand(hetzner("sshKeyName"), loading),
        publicIPv4: hetzner("workerPublicIPv4"),
        publicIPv6: hetzner("workerPublicIPv6"),
      },
      recycle: { drainTimeout: cluster("talos", "drainTimeout") },
    },
    document.at,
  );
  const controlPlanes = read(cluster("controlPlanes") ?? cluster("talos", "controlPlanes"), count);
  const workers = read(cluster("workers") ?? cluster("talos", "workers"), count);
  const layers = [conform(outside, configSchema, findings), inside];
  return { layers, facts: { controlPlanes, workers, at: block?.at ?? document.at } };
}

/** What KSail assumes, and the names it gives its own objects. Everything else overrides these. */
export function ksailDefaults(cluster: string, at: Origin, namesSnapshot: boolean): Tree {
  return treeOf(
    {
      enabled: "false",
      scaleDownUnneededTime: "10m",
      limits: { serverLimit: "10" },
      talos: { image: namesSnapshot ? undefined : `ksail.io/cluster=${cluster}` },
      hetzner: { network: `${cluster}-network`, firewalls: [`${cluster}-firewall`] },
    },
    at,
  );
}

/** KSail takes an empty string for a value that is not set. */
function stated(tree: Tree, ...path: string[]): Tree | undefined {
  const found = looseChild(tree, ...path);
  return found && !isNull(found) && textOf(found) !== "" ? found : undefined;
}

type Lookup = (key: string) => Tree | undefined;

function checkPlatform(cluster: Lookup, hetzner: Lookup, { findings }: Loading): void {
  for (const [key, needed] of Object.entries({ distribution: "Talos", provider: "Hetzner" })) {
    const tree = cluster(key);
    if (tree && textOf(tree)?.toLowerCase() !== needed.toLowerCase()) {
      findings.fault(tree.at, `must be ${needed}; is this the file of another cluster?`);
    }
  }
  const tokenVariable = hetzner("tokenEnvVar");
  if (tokenVariable && textOf(tokenVariable) !== "HCLOUD_TOKEN") {
    findings.warn(tokenVariable.at, "is not read; set HCLOUD_TOKEN or HCLOUD_TOKEN_FILE");
  }
}

/** `${NAME}`, `${NAME:-default}` and `${NAME:=default}`, in the fields where KSail allows them. */
function expand(tree: Tree | undefined, { input, findings }: Loading): Tree | undefined {
  if (tree?.kind !== "scalar") return tree;
  const variable = /\$\{(\w{1,100})(?::[-=]([^}]{0,200}))?\}/g;
  const text = tree.text.replace(variable, (_, name: string, fallback: string | undefined) => {
    const value = (Object.hasOwn(input.env, name) && input.env[name]) || fallback;
    if (value === undefined) findings.warn(tree.at, `${name} is not set, so it counts as empty`);
    return value ?? "";
  });
  return text === "" ? undefined : { ...tree, text };
}
