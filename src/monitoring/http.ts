import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, type Log } from "../runtime/log.js";
import type { Metrics } from "./metrics.js";
import type { Status } from "./status.js";

interface HttpOptions {
  /** An IPv6 address in its brackets. */
  host: string;
  port: number;
  log: Log;
  metrics: Metrics;
  status: () => Status;
  /** Undefined once the process leads and has loaded. */
  whyNotReady: () => string | undefined;
}

interface Reply {
  code?: number;
  type?: string;
  body: string;
}

const HEADERS = {
  allow: "GET, HEAD",
  "cache-control": "no-store",
  "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
  "x-content-type-options": "nosniff",
};

/** Serves the probes, the metrics, the status and its page. Nothing here changes anything. */
export async function startHttp(
  options: HttpOptions,
): Promise<{ address: string; close(): Promise<void> }> {
  const { host, port, log } = options;
  const server = createServer((request, response) => {
    void replyTo(request, options)
      .catch((error: unknown): Reply => {
        log.error({ error: messageOf(error) }, "an HTTP request failed");
        return { code: 500, body: "internal error; see the log\n" };
      })
      .then(({ code = 200, type = "text/plain; charset=utf-8", body }) => {
        const content = { "content-type": type, "content-length": Buffer.byteLength(body) };
        response.writeHead(code, { ...HEADERS, ...content }).end(body);
      });
  });
  try {
    await once(server.listen(port, host.replace(/^\[|\]$/g, "")), "listening");
  } catch (error) {
    throw new Error(`cannot listen on ${host}:${port}: ${messageOf(error)}`, { cause: error });
  }
  return {
    address: `${host}:${(server.address() as AddressInfo).port}`,
    async close() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}

async function replyTo({ method, url }: IncomingMessage, options: HttpOptions): Promise<Reply> {
  const { metrics, status, whyNotReady } = options;
  if (method !== "GET" && method !== "HEAD") return { code: 405, body: "this port is read-only\n" };
  switch (url?.split("?")[0]) {
    case "/healthz":
      return { body: "ok\n" };
    case "/readyz": {
      const problem = whyNotReady();
      return problem === undefined ? { body: "ok\n" } : { code: 503, body: `${problem}\n` };
    }
    case "/metrics":
      return { type: metrics.contentType, body: await metrics.render(status()) };
    case "/status":
      return { type: "application/json", body: `${JSON.stringify(status())}\n` };
    case "/": {
      // Loaded late, since its number and date formats are slow to set up and a start needs none.
      const { pageOf } = await import("./page/page.js");
      return { type: "text/html; charset=utf-8", body: pageOf(status()) };
    }
    default:
      return { code: 404, body: "try /, /status, /metrics, /healthz or /readyz\n" };
  }
}
