import { describe, expect, it } from "vitest";
import { haReadinessOf } from "../../../src/geass/rules/ha.js";
import { host } from "./builders.js";

const cluster = (name, state = {}) => ({ name, ready: true, addonsReady: true, ...state });
const controlPlane = {
  taints: [{ key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" }],
};
const two = [host("a", { region: "eu" }), host("b", { region: "us", ...controlPlane })];
const sound = { nodes: [...two, host("c")], storageClasses: 1, clusters: [cluster("default")] };

describe("HA readiness", () => {
  it("counts control planes and every region, and has five conditions", () => {
    const { conditions, ...status } = haReadinessOf(sound);
    expect(status).toEqual({
      healthyNodes: 3,
      storageClassReady: true,
      clusterReady: true,
      addonsReady: true,
    });
    expect(conditions.map((it) => `${it.type} ${it.status} ${it.reason}`)).toEqual([
      "NodesReady True HealthyNodes",
      "StorageReady True StorageClass",
      "ClusterReady True ClusterReady",
      "AddonsReady True PlatformAddons",
      "Ready True HAReadiness",
    ]);
    expect(conditions[0].message).toBe("At least three healthy schedulable nodes are required");
  });

  const both = [cluster("first", { ready: false }), cluster("default", { addonsReady: false })];
  it.each([
    ["a cordoned node", { nodes: [...two, host("c", { cordoned: true })] }, ["NodesReady"]],
    ["a node that is not ready", { nodes: [...two, host("c", { ready: false })] }, ["NodesReady"]],
    ["no storage class", { storageClasses: 0 }, ["StorageReady"]],
    ["the first cluster", { clusters: both }, ["ClusterReady"]],
    ["the cluster that is named", { clusters: both, clusterRef: "default" }, ["AddonsReady"]],
    ["a cluster that is missing", { clusterRef: "gone" }, ["ClusterReady", "AddonsReady"]],
  ])("fails for %s, with the same reasons and messages", (_, change, failing) => {
    const { conditions } = haReadinessOf({ ...sound, ...change });
    const words = (all) => all.map(({ reason, message }) => [reason, message]);
    expect(conditions.filter((it) => it.status === "False").map((it) => it.type)).toEqual([
      ...failing,
      "Ready",
    ]);
    expect(words(conditions)).toEqual(words(haReadinessOf(sound).conditions));
  });
});
