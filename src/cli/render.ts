import type { Command } from "commander";
import { DEFAULT_WIRING } from "../config/autoscaler-flags.js";
import { addConfigOptions, withoutSecretsOption } from "./config-options.js";
import { outputOption } from "./output.js";
import type { FlagsOptions, UserDataOptions, ValuesOptions } from "./run/render.js";

const work = (): Promise<typeof import("./run/render.js")> => import("./run/render.js");

export function addRenderCommand(program: Command): void {
  const render = program.command("render").description("print what a config turns into");
  addConfigOptions(render.command("user-data"))
    .description("print the user data that a pool's servers are sent")
    .requiredOption("--pool <name>", "a pool, or one of its fallbacks as pool/type/location")
    .option("--server-name <name>", "the server's own name; default: a sample")
    .option("--show-secrets", "print exactly what is sent, join secrets included")
    .addOption(outputOption())
    .action(async (options: UserDataOptions) => (await work()).renderUserData(options));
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
    .action(async (options: FlagsOptions) => (await work()).renderFlags(options));
  addConfigOptions(render.command("values"))
    .description("print values for the Helm chart that hold this config, and no secret")
    .addOption(withoutSecretsOption())
    .addOption(outputOption())
    .action(async (options: ValuesOptions) => (await work()).renderValues(options));
  render
    .command("schema")
    .description("print the JSON Schema of the config, for editors")
    .action(async () => (await work()).renderSchema());
}
