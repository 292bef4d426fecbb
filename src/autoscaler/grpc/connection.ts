import { isIP } from "node:net";
import { checkServerIdentity } from "node:tls";
import { ChannelCredentials, Client } from "@grpc/grpc-js";
import type { MethodDefinition } from "@grpc/proto-loader";
import { SECOND } from "../../units/duration.js";

/** PEM contents. The expander needs only `ca`. */
export interface ClientCredentials {
  ca: string | Buffer;
  cert?: string | Buffer;
  key?: string | Buffer;
}

interface Connection {
  call: <Request, Response>(
    method: Pick<
      MethodDefinition<Request, never, unknown, Response>,
      "path" | "requestSerialize" | "responseDeserialize"
    >,
    request: Request,
  ) => Promise<Response>;
  close: () => void;
}

/** CA's own. */
const DEADLINE_MS = 5 * SECOND;

export function connect(
  address: string,
  credentials: ClientCredentials | undefined,
  deadlineMs = DEADLINE_MS,
): Connection {
  const host = address.replace(/:\d+$/, "").replace(/^\[|\]$/g, "");
  const channel = credentials ? tlsTo(host, credentials) : ChannelCredentials.createInsecure();
  const client = new Client(address, channel, {
    "grpc.enable_channelz": 0,
    "grpc.enable_http_proxy": 0,
    "grpc.service_config_disable_resolution": 1,
    // Otherwise a new client inherits the connection, and the back-off, of an earlier one.
    "grpc.use_local_subchannel_pool": 1,
    // grpc-js would send an IP address as the TLS server name, which newer Node versions refuse.
    ...(credentials && isIP(host) !== 0 && { "grpc.ssl_target_name_override": "ip.invalid" }),
  });
  return {
    call: ({ path, requestSerialize, responseDeserialize }, message) =>
      new Promise((resolve, reject) => {
        const options = { deadline: Date.now() + deadlineMs };
        client.makeUnaryRequest(
          path,
          requestSerialize,
          responseDeserialize,
          message,
          options,
          (error, reply) => (reply ? resolve(reply) : reject(error)),
        );
      }),
    close: () => client.close(),
  };
}

function tlsTo(host: string, { ca, cert, key }: ClientCredentials): ChannelCredentials {
  const pem = (text?: string | Buffer): Buffer | null => (text ? Buffer.from(text) : null);
  return ChannelCredentials.createSsl(pem(ca), pem(key), pem(cert), {
    checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
  });
}
