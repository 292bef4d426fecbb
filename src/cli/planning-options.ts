import type { Command } from "commander";
import type { ClusterOptions } from "../app/clients.js";
import { addClusterOptions } from "./cluster-options.js";
import { addConfigOptions, type ConfigOptions } from "./config-options.js";
import { outputOption, type OutputOptions } from "./output.js";

/** What `plan` and `geass check` share. */
export interface PlanningOptions extends ConfigOptions, ClusterOptions, OutputOptions {
  filename?: string[];
  sandbox?: boolean;
}

export const FILES = "-f, --filename <file...>";
export const FILES_HELP = "manifests: files, folders, or - for standard input";

export function addPlanningOptions(command: Command): Command {
  return addClusterOptions(addConfigOptions(command))
    .option("--sandbox", "use a simulated project, as is done when no token is set")
    .addOption(outputOption());
}
