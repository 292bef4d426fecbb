import { loadConfig } from "../../config/load.js";
import type { Config } from "../../config/model.js";
import { progress } from "../../runtime/log.js";
import { configInputOf, type ConfigOptions } from "../options.js";

interface Reading {
  /** For a command that makes no user data, which a KSail file alone is enough for. */
  machineConfigOptional?: boolean;
  /** For a command that the config's warnings do not concern. */
  quiet?: boolean;
}

/** The config that a command's flags name. Its warnings go to stderr. */
export function openConfig(
  options: ConfigOptions,
  { machineConfigOptional, quiet }: Reading = {},
): Config {
  const { config, warnings } = loadConfig({ ...configInputOf(options), machineConfigOptional });
  for (const warning of quiet ? [] : warnings) progress(`warning: ${warning}`);
  return config;
}
