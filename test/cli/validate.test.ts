import { describe, expect, it } from "vitest";
import { WORKER_SECRETS, workerConfig, writeConfig } from "../support/config.js";
import { runCommand } from "../support/processes.js";

const validate = (args, env = {}) => runCommand(["validate", ...args], env);

describe("validate", () => {
  it("sums up a valid config", async () => {
    const { status, stdout, stderr } = await validate(["--config", "examples/placement.yaml"]);
    expect([status, stderr]).toEqual([0, ""]);
    expect(stdout).toContain("maxNodesTotal 20, maxMonthlyCost 250.00");
    expect(stdout).toMatch(
      /general +cx43 +fsn1 +1 +8 +eu\/hetzner-fsn1 +compute +cx43\/nbg1,cpx42\/fsn1/,
    );
  });

  it("prints the effective config of several files as JSON, with no secret", async () => {
    const files = ["ksail", "autoscaler"].flatMap((name) => [
      "--config",
      `examples/ksail/${name}.yaml`,
    ]);
    const { stdout } = await validate([...files, "--output", "json"]);
    expect(JSON.parse(stdout)).toMatchObject({
      valid: true,
      cluster: "prod",
      joinTimeout: "15m",
      limits: { maxNodesTotal: 9, maxMonthlyCost: "150.00" },
      pools: [
        { serverType: "cx43", placement: { zone: "hetzner-fsn1" } },
        { hetzner: { network: "prod-network" } },
      ],
    });
    for (const secret of WORKER_SECRETS) expect(stdout).not.toContain(secret);
  });

  it("only warns of a KSail file with no worker config", async () => {
    const { status, stderr } = await validate(["--config", "examples/ksail/ksail.yaml"]);
    expect(status).toBe(0);
    expect(stderr).toMatch(/^warning: .*no worker config/m);
  });

  it("takes the in-tree provider's flags and variables", async () => {
    const env = {
      HCLOUD_IMAGE: "1",
      HCLOUD_CLOUD_INIT: Buffer.from(workerConfig()).toString("base64"),
    };
    const nodes = ["--nodes=0:2:CX23:FSN1:small", "--nodes=0:3:CX43:NBG1:large"];
    expect((await validate(["--cluster", "lab", ...nodes], env)).stdout).toMatch(
      /small +cx23.*\nlarge +cx43/,
    );
  });

  it("exits 1 with every fault, also as JSON", async () => {
    const path = writeConfig({ enabld: true, limits: { maxCores: 0 } });
    const { status, stdout, stderr } = await validate(["--config", path, "--output", "json"]);
    const { valid, faults } = JSON.parse(stdout);
    expect([status, valid, faults.length]).toEqual([1, false, 2]);
    expect(stderr).toBe(`The configuration has 2 faults:\n  ${faults.join("\n  ")}\n`);
  });

  it("exits 2 when it is given nothing to check", async () => {
    expect(await validate([])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--config"),
    });
  });
});
