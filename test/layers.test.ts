import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startProcess } from "./support/processes.js";

/** From the bottom up. A folder may import only from those before it. */
const LAYERS = [
  ["units", "runtime", "yaml", "model", "scheduling", "cost"],
  ["hetzner", "kubernetes", "talos", "config", "state", "offerings", "fleet"],
  ["images", "provisioning", "disruption", "nodes", "autoscaler", "geass"],
  ["operations", "monitoring", "doctor", "sandbox", "app", "plan", "cli"],
].flat();

/** Lints files that each hold one import, and gives the paths of those that are refused. */
async function refusedAmong(imports: string[][]) {
  const root = mkdtempSync(join(tmpdir(), "layers-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  cpSync(".oxlintrc.json", join(root, ".oxlintrc.json"));
  for (const [file, target] of imports) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), `import { it } from "${target}";\nit();\n`);
  }
  const oxlint = resolve("node_modules/.bin/oxlint");
  const { stdout } = await startProcess(oxlint, ["--format=json"], {}, root).exited;
  return JSON.parse(stdout)
    .diagnostics.filter(({ code }) => code.includes("no-restricted-imports"))
    .map(({ filename }) => filename)
    .sort();
}

it("lint refuses every import that points up, from every folder of src", async () => {
  expect(readdirSync("src").sort()).toEqual(LAYERS.toSorted());
  const upward = LAYERS.flatMap((from, rank) =>
    LAYERS.slice(rank + 1).flatMap((to) => [
      [`src/${from}/${to}.ts`, `../${to}/it.js`],
      [`src/${from}/nested/${to}.ts`, `../../${to}/it.js`],
    ]),
  );
  const downward = [["src/fleet/down.ts", "../units/it.js"]];
  expect(await refusedAmong([...upward, ...downward])).toEqual(upward.map(([file]) => file).sort());
});

it("lint keeps a command's work out of the file with its flags", async () => {
  const imports = [
    ["src/cli/eager.ts", "./run/adopt.js"],
    ["src/cli/heavy.ts", "../hetzner/client.js"],
    ["src/cli/run/heavy.ts", "../../config/load.js"],
  ];
  expect(await refusedAmong(imports)).toEqual(["src/cli/eager.ts", "src/cli/heavy.ts"]);
});

it("lint keeps clocks and clients out of the planners", async () => {
  const imports = [
    ["src/disruption/methods/timed.ts", "../../runtime/clock.js"],
    ["src/disruption/planner.ts", "../hetzner/api.js"],
    ["src/nodes/change.ts", "../state/leader-context.js"],
    ["src/provisioning/minimums.ts", "../fleet/fleet.js"],
  ];
  const executor = ["src/disruption/queue.ts", "../fleet/fleet.js"];
  expect(await refusedAmong([...imports, executor])).toEqual(imports.map(([file]) => file));
});
