import { describe, expect, it } from "vitest";
import { HttpApi } from "../../src/kubernetes/http.js";
import { serve } from "./loopback-server.js";

const credentials = async () => ({ headers: { authorization: "Bearer secret" } });

async function apiOf(handler, deadlineMs = 30_000) {
  return new HttpApi({ server: (await serve(handler)).url, credentials, deadlineMs });
}

async function eventsOf(api, signal = new AbortController().signal, seen = (_event) => {}) {
  const events = [];
  const options = { resourceVersion: "1", timeoutSeconds: 0, signal };
  for await (const event of await api.watch("/api/v1/nodes", options)) {
    events.push(event);
    seen(event);
  }
  return events;
}

describe("requests", () => {
  it("share one connection, under the server's own path", async () => {
    const server = await serve((request, response) => response.end(JSON.stringify(request.url)));
    const api = new HttpApi({ server: `${server.url}/k8s/c-1/`, credentials });
    for (const path of ["/a", "/b?c=d", "/e"]) {
      expect(await api.request("GET", path)).toBe(`/k8s/c-1${path}`);
    }
    expect(server.connections).toBe(1);
  });

  it.each([
    ["never answers", () => {}],
    ["stalls in the body", (_request, response) => response.write('{"items":')],
  ])("end at the deadline when the server %s", async (_name, handler) => {
    await expect((await apiOf(handler, 100)).request("GET", "/x")).rejects.toMatchObject({
      status: 0,
      message: expect.stringMatching(/\(GET \/x\): no answer in 0\.1 s$/),
    });
  });

  it("end at the deadline when the credentials never come", async () => {
    const { url: server } = await serve(() => {});
    const api = new HttpApi({ server, credentials: () => new Promise(() => {}), deadlineMs: 50 });
    await expect(api.request("GET", "/x")).rejects.toThrow("no answer");
  });

  it.each([
    [403, "application/json", '{"message":"nodes is forbidden"}', 403, "nodes is forbidden"],
    [502, "text/html", "<html>secret</html>", 502, "Bad Gateway"],
    [302, "text/html", "", 302, "Found"],
    [200, "text/html", "<html>secret</html>", 0, "the answer is not JSON"],
  ])("explain a %i in %s", async (code, type, body, status, reason) => {
    const api = await apiOf((_request, response) =>
      response.writeHead(code, { "content-type": type }).end(body),
    );
    const error = await api.request("GET", "/x").catch((thrown) => thrown);
    expect(error).toMatchObject({ status, message: expect.stringContaining(reason) });
    expect(error.message).not.toContain("secret");
  });
});

describe("a watch", () => {
  const event = { type: "ADDED", object: { metadata: { name: "größe" } } };
  const line = `${JSON.stringify(event)}\n`;

  it("reads events that arrive a byte at a time", async () => {
    const api = await apiOf((_request, response) => {
      for (const byte of Buffer.from(line + line)) response.write(Buffer.of(byte));
      response.end();
    });
    expect(await eventsOf(api)).toEqual([event, event]);
  });

  it("throws an ERROR event with its status", async () => {
    const expired = JSON.stringify({ type: "ERROR", object: { code: 410, message: "too old" } });
    const api = await apiOf((_request, response) => response.end(`${expired}\n`));
    await expect(eventsOf(api)).rejects.toMatchObject({ status: 410 });
  });

  it("fails when the connection is reset", async () => {
    const api = await apiOf((request, response) => response.write(line, () => request.destroy()));
    await expect(eventsOf(api)).rejects.toMatchObject({ status: 0 });
  });

  it("fails when it stays silent past its time", async () => {
    const api = await apiOf((_request, response) => response.write(line), 100);
    await expect(eventsOf(api)).rejects.toThrow("no answer");
  });

  it("closes its connection when the signal aborts", async () => {
    let closed = false;
    const api = await apiOf((_request, response) => {
      response.on("close", () => (closed = true)).write(line);
    });
    const stop = new AbortController();
    const reading = eventsOf(api, stop.signal, () => stop.abort(new Error("stopped")));
    await expect(reading).rejects.toThrow("stopped");
    await expect.poll(() => closed).toBe(true);
  });
});
