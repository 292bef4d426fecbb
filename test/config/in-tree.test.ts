import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { WORKER_SECRETS, workerConfig } from "../support/config.js";
import { faultsOf, load, POOL } from "./loading.js";

const base64 = (data) => Buffer.from(data).toString("base64");
const packed = (yaml) => base64(gzipSync(yaml));
const flags = (env, nodes = ["1:10:CPX51:FSN1:big"]) => ({
  files: [],
  cluster: "prod",
  nodes,
  env,
});
const poolsOf = (env, files = {}) => load("", files, flags(env)).config.pools;

const CLUSTER_CONFIG = JSON.stringify({
  imagesForArch: { amd64: "1234", arm64: "" },
  defaultSubnetIPRange: "10.0.1.0/24",
  nodeConfigs: {
    big: {
      cloudInit: packed(
        workerConfig({
          machine: { nodeLabels: { work: "gpu" }, nodeTaints: { gpu: "yes:NoSchedule" } },
        }),
      ),
      Labels: { "node.kubernetes.io/role": "burst" },
      taints: [{ Key: "gpu", Value: "yes", Effect: "NoSchedule" }],
      serverLabels: { team: "ml" },
      firewalls: ["inner"],
    },
    arm: {
      cloudInit: workerConfig(),
      imagesForArch: { arm64: "os=talos" },
      subnetIPRange: "10.0.2.0/24",
      placementGroup: "old",
    },
    unused: { cloudInit: "machine: [" },
  },
});
const JSON_ENV = {
  HCLOUD_CLUSTER_CONFIG: base64(CLUSTER_CONFIG),
  HCLOUD_NETWORK: "net",
  HCLOUD_FIREWALL: "outer",
};

describe("a pool's labels and taints in the JSON", () => {
  const GPU = { key: "gpu", value: "yes", effect: "NoSchedule" };
  const CILIUM = { key: "node.cilium.io/agent-not-ready", effect: "NoExecute" };
  const SHARED = { "ksail.io/autoscaled": "true", shared: "all" };

  /** As generators write it: beside the user data, and in it again. */
  function switched(fields, tainting: object = { nodeTaints: { gpu: "yes:NoSchedule" } }) {
    const labels = { "ksail.io/autoscaled": "true", work: "gpu" };
    const machine = { nodeLabels: { ...labels, shared: "all" }, ...tainting };
    const entry = { cloudInit: workerConfig({ machine }), labels, taints: [GPU, CILIUM] };
    const env = { HCLOUD_CLUSTER_CONFIG: JSON.stringify({ nodeConfigs: { workers: entry } }) };
    const document = { talos: { machineConfig: undefined }, pools: [{ ...POOL, ...fields }] };
    const { config, warnings } = load(document, {}, { env });
    return { ...config.pools[0], warnings: warnings.filter((text) => !/is tainted/.test(text)) };
  }

  it("count while the pool states none", () => {
    const { labels, taints, warnings } = switched({});
    expect([labels, taints, warnings]).toEqual([{ ...SHARED, work: "gpu" }, [GPU], []]);
  });

  it("give way to the pool's, with a warning, and the worker config's others stay", () => {
    const { labels, taints, warnings } = switched({ labels: {}, taints: ["gpu=yes:NoExecute"] });
    expect([labels, taints]).toEqual([SHARED, [{ ...GPU, effect: "NoExecute" }]]);
    expect(warnings).toEqual([
      expect.stringMatching(/pools\[0\].labels: .* do not get work;/),
      expect.stringMatching(/pools\[0\].taints: .* do not get gpu:NoSchedule;/),
    ]);
  });

  it("change their values without a warning", () => {
    const { labels, taints, warnings } = switched({ labels: { work: "cpu" } });
    expect([labels, taints, warnings]).toEqual([{ ...SHARED, work: "cpu" }, [GPU], []]);
  });

  it("leave registerWithTaints too, and no node becomes outdated", () => {
    const tainting = { kubelet: { extraConfig: { registerWithTaints: [GPU, CILIUM] } } };
    const pool = switched({ taints: [] }, tainting);
    const { machineConfig } = pool.talos;
    const { kubelet } = parse(machineConfig.render(pool)).machine;
    expect(kubelet.extraConfig.registerWithTaints).toEqual([CILIUM]);
    expect(machineConfig.lastingTaints).toEqual([]);
    expect(machineConfig.digest).toBe(switched({}, tainting).talos.machineConfig.digest);
  });

  it("let the pool go on using node.kubernetes.io", () => {
    const labels = { "node.kubernetes.io/role": "burst" };
    expect(switched({ labels }).labels).toEqual({ ...SHARED, ...labels });
  });
});

describe("the in-tree provider's settings", () => {
  it("are enough without any file", () => {
    const [pool] = poolsOf({
      HCLOUD_CLOUD_INIT: base64(workerConfig()),
      HCLOUD_IMAGE: "77",
      HCLOUD_NETWORK: "net",
      HCLOUD_FIREWALL: "a, b",
      HCLOUD_SSH_KEY: "admin",
      HCLOUD_PUBLIC_IPV4: "F",
      HCLOUD_PUBLIC_IPV6: "",
    });
    expect(pool).toMatchObject({
      name: "big",
      min: 1,
      max: 10,
      offerings: [{ serverType: "cpx51", location: "fsn1" }],
      talos: { image: { amd64: "77" }, machineConfig: { isTalos: true } },
      hetzner: {
        network: "net",
        firewalls: ["a, b"],
        sshKeys: ["admin"],
        publicIPv4: false,
        publicIPv6: true,
      },
    });
  });

  it("take user data with the further layer of base64 that older KSail wrote", () => {
    const [pool] = poolsOf({
      HCLOUD_CLOUD_INIT: base64(packed(workerConfig())),
      HCLOUD_IMAGE: "7",
    });
    expect(pool.talos.machineConfig.kubernetesVersion).toBe("v1.34.3");
  });

  it("give each pool its part of the JSON", () => {
    const env = { ...JSON_ENV, HCLOUD_CLOUD_INIT: base64("stale") };
    const { config, warnings } = load(
      "",
      {},
      flags(env, ["0:1:cx43:fsn1:big", "0:1:cax21:fsn1:arm"]),
    );
    const [big, arm] = config.pools;
    expect(big.labels).toEqual({ work: "gpu", "node.kubernetes.io/role": "burst" });
    expect(big.taints).toEqual([{ key: "gpu", value: "yes", effect: "NoSchedule" }]);
    expect(big.hetzner).toMatchObject({
      subnet: "10.0.1.0/24",
      firewalls: ["outer", "inner"],
      serverLabels: { team: "ml" },
    });
    expect([big.talos.image, arm.talos.image]).toEqual([{ amd64: "1234" }, { arm64: "os=talos" }]);
    expect(arm.hetzner).toMatchObject({
      subnet: "10.0.2.0/24",
      firewalls: ["outer"],
      spread: true,
    });
    expect(warnings).toEqual([
      expect.stringContaining("HCLOUD_CLOUD_INIT: is not read"),
      expect.stringContaining("placementGroup"),
    ]);
  });

  it("move labels and taints to where a worker can set them", () => {
    const [pool] = poolsOf(JSON_ENV);
    const { machine } = parse(pool.talos.machineConfig.render(pool));
    expect(machine).not.toHaveProperty("nodeLabels");
    expect(machine).not.toHaveProperty("nodeTaints");
    expect(machine.kubelet.extraArgs["node-labels"]).toBe("node.kubernetes.io/role=burst,work=gpu");
    expect(machine.kubelet.extraConfig.registerWithTaints).toEqual([
      { key: "gpu", value: "yes", effect: "NoSchedule" },
    ]);
  });

  it.each([CLUSTER_CONFIG, `${base64(CLUSTER_CONFIG)}\n`])(
    "read the JSON from a mounted file (%#)",
    (text) => {
      const env = { HCLOUD_CLUSTER_CONFIG_FILE: "/secret/json", HCLOUD_NETWORK: "net" };
      const { config, files } = load("", { "/secret/json": text }, flags(env));
      expect(config.pools[0].talos.image).toEqual({ amd64: "1234" });
      expect(files).toEqual(["/secret/json"]);
    },
  );

  it("only fill what the files leave out", () => {
    const document = {
      hetzner: { firewalls: ["mine"], subnet: "10.0.9.0/24" },
      pools: [
        { ...POOL, name: "arm" },
        { name: "big", max: 3, labels: { "example.com/x": "y" }, taints: ["gpu=no:NoSchedule"] },
      ],
    };
    const worker = workerConfig({ machine: { kubelet: { image: "kubelet:v1.33.0" } } });
    const { pools } = load(
      document,
      { "worker.yaml": worker },
      { env: JSON_ENV, nodes: ["1:9:cx23:nbg1:big"] },
    ).config;
    expect(pools[0]).toMatchObject({ name: "big", min: 1, max: 3, taints: [{ value: "no" }] });
    for (const pool of pools) {
      expect(pool.hetzner).toMatchObject({
        network: "net",
        firewalls: ["mine"],
        subnet: "10.0.9.0/24",
      });
      expect(pool.talos).toMatchObject({
        image: { amd64: "os=talos" },
        machineConfig: { kubernetesVersion: "v1.33.0" },
      });
    }
  });

  it("do not pin a pool to an old snapshot when the files name it by schematic", () => {
    const talos = { image: undefined, version: "v1.12.6", extensions: [] };
    const { pools } = load({ talos, pools: [POOL] }, {}, { env: JSON_ENV }).config;
    expect(pools[0].talos.image).toEqual({});
  });

  it.each([JSON_ENV, { HCLOUD_IMAGE: "7" }])("nor one that has its own schematic (%#)", (env) => {
    const own = { ...POOL, name: "own", talos: { version: "v1.12.6", extensions: [] } };
    const { pools } = load({ talos: { image: undefined }, pools: [own, POOL] }, {}, { env }).config;
    expect(pools.map(({ talos }) => talos.image.amd64 !== undefined)).toEqual([false, true]);
  });

  it("pass other user data on unchanged, with a warning", () => {
    const script = "#cloud-config\r\nmachine: x\r\nruncmd: [join]\r\n";
    const { config, warnings } = load(
      "",
      {},
      flags({ HCLOUD_CLOUD_INIT: base64(script), HCLOUD_IMAGE: "debian-13" }),
    );
    expect(config.pools[0].talos.machineConfig.render({ labels: { a: "b" }, taints: [] })).toBe(
      script,
    );
    expect(warnings).toEqual([
      expect.stringMatching(/^HCLOUD_CLOUD_INIT: .*only after a node joins/),
    ]);
  });

  const working = { HCLOUD_CLOUD_INIT: base64(workerConfig()), HCLOUD_IMAGE: "7" };

  it.each([
    [
      flags(working, ["0:4:cx43:big"]),
      "--nodes=0:4:cx43:big: write it as min:max:type:location:name",
    ],
    [flags(working, ["5:4:cx43:fsn1:big"]), "--nodes=5:4:cx43:fsn1:big: min: 5 is above"],
    [
      flags({ ...working, HCLOUD_PUBLIC_IPV4: "nope" }),
      'HCLOUD_PUBLIC_IPV4: "nope" is not true or false',
    ],
    [flags({ ...working, HCLOUD_IMAGE: "" }), "has no snapshot"],
    [
      flags({ ...working, HCLOUD_CLUSTER_CONFIG: "garbage" }),
      "HCLOUD_CLUSTER_CONFIG: must be JSON",
    ],
    [flags({ ...working, HCLOUD_CLUSTER_CONFIG_FILE: "/none" }), "cannot read /none"],
    [flags({ ...working, HCLOUD_CLUSTER_CONFIG_FILE: CLUSTER_CONFIG }), "must be a path"],
    [
      flags({ ...working, HCLOUD_CLUSTER_CONFIG: base64(CLUSTER_CONFIG.slice(0, -9)) }),
      "not valid YAML",
    ],
    [flags(JSON_ENV, ["0:1:cx43:fsn1:other"]), "no worker config for other"],
  ])("name a fault and no secret (%#)", (input, fault) => {
    const faults = faultsOf("", {}, input);
    expect(faults[0]).toContain(fault);
    for (const secret of WORKER_SECRETS) expect(faults.join()).not.toContain(secret);
  });
});
