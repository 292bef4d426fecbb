import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { parse, stringify } from "yaml";
import { loadConfig, type ConfigInput } from "../../src/config/load.js";
import type { Config } from "../../src/config/model.js";

type Files = Record<string, string | Uint8Array>;

const WORKER = readFileSync(new URL("../../examples/worker.yaml", import.meta.url), "utf8");

/** The secrets of `workerConfig()`, for tests that nothing leaks them. */
export const WORKER_SECRETS = [
  "fake00.machinetokenfake",
  "fake00.clustertokenfake",
  "ZmFrZSBjbHVzdGVyIHNlY3JldA==",
];

const folders: string[] = [];
afterAll(() => {
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
});

/** A Talos worker config as YAML. Overrides merge deeply, and `undefined` removes a key. */
export function workerConfig(overrides: object = {}): string {
  return stringify(merge(parse(WORKER), overrides));
}

/** A document in the YAML's shape, loaded in memory. Cluster, worker config and image have defaults. */
export function configOf(document: object, files: Files = {}): Config {
  return loadConfig(inputOf(filesOf(document, files))).config;
}

/** Writes config.yaml and worker.yaml into a new folder, and returns the path of config.yaml. */
export function writeConfig(document: object, files: Files = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "hetzner-autoscaler-config-"));
  folders.push(folder);
  for (const [name, content] of Object.entries(filesOf(document, files))) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return join(folder, "config.yaml");
}

/** The text of config.yaml, with the defaults of `configOf`. */
export function configText(document: object): string {
  const defaults = { cluster: "prod", talos: { machineConfig: "worker.yaml", image: "os=talos" } };
  return stringify(merge(defaults, document), { aliasDuplicateObjects: false });
}

/** An input that reads config.yaml, and whatever it names, from `files`. */
export function inputOf(files: Files, rest: Partial<ConfigInput> = {}): ConfigInput {
  function readFile(path: string) {
    const content = files[path] ?? (path === "worker.yaml" ? WORKER : undefined);
    if (content === undefined) throw Object.assign(new Error(path), { code: "ENOENT" });
    return Buffer.from(content);
  }
  return { files: ["config.yaml"], env: {}, readFile, ...rest };
}

function filesOf(document: object, files: Files): Files {
  return { "config.yaml": configText(document), "worker.yaml": WORKER, ...files };
}

function merge(base, overrides) {
  const isMapping = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
  if (!isMapping(base) || !isMapping(overrides)) return overrides;
  const merged = Object.entries(overrides).map(([key, value]) => [key, merge(base[key], value)]);
  return { ...base, ...Object.fromEntries(merged) };
}
