import type { Command } from "commander";
import { addConfigOptions, type ConfigOptions } from "./config-options.js";
import { outputOption, type OutputOptions } from "./output.js";

export type ValidateOptions = ConfigOptions & OutputOptions;

export function addValidateCommand(program: Command): void {
  addConfigOptions(program.command("validate"))
    .description("check a config offline; with --output json, print the effective config")
    .addOption(outputOption())
    .action(async (options: ValidateOptions) =>
      (await import("./validate-work.js")).validate(options),
    );
}
