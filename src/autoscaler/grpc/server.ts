import { promisify } from "node:util";
import { Server, ServerCredentials, status, type handleUnaryCall } from "@grpc/grpc-js";
import type { MethodDefinition } from "@grpc/proto-loader";
import { Refusal } from "../../model/refusal.js";
import type { Clock } from "../../runtime/clock.js";
import { messageOf, type Log } from "../../runtime/log.js";
import { SECOND } from "../../units/duration.js";
import type { Provider } from "../provider.js";
import { parseAddress } from "./address.js";
import { watchCertificates, type TlsFiles } from "./certificates.js";
import { decode, HEALTH } from "./protocol.js";

export interface ServerOptions {
  /** `host:port`. Port 0 takes any free port. */
  listen: string;
  /** Undefined until this process leads and has loaded the ledger. */
  provider: () => Provider | undefined;
  log: Log;
  clock: Clock;
  tls?: TlsFiles;
  /** `code` is the status's name, such as `OK` or `RESOURCE_EXHAUSTED`. */
  onCall?: (method: string, code: string, durationMs: number) => void;
}

export interface RunningServer {
  /** With the port that was bound. */
  address: string;
  /** In milliseconds since the epoch; undefined without TLS. */
  certificateExpiry(): number | undefined;
  close(): Promise<void>;
}

/** One for each method of a service. None waits for Hetzner or Kubernetes. */
export type Handlers<Methods> = {
  [Name in keyof Methods]: Methods[Name] extends MethodDefinition<
    infer _,
    infer Reply,
    infer Request,
    infer _Read
  >
    ? (request: Request) => Reply | Promise<Reply>
    : never;
};

type Handler = (request: object) => object | Promise<object>;

const REFUSAL_CODES: Record<Refusal["kind"], status> = {
  "no-room": status.RESOURCE_EXHAUSTED,
  "unknown-group": status.NOT_FOUND,
  invalid: status.INVALID_ARGUMENT,
  "not-now": status.FAILED_PRECONDITION,
  "not-ready": status.UNAVAILABLE,
};

const CLOSE_GRACE_MS = 2 * SECOND;
/** Details can quote the request, and travel in a header whose size clients limit. */
const MAX_DETAILS_LENGTH = 1000;

/** Serves one service, and the health check beside it. */
export async function startServer<Methods extends object>(
  options: ServerOptions,
  served: {
    service: { name: string; methods: Methods };
    handlers: Handlers<Methods>;
    maxRequestBytes: number;
  },
): Promise<RunningServer> {
  const { clock, log, tls } = options;
  const { host, port } = parseAddress(options.listen);
  const stop = new AbortController();
  const certificates = tls && (await watchCertificates({ clock, log, signal: stop.signal }, tls));
  const server = new Server({
    "grpc.max_receive_message_length": served.maxRequestBytes,
    // Its bookkeeping costs more than our answers do.
    "grpc.enable_channelz": 0,
  });
  addService(server, served.service.methods, served.handlers, options);
  addService(server, HEALTH.methods, healthOf(served.service.name, options), options);

  async function close(): Promise<void> {
    stop.abort();
    await new Promise<void>((resolve) => {
      const cancel = clock.after(CLOSE_GRACE_MS, resolve);
      server.tryShutdown(() => {
        cancel();
        resolve();
      });
    });
    server.forceShutdown();
  }

  try {
    const credentials = certificates?.credentials ?? ServerCredentials.createInsecure();
    const bound = await promisify(server.bindAsync.bind(server))(`${host}:${port}`, credentials);
    return { address: `${host}:${bound}`, certificateExpiry: () => certificates?.expiry(), close };
  } catch (error) {
    await close();
    throw new Error(`cannot listen on ${options.listen}: ${messageOf(error)}`, { cause: error });
  }
}

export function leading(provider: Provider | undefined): Provider {
  if (provider) return provider;
  throw new Refusal("not-ready", "waiting to hold the Lease and to load the servers from Hetzner");
}

function healthOf(name: string, { provider }: ServerOptions): Handlers<typeof HEALTH.methods> {
  return {
    Check({ service }) {
      if (service !== "" && service !== name) {
        throw new Refusal("unknown-group", `this port serves only ${name}`);
      }
      return { status: provider() ? "SERVING" : "NOT_SERVING" };
    },
  };
}

/** Bytes pass through grpc-js untouched, so a malformed request is refused like any other. */
function addService<Methods extends object>(
  server: Server,
  methods: Methods,
  handlers: Handlers<Methods>,
  options: ServerOptions,
): void {
  const untouched = (bytes: Buffer): Buffer => bytes;
  for (const name in methods) {
    const method = methods[name] as MethodDefinition<object, object>;
    const handler = unary(name, method, handlers[name] as Handler, options);
    server.register(method.path, handler, untouched, untouched, "unary");
  }
}

function unary(
  name: string,
  { requestDeserialize, responseSerialize }: MethodDefinition<object, object>,
  handle: Handler,
  { log, onCall }: ServerOptions,
): handleUnaryCall<Buffer, Buffer> {
  const answer = async (...[call, respond]: Parameters<handleUnaryCall<Buffer, Buffer>>) => {
    const startedAt = performance.now();
    let code = status.OK;
    try {
      respond(null, responseSerialize(await handle(decode(requestDeserialize, call.request))));
    } catch (error) {
      code = error instanceof Refusal ? REFUSAL_CODES[error.kind] : status.INTERNAL;
      // Cutting can split a character, which a header cannot carry; a Buffer mends it.
      const details = Buffer.from(messageOf(error).slice(0, MAX_DETAILS_LENGTH)).toString();
      const fields = { method: name, code: status[code], error: details };
      if (code === status.INTERNAL) log.error(fields, "call failed");
      else if (code === status.UNAVAILABLE) log.debug(fields, "call not answered");
      else log.warn(fields, "call refused");
      respond({ code, details });
    }
    onCall?.(name, status[code], performance.now() - startedAt);
  };
  return (call, respond) => void answer(call, respond);
}
