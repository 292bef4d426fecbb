import { describe, expect, it } from "vitest";
import { exclusionOf } from "../../../src/geass/rules/capacity.js";
import * as rules from "../../../src/geass/rules/platform.js";
import { identityOf } from "../../../src/model/identity.js";
import { app, database, geassObject, project } from "../../support/geass.js";
import { host, platformOf, workloadOf } from "./builders.js";

const cluster = (name, defaultRegion) => geassObject("GeassCluster", name, { defaultRegion });
const placed = (object, ...rest) => rules.placementOf(workloadOf(object), platformOf(...rest));
const storage = { runOn: { tags: ["storage"] } };
const clinic = project("shop", { region: "eu", requiredTags: ["hipaa"] });
const recordedAs = (json) => ({ annotations: { "geass.dev/node-placement": json } });

describe("a workload's placement", () => {
  const acme = geassObject("GeassOrganization", "acme", { region: "ap", requiredTags: ["pci"] });
  const two = [cluster("default", "us"), cluster("other", "af")];

  it.each([
    ["the project's", [project("shop", { region: "eu", org: "acme" }), acme, ...two], "eu"],
    ["the organization's", [project("shop", { org: "acme" }), acme, ...two], "ap"],
    ["the default one", [project("shop", { region: "" }), acme, ...two], "us"],
    ["its own cluster's", [project("shop", { clusterRef: { name: "other" } }), ...two], "af"],
    ["any", [project("shop"), cluster("default")], undefined],
  ])("has %s region", (_, objects, region) => {
    expect(placed(app("web"), ...objects).region).toBe(region);
  });

  it("adds the tags that its project and organization require", () => {
    const shop = project("shop", { requiredTags: ["hipaa"], org: "acme" });
    expect(rules.tagsOf(placed(app("web", storage), shop, acme))).toEqual([
      "hipaa",
      "pci",
      "storage",
    ]);
    expect(rules.requiredTagsOf(platformOf(shop, clinic, acme))).toEqual(["hipaa", "pci"]);
  });

  it("stays where a database was first provisioned", () => {
    const json = '{"region":"eu","tags":["storage"],"required":["hipaa"]}';
    const moved = project("shop", { region: "us" });
    const orders = (it) => database("orders", { runOn: { tags: ["gpu"] } }, recordedAs(it));
    expect(placed(orders(json), moved)).toEqual(JSON.parse(json));
    expect(placed(orders("{}"), moved)).toEqual({ tags: [], required: [] });
    expect(placed(database("orders", storage), clinic)).toEqual(JSON.parse(json));
  });

  it("is a shared server's own region, or the default one", () => {
    const shared = (spec) => database("shared", { project: "", ...storage, ...spec });
    expect(placed(shared({ serverRegion: "eu" }), ...two)).toMatchObject({ region: "eu" });
    expect(placed(shared({}), ...two)).toEqual({ region: "us", tags: ["storage"], required: [] });
  });

  it("is its organization's for a shared server, whose own region comes first", () => {
    const shared = (spec) => database("shared", { project: "", org: "acme", ...spec });
    expect(placed(shared({}), acme, ...two)).toEqual({ region: "ap", tags: [], required: ["pci"] });
    expect(placed(shared({ serverRegion: "eu" }), acme).region).toBe("eu");
  });

  it("is the project's for a database that has one, whatever else it states", () => {
    const orders = database("orders", { serverRegion: "us", org: "acme" });
    expect(placed(orders, clinic, acme)).toEqual({ region: "eu", tags: [], required: ["hipaa"] });
  });

  it("gives builds and schedules the project's region and required tags only", () => {
    const jobs = rules.jobPlacementOf(workloadOf(app("web", storage)), platformOf(clinic));
    expect(jobs).toEqual({ region: "eu", tags: [], required: ["hipaa"] });
  });

  it("gives backups the database's region and the required tags only", () => {
    const orders = database("orders", storage, recordedAs('{"region":"us","tags":["storage"]}'));
    const jobs = rules.jobPlacementOf(workloadOf(orders), platformOf(clinic));
    expect(jobs).toEqual({ region: "us", tags: [], required: ["hipaa"] });
  });

  it("becomes a node selector and tolerations, and never names a site", () => {
    const toleration = (key) => ({ key, operator: "Exists", value: "", effect: "NoSchedule" });
    const { nodeSelector, tolerations } = rules.needsOf(placed(app("web", storage), clinic), {});
    expect(nodeSelector).toEqual({
      "topology.kubernetes.io/region": "eu",
      "tag.geass.dev/hipaa": "true",
      "tag.geass.dev/storage": "true",
    });
    expect(tolerations).toEqual(["tag.geass.dev/hipaa", "tag.geass.dev/storage"].map(toleration));
  });
});

describe("the nodes that a workload may use", () => {
  const placement = { region: "eu", tags: ["compute"], required: ["hipaa"] };
  const right = { region: "eu", tags: ["compute"], reserved: ["hipaa"] };
  const taint = (key, effect) => ({ tags: ["compute", "hipaa"], taints: [{ key, effect }] });

  it.each([
    [{}, undefined],
    [{ region: "us" }, "is in the us region, and the workload needs eu"],
    [{ region: undefined }, "has no region, and the workload needs eu"],
    [{ tags: [] }, "is not tagged compute"],
    [{ reserved: [] }, "is not tagged hipaa"],
    [{ ready: false }, "is not ready"],
    [{ cordoned: true }, "is cordoned"],
    [{ reserved: ["hipaa", "gpu"] }, "is reserved for gpu"],
    [taint("dedicated", "NoSchedule"), "has the taint dedicated:NoSchedule"],
    [taint("dedicated", "NoExecute"), "has the taint dedicated:NoExecute"],
    [taint("dedicated", "PreferNoSchedule"), undefined],
    [{ cpu: "0", memory: "0" }, "reports no CPU or memory"],
  ])("with %j: %s", (change, reason) => {
    expect(exclusionOf(placement, host("n", { ...right, ...change }))?.reason).toBe(reason);
  });

  it("include one that has no Ready condition yet", () => {
    expect(exclusionOf(placement, { ...host("n", right), ready: undefined })).toBeUndefined();
  });

  it("include a reserved compliance node of ours only for work that asks for both tags", () => {
    const tags = [
      { name: "storage", reserved: true, compliance: false },
      { name: "compute", reserved: false, compliance: false },
      { name: "hipaa", reserved: true, compliance: true },
    ];
    const pool = { name: "workers", labels: {}, taints: [] };
    const where = { region: "eu", zone: "hetzner-fsn1", tags };
    const node = { ...host("n"), ...identityOf({ cluster: "prod", pool, placement: where }) };
    const why = (asked, required) => exclusionOf({ tags: asked, required }, node)?.reason;
    expect([why([], []), why(["storage"], []), why(["storage"], ["hipaa"])]).toEqual([
      "is reserved for storage",
      "is reserved for hipaa",
      undefined,
    ]);
  });
});
