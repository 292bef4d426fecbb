import type { Clock } from "../runtime/clock.js";
import { factoryFromEnv, findDiskImage } from "./image-factory.js";
import type { SnapshotOrder } from "./orders.js";
import { newKeyPair, runInRescue, writeCommand } from "./rescue.js";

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
