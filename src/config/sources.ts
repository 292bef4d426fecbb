import type { MachineConfig } from "../talos/machine-config.js";
import type { Findings, Origin } from "../yaml/findings.js";
import { parseYaml } from "../yaml/parse.js";
import { decodeText } from "../yaml/text.js";
import {
  child,
  entriesOf,
  itemsOf,
  nullAt,
  textOf,
  treeOf,
  withChild,
  type Tree,
} from "../yaml/tree.js";
import { conform } from "./conform.js";
import { namesImage, nodesLayer, readInTree, type InTreeSettings } from "./in-tree.js";
import type { Loading } from "./input.js";
import { isKsail, ksailDefaults, readKsail, type KsailFacts } from "./ksail.js";
import type { Place } from "./place.js";
import { configSchema, type StatedConfig } from "./schema.js";

/** Every source as one tree in our keys, with what has no key of ours beside it. */
export interface Sources {
  tree: Tree;
  ksail: KsailFacts | undefined;
  inTree: InTreeSettings;
}

/**
 * From weakest to strongest: KSail's defaults, the in-tree provider's settings, each file in turn,
 * `--cluster`. Undefined when a file cannot be read at all, since every rule would then misfire.
 */
export function readSources(loading: Loading): Sources | undefined {
  const { input, findings } = loading;
  const read = input.files.map((file) => readConfigFile(file, loading));
  if (read.some((documents) => documents === undefined)) return undefined;

  const checked = (layer: Tree): Tree => conform(layer, configSchema, findings);
  let ksail: KsailFacts | undefined;
  const fileLayers: Tree[] = [];
  for (const document of read.flatMap((documents) => documents ?? [])) {
    if (isKsail(document)) {
      const { layers, facts } = readKsail(document, loading);
      fileLayers.push(...layers);
      ksail = {
        at: facts.at,
        controlPlanes: facts.controlPlanes ?? ksail?.controlPlanes,
        workers: facts.workers ?? ksail?.workers,
      };
    } else {
      fileLayers.push(checked(withoutExtensionKeys(document)));
    }
  }

  const at = fileLayers[0]?.at ?? { file: "--nodes", key: "" };
  const combine = (...layers: Tree[]): Tree => mergeLayers(layers, at, findings);
  const flags = treeOf({ cluster: input.cluster }, { file: "--cluster", key: "" });
  const stated = combine(checked(nodesLayer(loading)), ...fileLayers, checked(flags));
  const inTree = readInTree(loading);
  const filled = combine(checked(inTree.layer(stated)), stated);
  if (!ksail) return { tree: filled, ksail, inTree };
  const cluster = textOf(child(filled, "cluster")) ?? "";
  const defaults = ksailDefaults(cluster, ksail.at, namesImage(filled));
  return { tree: combine(defaults, filled), ksail, inTree };
}

export function readDocuments(file: string, flag: string, loading: Loading): Tree[] | undefined {
  const bytes = loading.read(file, { file: flag, key: "" });
  // Text copied from a web page brings no-break spaces.
  return bytes && parseYaml(decodeText(bytes).replaceAll("\u00a0", " "), file, loading.findings);
}

function readConfigFile(file: string, loading: Loading): Tree[] | undefined {
  const { input, findings } = loading;
  const documents = input.parsed?.get(file) ?? readDocuments(file, "--config", loading);
  if (!documents) return undefined;
  // An editor empties a file before it writes it, and a reload then must not drop its ceilings.
  if (documents.length === 0) {
    findings.fault({ file, key: "" }, "is empty; examples/config.yaml shows what it needs");
    return undefined;
  }
  const strays = documents.flatMap((document) => {
    const message = strayMessage(document);
    if (message) findings.fault(document.at, message);
    return message ?? [];
  });
  return strays.length > 0 ? undefined : documents;
}

function strayMessage(document: Tree): string | undefined {
  if (document.kind !== "mapping") return "must be a mapping, with keys such as cluster and pools";
  if (child(document, "machine"))
    return "is a Talos machine config; name it in talos.machineConfig";
  if (child(document, "nodeConfigs")) {
    return "is the in-tree provider's JSON; name it in HCLOUD_CLUSTER_CONFIG_FILE";
  }
  const isManifest = child(document, "apiVersion") && child(document, "kind") && !isKsail(document);
  return isManifest ? "is a manifest, but not a KSail Cluster; give the config itself" : undefined;
}

/** Top-level `x-` keys hold anchors, and `$schema` is for editors. */
function withoutExtensionKeys(document: Tree): Tree {
  const entries = entriesOf(document).filter(([key]) => !/^(x-|\$schema$)/i.test(key));
  return { kind: "mapping", entries: new Map(entries), at: document.at };
}

/** Later layers win. Mappings merge key by key and pools by name; any other list is replaced. */
function mergeLayers(layers: readonly Tree[], at: Origin, findings: Findings): Tree {
  const pools = new Map<string, Tree>();
  for (const layer of layers) {
    const seen = new Map<string, Tree>();
    for (const pool of itemsOf(child(layer, "pools"))) {
      const name = textOf(child(pool, "name")) ?? "";
      const twin = seen.get(name);
      if (twin) {
        const at = child(pool, "name")?.at ?? pool.at;
        findings.fault(at, `${twin.at.key} is named ${name} too; give each pool its own name`);
      }
      seen.set(name, pool);
      pools.set(name, merge(pools.get(name), pool));
    }
  }
  const merged = layers.reduce<Tree>(merge, nullAt(at));
  const listed = layers
    .map((layer) => child(layer, "pools"))
    .findLast((list) => itemsOf(list).length > 0);
  const all: Tree = { kind: "list", items: [...pools.values()], at: listed?.at ?? at };
  return { ...withChild(merged, ["pools"], all), at };
}

export function merge(lower: Tree | undefined, upper: Tree): Tree {
  if (lower?.kind !== "mapping" || upper.kind !== "mapping") return upper;
  const entries = new Map(lower.entries);
  for (const [key, value] of entriesOf(upper)) entries.set(key, merge(entries.get(key), value));
  return { ...upper, entries };
}

/** What the steps that turn the merged sources into pools share. */
export interface Resolving extends Loading, Omit<Sources, "tree"> {
  stated: StatedConfig;
  root: Place;
  /** By source, so that pools which share a worker config read it once. */
  machineConfigs: Map<string, MachineConfig>;
  /** The pools that no source gives a worker config. */
  lacking: string[];
}

/** Finds a key of the `talos` or `hetzner` block: in the pool, else at the top. */
export type Where = (key: string) => Place;

/** Without the keys that are undefined, which would hide a default when spread over it. */
export function defined<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}
