import { Option, type Command } from "commander";
import { addClusterOptions, type ClusterOptions } from "./cluster-options.js";
import { addConfigOptions, type ConfigOptions } from "./config-options.js";
import { outputOption, type OutputOptions } from "./output.js";

export interface DoctorOptions extends ConfigOptions, ClusterOptions, OutputOptions {
  serviceAccount: string;
  asCaller?: boolean;
}

export function addDoctorCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("doctor")))
    .description("check the config against the Hetzner project and the cluster; changes nothing")
    .option("--service-account <name>", "whose permissions to check", "hetzner-autoscaler")
    .addOption(
      new Option("--as-caller", "check your own permissions instead").conflicts("serviceAccount"),
    )
    .addOption(outputOption())
    .action(async (options: DoctorOptions) => (await import("./doctor-work.js")).doctor(options));
}
