import { Option, type Command } from "commander";
import { addClusterOptions } from "./cluster-options.js";
import { addConfigOptions } from "./config-options.js";
import { outputOption } from "./output.js";
import type { TeardownOptions } from "./run/teardown.js";

export function addTeardownCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("teardown")))
    .description(
      "delete all that we made in the Hetzner project for a cluster; --cluster is enough",
    )
    .option("--earlier <uid...>", "only what earlier clusters of this name left, by their UIDs")
    .addOption(
      new Option("--without-cluster", "use no kubeconfig, for a cluster that is gone").conflicts([
        "earlier",
        "kubeconfig",
      ]),
    )
    .option("--yes", "delete them, after showing the list")
    .addOption(outputOption())
    .action(async (options: TeardownOptions) =>
      (await import("./run/teardown.js")).teardown(options),
    );
}
