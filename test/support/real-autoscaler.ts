import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe } from "vitest";
import { runCommand, startProcess } from "./processes.js";
import { hasStage, type Stage } from "./stage.js";

/** The real cluster-autoscalers to test against: one path, or several as in PATH. */
export const AUTOSCALERS = hasStage
  ? (process.env.CLUSTER_AUTOSCALER_BIN ?? "").split(delimiter).filter(Boolean)
  : [];

/** CA's waits, cut from minutes to seconds. */
const HURRIED = [
  "--scan-interval=1s",
  // A loop in the instant between a Node's first writes can buy one too many.
  "--frequent-loops-enabled=false",
  "--scale-down-delay-after-add=0s",
  "--scale-down-delay-after-failure=1s",
  "--unremovable-node-recheck-timeout=1s",
  "--node-delete-delay-after-taint=1s",
  "--kube-client-qps=100",
];

/** With the flags of `render autoscaler-flags`, and only the chart's permissions. */
export async function startUnhurried(binary: string, stage: Stage, addresses, ...more: string[]) {
  const cloudConfig = join(stage.folder, "cloud-config.yaml");
  writeFileSync(cloudConfig, `address: ${addresses.provider}\n`);
  const { stdout } = await runCommand([
    "render",
    "autoscaler-flags",
    `--config=${stage.configFile}`,
    `--cloud-config=${cloudConfig}`,
    `--expander-url=${addresses.expander}`,
    `--expander-cert=${stage.expander.clientCa}`,
  ]);
  const own = [`--kubeconfig=${stage.kubeconfig}`, "--address=127.0.0.1:0", "--v=1"];
  return startProcess(binary, [...stdout.trim().split("\n"), ...own, ...more]);
}

export function startAutoscaler(binary: string, stage: Stage, addresses, ...more: string[]) {
  return startUnhurried(binary, stage, addresses, ...HURRIED, ...more);
}

/** The suite once for each real CA, or skipped if there is none. */
export function withEachAutoscaler(suite: (binary: string) => void) {
  if (AUTOSCALERS.length === 0)
    describe.skip("set CLUSTER_AUTOSCALER_BIN for these", () => suite(""));
  for (const binary of AUTOSCALERS) describe(binary, { timeout: 400_000 }, () => suite(binary));
}
