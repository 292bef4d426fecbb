import { Option, type Command } from "commander";
import { addClusterOptions } from "./cluster-options.js";
import { addConfigOptions } from "./config-options.js";
import { outputOption } from "./output.js";
import type { DoctorOptions } from "./run/doctor.js";

export function addDoctorCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("doctor")))
    .description(
      "check the config against the Hetzner project and the cluster; only --launch changes anything",
    )
    .option("--service-account <name>", "whose permissions to check", "hetzner-autoscaler")
    .addOption(
      new Option("--as-caller", "check your own permissions instead").conflicts("serviceAccount"),
    )
    .option(
      "--launch <pool>",
      "instead buy one server, check it against its template, and delete it",
    )
    .option("--yes", "let --launch buy")
    .addOption(outputOption())
    .action(async (options: DoctorOptions) =>
      options.launch === undefined
        ? (await import("./run/doctor.js")).doctor(options)
        : (await import("./run/doctor-launch.js")).launch(options.launch, options),
    );
}
