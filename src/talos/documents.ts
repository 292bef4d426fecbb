import type { Origin } from "../yaml/findings.js";
import {
  child,
  entriesOf,
  itemsOf,
  textOf,
  treeOf,
  withChild,
  withoutChild,
  type Data,
  type Tree,
} from "../yaml/tree.js";

/** The kind of the document that holds a setting (none for the classic one), and the path in it. */
interface Address {
  kind?: string;
  path: readonly string[];
}

/** Each setting's place up to Talos 1.13, and in the document that replaces it, which wins. */
const SETTINGS = {
  image: ["machine.kubelet.image", "KubeletConfig", "image"],
  args: ["machine.kubelet.extraArgs", "KubeletConfig", "extraArgs"],
  config: ["machine.kubelet.extraConfig", "KubeletConfig", "config"],
  labels: ["machine.nodeLabels", "KubeNodeConfig", "labels"],
  taints: ["machine.nodeTaints", "KubeNodeConfig", "taints"],
  nodeIP: ["machine.kubelet.nodeIP", "KubeNodeConfig", "nodeIP"],
  skipRegistration: [
    "machine.kubelet.skipNodeRegistration",
    "KubeNodeConfig",
    "skipNodeRegistration",
  ],
  endpoint: ["cluster.controlPlane.endpoint", "KubeClusterConfig", "endpoint"],
  id: ["cluster.id", "DiscoveryIdentityConfig", "clusterID"],
  secret: ["cluster.secret", "DiscoveryIdentityConfig", "clusterSecret"],
  kubeSpan: ["machine.network.kubespan.enabled", "KubeSpanConfig", "enabled"],
  interfaces: ["machine.network.interfaces"],
  hostname: ["machine.network.hostname", "HostnameConfig", "hostname"],
  externalCloudProvider: ["cluster.externalCloudProvider.enabled"],
  disks: ["machine.disks"],
  sysctls: ["machine.sysctls", "SysctlConfig", "params"],
  sysfs: ["machine.sysfs", "SysfsConfig", "params"],
} as const;

type Setting = keyof typeof SETTINGS;

/** A label, a taint or an amount, as another tool's config states it. */
export interface Stated {
  text: string;
  at: Origin;
}

export function kindOf(document: Tree): string | undefined {
  return textOf(child(document, "kind"));
}

/** As the YAML library of Talos 1.12 reads a boolean. */
export function isTrue(tree: Tree | undefined): boolean {
  return /^(true|yes|y|on)$/i.test(textOf(tree) ?? "");
}

/** The documents of a machine config. Edits give a copy, made in whichever layout it uses. */
export class Documents {
  constructor(readonly trees: readonly Tree[]) {}

  get(setting: Setting, ...keys: string[]): Tree | undefined {
    const found = this.#addresses(setting).map(({ kind, path }) =>
      child(this.find(kind), ...path, ...keys),
    );
    return found.find((tree) => tree !== undefined);
  }

  /** The entries of a map that we assume Talos 1.14 merges from both of its places. A later one wins. */
  entries(setting: Setting): [string, Tree][] {
    return this.#addresses(setting)
      .toReversed()
      .flatMap(({ kind, path }) => entriesOf(child(this.find(kind), ...path)));
  }

  /** What is at a dotted path of the document without a kind. */
  classic(path: string): Tree | undefined {
    return child(this.find(undefined), ...path.split(".").filter(Boolean));
  }

  /** The comma-separated parts of a kubelet flag, which may also be given as a list. */
  flag(name: string): Stated[] {
    const flag = this.get("args", name);
    return (flag?.kind === "scalar" ? [flag] : itemsOf(flag))
      .flatMap((item) =>
        (textOf(item) ?? "").split(",").map((t) => ({ text: t.trim(), at: item.at })),
      )
      .filter(({ text }) => text !== "");
  }

  with(setting: Setting, keys: readonly string[], data: Data): Documents {
    const [{ kind, path }] = this.#addresses(setting);
    const target = this.find(kind);
    return new Documents(
      this.trees.map((tree) =>
        tree === target ? withChild(tree, [...path, ...keys], treeOf(data, tree.at)) : tree,
      ),
    );
  }

  without(setting: Setting, ...keys: string[]): Documents {
    const addresses = this.#addresses(setting);
    return new Documents(
      this.trees.map((tree) => {
        const address = addresses.find(({ kind }) => kind === kindOf(tree));
        return address ? withoutChild(tree, [...address.path, ...keys]) : tree;
      }),
    );
  }

  withDocument(kind: string, fields: Record<string, Data>): Documents {
    const added = treeOf({ apiVersion: "v1alpha1", kind, ...fields }, { file: "", key: "" });
    return new Documents([...this.withoutKind(kind).trees, added]);
  }

  withoutKind(kind: string): Documents {
    return new Documents(this.trees.filter((tree) => kindOf(tree) !== kind));
  }

  /** Whether the document of this kind holds anything but its header. */
  uses(kind: string): boolean {
    return entriesOf(this.find(kind)).some(([key]) => key !== "apiVersion" && key !== "kind");
  }

  find(kind: string | undefined): Tree | undefined {
    return this.trees.find((tree) => kindOf(tree) === kind);
  }

  /** The one to write to comes first. */
  #addresses(setting: Setting): [Address, ...Address[]] {
    const [dotted, kind, key] = SETTINGS[setting];
    const classic = { path: dotted.split(".") };
    return kind && this.find(kind) ? [{ kind, path: [key] }, classic] : [classic];
  }
}
