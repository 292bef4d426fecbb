import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { readFileStart, startLoading } from "../../config/input.js";
import { readManifests, type Manifests } from "../../plan/manifests.js";
import { progress } from "../../runtime/log.js";
import { printable } from "../../units/printable.js";
import { MIB } from "../../units/quantity.js";
import { Findings, listFaults } from "../../yaml/findings.js";

const STDIN = "standard input";

/** Throws with every fault, each with its file and line. */
export async function manifestsOf(paths: readonly string[] = []): Promise<Manifests> {
  const findings = new Findings();
  const piped = paths.includes("-") ? await readStdinStart() : undefined;
  const readFile = (name: string): Uint8Array =>
    piped && name === STDIN ? piped : readFileStart(name);
  const loading = startLoading({ files: [], env: {}, readFile }, findings);
  const files = [...new Set(paths.flatMap(filesAt))].flatMap((name) => {
    const bytes = loading.read(name, { file: "--filename", key: "" });
    return bytes ? { name, bytes } : [];
  });
  const manifests = readManifests(files, findings);
  const faults = [...findings.faults].map(printable);
  if (faults.length > 0) throw new Error(listFaults("The manifests have", faults));
  const passed = [...manifests.skipped, ...manifests.idle];
  if (passed.length > 0) progress(printable(`Passed over: ${passed.join(", ")}`));
  return manifests;
}

/** As kubectl does, a folder stands for the manifests directly in it. */
function filesAt(path: string): string[] {
  if (path === "-") return [STDIN];
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name));
  return names.toSorted().map((name) => join(path, name));
}

/** Stops just past the limit on a file's size. */
async function readStdinStart(): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let total = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    total += chunk.length;
    if (total > MIB) break;
  }
  return Buffer.concat(chunks);
}
