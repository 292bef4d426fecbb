import type { Command } from "commander";
import type { Config } from "../config/model.js";
import { ceilingsOf, formatAmount } from "../sizing/ceilings.js";
import { addConfigOptions, configInputOf, type ConfigOptions } from "./config-options.js";
import { outputOption, progress, report, table, type OutputOptions } from "./output.js";

export function addValidateCommand(program: Command): void {
  addConfigOptions(program.command("validate"))
    .description("check a config offline; with --output json, print the effective config")
    .addOption(outputOption())
    .action(validate);
}

async function validate(options: ConfigOptions & OutputOptions): Promise<void> {
  const input = { ...configInputOf(options), machineConfigOptional: true };
  const { ConfigError, loadConfig } = await import("../config/load.js");
  const { effectiveConfig } = await import("../config/effective.js");
  try {
    const { config, warnings } = loadConfig(input);
    for (const warning of warnings) progress(`warning: ${warning}`);
    report(options, { ...effectiveConfig(config), valid: true, warnings }, () => summarize(config));
  } catch (error) {
    if (error instanceof ConfigError && options.output === "json") {
      report(options, { valid: false, faults: error.faults, warnings: error.warnings }, String);
    }
    throw error;
  }
}

function summarize({ cluster, limits, pools }: Config): string {
  const ceilings = ceilingsOf(limits).map(
    ({ name, ceiling }) => `${name} ${formatAmount(name, ceiling)}`,
  );
  const rows = pools.map(({ name, min, max, offerings: [first, ...fallbacks] }) => [
    name,
    first.serverType,
    first.location,
    min,
    max,
    first.placement ? `${first.placement.region}/${first.placement.zone}` : "-",
    first.placement?.tags.map((tag) => tag.name).join(",") || "-",
    fallbacks.map(({ serverType, location }) => `${serverType}/${location}`).join(",") || "-",
  ]);
  const header = ["POOL", "TYPE", "LOCATION", "MIN", "MAX", "PLACEMENT", "TAGS", "FALLBACKS"];
  return [
    `The configuration of ${cluster} is valid.`,
    `Limits: ${ceilings.join(", ") || "none"}`,
    ...(rows.length > 0 ? ["", table([header, ...rows])] : []),
  ].join("\n");
}
