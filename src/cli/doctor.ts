import { Option, type Command } from "commander";
import { addClusterOptions } from "./cluster-options.js";
import { addConfigOptions } from "./config-options.js";
import { outputOption } from "./output.js";
import type { DoctorOptions } from "./run/doctor.js";

export function addDoctorCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("doctor")))
    .description("check the config against the Hetzner project and the cluster; changes nothing")
    .option("--service-account <name>", "whose permissions to check", "hetzner-autoscaler")
    .addOption(
      new Option("--as-caller", "check your own permissions instead").conflicts("serviceAccount"),
    )
    .addOption(outputOption())
    .action(async (options: DoctorOptions) => (await import("./run/doctor.js")).doctor(options));
}
