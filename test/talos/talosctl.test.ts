import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { identityOf, registrationOf } from "../../src/model/identity.js";
import { configOf, workerConfig, writeConfig } from "../support/config.js";
import { findProgram } from "../support/programs.js";
import { readWorker } from "../support/talos.js";

const talosctl = findProgram("talosctl");

const COPIED = `
machine:
  kubelet: { extraArgs: { node-ip: 10.0.1.5 } }
---
{ apiVersion: v1alpha1, kind: LinkConfig, name: eth1, addresses: [{ address: 10.0.1.5/24 }] }
---
apiVersion: v1alpha1
kind: UserVolumeConfig
name: data
provisioning: { diskSelector: { match: "!system_disk" }, minSize: 10GB }
---
apiVersion: v1alpha1
kind: VolumeConfig
name: EPHEMERAL
provisioning: { diskSelector: { match: "!system_disk" } }
`;

function generate(...flags) {
  const args = ["gen", "config", "test", "https://127.0.0.1:6443", "-t", "worker", "-o", "-"];
  return execFileSync(talosctl, [...args, ...flags], { encoding: "utf8", stdio: "pipe" });
}

function validate(userData) {
  const file = join(dirname(writeConfig({}, { "sent.yaml": userData })), "sent.yaml");
  const { status, stderr } = spawnSync(
    talosctl,
    ["validate", "--mode", "cloud", "--config", file],
    { encoding: "utf8" },
  );
  return status === 0 ? "valid" : stderr;
}

function userDataFrom(worker) {
  const stated = {
    name: "a",
    serverType: "cx43",
    location: "fsn1",
    max: 1,
    placement: { tags: [{ name: "hipaa", compliance: true }] },
    labels: { empty: "", number: "1.10" },
    taints: ["bare:NoExecute", "on=true:NoSchedule"],
  };
  const [pool] = configOf({ pools: [stated] }, { "worker.yaml": worker }).pools;
  const identity = identityOf({ cluster: "prod", pool, placement: pool.offerings[0].placement });
  return pool.talos.machineConfig.render({
    ...registrationOf(identity),
    name: "prod-a-bcdfghjk",
    kubernetesVersion: "v1.34.1",
  });
}

describe.skipIf(!talosctl)("talosctl validate (skipped without talosctl)", () => {
  const busy = {
    machine: {
      network: { hostname: "worker-1" },
      disks: [{ device: "/dev/sdb", partitions: [{ mountpoint: "/var/mnt/data" }] }],
      files: [{ path: "/var/etc/a", op: "create", permissions: 0o644, content: "a: b\n\t# c\n" }],
      nodeLabels: { a: "b" },
      nodeTaints: { c: "d:NoSchedule" },
      sysctls: { "vm.swappiness": "10" },
    },
  };

  it.each([
    ["the example", () => readFileSync("examples/worker.yaml", "utf8")],
    ["a config with no kubelet block", () => workerConfig({ machine: { kubelet: undefined } })],
    ["a generated config of several documents", () => generate()],
    [
      "a generated config of one document",
      () => generate("--talos-version", "v1.11", "--config-patch", JSON.stringify(busy)),
    ],
    [
      "a config with a static hostname",
      () =>
        `${workerConfig()}---\n{ apiVersion: v1alpha1, kind: HostnameConfig, auto: "off", hostname: a }`,
    ],
    ["a config with one machine's address and disks", () => generate("--config-patch", COPIED)],
  ])("accepts user data made from %s", (_, worker) => {
    expect(validate(userDataFrom(worker()))).toBe("valid");
  });

  it("accepts whatever we accept of a generated config that is cut off", () => {
    const whole = generate("--with-docs=false", "--with-examples=false");
    const from = whole.lastIndexOf("crt: ");
    const sent = new Set<string>();
    for (let length = from; length < whole.length; length++) {
      const { config, faults } = readWorker(whole.slice(0, length));
      if (faults.length === 0) sent.add(config.render({ name: "a", labels: {}, taints: [] }));
    }
    expect(new Set([...sent].map(validate))).toEqual(new Set(["valid"]));
  });

  it("does refuse a broken config", () => {
    expect(validate(workerConfig({ machine: { kublet: {} } }))).toContain("kublet");
  });

  it("generates a control-plane config that we refuse", () => {
    const args = [
      "gen",
      "config",
      "test",
      "https://127.0.0.1:6443",
      "-t",
      "controlplane",
      "-o",
      "-",
    ];
    const controlPlane = execFileSync(talosctl, args, { stdio: "pipe" });
    expect(() => userDataFrom(controlPlane)).toThrow("this is a control-plane config");
  });
});
