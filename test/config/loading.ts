import { readFileStart } from "../../src/config/input.js";
import { ConfigError, loadConfig } from "../../src/config/load.js";
import { configText, inputOf } from "../support/config.js";

export const POOL = { name: "workers", serverType: "cx43", location: "fsn1", max: 4 };

/** Loads a document with the usual defaults, or text exactly as it is given. */
export function load(document, files = {}, rest = {}) {
  const isRaw = typeof document === "string" || document instanceof Uint8Array;
  const text = isRaw ? document : configText(document);
  return loadNotingFiles(inputOf({ "config.yaml": text, ...files }, rest));
}

/** With the paths that it read, in order. */
export function loadNotingFiles(input) {
  const files = [];
  function readFile(path) {
    files.push(path);
    return (input.readFile ?? readFileStart)(path);
  }
  return { ...loadConfig({ ...input, readFile }), files };
}

export function faultsOf(document, files = {}, rest = {}): readonly string[] {
  try {
    load(document, files, rest);
    return [];
  } catch (error) {
    if (error instanceof ConfigError) return error.faults;
    throw error;
  }
}

export function withPool(fields) {
  return { pools: [{ ...POOL, ...fields }] };
}

export function poolOf(fields, top = {}, files = {}) {
  return load({ ...top, ...withPool(fields) }, files).config.pools[0];
}
