import { closeSync, openSync, readSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { whyUnreadable } from "../runtime/files.js";
import { MIB } from "../units/quantity.js";
import type { Findings, Origin } from "../yaml/findings.js";
import type { Tree } from "../yaml/tree.js";

const MAX_FILE_BYTES = MIB;

export interface ConfigInput {
  /** Later files override earlier ones. */
  files: readonly string[];
  cluster?: string;
  /** The in-tree provider's `min:max:type:location:name`. */
  nodes?: readonly string[];
  env: Readonly<Record<string, string | undefined>>;
  readFile?: (path: string) => Uint8Array;
  /**
   * For commands that make no servers: a KSail file then loads without a worker config, with a
   * warning, and its pools' `render` throws.
   */
  machineConfigOptional?: boolean;
  /** For checking only: a file of worker configs that is left unread, as if it had no fault. */
  skipsSecret?: (path: string) => boolean;
  /** The documents of those `files` that are part of another file, such as the chart's values. */
  parsed?: ReadonlyMap<string, Tree[]>;
}

/** What every step of one load shares. */
export interface Loading {
  input: ConfigInput;
  findings: Findings;
  /** Undefined, with a fault at `namedAt`, for a file that cannot be read. */
  read(path: string, namedAt: Origin): Uint8Array | undefined;
  /** The same for a file of worker configs, which may be skipped. */
  readSecret(path: string, namedAt: Origin): Uint8Array | undefined;
}

export function startLoading(input: ConfigInput, findings: Findings): Loading {
  function read(path: string, namedAt: Origin): Uint8Array | undefined {
    try {
      const bytes = (input.readFile ?? readFileStart)(path);
      if (bytes.length <= MAX_FILE_BYTES) return bytes;
      findings.fault(namedAt, `${path} is over the limit of 1 MiB; is it the right file?`);
    } catch (error) {
      findings.fault(namedAt, `cannot read ${path}: ${whyUnreadable(error)}`);
    }
    return undefined;
  }
  function readSecret(path: string, namedAt: Origin): Uint8Array | undefined {
    if (!input.skipsSecret?.(path)) return read(path, namedAt);
    findings.warn({ file: path, key: "" }, "is not read, so no worker config in it is checked");
    return undefined;
  }
  return { input, findings, read, readSecret };
}

/** A path in a config is relative to the file that states it. */
export function pathFrom({ file }: Origin, path: string): string {
  return isAbsolute(path) ? path : join(dirname(file), path);
}

/** Stops just past the limit, so that a huge file or an endless pipe is refused at once. */
export function readFileStart(path: string): Uint8Array {
  const descriptor = openSync(path, "r");
  try {
    const chunks: Buffer[] = [];
    for (let total = 0; total <= MAX_FILE_BYTES;) {
      const chunk = Buffer.allocUnsafe(64 * 1024);
      const length = readSync(descriptor, chunk);
      if (length === 0) break;
      chunks.push(chunk.subarray(0, length));
      total += length;
    }
    return Buffer.concat(chunks);
  } finally {
    closeSync(descriptor);
  }
}
