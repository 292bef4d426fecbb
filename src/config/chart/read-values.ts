import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { Findings } from "../../yaml/findings.js";
import { parseYaml } from "../../yaml/parse.js";
import { child, isNull, itemsOf, textOf, treeOf, type Tree } from "../../yaml/tree.js";
import { readFileStart, startLoading, type ConfigInput } from "../input.js";
import { ConfigError } from "../load.js";
import { merge, readDocuments } from "../sources.js";

/** Where the chart puts the config, and beside it the keys of its `secretFiles`. */
export const CONFIG_FOLDER = "/etc/hetzner-autoscaler/config";
const CONFIG_FILE = `${CONFIG_FOLDER}/config.yaml`;
/** The in-tree provider's variables that give worker configs. The first that is set counts. */
export const WORKER_VARIABLES = [
  "HCLOUD_CLUSTER_CONFIG",
  "HCLOUD_CLUSTER_CONFIG_FILE",
  "HCLOUD_CLOUD_INIT",
];

/**
 * What the chart's provider would load under these values files, of which later ones win as in Helm.
 * The folder of the file that states `config` stands in for the pod's, so Secrets' files are looked
 * for there. A variable that comes from a Secret is taken from `env`.
 */
export function inputOfValues(files: readonly string[], env: NodeJS.ProcessEnv): ConfigInput {
  const findings = new Findings();
  const loading = startLoading({ files, env }, findings);
  const read = files.flatMap((file) => readDocuments(file, "--values", loading) ?? []);
  const values = read.reduce(merge, treeOf({}, { file: files.join(", "), key: "" }));
  const documents = findings.faults.size === 0 ? configDocumentsOf(values, findings) : [];
  if (findings.faults.size > 0) throw new ConfigError([...findings.faults], []);

  const folder = dirname((child(values, "config") ?? values).at.file);
  const here = (path: string): string =>
    path.startsWith(`${CONFIG_FOLDER}/`) ? join(folder, path.slice(CONFIG_FOLDER.length)) : path;
  const { files: more = [], ...flags } = configFlagsOf(child(values, "provider", "extraArgs"));
  const variables = variablesOf(child(values, "provider", "extraEnv"), env);
  return {
    ...flags,
    files: [CONFIG_FILE, ...more].map((path) => (path === CONFIG_FILE ? path : here(path))),
    parsed: new Map([[CONFIG_FILE, documents]]),
    env: variables,
    machineConfigOptional: WORKER_VARIABLES.some((name) => name in variables),
    readFile: (path) => readFileStart(here(path)),
    skipsSecret: (path) => !existsSync(here(path)),
  };
}

/** As the chart's ConfigMap has them, but each value with its line in the values. */
function configDocumentsOf(values: Tree, findings: Findings): Tree[] {
  const config = child(values, "config");
  if (!config || isNull(config)) {
    findings.fault(values.at, "has no config; for a config in a file of its own, use --config");
    return [];
  }
  const { file, line = 0 } = config.at;
  const own =
    config.kind === "scalar"
      ? parseYaml("\n".repeat(line) + config.text, file, findings)
      : [config];
  if (own && (own.length !== 1 || child(own[0], "apiVersion"))) {
    const message = "must be one document in the provider's own format; render values makes one";
    findings.fault(config.at, message);
  }
  const ksail = child(values, "ksail");
  const fragment = ksail?.kind === "mapping" && treeOf({ spec: { cluster: ksail } }, ksail.at);
  return [...(own ?? []), ...(fragment ? [fragment] : [])];
}

function configFlagsOf(extraArgs: Tree | undefined): Partial<ConfigInput> {
  const { values } = parseArgs({
    args: itemsOf(extraArgs).flatMap((arg) => textOf(arg) ?? []),
    options: {
      config: { type: "string", short: "c", multiple: true },
      cluster: { type: "string" },
      nodes: { type: "string", multiple: true },
    },
    strict: false,
  });
  const { config, cluster, nodes } = values;
  return { files: config?.map(String), cluster: cluster?.toString(), nodes: nodes?.map(String) };
}

function variablesOf(extraEnv: Tree | undefined, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(
    itemsOf(extraEnv).map((variable) => {
      const name = textOf(child(variable, "name")) ?? "";
      return [name, child(variable, "valueFrom") ? env[name] : textOf(child(variable, "value"))];
    }),
  );
}
