import { MIB } from "../../units/quantity.js";
import { isLoopback, parseAddress } from "./address.js";
import type { TlsFiles } from "./certificates.js";
import { CLOUD_PROVIDER } from "./protocol.js";
import { providerHandlers } from "./provider-handlers.js";
import { startServer, type RunningServer, type ServerOptions } from "./server.js";

interface ProviderServerOptions extends ServerOptions {
  tls?: Required<TlsFiles>;
  allowPlaintext?: boolean;
}

/** The largest request is DeleteNodes, with each node's labels and annotations. */
const MAX_REQUEST_BYTES = 16 * MIB;

/** Serves CA's externalgrpc protocol. */
export async function startProviderServer(options: ProviderServerOptions): Promise<RunningServer> {
  const { listen, tls, allowPlaintext, provider } = options;
  if (!tls && !allowPlaintext && !isLoopback(parseAddress(listen))) {
    throw new Error(
      `refusing to serve plaintext on ${listen}, where anyone who reaches it could buy and ` +
        "delete servers: give --tls-cert, --tls-key and --tls-client-ca, listen on 127.0.0.1, " +
        "or pass --allow-plaintext",
    );
  }
  return startServer(options, {
    service: CLOUD_PROVIDER,
    handlers: providerHandlers(provider),
    maxRequestBytes: MAX_REQUEST_BYTES,
  });
}
