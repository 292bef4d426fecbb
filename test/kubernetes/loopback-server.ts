import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { onTestFinished } from "vitest";

/** An HTTP server that lasts as long as the test, or with TLS options an HTTPS one. */
export async function serve(handler, tls?) {
  const server = (tls ? createTlsServer(tls, handler) : createServer(handler)).listen(
    0,
    "127.0.0.1",
  );
  const state = { url: "", connections: 0, server };
  server.on("connection", () => state.connections++);
  await once(server, "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  state.url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  return state;
}
