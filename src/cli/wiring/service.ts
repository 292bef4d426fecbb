import { hostname } from "node:os";
import type { ConfigInput } from "../../config/input.js";
import type { ConfigSource } from "../../config/model.js";
import { watchConfig } from "../../config/watch.js";
import { parseAddress } from "../../grpc/address.js";
import type { TlsFiles } from "../../grpc/certificates.js";
import { startExpanderServer } from "../../grpc/expander-server.js";
import { startProviderServer } from "../../grpc/provider-server.js";
import { startHttp } from "../../monitoring/http.js";
import { systemClock as clock } from "../../runtime/clock.js";
import type { Log } from "../../runtime/log.js";
import type { Scope } from "../../runtime/loop.js";
import { Leadership } from "./leadership.js";
import type { Surroundings } from "./term.js";

/** The two APIs that the provider drives: the real ones, or the sandbox's. */
export type Backends = Pick<Surroundings, "kube" | "hetzner">;

export interface ServiceOptions {
  input: ConfigInput;
  log: Log;
  /** What it starts must end when the scope does. */
  connect: (config: ConfigSource, scope: Scope) => Promise<Backends>;
  namespace: string;
  leaseMs: number;
  listen: string;
  httpListen: string;
  tls?: Required<TlsFiles>;
  allowPlaintext?: boolean;
  expander?: { listen: string; tls: Omit<TlsFiles, "clientCa"> };
}

export interface Service {
  addresses: { provider: string; http: string; expander?: string };
  reloadConfig(): void;
  stop(): Promise<void>;
}

/** The whole provider. It resolves once it listens, which is before it leads. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const { log, namespace, leaseMs } = options;
  const stopped = new AbortController();
  const scope = { clock, log, signal: stopped.signal };
  const servers: { close(): Promise<void> }[] = [];
  let leadership: Leadership | undefined;

  async function stop(): Promise<void> {
    await leadership?.stop();
    await Promise.all(servers.map((server) => server.close()));
    stopped.abort();
  }

  async function listening<T extends (typeof servers)[number]>(starting: Promise<T>): Promise<T> {
    const server = await starting;
    servers.push(server);
    return server;
  }

  try {
    const config = watchConfig(options.input, scope);
    const backends = await options.connect(config, scope);
    const grpc = { clock, log, provider: () => leadership?.provider };
    const { listen, tls, allowPlaintext } = options;
    const provider = await listening(startProviderServer({ ...grpc, listen, tls, allowPlaintext }));
    const expander =
      options.expander && (await listening(startExpanderServer({ ...grpc, ...options.expander })));
    const whyNotReady = (): string | undefined =>
      leadership?.fleet ? undefined : (leadership?.whyNotReady ?? "it is starting");
    const http = await listening(startHttp({ ...parseAddress(options.httpListen), whyNotReady }));
    const addresses = {
      provider: provider.address,
      http: http.address,
      expander: expander?.address,
    };
    log.info(addresses, "listening");

    // Last, so that a process that cannot listen never takes the Lease.
    const lease = { namespace, leaseMs, holder: `${hostname()}_${process.pid}` };
    leadership = new Leadership({ ...backends, ...lease, clock, log, config, random: Math.random });
    return { addresses, reloadConfig: () => config.reload(), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
