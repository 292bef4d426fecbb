import { Option, type Command } from "commander";
import { GEASS_NAMESPACE } from "../model/names.js";
import { kubeconfigOption } from "./cluster-options.js";
import { outputOption } from "./output.js";
import { addPlanningOptions, FILES, FILES_HELP } from "./planning-options.js";
import type { CheckOptions } from "./run/geass-check.js";
import type { HaOptions } from "./run/geass-ha.js";

export function addGeassCommand(program: Command): void {
  const geass = program.command("geass").description("ask what Geass would say; changes nothing");
  const namespace = (): Option =>
    new Option(
      "--geass-namespace <name>",
      `where Geass keeps its objects; default: ${GEASS_NAMESPACE}`,
    );

  const check = geass
    .command("check")
    .description("give the dashboard's capacity verdict; with --config, also what would be bought")
    .requiredOption(FILES, FILES_HELP)
    .addOption(namespace());
  addPlanningOptions(check).action(async (options: CheckOptions) =>
    (await import("./run/geass-check.js")).checkWorkloads(options),
  );

  geass
    .command("ha")
    .description("report whether the cluster can run a highly available database")
    .option(FILES, "a GeassHAReadiness or GeassCluster to use over the cluster's")
    .addOption(kubeconfigOption())
    .addOption(namespace())
    .addOption(outputOption())
    .action(async (options: HaOptions) => (await import("./run/geass-ha.js")).reportHa(options));
}
