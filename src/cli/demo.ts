import type { Command } from "commander";
import { addressOption } from "./address-option.js";

export interface DemoOptions {
  keep?: boolean;
  httpListen?: string;
}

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
    .action(async (options: DemoOptions) => (await import("./demo-work.js")).demo(options));
}
