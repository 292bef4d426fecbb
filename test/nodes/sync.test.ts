import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { nodeOf } from "../../src/kubernetes/nodes.js";
import { STARTUP_TAINT, UNINITIALIZED_TAINT } from "../../src/model/names.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { create, deployment } from "../support/cluster.js";
import { workerConfig } from "../support/config.js";
import { anyPool, expectTemplateToMatch } from "../support/pools.js";
import { pool, startWorld } from "../support/world.js";

const REGION = "topology.kubernetes.io/region";
const ZONE = "topology.kubernetes.io/zone";
const HIPAA = { key: "tag.geass.dev/hipaa", value: "compliance", effect: "NoSchedule" };
const placed = (overrides = {}) =>
  pool({ placement: { tags: ["compute", { name: "hipaa", compliance: true }] }, ...overrides });

async function worldWithNode(settings, options = {}) {
  const world = await startWorld({ pools: [settings] }, options);
  await world.grow("workers", 1);
  const { name } = world.poolNodes()[0];
  async function edit(next) {
    world.edit({ recycle: { enabled: false }, pools: next ? [next] : [] });
    await world.pass(SECOND);
  }
  async function byHand(change) {
    await world.cluster.changeNode(world.node(name), change);
    await world.pass(SECOND);
  }
  return { world, node: () => world.node(name), edit, byHand };
}

describe("a new node", () => {
  it.each(["hetzner", "talos", "none"])("is never open while misplaced, CCM: %s", async (ccm) => {
    const world = await startWorld({ pools: [placed()] }, { ccm });
    const open = [];
    world.api.onWrite(({ resource, after }) => {
      const node = resource === "nodes" && after && nodeOf(after);
      if (node && !node.taints.some(({ key }) => key === STARTUP_TAINT)) open.push(node);
    });
    await world.grow("workers", 1);
    await world.pass(HOUR);

    expect(open.length).toBeGreaterThan(0);
    expect(open.length).toBeLessThan(4);
    for (const node of open) {
      expect(node.labels).toMatchObject({ [REGION]: "eu", [ZONE]: "hetzner-fsn1" });
      expect(node.taints).toEqual([HIPAA]);
      expect(node.providerID).toBe(`hcloud://${world.servers()[0].id}`);
    }
  });

  it("waits for the CCM, and is opened in the moment after it", async () => {
    const world = await startWorld({ pools: [placed()] });
    const releaseCcm = world.nodes.holdCcm();
    world.provider.increaseSize("workers", 1);
    await world.pass(5 * MINUTE);
    const taintKeys = () => world.poolNodes()[0].taints.map(({ key }) => key);
    expect(taintKeys()).toEqual(expect.arrayContaining([STARTUP_TAINT, UNINITIALIZED_TAINT]));

    releaseCcm();
    await world.pass(SECOND);
    expect(taintKeys()).toEqual([HIPAA.key]);
  });

  it("waits while the provider is down, however long that is", async () => {
    const world = await startWorld({ pools: [pool({ placement: {} })] });
    world.provider.increaseSize("workers", 1);
    await world.pass(5 * SECOND);
    world.process.kill();
    await create(world.api, deployment("web"));
    await world.pass(HOUR);
    expect(world.pods()[0].spec.nodeName).toBeUndefined();

    await world.start();
    await world.pass(5 * MINUTE);
    expect(world.node(world.pods()[0].spec.nodeName).labels[REGION]).toBe("eu");
    expect(world.project.requests("POST /servers")).toHaveLength(1);
  });

  it("loses what the pool stopped listing while it booted, across a restart", async () => {
    const taints = [{ key: "dedicated", value: "ml", effect: "NoSchedule" }];
    const world = await startWorld({ pools: [pool({ labels: { team: "ml" }, taints })] });
    world.provider.increaseSize("workers", 1);
    await world.pass(5 * SECOND);
    world.process.kill();
    world.edit({ pools: [pool({ labels: { tier: "b" } })] });
    await world.start();
    await world.pass(MINUTE);
    const [node] = world.poolNodes();
    expect([node.labels.team, node.labels.tier, node.taints]).toEqual([undefined, "b", []]);
  });

  it.each([
    ["joins", pool(), "running"],
    ["stays closed if it had a placement", placed(), "creating"],
  ])("whose pool was removed while it booted %s", async (_, settings, state) => {
    const world = await startWorld({ pools: [settings] }, { ccm: "none" });
    world.provider.increaseSize("workers", 1);
    await world.pass(5 * SECOND);
    world.edit({ pools: [] });
    await world.pass(2 * MINUTE);
    expect(world.provider.instances("workers/cx43/fsn1")).toMatchObject([{ state }]);
  });

  it("stays where the CCM put it if its pool has no placement", async () => {
    const { node } = await worldWithNode(pool());
    expect(node().labels).toMatchObject({ [REGION]: "fsn1", [ZONE]: "fsn1-dc14" });
  });
});

describe("an edit", () => {
  const theirs = { key: "maintenance", value: "", effect: "PreferNoSchedule" };

  it("reaches a running node in place, and leaves the user's labels and taints alone", async () => {
    const taints = [{ key: "dedicated", value: "ml", effect: "NoSchedule" }];
    const { world, node, byHand } = await worldWithNode(placed({ labels: { team: "ml" }, taints }));
    await byHand({ labels: { mine: "yes" }, taints: [...node().taints, theirs] });
    const placement = { region: "de", zone: "rack-1", tags: [{ name: "gpu", reserved: true }] };
    world.edit({ pools: [pool({ labels: { tier: "a" }, placement })] });
    await world.pass(HOUR);

    const { labels } = node();
    expect(labels).toMatchObject({ mine: "yes", tier: "a", [REGION]: "de", [ZONE]: "rack-1" });
    expect(Object.keys(labels).filter((key) => /team|geass/.test(key))).toEqual([
      "tag.geass.dev/gpu",
    ]);
    expect(node().taints).toEqual([
      theirs,
      { key: "tag.geass.dev/gpu", value: "reserved", effect: "NoSchedule" },
    ]);
    expect(world.project.requests("POST /servers")).toHaveLength(1);
  });

  it("that drops the placement gives the node the CCM's region and zone back", async () => {
    const { node, edit } = await worldWithNode(placed());
    await edit(pool());
    expect(node().labels).toMatchObject({ [REGION]: "fsn1", [ZONE]: "fsn1-dc14" });
  });

  it("that moves the pool does not move the site of a server that stays behind", async () => {
    const { node, edit } = await worldWithNode(placed());
    await edit(placed({ location: "nbg1", labels: { tier: "a" } }));
    expect(node().labels).toMatchObject({ [ZONE]: "hetzner-fsn1", tier: "a" });
  });

  it.each([placed(), undefined])(
    "by hand is put back, also once the pool is gone",
    async (next) => {
      const { node, edit, byHand } = await worldWithNode(placed());
      await edit(next);
      const before = node();
      await byHand({ labels: { [REGION]: "us", "tag.geass.dev/compute": null }, taints: [] });
      expect([node().labels, node().taints]).toEqual([before.labels, [HIPAA]]);
    },
  );

  it("reaches every node of a large pool", async () => {
    const world = await startWorld({ pools: [pool({ max: 50 })] });
    await world.grow("workers", 50);
    world.edit({ pools: [pool({ max: 50, labels: { constructor: "a" } })] });
    await world.pass(SECOND);
    expect(world.poolNodes().filter(({ labels }) => labels.constructor === "a")).toHaveLength(50);
  });
});

describe("a warning", () => {
  it("is given when a region loses its last node, and not while another has it", async () => {
    const { world, edit } = await worldWithNode(pool({ placement: { region: "eu" } }));
    await world.nodes.addStaticNode({
      name: "home",
      labels: { [REGION]: "de", "failure-domain.beta.kubernetes.io/region": "de" },
    });
    await edit(pool({ placement: { region: "de" } }));
    await edit(pool({ placement: { region: "at" } }));
    expect(world.events("PlacementChanged")).toEqual([
      expect.stringMatching(/^Region eu has lost/),
    ]);
  });

  it("is given when a required tag loses its last node", async () => {
    const { world, edit } = await worldWithNode(placed());
    await edit(pool({ placement: {} }));
    expect(world.events("PlacementChanged")).toEqual([
      expect.stringMatching(/^The required tag hipaa has lost its last node/),
    ]);
  });

  it("is given when a tag becomes or stops being a compliance tag on a node with pods", async () => {
    const tagged = (compliance) => pool({ placement: { tags: [{ name: "pci", compliance }] } });
    const { world, edit } = await worldWithNode(tagged(true));
    await edit(tagged(false));
    expect(world.events("PlacementChanged")).toEqual([]);

    await create(world.api, deployment("web"));
    await world.pass(SECOND);
    await edit(tagged(true));
    await edit(tagged(false));
    expect(world.events("PlacementChanged")).toEqual([
      expect.stringMatching(/^pci has become a compliance tag on prod-workers-/),
      expect.stringMatching(/^pci has stopped being a compliance tag/),
    ]);
    expect(world.logs).toContainEqual(
      expect.objectContaining({ level: "warn", reason: "PlacementChanged" }),
    );
  });
});

describe("the template", () => {
  it("agrees with the settled Node for any valid pool", async () => {
    const ccms = fc.constantFrom("hetzner", "talos", "none");
    const property = fc.asyncProperty(anyPool(), ccms, async (settings, ccm) => {
      const world = await startWorld({ pools: [settings] }, { ccm, staticNodes: 0 });
      const { template } = world.provider.group(settings.name);
      await world.grow(settings.name, 1);
      expectTemplateToMatch(template, world.poolNodes()[0]);
    });
    await fc.assert(property, { numRuns: 60 });
  });

  it("follows the kubelet's reserves, and rules out a node that the pod nearly fits", async () => {
    const extraConfig = { systemReserved: { memory: "1Gi", cpu: "500m" }, maxPods: 50 };
    const files = { "worker.yaml": workerConfig({ machine: { kubelet: { extraConfig } } }) };
    const world = await startWorld({ pools: [pool({ serverType: "cx23" })] }, { files });
    const { template } = world.provider.group("workers");
    expect(template.allocatable).toMatchObject({ millicores: 1500, pods: 50 });
    expect(template.allocatable.memoryBytes).toBeLessThan(2.9 * 2 ** 30);
    await world.grow("workers", 1);
    expectTemplateToMatch(template, world.poolNodes()[0]);
  });

  it("learns from a real node, and keeps that when the node and the process are gone", async () => {
    const world = await startWorld({ pools: [pool()] });
    const estimate = world.provider.group("workers").template.allocatable;
    await world.grow("workers", 1);
    await world.pass(MINUTE);
    const [node] = world.poolNodes();
    world.provider.deleteNodes("workers", [node]);
    await world.pass(MINUTE);
    await world.crashAndRestart();

    const { template } = world.provider.group("workers");
    expect(template.capacity).toEqual(node.capacity);
    expect(template.allocatable.memoryBytes).toBe(node.allocatable.memoryBytes);
    expect(template.allocatable.memoryBytes).toBeGreaterThan(estimate.memoryBytes);
    expectTemplateToMatch(template, node);
  });

  it("takes the operator's word on allocatable", async () => {
    const world = await startWorld({ pools: [pool({ allocatable: { memory: "10Gi" } })] });
    const { allocatable } = world.provider.group("workers").template;
    expect(allocatable).toMatchObject({ memoryBytes: 10 * 2 ** 30, millicores: 7950 });
  });
});
