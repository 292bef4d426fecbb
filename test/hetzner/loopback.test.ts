import http from "node:http";
import https from "node:https";
import { expect, it } from "vitest";
import { credentialsFromEnv } from "../../src/hetzner/credentials.js";
import { loopbackOnly } from "../support/loopback.js";

// The guard is tried on a stand-in, so that even a broken one opens no socket.
function guarded() {
  const sent = [];
  return { sent, send: loopbackOnly(async (input) => sent.push(input)) };
}

it("refuses the real Hetzner endpoint before anything is sent", async () => {
  const { send, sent } = guarded();
  const url = `${credentialsFromEnv({ HCLOUD_TOKEN: "abc" }).endpoint}/servers`;
  for (const input of [url, new URL(url), new Request(url)]) {
    await expect(send(input)).rejects.toThrow("loopback only, not api.hetzner.cloud");
  }
  expect(sent).toEqual([]);
});

it("lets a request to loopback through", async () => {
  const { send, sent } = guarded();
  await send("http://127.0.0.1:4000/v1/servers");
  expect(sent).toHaveLength(1);
});

it.each([http, https])(
  "has the guard on the agents that the Hetzner client uses",
  ({ request }) => {
    // With a look-up that never answers, even a broken guard reaches nobody.
    expect(() => request({ host: "hetzner.invalid", lookup() {} })).toThrow("loopback only");
  },
);

it("has the guard on fetch, and gives child processes no token and no real endpoint", async () => {
  // A data URL needs no socket, and only the guard would refuse it.
  await expect(fetch("data:,hello")).rejects.toThrow("loopback only");
  expect(() => credentialsFromEnv(process.env)).toThrow("no Hetzner token");
  expect(new URL(process.env.HCLOUD_ENDPOINT).hostname).toBe("127.0.0.1");
});
