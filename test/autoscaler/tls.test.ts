import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { status } from "@grpc/grpc-js";
import { afterEach, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { isLoopback, parseAddress } from "../../src/autoscaler/grpc/address.js";
import { connectProvider } from "../../src/autoscaler/grpc/client.js";
import { startProviderServer } from "../../src/autoscaler/grpc/provider-server.js";
import { VirtualClock } from "../support/virtual-clock.js";
import { createAuthority, writeCertificates } from "../support/certificates.js";
import { ListProvider, recordingLog } from "../support/grpc.js";

let directory, clock, log;
beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), "grpc-tls-"));
  clock = new VirtualClock();
  log = recordingLog();
});
afterEach(() => rmSync(directory, { recursive: true }));

async function start(options) {
  const provider = new ListProvider();
  const server = await startProviderServer({
    listen: "127.0.0.1:0",
    provider: () => provider,
    log,
    clock,
    ...options,
  });
  onTestFinished(() => clock.run(server.close()));
  return server;
}

/** The status of one call over a new connection. */
async function handshake({ address }, credentials) {
  const client = connectProvider(address, credentials);
  const code = await client.refresh().then(
    () => "OK",
    (error) => status[error.code],
  );
  client.close();
  return code;
}

function afterReloads(read) {
  return expect.poll(async () => {
    await clock.advance(5000);
    return read();
  });
}

describe("mutual TLS", () => {
  it("admits only clients that the authority signed", async () => {
    const [ours, other] = [await createAuthority(), await createAuthority()];
    const server = await start({ tls: writeCertificates(directory, await ours.issue()) });
    expect(await handshake(server, await ours.issue())).toBe("OK");
    expect(await handshake(server, { ...(await other.issue()), ca: ours.ca })).toBe("UNAVAILABLE");
    expect(await handshake(server, await ours.issue({ days: -1 }))).toBe("UNAVAILABLE");
    expect(await handshake(server, { ca: ours.ca })).toBe("UNAVAILABLE");
    expect(await handshake(server, undefined)).toBe("UNAVAILABLE");
  });

  it("is not trusted by our client under an address that its certificate lacks", async () => {
    const authority = await createAuthority();
    const leaf = await authority.issue({ ip: "127.0.0.2" });
    const server = await start({ tls: writeCertificates(directory, leaf) });
    expect(await handshake(server, leaf)).toBe("UNAVAILABLE");
  });

  it("takes new files without a restart, and keeps open connections", async () => {
    const [first, second] = [await createAuthority(), await createAuthority()];
    const [before, after] = [await first.issue(), await second.issue({ days: 90 })];
    const server = await start({ tls: writeCertificates(directory, before) });
    const connected = connectProvider(server.address, before);
    await connected.refresh();
    expect(server.certificateExpiry()).toBe(before.expiresAt);

    writeCertificates(directory, after);
    await afterReloads(() => server.certificateExpiry()).toBe(after.expiresAt);
    expect(await handshake(server, after)).toBe("OK");
    expect(await handshake(server, { ...before, ca: second.ca })).toBe("UNAVAILABLE");
    expect(await connected.targetSize("a")).toBe(0);
    connected.close();
  });

  it("keeps the last good files through a half-finished renewal", async () => {
    const authority = await createAuthority();
    const [before, after] = [await authority.issue(), await authority.issue({ days: 90 })];
    const tls = writeCertificates(directory, before);
    const server = await start({ tls });

    writeFileSync(tls.cert, after.cert);
    await afterReloads(() => log.lines).toMatchObject([
      { level: "warn", error: expect.stringContaining("is not a usable key for") },
    ]);
    expect(await handshake(server, before)).toBe("OK");
    expect(server.certificateExpiry()).toBe(before.expiresAt);
    writeFileSync(tls.key, after.key);
    await afterReloads(() => server.certificateExpiry()).toBe(after.expiresAt);
  });

  it("reports the authority's expiry when that comes first, unless a newer one is trusted", async () => {
    const [ending, next] = [await createAuthority({ days: 3 }), await createAuthority({ days: 9 })];
    const tls = writeCertificates(directory, await ending.issue());
    const server = await start({ tls });
    expect(server.certificateExpiry()).toBe(ending.expiresAt);
    writeFileSync(tls.clientCa, ending.ca + next.ca);
    await afterReloads(() => server.certificateExpiry()).toBe(next.expiresAt);
  });

  it("reads files that were saved with a BOM and CRLF", async () => {
    const leaf = await (await createAuthority()).issue();
    const saved = (pem) => `\uFEFF${pem.replaceAll("\n", "\r\n")}`;
    const files = { ca: saved(leaf.ca), cert: saved(leaf.cert), key: saved(leaf.key) };
    const server = await start({ tls: writeCertificates(directory, files) });
    expect(await handshake(server, leaf)).toBe("OK");
  });

  it.each(["cert", "key", "clientCa"])(
    "does not start with a bad %s, and names it",
    async (file) => {
      const tls = writeCertificates(directory, await (await createAuthority()).issue());
      writeFileSync(tls[file], "not PEM");
      await expect(start({ tls })).rejects.toThrow(tls[file]);
      rmSync(tls[file]);
      await expect(start({ tls })).rejects.toThrow(tls[file]);
    },
  );
});

describe("the listening address", () => {
  it.each(["0.0.0.0:0", ":0", "[::]:0"])("refuses plaintext on %s without the flag", (listen) =>
    expect(start({ listen })).rejects.toThrow("--allow-plaintext"),
  );

  it.each([
    ["127.0.0.1:1", true],
    ["127.8.0.1:1", true],
    ["LocalHost:1", true],
    ["[::1]:1", true],
    ["10.0.0.1:1", false],
    ["127.0.0.1.example:1", false],
  ])("takes %s as loopback: %s", (text, expected) => {
    expect(isLoopback(parseAddress(text))).toBe(expected);
  });

  it.each(["8086", "127.0.0.1", "127.0.0.1:65536", "http://127.0.0.1:1"])(
    "says how to write %s",
    (listen) => expect(start({ listen })).rejects.toThrow("write host:port"),
  );

  it("names a port that is taken", async () => {
    const server = await start({});
    expect(server.certificateExpiry()).toBeUndefined();
    await expect(start({ listen: server.address })).rejects.toThrow(
      `cannot listen on ${server.address}`,
    );
  });
});
