import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { EXAMPLE_VALUES, hasHelm, runWith } from "../support/chart.js";
import { writeConfig } from "../support/config.js";
import { findProgram } from "../support/programs.js";

const { version } = JSON.parse(readFileSync("package.json", "utf8"));

it.skipIf(!findProgram("actionlint"))("has valid workflows (needs actionlint)", () => {
  const files = readdirSync(".github/workflows").map((name) => `.github/workflows/${name}`);
  const { stdout, status } = spawnSync(findProgram("actionlint"), files, { encoding: "utf8" });
  expect([stdout, status]).toEqual(["", 0]);
});

describe.skipIf(!hasHelm)("the published chart (needs helm)", () => {
  function pack(tag: string) {
    const folder = dirname(writeConfig({}));
    const env = { PATH: `${dirname(findProgram("helm"))}:${process.env.PATH}` };
    const args = [tag, "example.com/ours", folder];
    return { folder, ...spawnSync("scripts/pack-chart.sh", args, { env, encoding: "utf8" }) };
  }

  it("defaults to the published image, and holds the alerts", async () => {
    const archive = join(pack(version).folder, `hetzner-autoscaler-${version}.tgz`);
    const values = { ...EXAMPLE_VALUES, prometheusRule: { enabled: true } };
    const { stdout } = await runWith("helm", ["template", archive, "--values=-"], values);
    expect(stdout).toContain(`image: "example.com/ours:${version}"`);
    expect(stdout).toContain("alert: HetznerAutoscalerNoLeader");
  });

  it("is not made for a tag of another version", () => {
    expect(pack("9.9.9")).toMatchObject({ status: 1, stderr: expect.stringContaining("9.9.9") });
  });
});
