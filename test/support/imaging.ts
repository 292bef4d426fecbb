// Loopback stand-ins for the Image Factory and for a server's rescue system.
import { execFileSync, spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import ssh2 from "ssh2";
import { onTestFinished } from "vitest";
import { newKeyPair } from "../../src/images/imager.js";
import { findProgram } from "./programs.js";

export const hasImagingPrograms = ["bash", "curl", "xz", "dd"].every(findProgram);

const noise = randomBytes(100_000);

/** What the factory's image at this path holds, once it is unpacked. */
export function diskImageAt(path: string) {
  return Buffer.concat([Buffer.from(path), noise]);
}

/** It knows Talos 1.x, and the schematics that it is told. `download` breaks the downloads. */
export async function startFactory() {
  const factory = {
    url: "",
    schematics: new Map<string, string>(),
    downloads: 0,
    download: "whole" as "whole" | "refused" | "cut short" | "corrupt" | "endless",
  };
  const server = createServer((request, response) => void answer(request, response));
  async function answer(request, response) {
    if (request.method === "POST" && request.url === "/schematics") {
      const body = await text(request);
      if (body.includes("unknown/")) return response.writeHead(400).end("no such extension\n");
      const id = createHash("sha256").update(body).digest("hex");
      factory.schematics.set(id, body);
      return response.writeHead(201).end(JSON.stringify({ id }));
    }
    const [, id] = /^\/image\/(\w+)\/v1\.[\d.]+\/hcloud-a..64\.raw\.xz$/.exec(request.url) ?? [];
    if (!factory.schematics.has(id)) return response.writeHead(404).end();
    if (request.method === "HEAD") return response.end();
    factory.downloads++;
    if (factory.download === "refused") return response.writeHead(503).end();
    const packed = execFileSync("xz", ["-0"], { input: diskImageAt(request.url) });
    const half = packed.subarray(0, packed.length / 2);
    if (factory.download === "whole") return response.end(packed);
    if (factory.download === "corrupt") return response.end(half);
    response.writeHead(200, { "content-length": packed.length });
    response.write(half, () => factory.download === "cut short" && response.destroy());
  }
  factory.url = `http://127.0.0.1:${await listen(server)}`;
  onTestFinished(() => server.closeAllConnections());
  return factory;
}

/** An SSH server that really runs its commands. The disk is a scratch file with an awkward name. */
export async function startRescue(trustedKeys: () => string[]) {
  const folder = mkdtempSync(join(tmpdir(), "rescue-"));
  const disk = join(folder, "a disk's $(name)");
  writeFileSync(disk, "Ubuntu");
  const rescue = { disk, port: 0, logins: 0, sessions: 0, read: () => readFileSync(disk) };

  const server = new ssh2.Server({ hostKeys: [(await newKeyPair()).private] }, (client) => {
    rescue.sessions++;
    client.on("error", () => {}).on("close", () => rescue.sessions--);
    client.on("authentication", (login) => {
      if (login.method !== "publickey" || login.username !== "root") return login.reject();
      const key = trustedKeys()
        .map((it) => ssh2.utils.parseKey(it))
        .find((it) => it.getPublicSSH().equals(login.key.data));
      const signed = !login.signature || key?.verify(login.blob, login.signature, login.hashAlgo);
      return key && signed === true ? login.accept() : login.reject();
    });
    client.on("ready", () => rescue.logins++);
    client.on("session", (accept) =>
      accept().on("exec", (acceptExec, _, { command }) => {
        const channel = acceptExec();
        const child = spawn("sh", ["-c", command], {
          cwd: folder,
          env: { PATH: process.env.PATH },
        });
        child.stderr.pipe(channel.stderr, { end: false });
        child.on("close", (status) => {
          channel.exit(status ?? 1);
          channel.end();
        });
      }),
    );
  });
  rescue.port = await listen(server);
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return rescue;
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}
