import { describe, expect, it } from "vitest";
import { callCommand } from "../support/command.js";
import { WORKER_SECRETS, workerConfig, writeConfig } from "../support/config.js";
import { document, readWorker, WORKER_1_14 } from "../support/talos.js";
import { pool } from "../support/world.js";

const machine = (fields) => workerConfig({ machine: fields });
const cluster = (fields) => workerConfig({ cluster: fields });
const kubelet = (fields) => machine({ kubelet: fields });
const base64 = (text) => Buffer.from(text).toString("base64");
const without = (kind) =>
  WORKER_1_14.replace(new RegExp(`---\n[^\n]*\nkind: ${kind}\n(?:(?!---\n).*\n)*`), "");

const CANNOT_JOIN = [
  [workerConfig().split("\n").slice(0, 5).join("\n"), "cluster.token"],
  [machine({ token: undefined }), "machine.token"],
  [machine({ token: { "fake00.x": null } }), "machine.token"],
  [machine({ ca: undefined }), "machine.ca.crt"],
  [machine({ ca: { crt: "ZmFrZSB" } }), "machine.ca.crt"],
  [cluster({ ca: { crt: "" } }), "cluster.ca.crt"],
  [cluster({ ca: { crt: base64("-----BEGIN CERTIFICATE-----\nMIIB") } }), "cluster.ca.crt"],
  [cluster({ ca: { key: "a2V5" } }), "cluster.ca.key"],
  [cluster({ token: "fake00.clustertoken" }), "cluster.token"],
  [cluster({ controlPlane: undefined }), "cluster.controlPlane.endpoint"],
  [cluster({ controlPlane: { endpoint: "10.0.0.2:6443" } }), "cluster.controlPlane.endpoint"],
  [cluster({ secret: undefined, discovery: { enabled: true } }), "cluster.secret"],
  [cluster({ etcd: { image: "etcd" } }), "cluster.etcd"],
  [machine({ network: { interfaces: [{ interface: "eth0", vip: { ip: "10.0.0.9" } }] } }), "vip"],
  [machine({ kublet: {} }), "machine.kublet"],
  [workerConfig({ persist: false }), "persist"],
  [workerConfig({ version: "v1alpha2" }), "version: v1alpha1"],
  [kubelet({ skipNodeRegistration: true }), "skipNodeRegistration"],
  [kubelet({ extraConfig: { registerNode: false } }), "registerNode"],
  [kubelet({ extraArgs: { "register-node": "false" } }), "register-node"],
  [kubelet({ extraConfig: { rotateCertificates: true } }), "rotateCertificates: Talos sets"],
  [kubelet({ extraConfig: { port: null } }), "port: Talos sets"],
  [kubelet({ extraArgs: { "cert-dir": "/var/a" } }), "cert-dir: Talos sets"],
  [kubelet({ extraConfig: { maxpods: 50 } }), "maxpods"],
  [workerConfig() + document("KubeletConfig", { image: "kubelet:v1.36.0" }), "KubeletConfig"],
  [workerConfig() + document("Hostn"), "Hostn"],
  [workerConfig() + document("HostnameConfig", { auto: "sta" }), "auto: stable"],
  [WORKER_1_14 + document("KubePrismConfig", { port: 1 }), "a second KubePrismConfig"],
  [WORKER_1_14.replace("config: {}", "config: { resolvConf: a }"), "resolvConf: Talos sets"],
  [WORKER_1_14.replace("nodeIP: {}", "skipNodeRegistration: true"), "skipNodeRegistration"],
  [WORKER_1_14.replace(/image: .*\n/, ""), "needs an image"],
  [without("KubeClusterConfig"), "KubeClusterConfig"],
  [without("KubeAPIServerCAConfig"), "KubeAPIServerCAConfig"],
  [without("DiscoveryIdentityConfig"), "DiscoveryIdentityConfig"],
  ["# The workers of prod\n", "cut off"],
  ["cluster:\n  clusterName: prod\n", "whole worker.yaml"],
  [base64(workerConfig()).slice(0, 601), "cut off"],
  [document("SideroLinkConfig"), "whole worker.yaml"],
];

describe("a worker config that cannot join", () => {
  it("is refused by validate, which names the file and the cause but no secret", async () => {
    const files = Object.fromEntries(CANNOT_JOIN.map(([text], i) => [`w${i}.yaml`, text]));
    const pools = Object.keys(files).map((machineConfig, i) =>
      pool({ name: `p${i}`, talos: { machineConfig } }),
    );
    const { status, stderr } = await callCommand([
      "validate",
      "--config",
      writeConfig({ pools }, files),
    ]);
    expect(status).toBe(1);
    for (const [i, [, cause]] of CANNOT_JOIN.entries()) {
      expect
        .soft(
          stderr
            .split("\n")
            .filter((line) => line.includes(`/w${i}.yaml`))
            .join(),
          `w${i}`,
        )
        .toContain(cause);
    }
    expect(stderr).not.toContain("fake00");
  });

  it.each([
    ["YAML", workerConfig(), "  externalCloudProvider"],
    ["Talos 1.14", WORKER_1_14, "-----END CERTIFICATE-----"],
  ])("is what any cut of %s before the last certificate's end leaves", (_, text, end) => {
    const needed = text.lastIndexOf(end.startsWith("-") ? end : "crt: ") + 5;
    const lengths = Array.from({ length: needed }, (_unused, length) => length);
    expect(
      lengths.filter((length) => readWorker(text.slice(0, length)).faults.length === 0),
    ).toEqual([]);
  });
});

describe("a worker config that can join", () => {
  const crt = "ZmFrZSBjZXJ0aWZpY2F0ZQ==";

  it.each([
    WORKER_1_14,
    workerConfig().trimEnd(),
    machine({ ca: undefined, acceptedCAs: [{ crt }] }),
    cluster({ ca: undefined, acceptedCAs: [{ crt }] }),
    cluster({ id: undefined, secret: undefined, discovery: { enabled: false } }),
    cluster({ controlPlane: { endpoint: "https://[2001:db8::1]:6443" } }),
    kubelet({ extraArgs: { "rotate-server-certificates": true }, skipNodeRegistration: false }),
    kubelet({ extraConfig: { serverTLSBootstrap: true, registerNode: true } }),
    workerConfig() + document("SideroLinkConfig", { apiUrl: "https://omni.example.com" }),
  ])("passes without a word (%#)", (text) => {
    expect(readWorker(text)).toMatchObject({ faults: [], warnings: [], config: { isTalos: true } });
  });

  it.each([
    [kubelet({ image: "kubelet:v1.38.0", extraConfig: { newSetting: 1 } }), "newSetting"],
    [without("KubeNetworkConfig"), "KubeNetworkConfig"],
  ])("only gets a warning where a later release may differ (%#)", (text, cause) => {
    expect(readWorker(text)).toMatchObject({
      faults: [],
      warnings: [expect.stringContaining(cause)],
    });
  });
});

describe("render user-data", () => {
  const render = (worker, ...args) =>
    callCommand([
      "render",
      "user-data",
      `--config=${writeConfig({ pools: [pool()] }, { "worker.yaml": worker })}`,
      "--pool=workers",
      ...args,
    ]);

  it("passes Omni's join config on unchanged, with a warning", async () => {
    const omni =
      document("SideroLinkConfig", { apiUrl: "https://omni.example.com?jointoken=hush" }) +
      document("KmsgLogConfig", { name: "omni", url: "tcp://[fd00::1]:8092" });
    expect(await render(omni, "--show-secrets")).toMatchObject({
      status: 0,
      stdout: omni,
      stderr: expect.stringContaining("is passed on unchanged"),
    });
  });

  it("masks a secret that YAML reads as a key or a tag", async () => {
    const slips = ["{hush.a}", "!hush", "!hush b", "[{hush: c}]", "{hush: d}", "[!hush ]"];
    const worker =
      slips
        .map((slip, i) => `${document("RegistryAuthConfig", { name: `r${i}` })}password: ${slip}\n`)
        .join("") +
      `${document("ExtensionServiceConfig", { name: "a" })}environment: [{hush}, !hush ]\n` +
      `---\n${workerConfig().replace("clusterName: prod", "clusterName: !hush")}`;
    const { status, stdout, stderr } = await render(worker);
    expect([status, stdout]).toEqual([0, expect.stringContaining('password: "<masked>"')]);
    for (const secret of ["hush", ...WORKER_SECRETS]) expect(stdout + stderr).not.toContain(secret);
  });

  it.each(["{hush.a}", "!hush"])("refuses the token %s without printing it", async (token) => {
    const { status, stdout, stderr } = await render(
      workerConfig().replace(WORKER_SECRETS[0], token),
    );
    expect([status, (stdout + stderr).includes("hush")]).toEqual([1, false]);
  });
});
