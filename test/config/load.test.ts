import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { GIB, MIB } from "../../src/units/quantity.js";
import { configOf, workerConfig, writeConfig } from "../support/config.js";
import { faultsOf, load, loadNotingFiles, POOL, poolOf, withPool } from "./loading.js";

describe("the effective config", () => {
  it("fills in every default", () => {
    const { config, warnings } = load({ pools: [POOL] });
    expect(warnings).toEqual([]);
    expect(config).toEqual({
      cluster: "prod",
      enabled: true,
      expander: ["LeastWaste"],
      scaleDown: {},
      autoscaler: { capacityBuffers: false, ignoreDaemonSetsUtilization: false },
      limits: {},
      joinTimeoutMs: 15 * MINUTE,
      notReadyTimeoutMs: 20 * MINUTE,
      recycle: {
        enabled: true,
        maxUnavailable: { count: 1 },
        drainTimeoutMs: 15 * MINUTE,
        windows: [],
      },
      savings: {
        enabled: false,
        paidHours: true,
        afterMs: 10 * MINUTE,
        minSaving: 0.05,
        keepReplicasApart: true,
        evictSingleReplicas: false,
        podDeletionCost: true,
      },
      geass: { enabled: false, retry: false, namespace: "geass-system" },
      pools: [
        {
          name: "workers",
          min: 0,
          max: 4,
          offerings: [{ serverType: "cx43", location: "fsn1" }],
          labels: {},
          taints: [],
          scaleDown: {},
          allocatable: {},
          talos: {
            machineConfig: expect.objectContaining({ kubernetesVersion: "v1.34.3" }),
            image: { amd64: "os=talos", arm64: "os=talos" },
            extensions: [],
            buildSnapshots: false,
          },
          hetzner: {
            firewalls: [],
            sshKeys: [],
            publicIPv4: true,
            publicIPv6: true,
            serverLabels: {},
            serverName: "{cluster}-{pool}-{random}",
            spread: false,
          },
        },
      ],
    });
  });

  it("reads limits, timeouts and recycling in their units", () => {
    expect(
      configOf({
        joinTimeout: "1h30m",
        notReadyTimeout: "90s",
        limits: {
          maxNodesTotal: 0,
          serverLimit: "12",
          maxMonthlyCost: 149.1,
          maxCores: 64,
          maxMemory: "128 GiB",
          maxDisk: "2TB",
        },
        recycle: {
          enabled: "off",
          maxUnavailable: "25%",
          drainTimeout: "5m",
          maxAge: "30d",
          windows: [
            { schedule: "0 2 * * *", duration: "3h", timeZone: "europe/berlin" },
            { schedule: "@weekly", duration: "1h" },
          ],
        },
        geass: { enabled: true, retry: true, namespace: "paas" },
      }),
    ).toMatchObject({
      joinTimeoutMs: 90 * MINUTE,
      notReadyTimeoutMs: 90_000,
      limits: {
        serverLimit: 12,
        maxMonthlyCost: 1_491_000_000_000n,
        maxCores: 64,
        maxMemoryBytes: 128 * GIB,
        maxDiskBytes: 2e12,
      },
      recycle: {
        enabled: false,
        maxUnavailable: { percent: 25 },
        drainTimeoutMs: 5 * MINUTE,
        maxAgeMs: 720 * HOUR,
        windows: [
          { schedule: "0 2 * * *", durationMs: 3 * HOUR, timeZone: "Europe/Berlin" },
          { schedule: "@weekly", durationMs: HOUR, timeZone: "UTC" },
        ],
      },
      geass: { enabled: true, retry: true, namespace: "paas" },
    });
  });

  it("takes 0 as no limit on nodes and servers", () => {
    expect(configOf({ limits: { maxNodesTotal: 0, serverLimit: 0 } }).limits).toEqual({});
  });

  it("lets a pool override the top level key by key", () => {
    const pool = poolOf(
      {
        scaleDownUtilizationThreshold: "0.7",
        allocatable: { cpu: "7900m", memory: "14Gi", ephemeralStorage: "500Mi", pods: 60 },
        talos: { image: { arm64: 42 } },
        hetzner: { firewalls: ["strict"], publicIPv4: false },
      },
      {
        scaleDownUnneededTime: "5m",
        scaleDownUtilizationThreshold: 0.4,
        talos: { version: "1.12.6" },
        hetzner: { network: "net", firewalls: ["open"], serverLabels: { team: "ml" } },
      },
    );
    expect(pool.scaleDown).toEqual({ unneededMs: 5 * MINUTE, utilizationThreshold: 0.7 });
    expect(pool.allocatable).toEqual({
      millicores: 7900,
      memoryBytes: 14 * GIB,
      storageBytes: 500 * MIB,
      pods: 60,
    });
    expect(pool.talos.image).toEqual({ arm64: "42" });
    expect(pool.talos.version).toBe("v1.12.6");
    expect(pool.hetzner).toMatchObject({
      network: "net",
      firewalls: ["strict"],
      publicIPv4: false,
      serverLabels: { team: "ml" },
    });
  });

  it("accepts maxima that add up to more than the ceiling", () => {
    const pools = ["a", "b", "c", "d"].map((name) => ({ ...POOL, name, max: 100 }));
    expect(load({ limits: { maxNodesTotal: 100 }, pools }).warnings).toEqual([]);
  });

  it("reads a worker config that thirty pools share once", () => {
    const worker = workerConfig({ machine: { files: [{ content: "x".repeat(25_000) }] } });
    const pools = Array.from({ length: 30 }, (_, index) => ({ ...POOL, name: `pool-${index}` }));
    const { config, files } = load({ pools }, { "worker.yaml": worker });
    expect(files).toEqual(["config.yaml", "worker.yaml"]);
    expect(new Set(config.pools.map((pool) => pool.talos.machineConfig)).size).toBe(1);
  });
});

describe("several files", () => {
  it("merges mappings by key and pools by name, and replaces other lists", () => {
    const overlay = `
      expander: Price
      limits: { maxMonthlyCost: 99 }
      pools:
        - { name: extra, serverType: cx23, location: nbg1, max: 1 }
        - { name: workers, max: 6, labels: { tier: web } }`;
    const { config } = load(
      {
        expander: ["Random", "Spread"],
        limits: { maxNodesTotal: 9 },
        ...withPool({ labels: { team: "ml" } }),
      },
      { "overlay.yaml": overlay },
      { files: ["config.yaml", "overlay.yaml"], cluster: "staging" },
    );
    expect(config).toMatchObject({
      cluster: "staging",
      expander: ["Price"],
      limits: { maxNodesTotal: 9, maxMonthlyCost: 990_000_000_000n },
      pools: [{ name: "workers", max: 6, labels: { team: "ml", tier: "web" } }, { name: "extra" }],
    });
  });

  it("finds the worker config beside the file that names it", () => {
    const path = writeConfig(withPool({}), {
      "site/overlay.yaml": "talos: { machineConfig: other.yaml }",
      "site/other.yaml": workerConfig(),
    });
    const site = join(dirname(path), "site");
    const { files } = loadNotingFiles({ files: [path, join(site, "overlay.yaml")], env: {} });
    expect(files.at(-1)).toBe(join(site, "other.yaml"));
  });

  it("blames the file that states a value", () => {
    const files = { "overlay.yaml": "pools:\n  - name: workers\n    min: 5\n" };
    expect(faultsOf(withPool({}), files, { files: ["config.yaml", "overlay.yaml"] })).toEqual([
      "overlay.yaml:3:5: pools[0].min: 5 is above the pool's max of 4; lower min or raise max",
    ]);
  });
});

describe("snapshots", () => {
  const talos = { image: undefined, version: "v1.12.6" };

  it("computes the Image Factory's id from extensions, in any order", () => {
    const extensions = ["util-linux-tools", "iscsi-tools", "qemu-guest-agent", "iscsi-tools"];
    const pool = poolOf(
      {},
      { talos: { ...talos, extensions: extensions.map((e) => `siderolabs/${e}`) } },
    );
    expect(pool.talos.schematicId).toBe(
      "88d1f7a5c4f1d3aba7df787c448c1d3d008ed29cfb34af53fa0df4336a56040b",
    );
    expect(pool.talos.extensions).toHaveLength(3);
  });

  it("takes an empty list for plain Talos", () => {
    expect(poolOf({}, { talos: { ...talos, extensions: [] } }).talos.schematicId).toBe(
      "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba",
    );
  });

  it("gives a pool with its own schematic no image from the top level", () => {
    const top = { talos: { image: "1234", version: "1.12.6" } };
    expect(poolOf({ talos: { extensions: [] } }, top).talos.image).toEqual({});
    expect(poolOf({ talos: { schematicId: "a".repeat(64) } }, top).talos.image).toEqual({});
    expect(poolOf({ talos: { version: "1.12.5" } }, top).talos.image.amd64).toBe("1234");
  });

  it("gives a pool with its own image id no schematic from the top level, and builds none", () => {
    const top = { talos: { ...talos, version: "1.12.6", extensions: [], buildSnapshots: true } };
    const own = poolOf({ talos: { image: "1234" } }, top).talos;
    expect(own).toMatchObject({ version: "v1.12.6", buildSnapshots: false });
    expect(own.schematicId).toBeUndefined();
    expect(poolOf({ talos: { image: "team=ml" } }, top).talos.schematicId).toMatch(/^376567/);
    expect(poolOf({ talos: { extensions: ["a/b"] } }, top).talos.buildSnapshots).toBe(true);
  });

  it("prefers a stated id, unless the pool has extensions of its own", () => {
    const top = {
      talos: { ...talos, schematicId: "A".repeat(64), extensions: ["siderolabs/zfs"] },
    };
    expect(poolOf({}, top).talos).toMatchObject({ schematicId: "a".repeat(64), extensions: [] });
    expect(poolOf({ talos: { extensions: [] } }, top).talos.schematicId).toMatch(/^376567/);
  });
});

describe("placement", () => {
  it("takes region and site from the location", () => {
    const tags = [
      "compute",
      { name: "storage", reserved: true },
      { name: "hipaa", compliance: true },
    ];
    expect(poolOf({ location: "ash", placement: { tags } }).offerings[0].placement).toEqual({
      region: "us",
      zone: "hetzner-ash",
      tags: [
        { name: "compute", reserved: false, compliance: false },
        { name: "storage", reserved: true, compliance: false },
        { name: "hipaa", reserved: true, compliance: true },
      ],
    });
  });

  it("gives a fallback the site of its own location, and the pool's region and tags", () => {
    const { offerings } = poolOf({
      placement: { region: "de", site: "saxony", tags: ["compute"] },
      fallbacks: [
        { serverType: "cpx42" },
        { location: "nbg1" },
        { location: "ash", placement: {} },
        { location: "hel1", placement: { region: "fi", tags: [] } },
      ],
    });
    const described = offerings.map(({ serverType, location, placement: { region, zone, tags } }) =>
      [serverType, location, region, zone, tags.length].join(" "),
    );
    expect(described).toEqual([
      "cx43 fsn1 de saxony 1",
      "cpx42 fsn1 de saxony 1",
      "cx43 nbg1 de hetzner-nbg1 1",
      "cx43 ash us hetzner-ash 1",
      "cx43 hel1 fi hetzner-hel1 0",
    ]);
  });
});

describe("labels and taints", () => {
  it("puts the pool's own over those moved out of the worker config", () => {
    const worker = workerConfig({
      machine: {
        nodeLabels: { team: "web", "node.kubernetes.io/role": "x", "hcloud/node-group": "old" },
        nodeTaints: { dedicated: "web:NoSchedule", slow: "PreferNoSchedule" },
      },
    });
    const pool = poolOf(
      { labels: { team: "ml" }, taints: ["dedicated=ml:NoSchedule"] },
      {},
      { "worker.yaml": worker },
    );
    expect(pool.labels).toEqual({ team: "ml", "node.kubernetes.io/role": "x" });
    expect(pool.taints).toEqual([
      { key: "dedicated", value: "ml", effect: "NoSchedule" },
      { key: "slow", value: "", effect: "PreferNoSchedule" },
    ]);
  });

  it("keeps keys and values as they were typed", () => {
    const overlay =
      "pools: [{ name: workers, labels: { constructor: 1.10, zip: 01234, on: no, bare: } }]";
    const { config } = load(
      withPool({}),
      { "o.yaml": overlay },
      { files: ["config.yaml", "o.yaml"] },
    );
    expect(config.pools[0].labels).toEqual({
      constructor: "1.10",
      zip: "01234",
      on: "no",
      bare: "",
    });
  });

  it("drops Longhorn's disk label", () => {
    const labels = { "node.longhorn.io/create-default-disk": true };
    expect(poolOf({ labels }).labels).toEqual({});
  });
});

describe("warnings", () => {
  it.each([
    [withPool({ taints: ["a:NoExecute"] }), "every pool is tainted"],
    [
      withPool({ placement: { tags: [{ name: "hipaa", compliance: true }] } }),
      "every pool is tainted",
    ],
    [withPool({ location: "fns1" }), "did you mean fsn1?"],
    [withPool({ name: "Workers" }), "is read as workers"],
    [withPool({ taints: ["node.cilium.io/agent-not-ready:PreferNoSchedule"] }), "start-up taint"],
    [{ limits: { maxMemory: "64GB" }, pools: [POOL] }, "did you mean 64Gi?"],
    [{ limits: { maxMemory: "125Gi", maxDisk: "2T" }, pools: [POOL] }, "did you mean 2000Gi?"],
    [{ pools: [] }, "there are no pools"],
    [{ recycle: { maxAge: "30m" }, pools: [POOL] }, "is under an hour"],
    [{ enabled: false, pools: [POOL] }, "autoscaling is off"],
    [{ geass: { retry: true }, pools: [POOL] }, "without geass.enabled"],
    [
      { talos: { version: "1.10.0" }, pools: [POOL] },
      "Talos v1.10.0 does not support Kubernetes v1.34.3",
    ],
  ])("%j: %s", (document, warning) => {
    expect(load(document).warnings).toEqual([expect.stringContaining(warning)]);
  });

  it("is silent while one pool takes any pod", () => {
    const pools = [
      { ...POOL, taints: ["a:NoSchedule"] },
      { ...POOL, name: "b", taints: ["a:PreferNoSchedule"] },
    ];
    expect(load({ pools }).warnings).toEqual([]);
  });
});
