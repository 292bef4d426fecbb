import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect as connectTo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { stringify } from "yaml";
import { connect } from "../../src/kubernetes/connect.js";
import { createAuthority, writeCertificates } from "../support/certificates.js";
import { serve } from "./loopback-server.js";

const folder = mkdtempSync(join(tmpdir(), "credentials-"));
afterAll(() => rmSync(folder, { recursive: true }));

const authority = await createAuthority();
const client = await authority.issue();
writeCertificates(folder, client);

const base64 = (text) => Buffer.from(text).toString("base64");
const trusting = { "certificate-authority": "ca.crt" };

/** Gives a function that makes a request, and tells how an HTTPS server saw it. */
async function caller({ cluster = trusting, user, certifiedFor = "127.0.0.1" }) {
  const { ca, cert, key } = await authority.issue({ ip: certifiedFor });
  const { url } = await serve(
    ({ headersDistinct, socket }, response) =>
      response.end(JSON.stringify({ ...headersDistinct, certified: socket.authorized })),
    { ca, cert, key, requestCert: true, rejectUnauthorized: false },
  );
  const path = join(folder, "kubeconfig");
  const config = {
    clusters: [{ name: "c", cluster: { server: url, ...cluster } }],
    users: [{ name: "u", user }],
    contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
    "current-context": "x",
  };
  writeFileSync(path, stringify(config));
  const api = await connect(path, {});
  return () => api.request("GET", "/");
}

const seen = async (options) => (await caller(options))();

function plugin(script) {
  writeFileSync(join(folder, "plugin"), `#!/bin/sh\n${script}\n`, { mode: 0o700 });
  return { command: "./plugin", args: [1.5], env: [{ name: "WHO", value: "me" }] };
}

it("presents a client certificate that the file holds, as talosctl writes it", async () => {
  const cluster = { "certificate-authority-data": base64(authority.ca) };
  const user = {
    "client-certificate-data": base64(client.cert),
    "client-key-data": base64(client.key),
  };
  expect(await seen({ cluster, user })).toMatchObject({ certified: true });
});

it("finds certificate files beside the kubeconfig", async () => {
  const user = { "client-certificate": "tls.crt", "client-key": "./tls.key" };
  expect(await seen({ user })).toMatchObject({ certified: true });
});

it("trusts the cluster's authority for a user without credentials", async () => {
  expect(await seen({ user: null })).toMatchObject({ certified: false });
});

it("reads a token file again for each request", async () => {
  writeFileSync(join(folder, "token"), "first\n");
  const call = await caller({ user: { tokenFile: "token", token: "stale" } });
  expect(await call()).toMatchObject({ authorization: ["Bearer first"] });
  writeFileSync(join(folder, "token"), "second");
  expect(await call()).toMatchObject({ authorization: ["Bearer second"] });
});

it("sends a password, and whom it acts as", async () => {
  const user = { username: "a", password: 123, as: "reader", "as-groups": ["ops", "dev"] };
  expect(await seen({ user })).toMatchObject({
    authorization: [`Basic ${base64("a:123")}`],
    "impersonate-user": ["reader"],
    "impersonate-group": ["ops", "dev"],
  });
});

it("checks the server's certificate, unless told not to", async () => {
  const user = { token: "t" };
  const accepted = { authorization: ["Bearer t"] };
  const insecure = (skip) => ({ user, cluster: { "insecure-skip-tls-verify": skip } });
  await expect(seen(insecure(false))).rejects.toThrow("certificate");
  expect(await seen(insecure(true))).toMatchObject(accepted);

  const elsewhere = { user, certifiedFor: "127.0.0.2" };
  await expect(seen(elsewhere)).rejects.toThrow("altnames");
  const cluster = { ...trusting, "tls-server-name": "localhost" };
  expect(await seen({ ...elsewhere, cluster })).toMatchObject(accepted);
});

it("takes a token from a plugin beside the kubeconfig", async () => {
  const exec = plugin(`printf '{"status":{"token":"%s-%s"}}' "$WHO" "$1"`);
  expect(await seen({ user: { exec } })).toMatchObject({ authorization: ["Bearer me-1.5"] });
});

it.for([
  ["echo log in first >&2; exit 1", /failed: log in first$/],
  ["echo secret", /failed: it printed no JSON$/],
])("says why a plugin failed: %s", async ([script, why]) => {
  await expect(seen({ user: { exec: plugin(script) } })).rejects.toThrow(why);
});

it("goes through the cluster's proxy", async () => {
  const proxy = await serve((_request, response) => response.end());
  proxy.server.on("connect", ({ url }, socket) => {
    const upstream = connectTo(Number(url.split(":")[1]), "127.0.0.1");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    for (const end of [socket, upstream]) end.on("error", () => end.destroy());
    socket.pipe(upstream).pipe(socket);
  });
  const cluster = { ...trusting, "proxy-url": proxy.url };
  const user = { "client-certificate": "tls.crt", "client-key": "tls.key" };
  expect(await seen({ cluster, user })).toMatchObject({ certified: true });
  expect(proxy.connections).toBe(1);
});
