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

/** Each setting's place up to Talos 1.13, and from 1.14. Mixing the two is an error. */
const SETTINGS = {
  image: ["machine.kubelet.image", "KubeletConfig", "image"],
  args: ["machine.kubelet.extraArgs", "KubeletConfig", "extraArgs"],
  config: ["machine.kubelet.extraConfig", "KubeletConfig", "config"],
  labels: ["machine.nodeLabels", "KubeNodeConfig", "labels"],
  taints: ["machine.nodeTaints", "KubeNodeConfig", "taints"],
  nodeIP: ["machine.kubelet.nodeIP", "KubeNodeConfig", "nodeIP"],
  interfaces: ["machine.network.interfaces"],
  hostname: ["machine.network.hostname", "HostnameConfig", "hostname"],
  externalCloudProvider: ["cluster.externalCloudProvider.enabled"],
  disks: ["machine.disks"],
  sysctls: ["machine.sysctls"],
} as const;

type Setting = keyof typeof SETTINGS;

export function kindOf(document: Tree): string | undefined {
  return textOf(child(document, "kind"));
}

/** The documents of a machine config. Edits give a copy, made in whichever layout it uses. */
export class Documents {
  constructor(readonly trees: readonly Tree[]) {}

  get(setting: Setting, ...keys: string[]): Tree | undefined {
    const found = this.#addresses(setting).map(({ kind, path }) =>
      child(this.#find(kind), ...path, ...keys),
    );
    return found.find((tree) => tree !== undefined);
  }

  /** The comma-separated parts of a kubelet flag, which may also be given as a list. */
  flag(name: string): { text: string; at: Tree["at"] }[] {
    const flag = this.get("args", name);
    return (flag?.kind === "scalar" ? [flag] : itemsOf(flag))
      .flatMap((item) =>
        (textOf(item) ?? "").split(",").map((t) => ({ text: t.trim(), at: item.at })),
      )
      .filter(({ text }) => text !== "");
  }

  with(setting: Setting, keys: readonly string[], data: Data): Documents {
    const [{ kind, path }] = this.#addresses(setting);
    const target = this.#find(kind);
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

  withoutKind(kind: string): Documents {
    return new Documents(this.trees.filter((tree) => kindOf(tree) !== kind));
  }

  /** Whether the document of this kind holds anything but its header. */
  uses(kind: string): boolean {
    return entriesOf(this.#find(kind)).some(([key]) => key !== "apiVersion" && key !== "kind");
  }

  #find(kind: string | undefined): Tree | undefined {
    return this.trees.find((tree) => kindOf(tree) === kind);
  }

  /** The one to write to comes first. */
  #addresses(setting: Setting): [Address, ...Address[]] {
    const [dotted, kind, key] = SETTINGS[setting];
    const classic = { path: dotted.split(".") };
    return kind && this.#find(kind) ? [{ kind, path: [key] }, classic] : [classic];
  }
}
