import { Option, type Command } from "commander";
import { MINUTE, SECOND } from "../runtime/clock.js";
import { addClusterOptions, type ClusterOptions } from "./cluster-options.js";
import { addConfigOptions, configInputOf, type ConfigOptions } from "./config-options.js";
import { durationOption } from "./duration-option.js";
import { UsageError } from "./exit.js";
import { untilInterrupted } from "./signals.js";
import type { ServiceOptions } from "./wiring/service.js";

interface ServeOptions extends ConfigOptions, ClusterOptions {
  listen: string;
  httpListen: string;
  expanderListen: string;
  expanderCert?: string;
  expanderKey?: string;
  tlsCert?: string;
  tlsKey?: string;
  tlsClientCa?: string;
  allowPlaintext?: boolean;
  leaseDuration: number;
  logLevel: string;
  sandbox?: boolean;
}

export function addServeCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("serve")))
    .description("run the provider")
    .option("--listen <host:port>", "for the cluster-autoscaler", "127.0.0.1:8086")
    .option("--http-listen <host:port>", "for health, metrics and status", "127.0.0.1:8087")
    .option("--expander-listen <host:port>", "for the gRPC expander", "127.0.0.1:8088")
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
    .action(serve);
}

async function serve(options: ServeOptions): Promise<void> {
  const { namespace, listen, httpListen, allowPlaintext } = options;
  const settings = { namespace, listen, httpListen, allowPlaintext, ...tlsOf(options) };
  const input = configInputOf(options);
  const interrupted = untilInterrupted();
  const [{ pino, destination }, { startService }] = await Promise.all([
    import("pino"),
    import("./wiring/service.js"),
  ]);
  const formatters = { level: (level: string) => ({ level }) };
  const log = pino({ level: options.logLevel, base: null, formatters }, destination(2));
  const connect = connectorOf(options);
  const service = await startService({
    ...settings,
    input,
    log,
    connect,
    leaseMs: options.leaseDuration,
  });
  process.on("SIGHUP", () => service.reloadConfig());
  await interrupted;
  log.info({}, "stopping");
  await service.stop();
  // A request that is still waiting for its deadline must not hold the process up.
  process.exit(0);
}

function connectorOf({ sandbox, kubeconfig }: ServeOptions): ServiceOptions["connect"] {
  return async (config, scope) => {
    const { connect } = await import("../kubernetes/connect.js");
    if (!sandbox) {
      const { credentialsFromEnv } = await import("../hetzner/credentials.js");
      const hetzner = credentialsFromEnv(process.env);
      const { imagerFromEnv } = await import("../talos/imager.js");
      const imager = imagerFromEnv(process.env, scope.clock);
      return { hetzner, imager, kube: await connect(kubeconfig, process.env) };
    }
    const { startSandbox } = await import("./wiring/sandbox.js");
    // Made-up Nodes go only into a cluster that was named, never into whichever is at hand.
    const kube = kubeconfig === undefined ? undefined : await connect(kubeconfig, {});
    return startSandbox(config, scope, { kube });
  };
}

function tlsOf(options: ServeOptions): Pick<ServiceOptions, "tls" | "expander"> {
  const { tlsCert: cert, tlsKey: key, tlsClientCa: clientCa, expanderCert, expanderKey } = options;
  const tls = cert && key && clientCa ? { cert, key, clientCa } : undefined;
  if (!tls && (cert ?? key ?? clientCa) !== undefined) {
    throw new UsageError("error: --tls-cert, --tls-key and --tls-client-ca go together");
  }
  if (expanderCert && expanderKey) {
    const expander = {
      listen: options.expanderListen,
      tls: { cert: expanderCert, key: expanderKey },
    };
    return { tls, expander };
  }
  if ((expanderCert ?? expanderKey) === undefined) return { tls };
  throw new UsageError("error: --expander-cert and --expander-key go together");
}
