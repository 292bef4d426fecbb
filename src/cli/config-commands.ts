// The commands that write a config, check it, or say what it would do.
import { Option, type Command } from "commander";
import { DEFAULT_WIRING } from "../config/autoscaler-flags.js";
import { GEASS_NAMESPACE } from "../model/names.js";
import {
  addClusterOptions,
  addConfigOptions,
  addPlanningOptions,
  collect,
  FILES,
  FILES_HELP,
  kubeconfigOption,
  withoutSecretsOption,
} from "./options.js";
import { outputOption } from "./output.js";
import type { DoctorOptions } from "./run/doctor.js";
import type { CheckOptions } from "./run/geass-check.js";
import type { HaOptions } from "./run/geass-ha.js";
import type { InitOptions } from "./run/init.js";
import type { PlanOptions } from "./run/plan.js";
import type { FlagsOptions, UserDataOptions, ValuesOptions } from "./run/render.js";
import type { ValidateOptions } from "./run/validate.js";

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("write a config and chart values from the project and the cluster")
    .option("--output-dir <folder>", "where to write them", ".")
    .addOption(kubeconfigOption())
    .addOption(
      new Option("--sandbox", "read a simulated project and cluster").conflicts("kubeconfig"),
    )
    .optionsGroup("In place of what is found or asked:")
    .option("--cluster <name>", "the cluster's name")
    .option("--network <name>", "the network that servers join, or none")
    .option("--firewall <names>", "their firewalls, with commas between them, or none")
    .option("--ssh-key <name>", "their SSH key, or none")
    .option("--location <names>", "where they are bought, with commas between them")
    .option("--talos-version <version>", "the version to build, if there is no snapshot")
    .option("--max-monthly-cost <amount>", "the ceiling on their cost")
    .action(async (options: InitOptions) => (await import("./run/init.js")).init(options));
}

export function addValidateCommand(program: Command): void {
  addConfigOptions(program.command("validate"))
    .description("check a config offline; with --output json, print the effective config")
    .addOption(
      new Option("--values <file>", "the chart's values, in place of --config; repeatable")
        .argParser<string[]>(collect)
        .conflicts(["config", "cluster", "nodes"]),
    )
    .addOption(withoutSecretsOption())
    .addOption(outputOption())
    .action(async (options: ValidateOptions) =>
      (await import("./run/validate.js")).validate(options),
    );
}

export function addRenderCommand(program: Command): void {
  const run = () => import("./run/render.js");
  const render = program.command("render").description("print what a config turns into");
  addConfigOptions(render.command("user-data"))
    .description("print the user data that a pool's servers are sent")
    .requiredOption("--pool <name>", "a pool, or one of its fallbacks as pool/type/location")
    .option("--server-name <name>", "the server's own name; default: a sample")
    .option("--show-secrets", "print exactly what is sent, join secrets included")
    .addOption(outputOption())
    .action(async (options: UserDataOptions) => (await run()).renderUserData(options));
  addConfigOptions(render.command("autoscaler-flags"))
    .description("print the flags to start the cluster-autoscaler with")
    .option("--cloud-config <path>", "its file with our address", DEFAULT_WIRING.cloudConfig)
    .option("--expander-url <host:port>", "where it finds our expander", DEFAULT_WIRING.expanderUrl)
    .option(
      "--expander-cert <path>",
      "its copy of the expander's certificate",
      DEFAULT_WIRING.expanderCert,
    )
    .addOption(outputOption())
    .action(async (options: FlagsOptions) => (await run()).renderFlags(options));
  addConfigOptions(render.command("values"))
    .description("print values for the Helm chart that hold this config, and no secret")
    .addOption(withoutSecretsOption())
    .addOption(outputOption())
    .action(async (options: ValuesOptions) => (await run()).renderValues(options));
  render
    .command("schema")
    .description("print the JSON Schema of the config, for editors")
    .action(async () => (await run()).renderSchema());
}

export function addPlanCommand(program: Command): void {
  const forPods = ["filename", "pending", "sandbox"];
  const command = program
    .command("plan")
    .description("estimate what would be bought for some pods; without any, list the prices")
    .option(FILES, FILES_HELP)
    .option("--pending", "plan for the cluster's Pending pods")
    .addOption(
      new Option("--changes", "say what this config would do to the running fleet").conflicts(
        forPods,
      ),
    )
    .addOption(
      new Option("--savings", "say what savings would do to the running fleet now").conflicts([
        ...forPods,
        "changes",
      ]),
    );
  addPlanningOptions(command).action(
    async (options: PlanOptions & { changes?: boolean; savings?: boolean }) => {
      if (options.changes) return (await import("./run/plan-changes.js")).planChanges(options);
      if (options.savings) return (await import("./run/plan-savings.js")).planSavings(options);
      return (await import("./run/plan.js")).plan(options);
    },
  );
}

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
