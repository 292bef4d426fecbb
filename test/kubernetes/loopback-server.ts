import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** An HTTP server that lasts as long as the test. */
export async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  const state = { url: "", connections: 0 };
  server.on("connection", () => state.connections++);
  await once(server, "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  state.url = `http://127.0.0.1:${server.address().port}`;
  return state;
}
