import { describe, expect, it } from "vitest";
import { TRIAL_TAINT } from "../../src/model/names.js";
import { WORKER_SECRETS } from "../support/config.js";
import { runCommand } from "../support/processes.js";
import { hasStage, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

describe.skipIf(!hasStage)("doctor --launch (needs helm and a control plane)", () => {
  it("passes alone and beside a provider, with only the chart's permissions", async () => {
    const stage = await startStage({ pools: [pool({ min: 0 }), pool({ name: "idle", min: 1 })] });
    const launch = (...more) =>
      runCommand(
        [
          "doctor",
          "--launch=workers",
          `--config=${stage.configFile}`,
          `--kubeconfig=${stage.kubeconfig}`,
          ...more,
        ],
        stage.env,
      );
    const creates = () => stage.project.requests("POST /servers").length;
    const open = [];
    stage.watchNodes(({ name, taints }) => {
      if (name.includes("workers") && !taints.some(({ key }) => key === TRIAL_TAINT.key))
        open.push(name);
    });

    expect(await launch()).toMatchObject({ status: 1, stdout: expect.stringContaining("--yes") });
    const alone = await launch("--yes");
    expect([alone.status, alone.stdout]).toEqual([
      0,
      expect.stringMatching(/ok +delete[^]*passed/),
    ]);
    for (const secret of [...WORKER_SECRETS, stage.project.token]) {
      expect(alone.stdout + alone.stderr).not.toContain(secret);
    }
    expect([creates(), stage.servers(), await stage.poolNodes()]).toEqual([1, [], []]);

    await (await stage.serve()).ready();
    const beside = await launch("--yes", "--output=json");
    expect(beside.stderr).toContain("holds the Lease");
    expect(JSON.parse(beside.stdout)).toMatchObject({ passed: true, failures: [] });
    expect([creates(), stage.servers().length, open]).toEqual([3, 1, []]);
  });
});
