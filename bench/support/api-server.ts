import { once } from "node:events";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { systemClock } from "../../src/runtime/clock.js";
import { WatchStream } from "../../src/sandbox/cluster/memory-api.js";
import type { Server } from "../../src/sandbox/cluster/server.js";
import { targetOf } from "../../src/sandbox/cluster/target.js";

/** The sandbox's API server over TLS, until the test ends. A real one takes minutes to fill. */
export async function listenApiServer(server: Server, { cert, key }) {
  const seen = { pods: 0 };

  async function watch({ url }, response, query) {
    const options = {
      resourceVersion: query.get("resourceVersion"),
      timeoutSeconds: Number(query.get("timeoutSeconds")),
    };
    const stream = new WatchStream(server.store, systemClock, targetOf(url), options);
    response.once("close", () => stream.close("done")).flushHeaders();
    for await (const event of stream.events(() => {})) response.write(`${JSON.stringify(event)}\n`);
    response.end();
  }

  async function answer(request, response) {
    const { method, url } = request;
    const query = new URLSearchParams(url.split("?")[1]);
    response.setHeader("content-type", "application/json");
    if (query.has("watch")) return watch(request, response, query);
    const reply = server.answer(method, url, JSON.parse((await text(request)) || "{}"));
    if (url.startsWith("/api/v1/pods?")) seen.pods += reply.items.length;
    response.end(JSON.stringify(reply));
  }

  const listener = createServer({ cert, key }, (request, response) => {
    answer(request, response).catch(({ status, message }) => {
      if (response.headersSent) response.destroy();
      else response.writeHead(status ?? 500).end(JSON.stringify({ message }));
    });
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => listener.close().closeAllConnections());
  return { port: listener.address().port, seen };
}
