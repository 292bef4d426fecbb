import { setFlagsFromString } from "node:v8";
import { pino } from "pino";
import type { ClusterOptions } from "../../app/clients.js";
import { startService, type ServiceOptions } from "../../app/service.js";
import { credentialsFromEnv } from "../../hetzner/credentials.js";
import { imagerFromEnv } from "../../images/imager.js";
import { connect } from "../../kubernetes/connect.js";
import { systemClock } from "../../runtime/clock.js";
import { UsageError } from "../exit.js";
import { configInputOf, type ConfigOptions } from "../options.js";

export interface ServeOptions extends ConfigOptions, ClusterOptions {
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

export async function serve(options: ServeOptions, interrupted: Promise<void>): Promise<void> {
  // On a large machine V8 lets the heap grow fourfold between full collections. Twofold is enough.
  setFlagsFromString("--heap-growing-percent=100");
  // V8 takes a Snapshot's objects to be long-lived, and in a burst they would fill the old heap.
  setFlagsFromString("--no-allocation-site-pretenuring");
  const { namespace, listen, httpListen, allowPlaintext } = options;
  const settings = { namespace, listen, httpListen, allowPlaintext, ...tlsOf(options) };
  const input = configInputOf(options);
  const formatters = { level: (level: string) => ({ level }) };
  // Not pino's own destination, which tries a line for ever when the disk is full.
  const log = pino({ level: options.logLevel, base: null, formatters }, process.stderr);
  const service = await startService({
    ...settings,
    input,
    clock: systemClock,
    log,
    connect: connectorOf(options),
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
    if (!sandbox) {
      const hetzner = credentialsFromEnv(process.env);
      const imager = imagerFromEnv(process.env, scope.clock);
      return { hetzner, imager, kube: await connect(kubeconfig, process.env) };
    }
    const { startSandbox } = await import("../../app/sandbox.js");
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
