import { Option, type Command } from "commander";
import { addClusterOptions } from "./cluster-options.js";
import { addConfigOptions } from "./config-options.js";
import { outputOption } from "./output.js";
import type { AdoptOptions } from "./run/adopt.js";

export function addAdoptCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("adopt")))
    .description("take over the in-tree provider's servers whose Nodes are in this cluster")
    .option("--unlisted", "also take servers whose pool is not in the config, to have them removed")
    .addOption(
      new Option("--undo", "hand all of our servers to the in-tree provider").conflicts("unlisted"),
    )
    .option("--yes", "relabel them, after showing the list")
    .addOption(outputOption())
    .action(async (options: AdoptOptions) => (await import("./run/adopt.js")).adopt(options));
}
