import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { resourcesOf } from "../../../src/sandbox/cluster/registration.js";
import { readUserData } from "../../../src/sandbox/cluster/user-data.js";
import { machine, workerConfig } from "./machines.js";

const taint = { key: "hipaa", value: "compliance", effect: "NoSchedule" };
const image = "ghcr.io/siderolabs/kubelet:v1.33.1@sha256:00";
const extraArgs = { "node-labels": "a=b,c=" };
const classic = workerConfig({
  kubelet: { image, extraArgs, extraConfig: { registerWithTaints: [taint] } },
});
const expected = { kubeletVersion: "v1.33.1", labels: { a: "b", c: "" }, taints: [taint] };
const base64 = (bytes) => Buffer.from(bytes).toString("base64");

describe("user data", () => {
  it.each([
    ["plain", classic],
    ["base64", base64(classic)],
    ["gzip in base64", base64(gzipSync(classic))],
  ])("is read as %s", (_name, userData) => {
    expect(readUserData(userData, "v1.12.6")).toMatchObject(expected);
  });

  it("is read from the documents of Talos 1.14, whose taints are registered", () => {
    const userData = workerConfig(
      {},
      { kind: "KubeletConfig", image, extraArgs },
      { kind: "KubeNodeConfig", taints: { hipaa: "compliance:NoSchedule" } },
    );
    expect(readUserData(userData, "v1.14.0")).toMatchObject(expected);
    expect(() => readUserData(userData, "v1.13.9")).toThrow("documents of Talos 1.14");
  });

  it.each([
    ["", "no machine section"],
    ["#cloud-config\nusers: []", "no machine section"],
    ["machine: [", "not YAML"],
    [base64(base64(classic)), "no machine section"],
    [`${classic}---\n${classic}`, "two v1alpha1 documents"],
    [workerConfig({ kubelet: {} }, { kind: "KubeletConfig" }), "conflicts with machine.kubelet"],
    [workerConfig({ nodeLabels: {} }, { kind: "KubeNodeConfig" }), "KubeNodeConfig conflicts"],
    [workerConfig({ nodeTaints: { a: "reserved" } }), "key=value:Effect"],
    [workerConfig({ kubelet: { extraConfig: { maxPods: "many" } } }), "invalid config.maxPods"],
    [
      workerConfig({
        kubelet: { extraArgs: { "node-labels": "node-role.kubernetes.io/worker=" } },
      }),
      "refuses the label node-role.kubernetes.io/worker",
    ],
  ])("is refused (%#)", (userData, reason) => {
    expect(() => readUserData(userData, "v1.14.0")).toThrow(reason);
  });
});

describe("a cx43's allocatable", () => {
  const CAPACITY_KIB = 15_988_560;
  const allocatable = (kubelet) =>
    resourcesOf(machine(), readUserData(workerConfig({ kubelet }), "v1.12.6")).allocatable;

  it.each([
    [{}, "7950m", 484],
    [
      { extraConfig: { systemReserved: { memory: "256Mi" }, kubeReserved: { memory: "256Mi" } } },
      "8",
      612,
    ],
    [{ extraConfig: { evictionHard: { "nodefs.available": "5%" } } }, "7950m", 384],
    [{ extraConfig: { reservedSystemCPUs: "0-1,4" } }, "5", 484],
    [
      { extraArgs: { "kube-reserved": "cpu=1", "eviction-hard": "memory.available<1Gi" } },
      "6950m",
      1408,
    ],
  ])("with %j is %s CPU and all memory but %i MiB", (kubelet, cpu, heldMib) => {
    const memory = String((CAPACITY_KIB - heldMib * 1024) * 1024);
    expect(allocatable(kubelet)).toMatchObject({ cpu, memory, pods: "110" });
  });

  it("cannot be less than nothing", () => {
    expect(() => allocatable({ extraConfig: { kubeReserved: { memory: "1Ti" } } })).toThrow(
      "exceed",
    );
  });
});
