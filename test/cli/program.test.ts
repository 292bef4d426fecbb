import { expect, it } from "vitest";
import { runCommand, startCommand } from "../support/processes.js";

it("--help names the variables that stand in for flags", async () => {
  const { status, stdout } = await runCommand(["--help"]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/HCLOUD_TOKEN .*KUBECONFIG /s);
});

it.each(["stdout", "stderr"])("a command finishes although nobody reads its %s", async (stream) => {
  const { child, exited } = startCommand(["validate", "--config=examples/ksail/ksail.yaml"]);
  child[stream].destroy();
  const { status, stderr } = await exited;
  expect(status).toBe(0);
  expect(stderr).not.toContain("EPIPE");
});
