import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { create, pod } from "../support/cluster.js";
import * as geass from "../support/geass.js";
import { app, apply, database, gaveUp, project, refused, sized } from "../support/geass.js";
import { daemonPod, daemonSet, onlyWith } from "../support/pod-specs.js";
import { createWorld, pool } from "../support/world.js";

const eu = (overrides = {}) => pool({ placement: { region: "eu" }, ...overrides });
const hipaa = pool({ name: "hipaa", placement: { region: "eu", tags: ["hipaa"] } });
const configOf = (settings = {}) => ({
  geass: { enabled: true, retry: true },
  pools: [eu()],
  ...settings,
});

/** The project `shop` runs in the eu region, where no static node is. A cx43 has 7950m for pods. */
async function worldWith(settings = {}, options = {}) {
  const world = await createWorld(configOf(settings), options);
  await apply(world.api, project("shop", { region: "eu" }));
  await world.start();
  return world;
}

const settle = (world) => world.pass(4 * MINUTE);
const readyOf = async (world, object) =>
  (await world.api.request("GET", geass.geassPath(object))).status.conditions[0];
const taintsOf = (node) => node.taints.map(({ key, value }) => `${key}=${value}`);

async function scaleDownAll(world) {
  world.provider.deleteNodes("workers", world.poolNodes());
  await world.until(() => world.servers().length === 0);
}

/** Passes the provider's requests through a hook, which may throw. */
function intercept(world, hook) {
  const { kube } = world.process;
  const request = kube.request.bind(kube);
  kube.request = async (method, path, body) => {
    hook(method, path);
    return request(method, path, body);
  };
}

describe("a workload that Geass refused", () => {
  it.each([
    ["is still retrying", refused()],
    ["has given up", gaveUp()],
  ])("gets nodes for the operator's count when Geass %s", async (_, status) => {
    const world = await worldWith();
    const spec = { ...sized("3", "1Gi", 3), autoscaling: { maxReplicas: 8 } };
    await apply(world.api, app("web", spec), status);
    await settle(world);
    expect(world.servers()).toHaveLength(2);
    expect(world.events("GeassScaleUp")).toEqual([
      "Adding 2 to workers for GeassApp web (the only option)",
    ]);
  });

  it("gets the pool that the expander picks among those it may use", async () => {
    const pools = [
      pool({ name: "us", serverType: "cx23", placement: { region: "us" } }),
      eu({ name: "tainted", serverType: "cx23", taints: [{ key: "ml", effect: "NoSchedule" }] }),
      eu({ name: "dear", serverType: "cpx42" }),
      eu({ name: "cheap" }),
    ];
    const world = await worldWith({ expander: "Price", pools });
    await apply(world.api, app("web"), refused());
    await settle(world);
    expect([world.servers().length, world.servers("cheap").length]).toEqual([1, 1]);
  });

  it("gets a node with the tags that its organization requires", async () => {
    const world = await worldWith({ pools: [eu(), hipaa] });
    await apply(
      world.api,
      geass.geassObject("GeassOrganization", "acme", { requiredTags: ["hipaa"] }),
    );
    await apply(world.api, project("clinic", { org: "acme" }));
    await apply(world.api, app("web", { project: "clinic" }), refused());
    await settle(world);
    expect([world.servers().length, world.servers("hipaa").length]).toEqual([1, 1]);
  });

  it.each([
    [{}, 1],
    [{ "geass.dev/deploy-workflow": "true" }, 0],
  ])("is a draft database only in the dashboard's workflow: %j", async (annotations, servers) => {
    const world = await worldWith();
    await apply(world.api, database("orders", { deploy: {} }, { annotations }), refused());
    await settle(world);
    expect(world.servers()).toHaveLength(servers);
  });

  it.each([
    ["1", JSON.stringify(app("web", sized("5", "1Gi", 2)).spec), 2],
    ["0", JSON.stringify(app("web", sized("5", "1Gi", 2)).spec), 4],
    ["1", "{", 4],
    ["1", undefined, 4],
  ])(
    "is sized as last deployed while edits are held back: case %#",
    async (pending, last, servers) => {
      const world = await worldWith();
      const annotations = { "geass.dev/pending-updates": pending, "geass.dev/last-deployed": last };
      const web = await apply(
        world.api,
        app("web", sized("5", "1Gi", 4), { annotations }),
        refused(),
      );
      await settle(world);
      expect(world.servers()).toHaveLength(servers);

      // A deploy changes only annotations, so the generation stays.
      const deployed = { metadata: { annotations: { "geass.dev/pending-updates": "0" } } };
      await world.api.request("PATCH", geass.geassPath(web), deployed);
      await settle(world);
      expect(world.servers()).toHaveLength(4);
    },
  );

  it("gets a node for every copy, where the sum alone would take fewer", async () => {
    const world = await worldWith();
    await apply(world.api, app("web", sized("5", "1Gi", 3)), refused());
    await settle(world);
    expect(world.servers()).toHaveLength(3);
  });

  it("is not charged for a DaemonSet whose node affinity keeps it off the pool", async () => {
    const world = await worldWith();
    const agent = { cpu: "3", spec: onlyWith("gpu") };
    await create(world.api, daemonSet("agent", agent), daemonPod("agent", "static-1", agent));
    await apply(world.api, app("web", sized("7", "1Gi")), refused());
    await settle(world);
    expect(world.servers()).toHaveLength(1);
  });

  it("gets room for the DaemonSets and the waiting pods too", async () => {
    const world = await worldWith();
    const owner = { kind: "DaemonSet", name: "agent", uid: "1" };
    await create(
      world.api,
      pod("agent", { cpu: "1", owner, spec: { nodeName: "static-1" } }),
      pod("waiting", { cpu: "6500m" }),
    );
    await apply(world.api, app("web", sized("1", "1Gi", 8)), refused());
    await settle(world);
    expect(world.servers()).toHaveLength(3);
  });

  it.each([
    ["one copy is too large", {}, sized("9", "1Gi"), "workers cannot hold one copy"],
    ["it has another tag", {}, { runOn: { tags: ["gpu"] } }, "workers is not tagged gpu"],
    ["the pool's max is too low", {}, sized("5", "1Gi", 5), "room for 4 more, not 5: its max is 4"],
    [
      "a limit is near",
      { limits: { maxNodesTotal: 4 } },
      sized("5", "1Gi", 2),
      "maxNodesTotal is 4",
    ],
    ["scaling is off", { enabled: false }, {}, "the config says enabled: false"],
  ])("gets nothing but one Event when %s", async (_, settings, spec, why) => {
    const world = await worldWith(settings);
    await apply(world.api, app("web", spec), gaveUp());
    await world.pass(10 * MINUTE);
    expect(world.servers()).toEqual([]);
    expect(world.api.objects("events").filter((it) => it.reason.startsWith("Geass"))).toMatchObject(
      [
        {
          type: "Warning",
          reason: "GeassNoCapacity",
          message: expect.stringContaining(why),
          involvedObject: { kind: "GeassApp", name: "web", namespace: "geass-system" },
        },
      ],
    );
  });

  it("shares nodes with others, whose demand is added up", async () => {
    const world = await worldWith({}, { project: { bootMs: 2 * MINUTE } });
    await apply(world.api, app("a", sized("3", "1Gi")), gaveUp());
    await world.until(() => world.servers().length === 1);
    await apply(world.api, app("b", sized("3", "1Gi")), gaveUp());
    await world.pass(30 * SECOND);
    expect([world.servers().length, world.poolNodes().length]).toEqual([1, 0]);
    await apply(world.api, app("c", sized("3", "1Gi")), gaveUp());
    await settle(world);
    expect([world.servers().length, world.events("GeassRetry").length]).toEqual([2, 3]);
  });

  it("counts on a server that CA has ordered, also while a passing taint is on its node", async () => {
    const world = await worldWith();
    await world.grow("workers", 1);
    const [node] = world.poolNodes();
    await world.cluster.changeNode(node, { taints: [{ key: "cni", effect: "NoSchedule" }] });
    await apply(world.api, app("web"), gaveUp());
    await world.pass(2 * MINUTE);
    expect([world.servers().length, world.events("GeassRetry")]).toEqual([1, []]);
    await world.until(() => world.servers().length === 2);
  });

  it("is bought for once in a generation, across restarts", async () => {
    const world = await worldWith({ geass: { enabled: true } });
    const web = await apply(world.api, app("web"), gaveUp());
    await world.until(() => world.servers().length === 1);
    await world.crashAndRestart();
    await settle(world);
    expect(world.servers()).toHaveLength(1);
    await scaleDownAll(world);
    await world.crashAndRestart();
    await settle(world);
    expect(world.servers()).toEqual([]);
    expect(world.events("GeassNoCapacity").at(-1)).toContain("bought once for generation 1");

    await world.api.request("PATCH", geass.geassPath(web), { spec: { replicas: 2 } });
    await settle(world);
    expect(world.servers()).toHaveLength(1);
  });

  it("is not bought for again when the part of an order that it got has idled away", async () => {
    const world = await worldWith({}, { project: { quota: { servers: 4 } } });
    await apply(world.api, app("web", sized("5", "1Gi", 2)), gaveUp());
    await settle(world);
    expect(world.servers()).toHaveLength(1);
    await scaleDownAll(world);
    await world.pass(20 * MINUTE);
    expect(world.servers()).toEqual([]);
  });

  it("gets the fallback when the first choice turns out to be sold out", async () => {
    const world = await worldWith({ pools: [eu({ fallbacks: [{ location: "nbg1" }] })] });
    world.project.setStock("cx43", "fsn1", 0);
    await apply(world.api, app("web"), gaveUp());
    await settle(world);
    expect(world.poolNodes().map(({ labels }) => labels["topology.kubernetes.io/zone"])).toEqual([
      "hetzner-nbg1",
    ]);
  });

  it("has its nodes kept from scale-down for 15 minutes", async () => {
    const world = await worldWith();
    await apply(world.api, app("web"), refused());
    const held = () =>
      world.poolNodes()[0]?.annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"];
    await world.until(held);
    await world.pass(14 * MINUTE);
    expect(held()).toBe("true");
    await world.until(() => !held(), 2 * MINUTE);
  });

  it("is recognised when Geass withholds the verdict because of a tag's name", async () => {
    const world = await worldWith({
      pools: [pool({ placement: { region: "eu", tags: ["helm"] } })],
    });
    await apply(world.api, app("web", { runOn: { tags: ["helm"] } }), gaveUp("Something failed"));
    await settle(world);
    expect([world.servers().length, world.events("GeassRetry").length]).toEqual([1, 1]);
  });

  it("is not held up by one that cannot be read", async () => {
    const world = await worldWith();
    await apply(world.api, app("odd", sized("lots", "1Gi")), refused());
    await apply(world.api, app("web"), refused());
    await settle(world);
    expect(world.servers()).toHaveLength(1);
    expect(world.events("GeassUnreadable")).toEqual([expect.stringContaining("GeassApp odd")]);
  });

  it("is the only reason to read the pods, which a lasting refusal does rarely", async () => {
    const world = await worldWith();
    let reads = 0;
    intercept(world, (_, path) => (reads += Number(path.startsWith("/api/v1/pods?limit"))));
    await apply(world.api, app("fine"), geass.running());
    await apply(world.api, app("broken"), gaveUp("The image could not be pulled"));
    await apply(world.api, app("draft", { deploy: { enabled: false } }), refused());
    await apply(world.api, database("outside", { placement: "External" }), refused());
    await settle(world);
    expect([reads, world.servers()]).toEqual([0, []]);
    await apply(world.api, app("huge", sized("99", "1Gi")), gaveUp());
    await world.pass(10 * MINUTE);
    expect(reads).toBe(5);
  });

  it("is served only while geass.enabled is on", async () => {
    const world = await worldWith({ geass: { enabled: false } });
    await apply(world.api, app("web"), refused());
    await settle(world);
    expect(world.servers()).toEqual([]);
    world.edit(configOf());
    await world.until(() => world.servers().length === 1);
  });
});

describe("the retry", () => {
  it("waits until the node is eligible, and comes once in a generation", async () => {
    const world = await worldWith();
    const web = await apply(world.api, app("web"), gaveUp());
    const nodesAtWrite = [];
    world.api.onWrite(({ resource, after }) => {
      if (resource !== "geassapps" || after.status.reconcileRetry) return;
      nodesAtWrite.push(world.poolNodes().map(taintsOf));
    });
    await settle(world);
    expect(nodesAtWrite).toEqual([[[]]]);
    expect(await readyOf(world, web)).toMatchObject({
      reason: "ReconcileError",
      message: "Retrying provisioning",
    });

    await geass.setStatus(world.api, web, gaveUp());
    await world.crashAndRestart();
    await settle(world);
    expect((await readyOf(world, web)).reason).toBe("ProvisionFailed");
    expect(world.events("GeassNeedsRetry")).toEqual([expect.stringContaining("its one retry")]);
  });

  it("is left to a person without geass.retry, and to Geass while that still tries", async () => {
    const world = await worldWith({ geass: { enabled: true } });
    const failed = await apply(world.api, app("failed"), gaveUp());
    const trying = await apply(world.api, app("trying"), refused());
    await settle(world);
    expect((await readyOf(world, failed)).reason).toBe("ProvisionFailed");
    expect(world.events("GeassNeedsRetry")).toEqual([expect.stringMatching(/failed .*is off/)]);
    world.edit(configOf());
    await settle(world);
    expect((await readyOf(world, failed)).message).toBe("Retrying provisioning");
    expect((await readyOf(world, trying)).message).toBe(geass.NO_NODE);
  });

  it("is made again after a write that failed", async () => {
    const world = await worldWith();
    let failures = 1;
    intercept(world, (_, path) => {
      if (path.endsWith("/web/status") && failures-- > 0) throw new Error("forbidden");
    });
    await apply(world.api, app("web"), gaveUp());
    await world.until(() => world.events("GeassRetry").length === 1);
    expect(world.events("GeassNeedsRetry")).toEqual([expect.stringContaining("forbidden")]);
  });
});

describe("an HA database", () => {
  const orders = (spec = {}) => database("orders", { highAvailability: true, ...spec });
  const minSize = (world) => world.provider.group("workers").minSize;

  it("is also one with three instances", async () => {
    const world = await worldWith({}, { staticNodes: 1 });
    await apply(world.api, database("orders", { instances: 3 }), geass.awaitsNodes());
    await settle(world);
    expect(minSize(world)).toBe(2);
  });

  it("gets three healthy nodes, which CA has to leave while it exists", async () => {
    const world = await worldWith({}, { staticNodes: 1 });
    await apply(world.api, orders(), geass.awaitsNodes());
    await settle(world);
    expect([world.servers().length, minSize(world)]).toEqual([2, 2]);

    await geass.setStatus(world.api, orders(), geass.running());
    await world.grow("workers", 1);
    await world.crashAndRestart();
    expect(minSize(world)).toBe(2);
    await world.api.request("DELETE", geass.geassPath(orders()));
    await world.until(() => minSize(world) === 0, MINUTE);
  });

  it("takes a node that it cannot use, if only the count is short", async () => {
    const world = await worldWith({ pools: [pool()] }, { staticNodes: 1 });
    const labels = { "topology.kubernetes.io/region": "eu" };
    await world.nodes.addStaticNode({ name: "robot", providerID: "hrobot://1", labels });
    await apply(world.api, orders(), geass.awaitsNodes());
    await settle(world);
    expect(world.servers()).toHaveLength(1);
  });

  it.each([
    ["three nodes are there already", {}, 3],
    ["its instances would fit nowhere", { resources: { requests: { cpu: "20" } } }, 1],
  ])("gets nothing when %s", async (_, spec, staticNodes) => {
    const world = await worldWith({}, { staticNodes });
    await apply(world.api, orders(spec), geass.awaitsNodes());
    await settle(world);
    expect(world.servers()).toEqual([]);
  });
});

describe("a tag that a project requires", () => {
  const COMPLIANCE = ["tag.geass.dev/hipaa=compliance"];
  const both = (world) =>
    [world.poolNodes()[0], world.provider.group("hipaa").template].map(taintsOf);

  async function required() {
    const world = await worldWith({ pools: [hipaa] });
    await world.grow("hipaa", 1);
    expect(both(world)).toEqual([[], []]);
    await apply(world.api, project("clinic", { requiredTags: ["hipaa"] }));
    await world.pass(MINUTE);
    expect(both(world)).toEqual([COMPLIANCE, COMPLIANCE]);
    return world;
  }

  it("is a compliance tag on nodes and templates, until none does", async () => {
    const world = await required();
    await world.api.request("DELETE", geass.geassPath(project("clinic")));
    await world.pass(MINUTE);
    expect(both(world)).toEqual([[], []]);
  });

  it("is an ordinary tag again once geass.enabled is off", async () => {
    const world = await required();
    world.edit(configOf({ pools: [hipaa], geass: { enabled: false } }));
    await world.pass(5 * SECOND);
    expect(both(world)).toEqual([[], []]);
  });

  it("keeps its taint after a restart, while the projects cannot be read", async () => {
    const world = await required();
    const seen = new Set();
    world.api.onWrite(() => seen.add(taintsOf(world.poolNodes()[0]).join()));
    world.process.kill();
    world.spawn();
    intercept(world, (_, path) => {
      if (path.includes("geassprojects")) throw new Error("forbidden");
    });
    await settle(world);
    expect([...seen]).toEqual(COMPLIANCE);
    expect(both(world)).toEqual([COMPLIANCE, COMPLIANCE]);
    expect(world.events("GeassUnreadable")).toEqual([expect.stringContaining("forbidden")]);
  });
});
