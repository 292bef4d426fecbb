import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { autoscalerFlags } from "../../src/config/autoscaler-flags.js";
import { MINUTE } from "../../src/units/duration.js";
import { faultsOf, load, POOL } from "./loading.js";

const OVERLAY = { "ours.yaml": "talos: { machineConfig: worker.yaml }" };
const BOTH = { files: ["config.yaml", "ours.yaml"] };

function ksailFile({ node = {}, cluster = {}, hetzner = {} } = {}) {
  return stringify({
    apiVersion: "ksail.io/v1alpha1",
    kind: "Cluster",
    metadata: { name: "shop" },
    spec: {
      cluster: {
        distribution: "Talos",
        provider: "Hetzner",
        cni: "Cilium",
        controlPlanes: 3,
        workers: 3,
        autoscaler: {
          node: { enabled: true, maxNodesTotal: 9, pools: [POOL], ...node },
          pod: { vertical: "Disabled" },
        },
        ...cluster,
      },
      provider: { hetzner: { location: "fsn1", somethingNew: true, ...hetzner } },
      workload: { tag: "${NOT_SET}" },
    },
  });
}

const loadKsail = (parts, rest = {}) => load(ksailFile(parts), OVERLAY, { ...BOTH, ...rest });
const ksailFaults = (parts) => faultsOf(ksailFile(parts), OVERLAY, BOTH);

describe("a KSail file", () => {
  it("keeps a pool's keys under node.kubernetes.io, unless they are Kubernetes' own", () => {
    const using = (key) => ({
      node: {
        pools: [{ ...POOL, labels: { [key]: "a" }, taints: [{ key, effect: "NoExecute" }] }],
      },
    });
    expect(loadKsail(using("node.kubernetes.io/role")).config.pools[0]).toMatchObject({
      labels: { "node.kubernetes.io/role": "a" },
      taints: [{ key: "node.kubernetes.io/role" }],
    });
    for (const key of [
      "node.kubernetes.io/instance-type",
      "node.kubernetes.io/unschedulable",
      "node-role.kubernetes.io/worker",
    ]) {
      expect(ksailFaults(using(key))).toHaveLength(2);
    }
  });

  it("brings KSail's defaults, names and node label", () => {
    const { config, warnings } = loadKsail({});
    expect(warnings).toEqual([]);
    expect(config).toMatchObject({
      cluster: "shop",
      enabled: true,
      scaleDown: { unneededMs: 10 * MINUTE },
      limits: { maxNodesTotal: 9, serverLimit: 10 },
      pools: [
        {
          labels: { "ksail.io/autoscaled": "true" },
          talos: { image: { amd64: "ksail.io/cluster=shop" } },
          hetzner: { network: "shop-network", firewalls: ["shop-firewall"], sshKeys: [] },
        },
      ],
    });
  });

  it("gives every key of the autoscaler block its effect", () => {
    const { config } = loadKsail({
      node: {
        enabled: "Enabled",
        expander: "Price,LeastWaste",
        scaleDownUnneededTime: "7m",
        scaleDownUtilizationThreshold: "0.65",
        capacityBuffers: true,
        ignoreDaemonsetsUtilization: true,
        skipNodesWithLocalStorage: false,
        skipNodesWithSystemPods: false,
        pools: [
          {
            ...POOL,
            min: 1,
            labels: { work: "gpu" },
            taints: [{ key: "gpu", effect: "NoExecute" }],
          },
        ],
      },
    });
    expect(config.pools[0]).toMatchObject({
      min: 1,
      labels: { work: "gpu" },
      taints: [{ key: "gpu", value: "", effect: "NoExecute" }],
    });
    expect(autoscalerFlags(config)).toEqual(
      expect.arrayContaining([
        "--expander=grpc,price,least-waste",
        "--scale-down-unneeded-time=7m",
        "--scale-down-utilization-threshold=0.65",
        "--ignore-daemonsets-utilization=true",
        "--skip-nodes-with-local-storage=false",
        "--skip-nodes-with-system-pods=false",
        "--capacity-buffer-controller-enabled=true",
        "--capacity-buffer-pod-injection-enabled=true",
        "--kube-api-content-type=application/json",
      ]),
    );
  });

  it("carries over the version pins and the provider's settings", () => {
    const { config } = loadKsail(
      {
        cluster: {
          kubernetesVersion: "1.35.2",
          talos: {
            version: "1.12.6",
            iso: 1,
            schematicId: "",
            extensions: ["siderolabs/zfs"],
            drainTimeout: "4m",
          },
        },
        hetzner: {
          serverLimit: 0,
          networkName: "${NET:-inner}",
          sshKeyName: "${KEY}",
          workerPublicIPv4: false,
        },
      },
      { env: { KEY: "admin" } },
    );
    expect(config).toMatchObject({
      limits: { serverLimit: 10 },
      recycle: { drainTimeoutMs: 4 * MINUTE },
    });
    expect(config.pools[0].talos).toMatchObject({
      version: "v1.12.6",
      kubernetesVersion: "v1.35.2",
      extensions: ["siderolabs/zfs"],
    });
    expect(config.pools[0].talos.image).toEqual({});
    expect(config.pools[0].hetzner).toMatchObject({
      network: "inner",
      sshKeys: ["admin"],
      publicIPv4: false,
      publicIPv6: true,
    });
  });

  it("is off unless it says otherwise, in the old spelling or the new", () => {
    const node = { enabled: undefined };
    expect(loadKsail({ node }).config.enabled).toBe(false);
    expect(loadKsail({ node, cluster: { nodeAutoscaling: "Enabled" } }).config.enabled).toBe(true);
  });

  it("loads with the old switch and no autoscaler block", () => {
    const { warnings } = loadKsail({
      cluster: { nodeAutoscaling: "Enabled", autoscaler: undefined },
    });
    expect(warnings).toEqual([expect.stringMatching(/^config.yaml:.*there are no pools/)]);
  });

  it("may fill the server limit, with a warning about snapshot builds", () => {
    const { warnings } = loadKsail({ node: { maxNodesTotal: 10 }, hetzner: { serverLimit: 10 } });
    expect(warnings).toEqual([expect.stringContaining("no slot for a snapshot build")]);
  });

  it("may have a node ceiling above the server limit while its pools cannot reach it", () => {
    const node = { maxNodesTotal: 50, pools: [{ ...POOL, max: 2 }] };
    expect(loadKsail({ node }).warnings).toEqual([]);
  });

  it.each([
    [
      { node: { maxNodeTotal: 1 } },
      /config.yaml:\d+:9: spec.cluster.autoscaler.node.maxNodeTotal: .* maxNodesTotal\?/,
    ],
    [{ node: { pools: [{ ...POOL, max: "many" }] } }, /node.pools\[0\].max: "many"/],
    [
      { node: { pools: [{ ...POOL, min: 4 }] } },
      /6 static nodes and .* of 4 do not fit maxNodesTotal of 9/,
    ],
    [
      { node: { maxNodesTotal: 12, pools: [{ ...POOL, max: 6 }] } },
      /12 is above serverLimit of 10/,
    ],
    [{ cluster: { workers: undefined, talos: { workers: 7 } } }, /10 static nodes/],
    [{ cluster: { nodeAutoscaling: "Disabled" } }, /nodeAutoscaling: disagrees/],
    [{ cluster: { provider: "Docker" } }, /must be Hetzner/],
    [{ hetzner: { serverLimit: -1 } }, /spec.provider.hetzner.serverLimit/],
  ])("names the fault in %j", (parts, fault) => {
    expect(ksailFaults(parts)).toEqual([expect.stringMatching(fault)]);
  });

  it("needs a worker config to serve, but not to be checked", () => {
    expect(faultsOf(ksailFile())).toEqual([
      expect.stringContaining("no worker config for workers"),
    ]);
    const { config, warnings } = load(ksailFile(), {}, { machineConfigOptional: true });
    expect(warnings).toEqual([expect.stringContaining("no worker config for workers")]);
    expect(() => config.pools[0].talos.machineConfig.render({ labels: {}, taints: [] })).toThrow(
      "talos.machineConfig",
    );
  });

  it("is recognised as a bare fragment, whose name comes from --cluster", () => {
    const node = { enabled: true, maxNodesTotal: 10, pools: [POOL] };
    const fragment = stringify({ spec: { cluster: { autoscaler: { node } } } });
    expect(faultsOf(fragment, OVERLAY, BOTH)).toEqual([expect.stringContaining("--cluster")]);
    const { config, warnings } = load(fragment, OVERLAY, { ...BOTH, cluster: "lab" });
    expect(config.pools[0].hetzner.network).toBe("lab-network");
    expect(warnings).toEqual([expect.stringContaining("no slot for a snapshot build")]);
  });

  it("leaves what an earlier file states above its defaults", () => {
    const files = {
      "ours.yaml": "talos: { machineConfig: worker.yaml }\nhetzner: { firewalls: [] }",
    };
    const { config } = load(ksailFile(), files, { files: ["ours.yaml", "config.yaml"] });
    expect(config.pools[0].hetzner.firewalls).toEqual([]);
  });
});
