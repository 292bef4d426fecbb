import { adviceOn } from "../../config/advice.js";
import { inputOfValues } from "../../config/chart/read-values.js";
import { effectiveConfig } from "../../config/effective.js";
import { ConfigError, loadConfig } from "../../config/load.js";
import type { Config } from "../../config/model.js";
import { listsOf } from "../../config/server-types.js";
import { ceilingsOf, formatAmount } from "../../cost/ceilings.js";
import { offeringId } from "../../model/ids.js";
import { progress } from "../../runtime/log.js";
import { formatMoney } from "../../units/money.js";
import { table } from "../../units/printable.js";
import { configInputOf, type ConfigOptions } from "../options.js";
import { report, type OutputOptions } from "../output.js";

export interface ValidateOptions extends ConfigOptions, OutputOptions {
  values?: string[];
  withoutSecrets?: boolean;
}

export async function validate(options: ValidateOptions): Promise<void> {
  const { values, withoutSecrets } = options;
  try {
    const { config, ...loaded } = loadConfig({
      machineConfigOptional: true,
      ...(values ? inputOfValues(values, process.env) : configInputOf(options)),
      ...(withoutSecrets && { skipsSecret: () => true }),
    });
    const warnings = [...loaded.warnings, ...adviceOn(config), ...(await priceWarningsOf(config))];
    for (const warning of warnings) progress(`warning: ${warning}`);
    report(options, { ...effectiveConfig(config), valid: true, warnings }, () => summarize(config));
  } catch (error) {
    if (error instanceof ConfigError && options.output === "json") {
      report(options, { valid: false, faults: error.faults, warnings: error.warnings }, String);
    }
    throw error;
  }
}

/** By the sandbox's prices, since this command reads nothing from Hetzner. */
async function priceWarningsOf(config: Config): Promise<string[]> {
  if (!config.budget) return [];
  // Loaded late, so that other configs do not wait for it.
  const [{ DryRunMarket }, { budgetWarningsOf }] = await Promise.all([
    import("../../plan/market.js"),
    import("../../plan/prices.js"),
  ]);
  const market = await DryRunMarket.read({ config, sandbox: true });
  return budgetWarningsOf(market.reading);
}

function summarize({ cluster, limits, budget, pools }: Config): string {
  const ceilings = ceilingsOf(limits).map(
    ({ name, ceiling }) => `${name} ${formatAmount(name, ceiling)}`,
  );
  const rows = pools.map((pool) => {
    const [first, ...others] = pool.offerings;
    const { placement } = first;
    const { serverTypes, locations } = listsOf(pool.choosesType ? pool : { offerings: [first] });
    return [
      pool.name,
      serverTypes.join(","),
      locations.join(","),
      pool.min,
      pool.max,
      placement
        ? `${placement.region}/${locations.length > 1 ? "hetzner-*" : placement.zone}`
        : "-",
      placement?.tags.map((tag) => tag.name).join(",") || "-",
      (pool.choosesType ? [] : others).map(offeringId).join(",") || "-",
    ];
  });
  const header = ["POOL", "TYPE", "LOCATION", "MIN", "MAX", "PLACEMENT", "TAGS", "FALLBACKS"];
  return [
    `The configuration of ${cluster} is valid.`,
    `Limits: ${ceilings.join(", ") || "none"}`,
    ...(budget ? [`Budget: ${formatMoney(budget.monthly)} a month`] : []),
    ...(rows.length > 0 ? ["", table([header, ...rows])] : []),
  ].join("\n");
}
