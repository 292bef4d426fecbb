import { adviceOn } from "../../config/advice.js";
import { inputOfValues } from "../../config/chart/read-values.js";
import { effectiveConfig } from "../../config/effective.js";
import { ConfigError, loadConfig } from "../../config/load.js";
import type { Config } from "../../config/model.js";
import { ceilingsOf, formatAmount } from "../../cost/ceilings.js";
import { offeringId } from "../../model/ids.js";
import { progress } from "../../runtime/log.js";
import { table } from "../../units/printable.js";
import { configInputOf, type ConfigOptions } from "../config-options.js";
import { report, type OutputOptions } from "../output.js";

export interface ValidateOptions extends ConfigOptions, OutputOptions {
  values?: string[];
  withoutSecrets?: boolean;
}

export function validate(options: ValidateOptions): void {
  const { values, withoutSecrets } = options;
  try {
    const { config, ...loaded } = loadConfig({
      machineConfigOptional: true,
      ...(values ? inputOfValues(values, process.env) : configInputOf(options)),
      ...(withoutSecrets && { skipsSecret: () => true }),
    });
    const warnings = [...loaded.warnings, ...adviceOn(config)];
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
    fallbacks.map(offeringId).join(",") || "-",
  ]);
  const header = ["POOL", "TYPE", "LOCATION", "MIN", "MAX", "PLACEMENT", "TAGS", "FALLBACKS"];
  return [
    `The configuration of ${cluster} is valid.`,
    `Limits: ${ceilings.join(", ") || "none"}`,
    ...(rows.length > 0 ? ["", table([header, ...rows])] : []),
  ].join("\n");
}
