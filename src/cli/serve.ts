import { Option, type Command } from "commander";
import { MINUTE, SECOND } from "../units/duration.js";
import { addressOption } from "./address-option.js";
import { addClusterOptions } from "./cluster-options.js";
import { addConfigOptions } from "./config-options.js";
import { durationOption } from "./duration-option.js";
import type { ServeOptions } from "./run/serve.js";
import { untilInterrupted } from "./signals.js";

export function addServeCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("serve")))
    .description("run the provider")
    .addOption(
      addressOption("--listen <host:port>", "for the cluster-autoscaler").default("127.0.0.1:8086"),
    )
    .addOption(
      addressOption("--http-listen <host:port>", "for health, metrics and status").default(
        "127.0.0.1:8087",
      ),
    )
    .addOption(
      addressOption("--expander-listen <host:port>", "for the gRPC expander").default(
        "127.0.0.1:8088",
      ),
    )
    .option("--expander-cert <file>", "with --expander-key, turns the expander on")
    .option("--expander-key <file>", "the expander's private key")
    .option("--tls-cert <file>", "with --tls-key and --tls-client-ca, turns mutual TLS on")
    .option("--tls-key <file>", "the provider's private key")
    .option("--tls-client-ca <file>", "who may call the provider")
    .option("--allow-plaintext", "serve without TLS on an address other than loopback")
    .addOption(
      durationOption("--lease-duration <duration>", "how long a crashed provider keeps the lead", {
        defaultMs: MINUTE,
        leastMs: 2 * SECOND,
      }),
    )
    .addOption(
      new Option("--log-level <level>", "the least that is logged")
        .choices(["debug", "info", "warn", "error"])
        .default("info"),
    )
    .option("--sandbox", "use a simulated project, and without --kubeconfig a simulated cluster")
    .action(async (options: ServeOptions) => {
      // Before the imports, since a container's first process ignores a signal that it has no handler for.
      const interrupted = untilInterrupted();
      // There is nothing to reload yet, and without a handler it would end the process.
      process.on("SIGHUP", () => undefined);
      await (await import("./run/serve.js")).serve(options, interrupted);
    });
}
