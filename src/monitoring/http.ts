import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export interface HttpOptions {
  host: string;
  port: number;
  /** Undefined once the process leads and has loaded. */
  whyNotReady: () => string | undefined;
}

export async function startHttp(
  options: HttpOptions,
): Promise<{ address: string; close(): Promise<void> }> {
  const server = createServer((request, response) => {
    const problem = request.url === "/readyz" ? options.whyNotReady() : undefined;
    const known = request.url === "/readyz" || request.url === "/healthz";
    response.writeHead(known ? (problem ? 503 : 200) : 404).end(`${problem ?? "ok"}\n`);
  });
  await once(server.listen(options.port, options.host.replace(/^\[|\]$/g, "")), "listening");
  return {
    address: `${options.host}:${(server.address() as AddressInfo).port}`,
    async close() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}
