import { createReadStream, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { readManifests, type ManifestFile, type Manifests } from "../../plan/manifests.js";
import { whyUnreadable } from "../../runtime/files.js";
import { progress } from "../../runtime/log.js";
import { printable } from "../../units/printable.js";
import { MIB } from "../../units/quantity.js";
import { Findings, listFaults } from "../../yaml/findings.js";

const STDIN = "standard input";
const MAX_BYTES = 64 * MIB;

/** Throws with every fault, each with its file and line. */
export async function manifestsOf(paths: readonly string[] = []): Promise<Manifests> {
  const findings = new Findings();
  const files: ManifestFile[] = [];
  for (const name of new Set(paths.flatMap(filesAt))) {
    const fault = (message: string): void =>
      findings.fault({ file: "--filename", key: "" }, message);
    try {
      const bytes = await startOf(name === STDIN ? process.stdin : createReadStream(name));
      if (bytes.length <= MAX_BYTES) files.push({ name, bytes });
      else fault(`${name} is over the limit of 64 MiB; is it the right file?`);
    } catch (error) {
      fault(`cannot read ${name}: ${whyUnreadable(error)}`);
    }
  }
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
async function startOf(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let total = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    total += chunk.length;
    if (total > MAX_BYTES) break;
  }
  return Buffer.concat(chunks);
}
