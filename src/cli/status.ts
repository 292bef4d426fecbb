import { InvalidArgumentError, Option, type Command } from "commander";
import type { Status } from "../monitoring/status.js";
import { SECOND } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { outputOption, report, type OutputOptions } from "./output.js";

const TIMEOUT_MS = 10 * SECOND;
const DEFAULT_URL = "http://127.0.0.1:8087";
const HOW_TO_REACH =
  "Give the provider's HTTP port with --url. To reach its pod, run this beside the command:\n" +
  "  kubectl -n kube-system port-forward deploy/hetzner-autoscaler 8087\n" +
  "or run the command inside it:\n" +
  "  kubectl -n kube-system exec deploy/hetzner-autoscaler -- hetzner-autoscaler status";

export function addStatusCommand(program: Command): void {
  program
    .command("status")
    .description("show what a running provider holds, what it costs and what is blocked")
    .addOption(
      new Option("--url <url>", "the provider's HTTP port")
        .default(statusUrlOf(DEFAULT_URL), DEFAULT_URL)
        .argParser(statusUrlOf),
    )
    .addOption(outputOption())
    .action(status);
}

async function status(options: OutputOptions & { url: URL }): Promise<void> {
  const { describeStatus } = await import("./status-text.js");
  const result = await readStatus(options.url);
  report(options, result, describeStatus);
  if (!result.leading) process.exitCode = 1;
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

async function readStatus(url: URL): Promise<Status> {
  const { statusSchema } = await import("../monitoring/status.js");
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(`it answers with HTTP ${response.status}`);
    const parsed = statusSchema.safeParse(await response.json().catch(() => undefined));
    if (parsed.success) return parsed.data;
    throw new Error("what answers is no hetzner-autoscaler, or one of another version");
  } catch (error) {
    // fetch says only that it failed, and keeps the reason in the cause.
    const reason = (error instanceof Error && messageOf(error.cause ?? "")) || messageOf(error);
    throw new Error(`cannot read ${url.href}: ${reason}\n${HOW_TO_REACH}`, { cause: error });
  }
}
