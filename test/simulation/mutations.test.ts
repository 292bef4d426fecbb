// A check that cannot fail proves nothing, so the simulation is run on broken copies of the source.
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startProcess } from "../support/processes.js";

const MUTATIONS = [
  {
    broken: "the reservation",
    file: "src/fleet/room.ts",
    from: "for (const instance of instances) {",
    to: "for (const instance of instances.filter((it) => it.server)) {",
    promise: 1,
  },
  {
    broken: "the ownership check",
    file: "src/fleet/server-labels.ts",
    from: " && labels[names.CLUSTER_UID_LABEL] === uid",
    to: "",
    promise: 3,
  },
  {
    broken: "the adoption of a lost create",
    file: "src/fleet/fleet.ts",
    from: "const found = unknown ?",
    to: "const found = false ?",
    promise: 1,
  },
  {
    broken: "the test of whether a saving's pods have room",
    file: "src/disruption/savings/rehearsal.ts",
    from: "addNode(node, pods)",
    to: "addNode({ ...node, allocatable: { ...node.allocatable, millicores: 1e6 } }, pods)",
    promise: 9,
  },
];

it.each(MUTATIONS)("catches it when $broken is broken", { timeout: 300_000 }, async (mutation) => {
  const copy = mkdtempSync(join(tmpdir(), "mutation-"));
  onTestFinished(() => rmSync(copy, { recursive: true, force: true }));
  for (const path of ["src", "examples", "test/support", "test/simulation", "package.json"]) {
    cpSync(path, join(copy, path), { recursive: true });
  }
  symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
  const source = readFileSync(mutation.file, "utf8");
  expect(source).toContain(mutation.from);
  writeFileSync(join(copy, mutation.file), source.replace(mutation.from, mutation.to));

  const vitest = ["node_modules/vitest/vitest.mjs", "run", `--root=${copy}`, "--bail=1"];
  const args = [...vitest, "--config=test/simulation/vitest.config.ts"];
  const env = { SEED: "", SCHEDULES: "500", SHARDS: "1", NO_COLOR: "1" };
  const { status, stderr } = await startProcess(process.execPath, args, env).exited;
  expect(stderr).toMatch(new RegExp(`SEED=\\d+ npm run simulate.*promise ${mutation.promise}:`));
  expect(status).toBe(1);
});
