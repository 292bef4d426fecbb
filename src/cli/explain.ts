import type { Command } from "commander";
import { addClusterOptions } from "./cluster-options.js";
import { addConfigOptions } from "./config-options.js";
import { outputOption } from "./output.js";
import type { ExplainOptions } from "./run/explain.js";
import { urlOption } from "./status.js";

export function addExplainCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("explain")))
    .description("say why each Pending pod waits, or why a node stays; changes nothing")
    .argument("[name]", "a node, or a pod as NAME or NAMESPACE/NAME; default: every Pending pod")
    .addOption(urlOption())
    .addOption(outputOption())
    .action(async (name: string | undefined, options: ExplainOptions) =>
      (await import("./run/explain.js")).explain(name, options),
    );
}
