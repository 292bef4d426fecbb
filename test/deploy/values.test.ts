import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { autoscalerFlags } from "../../src/config/autoscaler-flags.js";
import { inputOfValues } from "../../src/config/chart/read-values.js";
import { chartValuesOf, valuesText } from "../../src/config/chart/write-values.js";
import { effectiveConfig } from "../../src/config/effective.js";
import { loadConfig } from "../../src/config/load.js";
import { hasHelm, mountContainer, podOf, renderChart } from "../support/chart.js";
import { callCommand } from "../support/command.js";
import { configText, WORKER_SECRETS, workerConfig, writeConfig } from "../support/config.js";

const read = (path) => readFileSync(path, "utf8");
const VALUES = read("deploy/chart/values-example.yaml");
const KSAIL = read("examples/ksail/ksail.yaml");
const POOL = { name: "a", serverType: "cx43", location: "fsn1", max: 2 };
const folderWith = (files) => dirname(writeConfig({}, files));

describe("the config in values", () => {
  function load(files) {
    const folder = folderWith(files);
    const paths = Object.keys(files).filter((name) => name.startsWith("values"));
    return loadConfig(
      inputOfValues(
        paths.map((name) => join(folder, name)),
        {},
      ),
    );
  }
  const asText = (text) => `# Mine.\nconfig: |\n${text.replaceAll(/^/gm, "  ")}`;

  it.each([
    [
      VALUES.replace("maxMonthlyCost", "maxMonthlyCosts"),
      /values.yaml:9:5: config.limits.maxMonthlyCosts: unknown key; did you mean maxMonthlyCost/,
    ],
    [VALUES.replace("max: 4", "max: four"), /values.yaml:\d+:7: config.pools\[0\].max: "four"/],
    [asText("cluster: prod\njoinTimeout: soon\n"), /values.yaml:4:\d+: joinTimeout: "soon"/],
    [asText(KSAIL), /config: must be one document in the provider's own format/],
    [VALUES.replace(/ *machineConfig.*\n/, ""), /there is no worker config/],
    [configText({}), /values.yaml.*has no config; .* use --config/],
    ["", /has no config/],
    ["config: [", /not valid YAML/],
  ])("is refused with the line of its fault (%#)", (values, fault) => {
    expect(() => load({ "values.yaml": values })).toThrow(fault);
  });

  it("merges as in Helm: a list is replaced, and null removes a key", () => {
    const later = stringify({ config: { limits: { serverLimit: null }, pools: [POOL] } });
    const { config } = load({ "values.yaml": VALUES, "values-prod.yaml": later });
    expect(config.pools.map(({ name }) => name)).toEqual(["a"]);
    expect(Object.keys(config.limits)).toEqual(["maxNodesTotal", "maxMonthlyCost"]);
  });

  it("takes in the files and variables that the values give the provider", () => {
    const inPod = (name) => `/etc/hetzner-autoscaler/config/${name}`;
    const provider = {
      extraArgs: [
        "--config",
        inPod("ksail.yaml"),
        `--config=${inPod("config.yaml")}`,
        "--cluster=b",
      ],
      extraEnv: [{ name: "HCLOUD_PUBLIC_IPV6", value: "false" }],
    };
    const own = { enabled: true, talos: { machineConfig: inPod("worker.yaml") } };
    const values = stringify({ config: own, provider });
    const { config } = load({ "values.yaml": values, "ksail.yaml": KSAIL });
    expect(config).toMatchObject({ cluster: "b", enabled: true });
    expect(config.pools[1].hetzner.publicIPv6).toBe(false);
    expect(config.pools[1].talos.machineConfig.digest).not.toBe("");
  });
});

describe("validate in CI", () => {
  it("passes the example values, and says that their worker config is not at hand", async () => {
    const { status, stdout, stderr } = await callCommand([
      "validate",
      "--values=deploy/chart/values-example.yaml",
    ]);
    expect([status, stdout]).toEqual([0, expect.stringContaining("of prod is valid")]);
    expect(stderr).toContain("warning: deploy/chart/worker.yaml: is not read");
  });

  it.each([
    ["--values", "values.yaml"],
    ["--config", "config.yaml"],
  ])("leaves an encrypted worker config unread with %s --without-secrets", async (flag, name) => {
    const config = configText({ pools: [POOL] });
    const files = { "values.yaml": VALUES, "config.yaml": config, "worker.yaml": "machine: [" };
    const args = ["validate", flag, join(folderWith(files), name)];
    expect(await callCommand(args)).toMatchObject({ status: 1 });
    expect(await callCommand([...args, "--without-secrets"])).toMatchObject({ status: 0 });
  });
});

describe.skipIf(!hasHelm)("render values (needs helm)", () => {
  const cilium = { key: "node.cilium.io/agent-not-ready", effect: "NoExecute" };
  const tainted = workerConfig({
    machine: { kubelet: { extraConfig: { registerWithTaints: [cilium] } } },
  });
  const ksail = KSAIL.replace("enabled: false", "enabled: true\n        capacityBuffers: true")
    .replace("maxNodesTotal: 9", "maxNodesTotal: 20")
    .replace("max: 4 }", "max: 0, labels: { node.kubernetes.io/role: db } }");
  const entry = { cloudInit: tainted, labels: { team: "web" }, firewalls: ["own"] };
  const json = JSON.stringify({
    imagesForArch: { amd64: "77" },
    nodeConfigs: { "autoscale-cx43": entry, "autoscale-cx53": entry },
  });
  const typed = { cuda: "12.10", id: "012", on: "no", size: "1e3", n: "7" };
  const pools = [
    { ...POOL, labels: typed, taints: [{ key: "k", value: "true", effect: "NoSchedule" }] },
    { ...POOL, name: "b", talos: { machineConfig: "big/worker.yaml", image: 412345678 } },
  ];

  it.each([
    [
      "a KSail file and another on top",
      { "ksail.yaml": ksail, "own.yaml": "talos: { machineConfig: worker.yaml }" },
      (at) => ({ files: [at("ksail.yaml"), at("own.yaml")], env: {} }),
    ],
    [
      "a KSail fragment with KSail's Secret",
      {
        "ksail.yaml": stringify({
          spec: { cluster: { autoscaler: parse(KSAIL).spec.cluster.autoscaler } },
        }),
        json,
      },
      (at) => ({
        files: [at("ksail.yaml")],
        cluster: "prod",
        env: { HCLOUD_CLUSTER_CONFIG_FILE: at("json"), HCLOUD_FIREWALL: "wall" },
      }),
    ],
    [
      "the in-tree provider's flags and variables",
      {},
      () => ({
        files: [],
        cluster: "lab",
        nodes: ["0:2:CX23:FSN1:small"],
        env: { HCLOUD_IMAGE: "1", HCLOUD_NETWORK: "net", HCLOUD_CLOUD_INIT: btoa(tainted) },
      }),
    ],
    [
      "text that looks like numbers, and two worker configs of one name",
      {
        "config.yaml": configText({ pools, limits: { maxMonthlyCost: "149.50" } }),
        "big/worker.yaml": tainted,
      },
      (at) => ({ files: [at("config.yaml")], env: {} }),
    ],
  ])("gives the pod the config and flags of %s", async (_, files, inputIn) => {
    const folder = folderWith(files);
    const input = inputIn((name) => join(folder, name));
    const text = valuesText(chartValuesOf(input));
    for (const secret of [...WORKER_SECRETS, btoa(tainted)]) expect(text).not.toContain(secret);

    const sources = [...text.matchAll(/--from-(file|literal)=(.+?)=(\S+)/g)];
    const data = Object.fromEntries(
      sources.map(([, kind, key, from]) => [key, kind === "file" ? read(from) : input.env[key]]),
    );
    const values = parse(text, { version: "1.1" });
    const objects = await renderChart({ ...values, tls: { secretName: "tls" } });
    const secrets = { hcloud: { token: "t" }, "talos-worker": data, tls: {} };
    const { flag, env } = mountContainer(objects, "provider", join(folder, "pod"), secrets);
    const [ours, theirs] = podOf(objects).spec.containers;
    for (const { name, valueFrom } of ours.env.filter((it) => it.valueFrom?.secretKeyRef)) {
      env[name] = data[valueFrom.secretKeyRef.key];
    }

    const { config } = loadConfig(input);
    const inPod = loadConfig({ files: [flag("config")], env }).config;
    expect(effectiveConfig(inPod)).toEqual(effectiveConfig(config));
    expect(theirs.args).toEqual([...autoscalerFlags(config), "--namespace=kube-system"]);
  });

  it("makes values of a KSail file alone that validate takes", async () => {
    const folder = folderWith({ "ksail.yaml": ksail });
    const { stdout } = await callCommand(["render", "values", `--config=${folder}/ksail.yaml`]);
    expect(parse(stdout).config).toMatchObject({ capacityBuffers: true, pools: [{ max: 0 }, {}] });
    const values = join(folderWith({ "values.yaml": stdout }), "values.yaml");
    const checked = await callCommand(["validate", "--values", values, "--output=json"]);
    expect(JSON.parse(checked.stdout).pools[1].labels).toEqual({ "ksail.io/autoscaled": "true" });
  });
});
