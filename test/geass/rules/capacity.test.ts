import { describe, expect, it } from "vitest";
import { checkCapacity, claimOf, operatorRefusal } from "../../../src/geass/rules/capacity.js";
import { loadOf, NO_LOAD } from "../../../src/geass/rules/load.js";
import { isVerdict, verdictText, whereOf } from "../../../src/geass/rules/verdicts.js";
import { MIB } from "../../../src/units/quantity.js";
import { app, database, project, sized } from "../../support/geass.js";
import { host, platformOf, podOn, workloadOf } from "./builders.js";

const claim = (object, { region, judge = "dashboard" } = {}) =>
  claimOf(workloadOf(object), platformOf(project("shop", { region })), judge);
const verdict = async (asked, hosts, pods = []) => checkCapacity(asked, hosts, await loadOf(pods));

describe("what the check adds up", () => {
  const web = app("web", {
    ...sized("250m", "256Mi", 3),
    autoscaling: { minReplicas: 3, maxReplicas: 6, targetCPUUtilization: 60 },
    runOn: { tags: ["compute"] },
  });

  it.each([
    [web, 6, 3],
    [app("a"), 1, 1],
    [app("a", { replicas: 0 }), 1, 1],
    [app("a", { replicas: 5, autoscaling: { maxReplicas: 2 } }), 5, 5],
    [database("d"), 1, 1],
    [database("d", { highAvailability: true }), 3, 3],
    [database("d", { instances: 2 }), 1, 2],
    [database("d", { instances: 3 }), 3, 3],
    [database("d", { instances: 5, highAvailability: true }), 5, 5],
  ])("counts the copies of case %# for the dashboard and the operator", (object, ...copies) => {
    expect(["dashboard", "operator"].map((judge) => claim(object, { judge }).copies)).toEqual(
      copies,
    );
  });

  it.each([
    [app("a"), "service", 100, 128],
    [database("d"), "PostgreSQL database", 250, 512],
    [database("d", { engine: "MySQL" }), "MySQL database", 250, 512],
    [database("d", { engine: "Redis" }), "Redis database", 250, 512],
    [database("d", { engine: "SQLite" }), "SQLite database", 100, 128],
    [app("a", { resources: { requests: { cpu: 0.5 } } }), "service", 500, 0],
    [database("d", { resources: { requests: { memory: "1Gi" } } }), "PostgreSQL database", 0, 1024],
    [app("a", { resources: { requests: { "ephemeral-storage": "1Gi" } } }), "service", 100, 128],
  ])("has defaults for case %#", (object, label, millicores, mib) => {
    expect(claim(object)).toMatchObject({
      label,
      requests: { millicores, memoryBytes: mib * MIB },
    });
  });

  it("passes an exact fit, and no more", async () => {
    const hosts = [host("a", { tags: ["compute"], cpu: "1500m", memory: "1536Mi" }), host("b")];
    expect((await verdict(claim(web), hosts)).refusal).toBeUndefined();
    expect((await verdict(claim(web), hosts, [podOn("a", "1m", "0")])).refusal).toMatch(
      /1500m CPU and 1536Mi memory. Nodes tagged compute currently has 1499m CPU/,
    );
  });

  it("counts every init container and the waiting pods that fit, but no pod that is ending", async () => {
    const init = { name: "init", resources: { requests: { cpu: "200m" } } };
    const elsewhere = { nodeSelector: { "topology.kubernetes.io/region": "us" } };
    const pods = [
      podOn("a", "100m", "0", { spec: { initContainers: [init, init], overhead: { cpu: "1m" } } }),
      podOn(undefined, "1", "0"),
      podOn(undefined, "1", "0"),
      podOn(undefined, "1", "0", { spec: elsewhere }),
      podOn("cordoned", "1", "0"),
      { ...podOn("a", "1", "0"), phase: "Succeeded" },
      { ...podOn("a", "1", "0"), phase: "Failed" },
      { ...podOn("a", "1", "0"), deletesAt: 1 },
    ];
    const hosts = [host("a"), host("cordoned", { cordoned: true })];
    expect((await verdict(claim(app("a")), hosts, pods)).available.millicores).toBe(1499);
  });

  it("is no simulation: it passes what is spread thinly, or largest on different nodes", async () => {
    const hosts = [host("a", { cpu: "8", memory: "1Gi" }), host("b", { cpu: "1", memory: "8Gi" })];
    expect((await verdict(claim(app("a", sized("4", "4Gi"))), hosts)).refusal).toBeUndefined();
  });

  it("passes a need of nothing, even with no node", async () => {
    expect((await verdict(claim(app("a", sized("0", "0"))), [])).refusal).toBeUndefined();
  });
});

describe("the verdicts", () => {
  const small = host("a", { region: "eu", cpu: "500m", memory: "1Gi" });
  const busy = [podOn("a", "400m", "896Mi")];
  const reserved = (name) => host(name, { region: "eu", reserved: ["gpu"] });
  const [fitting, large] = [sized("250m", "256Mi"), sized("1", "2Gi", 2)];

  it.each([
    [
      undefined,
      fitting,
      [small],
      "This service needs about 250m CPU and 256Mi memory. The cluster currently has 100m CPU and 128Mi memory available. Scale up the cluster before creating it",
    ],
    [
      undefined,
      large,
      [small],
      "This service needs about 1 CPU and 2Gi memory per instance, but no schedulable node has enough allocatable capacity. Scale up with larger nodes",
    ],
    [
      undefined,
      fitting,
      [host("b", { ready: false })],
      "Cluster capacity is unknown, so this service cannot be scheduled yet. Scale up until schedulable nodes report CPU and memory",
    ],
    [
      "eu",
      fitting,
      [host("b", { region: "us", reserved: ["gpu"] })],
      "There is no ready node in the eu region to run this service. Add a node there, or choose another region",
    ],
    [
      "eu",
      fitting,
      [reserved("b")],
      "The node in the eu region is reserved for other work, so this service has nowhere to run. Add a node, or release a node from its reservation",
    ],
    [
      undefined,
      fitting,
      [reserved("b"), reserved("c")],
      "The nodes in the cluster are reserved for other work, so this service has nowhere to run. Add a node, or release a node from its reservation",
    ],
    [
      "eu",
      large,
      [small],
      "This service needs about 1 CPU and 2Gi memory per instance, but no node in the eu region has enough allocatable capacity. Add larger nodes there",
    ],
    [
      "eu",
      sized("500m", "768Mi", 2),
      [small],
      "This service needs about 1 CPU and 1536Mi memory. The eu region currently has 100m CPU and 128Mi memory available. Add nodes there before creating it",
    ],
  ])("are printed and recognised: case %#", async (region, size, hosts, text) => {
    expect((await verdict(claim(app("web", size), { region }), hosts, busy)).refusal).toBe(text);
    for (const label of ["service", "Postgres database", "MinIO server"]) {
      expect(isVerdict(text.replace("service", label))).toBe(true);
    }
  });

  it.each([
    "Service is configured and waiting for deployment",
    "Storage is starting",
    "No node is in the eu region yet. Tag a node with it first",
    "No node in the eu region is tagged storage",
    "This service isn’t available yet. Check Platform settings or your configuration.",
    "High availability requires a cluster with at least three healthy nodes",
  ])("do not include: %s", (text) => {
    expect(isVerdict(text)).toBe(false);
  });

  it.each([
    [{ region: "eu", tags: ["storage"] }, "storage nodes in the eu region"],
    [{ tags: ["storage"] }, "nodes tagged storage"],
    [{ tags: ["b"], required: ["a", "b"] }, "nodes tagged a and b"],
    [{ region: "eu", tags: ["c", "a", "b"] }, "a, b and c nodes in the eu region"],
  ])("word %j as %s", (stated, words) => {
    const placement = { required: [], ...stated };
    expect(whereOf(placement)).toBe(words);
    expect(isVerdict(verdictText({ kind: "no-node", reserved: 0 }, "service", placement))).toBe(
      true,
    );
  });

  it("come from the operator only for a placed workload, when no node is eligible", () => {
    const down = [host("a", { ready: false })];
    const refusal = (region, hosts) =>
      operatorRefusal(claim(database("d"), { region, judge: "operator" }), hosts, NO_LOAD);
    expect([refusal(undefined, down), refusal("eu", [])]).toEqual([undefined, undefined]);
    expect(refusal("eu", down)).toContain("eu region to run this Postgres database");
  });
});
