import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { parseJson } from "../../hetzner/exchange.js";
import type { SandboxProject } from "./project.js";

const MAX_BODY_BYTES = 2 ** 20;

interface ListeningProject {
  endpoint: string;
  /** Also stops the project. */
  close(): Promise<void>;
}

/** Serves the project's API on loopback. Port 0 takes any free one. */
export async function listenProject(project: SandboxProject, port = 0): Promise<ListeningProject> {
  const server = createServer((request, response) => {
    // That is how a lost reply looks on the wire.
    answer(project, request, response).catch(() => response.destroy());
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    async close() {
      project.stop();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

async function answer(
  project: SandboxProject,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) {
    response.writeHead(413).end();
    return;
  }
  const gone = new AbortController();
  response.once("close", () => gone.abort());
  const { status, headers, body } = await project.exchange(
    {
      method: request.method ?? "GET",
      url: `http://127.0.0.1${request.url}`,
      headers: { authorization: request.headers.authorization ?? "" },
      body: parseJson(await text(request)),
    },
    gone.signal,
  );
  if (body !== undefined) response.setHeader("content-type", "application/json");
  response.writeHead(status, headers).end(JSON.stringify(body));
}
