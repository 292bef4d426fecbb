import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { callCommand } from "../support/command.js";
import { WORKER_SECRETS, writeConfig } from "../support/config.js";
import { runCommand } from "../support/processes.js";

const render = (...args) => callCommand(["render", ...args]);
const userData = (...args) => render("user-data", "--config", "examples/placement.yaml", ...args);

describe("render user-data", () => {
  it("shows what the node registers with, and no secret", async () => {
    const { stdout, stderr } = await userData("--pool", "hipaa");
    const { extraArgs, extraConfig } = parse(stdout).machine.kubelet;
    expect(extraArgs["node-labels"].split(",")).toEqual(
      expect.arrayContaining([
        "hetzner-autoscaler/pool=hipaa",
        "tag.geass.dev/hipaa=true",
        "topology.kubernetes.io/region=eu",
      ]),
    );
    expect(extraConfig.registerWithTaints.map(({ key }) => key)).toEqual([
      "tag.geass.dev/hipaa",
      "startup-taint.cluster-autoscaler.kubernetes.io/hetzner-autoscaler",
    ]);
    for (const secret of WORKER_SECRETS) expect(stdout + stderr).not.toContain(secret);
  });

  it("shows a fallback's exact user data when asked", async () => {
    const { stdout } = await userData(
      "--pool",
      "general/cx43/nbg1",
      "--show-secrets",
      "-o",
      "json",
    );
    const result = JSON.parse(stdout);
    expect(result).toMatchObject({ masked: false, bytes: Buffer.byteLength(result.userData) });
    for (const text of ["zone=hetzner-nbg1", ...WORKER_SECRETS])
      expect(result.userData).toContain(text);
  });

  it.each([
    [[], "prod-hipaa-bbbbbbbb"],
    [["--server-name=by-hand"], "by-hand"],
  ])("shows a server's name, given %j", async (flags, hostname) => {
    const { stdout } = await userData("--pool", "hipaa", ...flags);
    expect(parse(stdout).machine.network).toEqual({ hostname });
  });

  it("masks the whole of user data that is not Talos's", async () => {
    const pools = [{ name: "a", serverType: "cx23", location: "fsn1", max: 1 }];
    const path = writeConfig({ pools }, { "worker.yaml": "#!/bin/sh\njoin --token hush\n" });
    expect((await render("user-data", "--config", path, "--pool", "a")).stdout).toBe("<masked>\n");
  });

  it("lists the pools when it is given another", async () => {
    expect(await userData("--pool", "gpu")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("hipaa, batch"),
    });
  });
});

describe("render autoscaler-flags", () => {
  it("prints one flag a line, wired as asked", async () => {
    const wiring = [
      "--cloud-config",
      "/a",
      "--expander-url",
      "provider:1",
      "--expander-cert",
      "/b",
    ];
    const { stdout } = await render(
      "autoscaler-flags",
      "--config",
      "examples/config.yaml",
      ...wiring,
    );
    expect(stdout.split("\n")).toEqual(
      expect.arrayContaining([
        "--cloud-config=/a",
        "--grpc-expander-url=provider:1",
        "--grpc-expander-cert=/b",
        "--scale-down-unneeded-time=10m",
      ]),
    );
  });
});

describe("render schema", () => {
  it("prints a schema that refuses unknown keys", async () => {
    expect(JSON.parse((await runCommand(["render", "schema"])).stdout)).toMatchObject({
      additionalProperties: false,
      properties: { pools: { type: "array", maxItems: 200, items: { required: ["name"] } } },
    });
  });
});
