import { InvalidArgumentError, Option, type Command } from "commander";
import { namespaceOption } from "./cluster-options.js";
import { outputOption } from "./output.js";
import type { StatusOptions } from "./run/status.js";

const DEFAULT_URL = "http://127.0.0.1:8087";

export function addStatusCommand(program: Command): void {
  program
    .command("status")
    .description("show what a running provider holds, what it costs and what is blocked")
    .addOption(urlOption().default(statusUrlOf(DEFAULT_URL), DEFAULT_URL).conflicts("kubeconfig"))
    .option("--kubeconfig <file>", "find the provider through this cluster, instead of --url")
    .addOption(namespaceOption())
    .addOption(outputOption())
    .action(async (options: StatusOptions) => (await import("./run/status.js")).status(options));
}

export function urlOption(): Option {
  return new Option("--url <url>", "the provider's HTTP port").argParser(statusUrlOf);
}

/** Takes the address as people have it at hand: bare, as the page's, or as that of /status. */
function statusUrlOf(given: string): URL {
  const text = given.includes("://") ? given.trim() : `http://${given.trim()}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new InvalidArgumentError(`Write a plain http or https URL, such as ${DEFAULT_URL}.`);
  }
  url.pathname = url.pathname.replace(/(\/status)?\/?$/, "/status");
  return url;
}
