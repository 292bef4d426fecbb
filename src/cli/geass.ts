import { Option, type Command } from "commander";
import { outputOption } from "./output.js";
import type { CheckOptions } from "./planning/geass-check.js";
import type { HaOptions } from "./planning/geass-ha.js";
import { addPlanningOptions, FILES, FILES_HELP } from "./planning/options.js";

export function addGeassCommand(program: Command): void {
  const geass = program.command("geass").description("ask what Geass would say; changes nothing");
  const namespace = (): Option =>
    new Option("--geass-namespace <name>", "where Geass keeps its objects; default: geass-system");

  const check = geass
    .command("check")
    .description("give the dashboard's capacity verdict; with --config, also what would be bought")
    .requiredOption(FILES, FILES_HELP)
    .addOption(namespace());
  addPlanningOptions(check).action(async (options: CheckOptions) => {
    const { checkWorkloads } = await import("./planning/geass-check.js");
    await checkWorkloads(options);
  });

  geass
    .command("ha")
    .description("report whether the cluster can run a highly available database")
    .option(FILES, "a GeassHAReadiness or GeassCluster to use over the cluster's")
    .option("--kubeconfig <file>", "default: KUBECONFIG, the pod's own account, or ~/.kube/config")
    .addOption(namespace())
    .addOption(outputOption())
    .action(async (options: HaOptions) => {
      const { reportHa } = await import("./planning/geass-ha.js");
      await reportHa(options);
    });
}
