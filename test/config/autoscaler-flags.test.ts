import { describe, expect, it } from "vitest";
import { autoscalerFlags } from "../../src/config/autoscaler-flags.js";
import { configOf } from "../support/config.js";

describe("the cluster-autoscaler's flags", () => {
  it("leave the ceilings to us, and outlast our join timeout", () => {
    expect(autoscalerFlags(configOf({ limits: { maxNodesTotal: 10 } }))).toEqual([
      "--cloud-provider=externalgrpc",
      "--cloud-config=/etc/hetzner-autoscaler/ca/cloud-config.yaml",
      "--expander=grpc,least-waste",
      "--grpc-expander-url=127.0.0.1:8088",
      "--grpc-expander-cert=/etc/hetzner-autoscaler/expander/tls.crt",
      "--node-info-cache-expire-time=1m",
      "--startup-taint=node.cloudprovider.kubernetes.io/uninitialized",
      "--max-node-provision-time=20m",
    ]);
  });

  it.each([
    [["LeastNodes", "LeastWaste"], "grpc,most-pods,least-nodes,least-waste"],
    [["Spread", "Price"], "grpc,price"],
    [["Spread"], "grpc"],
    [["Random", "LeastWaste"], "grpc,random"],
  ])("put the nearest built-in chain to %j behind ours", (expander, chain) => {
    expect(autoscalerFlags(configOf({ expander }))).toContain(`--expander=${chain}`);
  });

  it("spell durations as Go reads them, and keep a zero", () => {
    const config = configOf({ scaleDownUnneededTime: "1d", scaleDownUtilizationThreshold: 0 });
    expect(autoscalerFlags(config).slice(-2)).toEqual([
      "--scale-down-unneeded-time=24h",
      "--scale-down-utilization-threshold=0",
    ]);
  });
});
