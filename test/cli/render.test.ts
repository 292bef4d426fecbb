import { spawnSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { WORKER_SECRETS, writeConfig } from "../support/config.js";

function render(...args) {
  return spawnSync(process.execPath, ["dist/cli/main.js", "render", ...args], { encoding: "utf8" });
}

const userData = (...args) => render("user-data", "--config", "examples/placement.yaml", ...args);

describe("render user-data", () => {
  it("shows what the node registers with, and no secret", () => {
    const { stdout, stderr } = userData("--pool", "hipaa");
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

  it("shows a fallback's exact user data when asked", () => {
    const { stdout } = userData("--pool", "general/cx43/nbg1", "--show-secrets", "-o", "json");
    const result = JSON.parse(stdout);
    expect(result).toMatchObject({ masked: false, bytes: Buffer.byteLength(result.userData) });
    for (const text of ["zone=hetzner-nbg1", ...WORKER_SECRETS])
      expect(result.userData).toContain(text);
  });

  it("masks the whole of user data that is not Talos's", () => {
    const pools = [{ name: "a", serverType: "cx23", location: "fsn1", max: 1 }];
    const path = writeConfig({ pools }, { "worker.yaml": "#!/bin/sh\njoin --token hush\n" });
    expect(render("user-data", "--config", path, "--pool", "a").stdout).toBe("<masked>\n");
  });

  it("lists the pools when it is given another", () => {
    expect(userData("--pool", "gpu")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("hipaa, batch"),
    });
  });
});

describe("render autoscaler-flags", () => {
  it("prints one flag a line, wired as asked", () => {
    const wiring = [
      "--cloud-config",
      "/a",
      "--expander-url",
      "provider:1",
      "--expander-cert",
      "/b",
    ];
    const { stdout } = render("autoscaler-flags", "--config", "examples/config.yaml", ...wiring);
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
  it("prints a schema that refuses unknown keys", () => {
    expect(JSON.parse(render("schema").stdout)).toMatchObject({
      additionalProperties: false,
      properties: { pools: { type: "array", maxItems: 200, items: { required: ["name"] } } },
    });
  });
});
