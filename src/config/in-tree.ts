import type { Identity } from "../model/identity.js";
import {
  isStartupTaint,
  readLabels,
  readTaints,
  statedLabels,
  statedTaints,
} from "../talos/lift.js";
import type { Origin } from "../yaml/findings.js";
import { parseYaml } from "../yaml/parse.js";
import { decodeBase64, decodeText } from "../yaml/text.js";
import { child, itemsOf, looseChild, textOf, treeOf, type Data, type Tree } from "../yaml/tree.js";
import type { Loading } from "./input.js";
import { SNAPSHOT_KEYS } from "./schema.js";

// The settings of the cluster-autoscaler's own Hetzner provider, as of August 2026. They fill what
// the files leave out.

interface UserData {
  bytes: Uint8Array;
  /** Names it in messages. */
  source: string;
  /** Generators write a pool's labels and taints both into its user data and beside it. */
  restated?: Identity;
}

export interface InTreeSettings {
  /** In our keys, given what the files state. */
  layer(stated: Tree): Tree;
  userData(pool: string): UserData | undefined;
  /** The labels and taints of the pool's entry in the JSON, if it has one. */
  identity(pool: string): Identity | undefined;
}

/** The pools of `--nodes=min:max:type:location:name`. */
export function nodesLayer({ input, findings }: Loading): Tree {
  const pools = (input.nodes ?? []).flatMap((flag) => {
    const at = { file: `--nodes=${flag}`, key: "" };
    const parts = flag.split(":");
    if (parts.length !== 5) {
      findings.fault(at, "write it as min:max:type:location:name, such as 0:4:cx43:fsn1:workers");
      return [];
    }
    const entries = ["min", "max", "serverType", "location", "name"].map(
      (key, index): [string, Data] => [key, treeOf(parts[index], { ...at, key })],
    );
    return [treeOf(Object.fromEntries(entries), at)];
  });
  return treeOf({ pools }, { file: "--nodes", key: "" });
}

export function readInTree(loading: Loading): InTreeSettings {
  const { input, findings } = loading;
  const variable = (name: string): Tree | undefined =>
    input.env[name]?.trim() ? treeOf(input.env[name], { file: name, key: "" }) : undefined;
  const json = readClusterConfig(variable, loading);
  const poolOf = (name: string): Tree | undefined => looseChild(json, "nodeConfigs", name);
  const firewall = variable("HCLOUD_FIREWALL");
  const sshKey = variable("HCLOUD_SSH_KEY");
  for (const [name, why] of Object.entries(unreadVariables(variable))) {
    const stated = variable(name);
    if (stated && why) findings.warn(stated.at, `is not read: ${why}`);
  }

  function poolLayer(pool: Tree, stated: Tree): Data {
    const entry = poolOf(textOf(child(pool, "name")) ?? "");
    const unlessStated = (key: string, data: Data): Data =>
      child(stated, "hetzner", key) ? undefined : data;
    const firewalls = itemsOf(looseChild(entry, "firewalls"));
    const group = filled(looseChild(entry, "placementGroup"));
    if (group) findings.warn(group.at, "is not joined; the pool is spread over groups of its own");
    return {
      name: child(pool, "name"),
      talos: { image: namesImage(stated) || namesImage(pool) ? undefined : imagesOf(entry) },
      hetzner: {
        subnet: unlessStated("subnet", filled(looseChild(entry, "subnetIPRange"))),
        serverLabels: unlessStated("serverLabels", looseChild(entry, "serverLabels")),
        spread: unlessStated("spread", group && "true"),
        firewalls: unlessStated(
          "firewalls",
          firewalls.length ? [firewall, ...firewalls] : undefined,
        ),
      },
    };
  }

  function identity(pool: string): Identity | undefined {
    const entry = poolOf(pool);
    if (!entry) return undefined;
    const taints = readTaints(statedTaints(looseChild(entry, "taints")), findings);
    return {
      labels: readLabels(statedLabels(looseChild(entry, "labels")), findings),
      taints: taints.filter((taint) => !isStartupTaint(taint)),
    };
  }

  return {
    layer: (stated) =>
      treeOf(
        {
          talos: {
            image: namesImage(stated) ? undefined : (imagesOf(json) ?? variable("HCLOUD_IMAGE")),
          },
          hetzner: {
            network: variable("HCLOUD_NETWORK"),
            subnet: filled(looseChild(json, "defaultSubnetIPRange")),
            firewalls: firewall && [firewall],
            sshKeys: sshKey && [sshKey],
            publicIPv4: variable("HCLOUD_PUBLIC_IPV4"),
            publicIPv6: variable("HCLOUD_PUBLIC_IPV6"),
          },
          pools: itemsOf(child(stated, "pools")).map((pool) => poolLayer(pool, stated)),
        },
        stated.at,
      ),
    userData(pool) {
      const own = filled(looseChild(poolOf(pool), "cloudInit"));
      if (own) {
        const source = `${own.at.file} (${own.at.key})`;
        return { bytes: Buffer.from(textOf(own) ?? ""), source, restated: identity(pool) };
      }
      // An older value can linger beside the JSON, and is no longer kept up to date.
      const shared = json ? undefined : textOf(variable("HCLOUD_CLOUD_INIT"));
      if (shared === undefined) return undefined;
      return { bytes: decodeBase64(shared) ?? Buffer.from(shared), source: "HCLOUD_CLOUD_INIT" };
    },
    identity,
  };
}

/** With the reason, where there is one. Each other variable of the in-tree provider has its effect. */
function unreadVariables(
  variable: (name: string) => Tree | undefined,
): Record<string, string | undefined> {
  const [json, overruled] = ["HCLOUD_CLUSTER_CONFIG", "HCLOUD_CLUSTER_CONFIG_FILE"].filter(
    variable,
  );
  return {
    HCLOUD_SERVER_CREATION_TIMEOUT:
      "it limits only the wait for Hetzner, and joinTimeout limits the whole wait for a Node; set that instead",
    HCLOUD_CLOUD_INIT: json && `${json} takes its place; remove it`,
    HCLOUD_CLUSTER_CONFIG_FILE: overruled && `${json} takes its place; remove one`,
  };
}

/** An id in an old Secret must not pin a pool whose files name the snapshot by its schematic. */
export function namesImage(stated: Tree): boolean {
  return SNAPSHOT_KEYS.some((key) => child(stated, "talos", key));
}

function readClusterConfig(
  variable: (name: string) => Tree | undefined,
  loading: Loading,
): Tree | undefined {
  const source = variable("HCLOUD_CLUSTER_CONFIG") ?? variable("HCLOUD_CLUSTER_CONFIG_FILE");
  if (!source) return undefined;
  const value = textOf(source) ?? "";
  const isFile = source.at.file.endsWith("_FILE");
  if (isFile && !/^[^{\n]{1,500}$/.test(value.trim())) {
    loading.findings.fault(
      source.at,
      "must be a path; the value itself goes in HCLOUD_CLUSTER_CONFIG",
    );
    return undefined;
  }
  const bytes = isFile ? loading.readSecret(value.trim(), source.at) : Buffer.from(value);
  if (!bytes) return undefined;
  // Either may be base64 or not, so that a Secret's key works as a variable and as a file.
  const text = decodeText(decodeBase64(decodeText(bytes)) ?? bytes);
  const at: Origin = { file: isFile ? value.trim() : source.at.file, key: "" };
  const documents = parseYaml(text, at.file, loading.findings);
  if (documents && documents[0]?.kind !== "mapping") {
    loading.findings.fault(at, "must be JSON with imagesForArch and nodeConfigs, or base64 of it");
  }
  return documents?.[0];
}

function imagesOf(holder: Tree | undefined): Data {
  const [amd64, arm64] = ["amd64", "arm64"].map((arch) =>
    filled(looseChild(holder, "imagesForArch", arch)),
  );
  return (amd64 ?? arm64) ? { amd64, arm64 } : undefined;
}

/** Generators write an empty string for what is not set. */
function filled(tree: Tree | undefined): Tree | undefined {
  return textOf(tree) ? tree : undefined;
}
