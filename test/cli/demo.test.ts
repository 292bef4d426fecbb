import { expect, it } from "vitest";
import { startCommand } from "../support/processes.js";

it("shows the main job with nothing set up, and with --keep leaves its page up", async () => {
  const { child, output, exited } = startCommand(["demo", "--keep"]);
  const pageUrl = () => /status page is at (\S+)/.exec(output.stdout)?.[1];
  await expect.poll(() => pageUrl() ?? child.exitCode !== null, { timeout: 110_000 }).toBeTruthy();

  const [, , up, soldOut, ceiling, down, version, savings] = output.stdout
    .split(/\n\n|(?<=billed\.)\n/)
    .slice(1);
  expect(up.match(/eu +hetzner-fsn1 +compute/g)).toHaveLength(3);
  expect(soldOut).toMatch(/cx43 is sold out in fsn1[^]*autoscale-cx43\/cx43\/nbg1 +1 +0 +0.0264/);
  expect(ceiling).toMatch(/RESOURCE_EXHAUSTED.*limits.maxNodesTotal is 10, with 10 in use/);
  expect(down.match(/Talos \(v1.12.6\)/g)).toHaveLength(2);
  expect(version).toMatch(/replacing[^]*draining/);
  expect(version.match(/Talos \(.*\)/g)).toEqual(["Talos (v1.12.7)", "Talos (v1.12.7)"]);
  expect(savings).toMatch(/Saved 55.49 EUR a month .* \(cpx32\) and .* \(cpx32\) with 1 × cx43/);
  expect(savings).toMatch(/Saved 100.50 EUR a month .* \(cpx62\) with 1 × cx53/);
  expect(await (await fetch(pageUrl())).text()).toContain("autoscale-cx53");

  child.kill("SIGINT");
  expect(await exited).toMatchObject({ status: 0, stderr: "" });
});
