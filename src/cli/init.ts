import { Option, type Command } from "commander";
import { kubeconfigOption } from "./cluster-options.js";
import type { InitOptions } from "./run/init.js";

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("write a config and chart values from the project and the cluster")
    .option("--output-dir <folder>", "where to write them", ".")
    .addOption(kubeconfigOption())
    .addOption(
      new Option("--sandbox", "read a simulated project and cluster").conflicts("kubeconfig"),
    )
    .optionsGroup("In place of what is found or asked:")
    .option("--cluster <name>", "the cluster's name")
    .option("--network <name>", "the network that servers join, or none")
    .option("--firewall <names>", "their firewalls, with commas between them, or none")
    .option("--ssh-key <name>", "their SSH key, or none")
    .option("--location <names>", "where they are bought, with commas between them")
    .option("--talos-version <version>", "the version to build, if there is no snapshot")
    .option("--max-monthly-cost <amount>", "the ceiling on their cost")
    .action(async (options: InitOptions) => (await import("./run/init.js")).init(options));
}
