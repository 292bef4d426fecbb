import type { Client } from "ssh2";
import { z } from "zod";
import { failureOfExchange } from "../hetzner/failures.js";
import { sleep, type Clock } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { schematicIdOf, schematicOf } from "../talos/snapshots.js";
import { MINUTE, SECOND } from "../units/duration.js";
import { shellWord } from "../units/printable.js";
import { parseBaseUrl } from "../units/url.js";
import { describeOrder, type SnapshotOrder } from "./orders.js";

/** The part of a snapshot build that does not go through Hetzner's API. */
export interface Imager {
  /** Does all that can be done before a server is paid for. */
  prepare(order: SnapshotOrder, signal: AbortSignal): Promise<Imaging>;
}

interface Imaging {
  /** For the rescue system to trust. The private key never leaves this process. */
  publicKey: string;
  writeTo(host: string): Promise<void>;
}

interface ImagerOptions {
  clock: Clock;
  /** The Image Factory's URL. */
  factory: string;
  port: number;
  disk: string;
}

/** For Hetzner's own rescue system. */
export function imagerFromEnv(env: NodeJS.ProcessEnv, clock: Clock): Imager {
  return createImager({ clock, factory: factoryFromEnv(env), port: 22, disk: "/dev/sda" });
}

/** Has a server in its rescue system download the Image Factory's image onto its own disk. */
export function createImager({ clock, factory, port, disk }: ImagerOptions): Imager {
  return {
    async prepare(order, signal) {
      const command = writeCommand(await findDiskImage(factory, order, signal), disk);
      const key = await newKeyPair();
      return {
        publicKey: key.public,
        writeTo: (host) =>
          runInRescue({ host, port, privateKey: key.private }, command, { clock, signal }),
      };
    },
  };
}

const PUBLIC_FACTORY = "https://factory.talos.dev";
const REQUEST_TIMEOUT_MS = 30 * SECOND;
const QUOTED_LENGTH = 200;

const registration = z.object({ id: z.string() });

export function factoryFromEnv(env: Readonly<Record<string, string | undefined>>): string {
  const url = parseBaseUrl(env.TALOS_FACTORY_URL?.trim() || PUBLIC_FACTORY);
  if (url) return url;
  throw new Error(`TALOS_FACTORY_URL must be a plain http or https URL such as ${PUBLIC_FACTORY}`);
}

/** The URL of the order's disk image. A slip in the config shows here, before a server is billed. */
async function findDiskImage(
  factory: string,
  order: SnapshotOrder,
  signal: AbortSignal,
): Promise<string> {
  const { schematicId, extensions, version, architecture } = order;
  if (schematicId === schematicIdOf(extensions)) await register(factory, order, signal);
  const path = [schematicId, version, `hcloud-${architecture}.raw.xz`].map(encodeURIComponent);
  const url = `${factory}/image/${path.join("/")}`;
  // The factory makes an image when it is first asked for, so silence is no bad sign.
  const probe = await ask(url, { method: "HEAD", redirect: "manual" }, signal).catch(() => {});
  signal.throwIfAborted();
  if (probe?.status !== 400 && probe?.status !== 404) return url;
  throw new Error(
    `the Image Factory has no ${describeOrder(order)}: ${url} answers ${probe.status}; ` +
      "check talos.version, and talos.extensions or talos.schematicId",
  );
}

async function register(factory: string, order: SnapshotOrder, signal: AbortSignal): Promise<void> {
  const request = { method: "POST", body: schematicOf(order.extensions) };
  const response = await ask(`${factory}/schematics`, request, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    const { reason } = failureOfExchange(error);
    throw new Error(`the Image Factory at ${factory} cannot be reached: ${reason}`);
  });
  if (!response.ok) {
    const reason = (await response.text()).trim().slice(0, QUOTED_LENGTH);
    throw new Error(`the Image Factory refused the schematic (${response.status}): ${reason}`);
  }
  const id = registration.safeParse(await response.json().catch(() => {})).data?.id;
  if (id === order.schematicId) return;
  if (id === undefined) throw new Error(`${factory} does not answer like an Image Factory`);
  throw new Error(
    `the Image Factory calls this schematic ${id.slice(0, QUOTED_LENGTH)}, not ` +
      `${order.schematicId}; state its id as talos.schematicId`,
  );
}

function ask(url: string, request: RequestInit, signal: AbortSignal): Promise<Response> {
  const deadline = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  return fetch(url, { ...request, signal: AbortSignal.any([signal, deadline]) });
}

const BOOT_WITHIN_MS = 5 * MINUTE;
const KNOCK_EVERY_MS = 5 * SECOND;
const KEPT_OUTPUT = 500;

/** The rescue system was never reached. */
export class NoLogin extends Error {}

interface Login {
  host: string;
  port: number;
  privateKey: string;
}

/** In OpenSSH's formats. Not Ed25519: ssh2 writes about one such key in 256 wrongly. */
export async function newKeyPair(): Promise<{ public: string; private: string }> {
  const { default: ssh2 } = await import("ssh2");
  return ssh2.utils.generateKeyPairSync("ecdsa", { bits: 256 });
}

/** Streams an xz image onto a disk, and fails if any stage does. */
function writeCommand(url: string, disk: string): string {
  const script = [
    // It keeps the snapshot small, and not every disk can do it.
    'blkdiscard --force "$2" 2>/dev/null',
    'curl --fail --silent --show-error --location --globoff --speed-limit 1 --speed-time 600 --url "$1"' +
      ' | xz --decompress | dd of="$2" bs=4M iflag=fullblock conv=fsync status=none',
  ].join("; ");
  return ["bash", "-o", "pipefail", "-c", script, "write-image", url, disk]
    .map(shellWord)
    .join(" ");
}

/** Runs a command as root, as soon as the rescue system has booted. */
async function runInRescue(
  login: Login,
  command: string,
  scope: { clock: Clock; signal: AbortSignal },
): Promise<void> {
  const { clock, signal } = scope;
  const { default: ssh2 } = await import("ssh2");
  const deadline = clock.now() + BOOT_WITHIN_MS;
  for (;;) {
    signal.throwIfAborted();
    const client = new ssh2.Client();
    const hangUp = (): void => void client.destroy();
    signal.addEventListener("abort", hangUp);
    try {
      const refusal = await connect(client, login);
      if (refusal === undefined) return await run(client, command);
      if (clock.now() >= deadline) {
        throw new NoLogin(
          `no SSH login at ${login.host}:${login.port} within 5 minutes (${refusal})`,
        );
      }
    } finally {
      signal.removeEventListener("abort", hangUp);
      hangUp();
    }
    await sleep(clock, KNOCK_EVERY_MS, signal);
  }
}

/** Resolves with the reason if there is no login. Hetzner's API of July 2026 tells no host key. */
function connect(client: Client, login: Login): Promise<string | undefined> {
  return new Promise((resolve) => {
    client
      .on("ready", () => resolve(undefined))
      .on("error", (error) => resolve(messageOf(error)))
      .on("close", () => resolve("the connection was closed"))
      .connect({ ...login, username: "root", keepaliveInterval: 15 * SECOND });
  });
}

function run(client: Client, command: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const lost = (): void => reject(new Error("the connection to the builder was lost"));
    client.on("close", lost).exec(command, (error, channel) => {
      if (error) return reject(error);
      let output = "";
      channel.stderr.on("data", (data: Buffer) => {
        output = (output + data.toString()).slice(0, KEPT_OUTPUT);
      });
      channel.resume().on("close", (status: unknown) => {
        if (status === 0) return resolve();
        if (typeof status !== "number") return lost();
        const said = output.trim().replaceAll("\n", "; ");
        reject(new Error(`the image was not written (exit status ${status}): ${said}`));
      });
    });
  });
}
