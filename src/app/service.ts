import { parseAddress } from "../autoscaler/grpc/address.js";
import type { TlsFiles } from "../autoscaler/grpc/certificates.js";
import { startExpanderServer } from "../autoscaler/grpc/expander-server.js";
import { startProviderServer } from "../autoscaler/grpc/provider-server.js";
import { adviceOn } from "../config/advice.js";
import type { ConfigInput } from "../config/input.js";
import type { ConfigSource } from "../config/model.js";
import { watchConfig } from "../config/watch.js";
import { holderName } from "../kubernetes/lease.js";
import { poolOfGroup } from "../model/ids.js";
import { startHttp } from "../monitoring/http.js";
import { Metrics } from "../monitoring/metrics.js";
import { HTTP_ADDRESS } from "../monitoring/read-status.js";
import { statusOf } from "../monitoring/status-of.js";
import type { Status } from "../monitoring/status.js";
import type { Clock } from "../runtime/clock.js";
import type { Log } from "../runtime/log.js";
import type { Scope } from "../runtime/loop.js";
import { startControllers } from "./controllers.js";
import { Leadership, type LeadershipOptions } from "./leadership.js";

/** What the provider drives: the real things, or the sandbox's. */
export type Backends = Pick<LeadershipOptions, "kube" | "hetzner" | "imager">;

export interface ServiceOptions {
  input: ConfigInput;
  clock: Clock;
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

interface Service {
  addresses: { provider: string; http: string; expander?: string };
  reloadConfig(): void;
  stop(): Promise<void>;
}

/** The whole provider. It resolves once it listens, which is before it leads. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const { clock, log, namespace, leaseMs } = options;
  const stopped = new AbortController();
  const scope = { clock, log, signal: stopped.signal };
  const servers: { close(): Promise<void> }[] = [];
  const metrics = new Metrics();
  let configFault: string | undefined;
  let leadership: Leadership | undefined;
  const whyNotLeading = (): string => leadership?.whyNotReady ?? "it is starting";

  function onChoice({ id, reason }: { id: string; reason: string }): void {
    const entry = { message: `The expander chose ${id}: ${reason}`, pool: poolOfGroup(id) };
    leadership?.fleet?.context.recorder.record({ reason: "ExpanderChoice", ...entry });
  }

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
    const config = watchConfig(options.input, scope, ({ ok, fault }) => {
      configFault = fault;
      metrics.onReload(ok);
    });
    for (const advice of adviceOn(config.current)) log.warn({}, advice);
    const { kube, hetzner, imager } = await options.connect(config, scope);
    const grpc = { clock, log, provider: () => leadership?.provider, onCall: metrics.onGrpcCall };
    const { listen, tls, allowPlaintext } = options;
    const provider = await listening(startProviderServer({ ...grpc, listen, tls, allowPlaintext }));
    const expander =
      options.expander &&
      (await listening(startExpanderServer({ ...grpc, ...options.expander, onChoice })));
    const status = (): Status =>
      statusOf({
        cluster: config.current.cluster,
        now: clock.now(),
        configFault,
        certificates: {
          provider: provider.certificateExpiry(),
          expander: expander?.certificateExpiry(),
        },
        fleet: leadership?.fleet,
        whyNotLeading: whyNotLeading(),
      });
    const whyNotReady = (): string | undefined => (leadership?.fleet ? undefined : whyNotLeading());
    const http = await listening(
      startHttp({ ...parseAddress(options.httpListen), log, metrics, status, whyNotReady }),
    );
    const addresses = {
      provider: provider.address,
      http: http.address,
      expander: expander?.address,
    };
    log.info(addresses, "listening");

    // Last, so that a process that cannot listen never takes the Lease.
    const lease = { namespace, leaseMs, holder: holderName() };
    leadership = new Leadership({
      ...lease,
      clock,
      log,
      config,
      kube,
      imager,
      hetzner: { ...hetzner, onCall: metrics.onHetznerCall },
      random: Math.random,
      onJoin: metrics.onJoin,
      start(fleet) {
        startControllers(fleet);
        fleet.context.store.set(HTTP_ADDRESS, { holder: lease.holder, address: http.address });
      },
    });
    return { addresses, reloadConfig: () => config.reload(), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
