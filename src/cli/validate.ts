import { Option, type Command } from "commander";
import { addConfigOptions, collect, withoutSecretsOption } from "./config-options.js";
import { outputOption } from "./output.js";
import type { ValidateOptions } from "./run/validate.js";

export function addValidateCommand(program: Command): void {
  addConfigOptions(program.command("validate"))
    .description("check a config offline; with --output json, print the effective config")
    .addOption(
      new Option("--values <file>", "the chart's values, in place of --config; repeatable")
        .argParser<string[]>(collect)
        .conflicts(["config", "cluster", "nodes"]),
    )
    .addOption(withoutSecretsOption())
    .addOption(outputOption())
    .action(async (options: ValidateOptions) =>
      (await import("./run/validate.js")).validate(options),
    );
}
