import type { Client } from "ssh2";
import { sleep, type Clock } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import { MINUTE, SECOND } from "../units/duration.js";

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
export function writeCommand(url: string, disk: string): string {
  const script = [
    // It keeps the snapshot small, and not every disk can do it.
    'blkdiscard --force "$2" 2>/dev/null',
    'curl --fail --silent --show-error --location --globoff --speed-limit 1 --speed-time 600 --url "$1"' +
      ' | xz --decompress | dd of="$2" bs=4M iflag=fullblock conv=fsync status=none',
  ].join("; ");
  return ["bash", "-o", "pipefail", "-c", script, "write-image", url, disk].map(quote).join(" ");
}

function quote(word: string): string {
  return `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** Runs a command as root, as soon as the rescue system has booted. */
export async function runInRescue(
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

/** Resolves with the reason if there is no login. Hetzner does not tell the host key beforehand. */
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
