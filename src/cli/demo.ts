import type { Command } from "commander";
import { addressOption } from "./address-option.js";
import type { DemoOptions } from "./run/demo.js";

export function addDemoCommand(program: Command): void {
  program
    .command("demo")
    .description("show the provider at work on a simulated project and cluster")
    .option("--keep", "leave it running afterwards, with its status page")
    .addOption(
      addressOption(
        "--http-listen <host:port>",
        "for the status page; default: a free port on loopback",
      ),
    )
    .action(async (options: DemoOptions) => (await import("./run/demo.js")).demo(options));
}
