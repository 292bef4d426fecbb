import { basename } from "node:path";
import { stringify } from "yaml";
import { shellWord } from "../../units/printable.js";
import { child, entriesOf, itemsOf, treeOf, withChild, type Tree } from "../../yaml/tree.js";
import { startupTaintsOf } from "../autoscaler-flags.js";
import { pathFrom, type ConfigInput } from "../input.js";
import { loadConfig } from "../load.js";
import { configSchema } from "../schema.js";
import { defined } from "../sources.js";
import { CONFIG_FOLDER, WORKER_VARIABLES } from "./read-values.js";

const SECRET = "talos-worker";
/** Sections that mean nothing when empty, unlike `labels: {}`. */
const SECTIONS = ["limits", "talos", "hetzner", "recycle"];

interface ChartValues {
  values: object;
  /** The Secret that the values refer to, with kubectl's flag for each of its keys. */
  secret: { name: string; sources: string[] };
  warnings: string[];
}

/** Values under which the chart's provider loads the same config as `input`. They hold no secret. */
export function chartValuesOf(
  input: ConfigInput,
  moreStartupTaints: readonly string[] = [],
): ChartValues {
  const { config, warnings, sources } = loadConfig({ ...input, machineConfigOptional: true });
  const { tree, ksail } = sources;
  const secret = new SecretKeys();
  const extraEnv = workerVariablesOf(input, secret);

  function plain(value: Tree, path: string): unknown {
    if (value.kind === "list") return value.items.map((item) => plain(item, path));
    if (value.kind === "mapping") {
      const stated = entriesOf(value).filter(([key, below]) => !isEmptySection(key, below));
      return Object.fromEntries(
        stated.map(([key, below]) => [key, plain(below, `${path}/${key}`)]),
      );
    }
    if (path.endsWith("/talos/machineConfig"))
      return secret.addFile(pathFrom(value.at, value.text));
    const isText = /labels\/|\/taints/i.test(path);
    return !isText && /^(true|false|0|[1-9]\d{0,11})$/.test(value.text)
      ? JSON.parse(value.text)
      : value.text;
  }

  const lacksPath = (section: Tree): boolean => !child(section, "talos", "machineConfig");
  const needsPath =
    extraEnv.length === 0 && lacksPath(tree) && itemsOf(child(tree, "pools")).some(lacksPath);
  const whole = needsPath
    ? withChild(tree, ["talos", "machineConfig"], treeOf("worker.yaml", { file: "", key: "" }))
    : tree;
  const inOrder = Object.keys(configSchema.shape).map((key) => [key, child(whole, key)] as const);
  const startupTaints = [...new Set([...startupTaintsOf(config), ...moreStartupTaints])].sort();
  const values = defined({
    config: plain(treeOf(Object.fromEntries(inOrder), tree.at), ""),
    ksail: ksail && defined({ controlPlanes: ksail.controlPlanes, workers: ksail.workers }),
    secretFiles: [SECRET],
    provider: extraEnv.length > 0 ? { extraEnv } : undefined,
    autoscaler: startupTaints.length > 0 ? { startupTaints } : undefined,
  });
  return { values, secret: { name: SECRET, sources: secret.flags() }, warnings };
}

/** Helm reads YAML 1.1, in which `no` and `012` need quotes. */
export function valuesText({ values, secret }: ChartValues): string {
  return [
    "# Values for the hetzner-autoscaler chart. They refer to this Secret:",
    `#   kubectl -n kube-system create secret generic ${[secret.name, ...secret.sources].join(" ")}`,
    stringify(values, { version: "1.1", lineWidth: 0 }),
  ].join("\n");
}

function isEmptySection(key: string, value: Tree): boolean {
  return SECTIONS.includes(key) && value.kind === "mapping" && value.entries.size === 0;
}

/** The in-tree provider's other variables are in the config by now. */
function workerVariablesOf({ env }: ConfigInput, secret: SecretKeys): object[] {
  const name = WORKER_VARIABLES.find((each) => env[each]?.trim());
  if (name === undefined) return [];
  if (name.endsWith("_FILE")) {
    return [{ name, value: `${CONFIG_FOLDER}/${secret.addFile(env[name]?.trim() ?? "")}` }];
  }
  return [{ name, valueFrom: { secretKeyRef: { name: SECRET, key: secret.addVariable(name) } } }];
}

/** Gives each source a key of its own, also when two files have one name. */
class SecretKeys {
  readonly #flags = new Map([["config.yaml", ""]]);

  addFile(path: string): string {
    const name = basename(path).replaceAll(/[^\w.-]/g, "-");
    return this.#add(name, (key) => `--from-file=${key}=${shellWord(path)}`);
  }

  addVariable(name: string): string {
    return this.#add(name, (key) => `--from-literal=${key}="$${name}"`);
  }

  flags(): string[] {
    return [...this.#flags.values()].filter(Boolean);
  }

  #add(name: string, flagFor: (key: string) => string): string {
    for (let count = 1; ; count++) {
      const key = count === 1 ? name : `${count}-${name}`;
      if (!this.#flags.has(key)) this.#flags.set(key, flagFor(key));
      if (this.#flags.get(key) === flagFor(key)) return key;
    }
  }
}
