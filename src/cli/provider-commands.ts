// The commands that run a provider, or ask and steer one that runs.
import { InvalidArgumentError, Option, type Command } from "commander";
import { HOUR, MINUTE, SECOND } from "../units/duration.js";
import {
  addClusterOptions,
  addConfigOptions,
  addressOption,
  durationOption,
  namespaceOption,
} from "./options.js";
import { outputOption } from "./output.js";
import type { DemoOptions } from "./run/demo.js";
import type { ExplainOptions } from "./run/explain.js";
import type { RecycleOptions, StartOptions, WaitOptions } from "./run/recycle.js";
import type { ServeOptions } from "./run/serve.js";
import type { StatusOptions } from "./run/status.js";
import { untilInterrupted } from "./signals.js";

export function addServeCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("serve")))
    .description("run the provider")
    .addOption(
      addressOption("--listen <host:port>", "for the cluster-autoscaler", "127.0.0.1:8086"),
    )
    .addOption(
      addressOption(
        "--http-listen <host:port>",
        "for health, metrics and status",
        "127.0.0.1:8087",
      ),
    )
    .addOption(
      addressOption("--expander-listen <host:port>", "for the gRPC expander", "127.0.0.1:8088"),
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

export function addCertificateCommand(program: Command): void {
  program
    .command("certificate")
    .description("write a self-signed certificate for an expander on loopback")
    .requiredOption("--output-dir <folder>", "where tls.crt and tls.key are written or replaced")
    .action(async ({ outputDir }: { outputDir: string }) =>
      (await import("../autoscaler/grpc/self-signed.js")).writeSelfSigned(outputDir, Date.now()),
    );
}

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

function urlOption(): Option {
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

export function addExplainCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("explain")))
    .description("say why each Pending pod waits, or why a node stays; changes nothing")
    .argument("[name]", "a node, or a pod as NAME or NAMESPACE/NAME; default: every Pending pod")
    .addOption(urlOption())
    .addOption(outputOption())
    .action(async (name: string | undefined, options: ExplainOptions) =>
      (await import("./run/explain.js")).explain(name, options),
    );
}

export function addRecycleCommand(program: Command): void {
  const run = () => import("./run/recycle.js");
  const recycle = program.command("recycle").description("follow and steer the replacing of nodes");
  const add = (name: string, description: string): Command =>
    addClusterOptions(recycle.command(name)).description(description).addOption(outputOption());

  add("status", "show which nodes have to go, and what each is waiting for").action(
    async (options: RecycleOptions) => (await run()).status(options),
  );
  addConfigOptions(add("wait", "wait until no node has to go; with --config, under that config"))
    .addOption(durationOption("--timeout <duration>", "when to give up", { defaultMs: 2 * HOUR }))
    .action(async (options: WaitOptions) => (await run()).wait(options));
  add("start", "ask for nodes to be replaced")
    .argument("[nodes...]", "their names")
    .option("--pool <name>", "every node of this pool")
    .option("--dry-run", "only list them")
    .action(async (nodes: string[], options: StartOptions) => (await run()).start(nodes, options));
  add("pause", "start nothing, and uncordon what is being drained").action(
    async (options: RecycleOptions) => (await run()).setPaused(true, options),
  );
  add("resume", "go on after a pause").action(async (options: RecycleOptions) =>
    (await run()).setPaused(false, options),
  );
}
