import { describe, expect, it } from "vitest";
import { writeConfig } from "../support/config.js";
import { hetznerOverHttp } from "../support/hetzner.js";
import { runCommand } from "../support/processes.js";
import { pool } from "../support/world.js";

describe("doctor", () => {
  it("checks the project without a cluster, prints each fix, and exits 1", async () => {
    const { project, env } = await hetznerOverHttp();
    const { id } = project.addSnapshot();
    const config = writeConfig({ hetzner: { firewalls: ["wall"] }, pools: [pool()] });
    const { status, stdout } = await runCommand(["doctor", "--config", config], env);
    expect(status).toBe(1);
    expect(stdout).toMatch(/^FAIL +cluster +kubeconfig .*\n +Fix: Give a working --kubeconfig/m);
    expect(stdout).toMatch(/^FAIL +firewalls +workers: .* no firewall "wall".*\n +Fix: Create/m);
    expect(stdout).toMatch(new RegExp(`^ok +snapshots +workers boots image ${id}`, "m"));
    expect(stdout).toMatch(/^WARN +config +Hetzner mails a root password/m);
    expect(stdout).toMatch(/^skip +rbac +The cluster check failed/m);
    expect(stdout).toMatch(/\n2 failed, 1 warned, 11 skipped.\n$/);
  });

  it("reports a faulty config and a refused token as findings, without the token", async () => {
    const { env } = await hetznerOverHttp();
    const args = ["doctor", "--config", writeConfig({ pools: [pool({ max: -1 })] }), "-o", "json"];
    const { status, stdout, stderr } = await runCommand(args, { ...env, HCLOUD_TOKEN: "revoked1" });
    const { healthy, findings } = JSON.parse(stdout);
    expect([status, healthy]).toEqual([1, false]);
    expect(findings.slice(0, 2)).toMatchObject([
      { check: "config", level: "failure", message: expect.stringContaining("pools[0].max") },
      { check: "token", level: "failure", message: expect.stringContaining("unauthorized") },
    ]);
    expect(stdout + stderr).not.toContain("revoked1");
  });
});
