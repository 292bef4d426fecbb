import type { Command } from "commander";
import { autoscalerFlags, DEFAULT_WIRING, type Wiring } from "../config/autoscaler-flags.js";
import type { ConfigInput } from "../config/input.js";
import type { Config, Offering, Pool } from "../config/model.js";
import { identityOf, registrationOf } from "../placement/identity.js";
import { addConfigOptions, configInputOf, type ConfigOptions } from "./config-options.js";
import { UsageError } from "./exit.js";
import { outputOption, progress, report, type OutputOptions } from "./output.js";

interface UserDataOptions extends ConfigOptions, OutputOptions {
  pool: string;
  showSecrets?: boolean;
}

export function addRenderCommand(program: Command): void {
  const render = program.command("render").description("print what a config turns into");
  addConfigOptions(render.command("user-data"))
    .description("print the user data that a pool's servers are sent")
    .requiredOption("--pool <name>", "a pool, or one of its fallbacks as pool/type/location")
    .option("--show-secrets", "print exactly what is sent, join secrets included")
    .addOption(outputOption())
    .action(renderUserData);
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
    .action(renderFlags);
  render
    .command("schema")
    .description("print the JSON Schema of the config, for editors")
    .action(async () => {
      const { jsonSchema } = await import("../config/json-schema.js");
      report({ output: "json" }, jsonSchema(), String);
    });
}

async function renderUserData(options: UserDataOptions): Promise<void> {
  const { cluster, pools } = await load(configInputOf(options));
  const { maskUserData } = await import("../talos/mask.js");
  const { pool, offering } = findOffering(pools, options.pool);
  const { machineConfig, kubernetesVersion } = pool.talos;
  const node = registrationOf(identityOf({ cluster, pool, placement: offering.placement }));
  const sent = machineConfig.render({ ...node, kubernetesVersion });
  const bytes = Buffer.byteLength(sent);
  const masked = !options.showSecrets;

  let userData = sent;
  if (masked) {
    userData = machineConfig.isTalos ? maskUserData(sent) : "<masked>\n";
    progress(`Secrets are masked; --show-secrets prints the ${bytes} bytes that are sent.`);
  }
  if (options.output === "json")
    report(options, { pool: pool.name, bytes, masked, userData }, String);
  else process.stdout.write(userData);
}

async function renderFlags(options: ConfigOptions & OutputOptions & Wiring): Promise<void> {
  const config = await load({ ...configInputOf(options), machineConfigOptional: true });
  report(options, autoscalerFlags(config, options), (flags) => flags.join("\n"));
}

async function load(input: ConfigInput): Promise<Config> {
  const { loadConfig } = await import("../config/load.js");
  const { config, warnings } = loadConfig(input);
  for (const warning of warnings) progress(`warning: ${warning}`);
  return config;
}

function findOffering(pools: readonly Pool[], wanted: string): { pool: Pool; offering: Offering } {
  const choices = pools.flatMap((pool) =>
    pool.offerings.map((offering, rank) => {
      const id =
        rank === 0 ? pool.name : `${pool.name}/${offering.serverType}/${offering.location}`;
      return { id, pool, offering };
    }),
  );
  const choice = choices.find(({ id }) => id === wanted.toLowerCase());
  if (choice) return choice;
  const known = choices.map(({ id }) => id).join(", ") || "none";
  throw new UsageError(`error: there is no pool ${wanted}; the config has ${known}`);
}
