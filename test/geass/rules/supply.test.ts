import { describe, expect, it } from "vitest";
import { loadOf } from "../../../src/geass/rules/load.js";
import { Supply } from "../../../src/geass/rules/supply.js";
import { podOf } from "../../../src/kubernetes/pods.js";
import { daemonPod, initSteps } from "../../support/pod-specs.js";
import { host } from "./builders.js";

const template = host("template", { cpu: "8" });
const groups = [{ id: "workers", template, room: { count: 9 } }];
const expander = { chain: [], nodesBySite: new Map(), random: () => 0 };
const demandOf = (millicores) => ({
  label: "service",
  placement: { tags: [], required: [] },
  requests: { millicores, memoryBytes: 0, storageBytes: 0 },
  copies: 1,
  healthyNodes: 0,
});

async function supplyWith(steps, hosts = []) {
  const agent = daemonPod("agent", "old", { cpu: "0", spec: initSteps(...steps) });
  return new Supply(hosts, await loadOf([podOf(agent)]));
}

describe("a DaemonSet's init steps, which Geass adds up and the scheduler does not", () => {
  it("leave a copy its node, and take as many nodes as Geass's check needs", async () => {
    const supply = await supplyWith(["2", "2"]);
    expect(supply.remedy(demandOf(5000), groups, expander).option.nodeCount).toBe(2);
    supply.expect(template, 1);
    expect([supply.placeable(demandOf(5000)), supply.covers(demandOf(5000))]).toEqual([1, false]);
    supply.expect(template, 1);
    expect(supply.covers(demandOf(5000))).toBe(true);
  });

  it("count in the same two ways on a node that exists", async () => {
    const supply = await supplyWith(["2", "2"], [host("old", { cpu: "8" })]);
    expect([supply.placeable(demandOf(5000)), supply.covers(demandOf(5000))]).toEqual([1, false]);
  });

  it("rule out a pool where no number of nodes would pass the check", async () => {
    const supply = await supplyWith(["4", "4"]);
    expect(supply.remedy(demandOf(1000), groups, expander)).toEqual({
      obstacles: [expect.stringContaining("workers is filled by its DaemonSets as Geass counts")],
    });
  });
});
