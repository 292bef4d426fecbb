import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { openCluster, openProjectReadOnly } from "../../app/clients.js";
import { adviceOn } from "../../config/advice.js";
import { chartValuesOf, valuesText } from "../../config/chart/write-values.js";
import { readFileStart } from "../../config/input.js";
import { loadConfig } from "../../config/load.js";
import { clusterNameIn } from "../../kubernetes/connect.js";
import { CONTROL_PLANE_LABEL } from "../../model/names.js";
import { draftConfig, WORKER_FILE } from "../../operations/init/draft.js";
import { questionsOf, type Answers } from "../../operations/init/questions.js";
import { survey, type Survey } from "../../operations/init/survey.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { packagePath } from "../../runtime/files.js";
import { progress } from "../../runtime/log.js";
import { printableLines, shellWord } from "../../units/printable.js";
import { answer } from "./ask.js";

export interface InitOptions extends Answers {
  outputDir: string;
  kubeconfig?: string;
  sandbox?: boolean;
}

const CONFIG_FILE = "config.yaml";
const VALUES_FILE = "values.yaml";
const CHART = packagePath("deploy/chart");
const SAMPLE_WORKER = packagePath("examples/worker.yaml");

export async function init(options: InitOptions): Promise<void> {
  const { outputDir, kubeconfig, sandbox } = options;
  const at = (name: string): string => join(outputDir, name);
  const taken = [CONFIG_FILE, VALUES_FILE].map(at).filter((path) => existsSync(path));
  if (taken.length > 0) {
    throw new Error(
      `init overwrites nothing, and found ${taken.join(" and ")}; pass another --output-dir`,
    );
  }

  const found = sandbox
    ? await (await import("../../app/sample-cluster.js")).surveySample()
    : await survey(openProjectReadOnly(), await openCluster({ kubeconfig }), clock.now());
  const named = sandbox ? undefined : await clusterNameIn(kubeconfig, process.env);
  const draft = draftConfig(found, await answer(questionsOf(found, named), options));

  // Nothing is written until all of it has loaded. The sample stands in for a missing worker config.
  const files = new Map([[at(CONFIG_FILE), draft.text]]);
  const hasWorker = existsSync(at(WORKER_FILE));
  if (!hasWorker) files.set(at(WORKER_FILE), readFileSync(SAMPLE_WORKER, "utf8"));
  const readFile = (path: string): Uint8Array =>
    files.has(path) ? Buffer.from(files.get(path) ?? "") : readFileStart(path);
  const input = { files: [at(CONFIG_FILE)], env: {}, readFile };
  const { config, warnings } = loadConfig(input);
  files.set(at(VALUES_FILE), valuesText(chartValuesOf(input, found.startupTaints)));
  if (!sandbox) files.delete(at(WORKER_FILE));
  mkdirSync(outputDir, { recursive: true });
  for (const [path, text] of files) writeFileSync(path, text, { flag: "wx" });

  for (const warning of [...draft.warnings, ...warnings, ...adviceOn(config)]) {
    progress(`warning: ${printableLines(warning.split("\n"))}`);
  }
  const pool = config.pools[0]?.name ?? "";
  const steps = sandbox ? sandboxSteps() : stepsLeft(found, { pool, hasWorker });
  const where = resolve(outputDir);
  const lines = steps.flatMap(([what, ...commands], index) => [
    "",
    `${index + 1}. ${what}`,
    ...commands.map((command) => `     ${command}`),
  ]);
  const wrote = `Wrote ${[...files.keys()].map((path) => basename(path)).join(", ")} in ${where}. What is left to do there:`;
  process.stdout.write(`${printableLines([wrote, ...lines])}\n`);
}

/** What a step is for, and its commands. */
type Step = [string, ...string[]];

function stepsLeft(
  { inTree, models }: Survey,
  { pool, hasWorker }: { pool: string; hasWorker: boolean },
): Step[] {
  const worker = models.find(({ node }) => !(CONTROL_PLANE_LABEL in node.labels))?.server?.ipv4;
  const getWorker: Step = [
    "Get the worker config. Copy the worker.yaml that talosctl gen config wrote, or read it from a worker:",
    `talosctl --nodes ${(!inTree && worker) || "WORKER_IP"} get machineconfig v1alpha1 --output jsonpath='{.spec}' > ${WORKER_FILE}`,
  ];
  const takeOver: Step[] = inTree
    ? [
        [
          "Stop the old autoscaler, once none of its servers is booting, and take those over:",
          `kubectl -n ${inTree.namespace} scale deployment ${inTree.name} --replicas=0`,
          `hetzner-autoscaler adopt --config ${CONFIG_FILE} --yes`,
        ],
      ]
    : [];
  return [
    ...(hasWorker ? [] : [getWorker]),
    ["Check the files:", `hetzner-autoscaler validate --values ${VALUES_FILE}`],
    [
      "Give the cluster the token, unless the cloud controller's Secret has it, and the worker config:",
      `kubectl -n kube-system create secret generic hcloud --from-literal=token="$HCLOUD_TOKEN"`,
      `kubectl -n kube-system create secret generic talos-worker --from-file=${WORKER_FILE}`,
    ],
    ...takeOver,
    [
      "Install the chart, with the repository that you pushed the image to:",
      `helm upgrade --install hetzner-autoscaler ${shellWord(CHART)} --namespace kube-system --values ${VALUES_FILE} --set image.repository="$IMAGE"`,
    ],
    [
      "Buy one server, see it join, and delete it. This is billed as one hour:",
      `hetzner-autoscaler doctor --config ${CONFIG_FILE} --launch ${pool} --yes`,
    ],
  ];
}

function sandboxSteps(): Step[] {
  return [
    [
      "See what the config may buy, and at what price:",
      `hetzner-autoscaler plan --config ${CONFIG_FILE} --sandbox`,
    ],
    [
      "Run it on the simulated project:",
      `hetzner-autoscaler serve --config ${CONFIG_FILE} --sandbox`,
    ],
    [
      `For a real cluster, run this in another folder. The ${WORKER_FILE} here can join nothing.`,
      "hetzner-autoscaler init",
    ],
  ];
}
