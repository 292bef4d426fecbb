import { describe, expect, it } from "vitest";
import { SAVINGS } from "../../src/disruption/savings/status.js";
import { snapshotOf, takeReadings } from "../../src/fleet/readings.js";
import { createCluster } from "../../src/kubernetes/client.js";
import { listWorkloads } from "../../src/kubernetes/workloads.js";
import { explainNode } from "../../src/plan/explain/node.js";
import { explainPods } from "../../src/plan/explain/pods.js";
import { DryRunMarket } from "../../src/plan/market.js";
import { silentLog as log } from "../../src/runtime/log.js";
import { valueIn } from "../../src/state/store.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { statusIn } from "../monitoring/scene.js";
import { budget, create, deployment, pod } from "../support/cluster.js";
import { clientFor } from "../support/hetzner.js";
import { pool, startWorld } from "../support/world.js";

const ON_POOL = { nodeSelector: { "hetzner-autoscaler/pool": "workers" } };
const ANY_CX = { serverType: undefined, serverTypes: ["cx*"] };
const waiting = (name = "web", more = {}) => pod(name, { cpu: "5", spec: ON_POOL, ...more });

async function sceneOf(world, { calling = true, ...more } = {}) {
  const { clock, api, project, config } = world;
  const cluster = createCluster(api, { clock, log, namespace: "kube-system" });
  const readings = takeReadings(config, { hetzner: clientFor(project, clock), cluster, clock });
  const snapshot = snapshotOf(await clock.run(readings));
  if (calling) world.provider.refresh();
  const workloads = await listWorkloads(api, cluster);
  const savings = valueIn(await cluster.readState(), SAVINGS).open;
  return { snapshot, status: statusIn(world), savings, events: new Map(), ...workloads, ...more };
}

async function podsIn(world, options = {}) {
  const scene = await sceneOf(world, options);
  return explainPods(scene, new DryRunMarket({ ...scene.snapshot, coming: [] }));
}

async function order(world) {
  world.provider.increaseSize("workers", 1);
  await world.pass(10 * SECOND);
}

describe("a Pending pod", () => {
  const claim = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "lost" } }] };

  it.each([
    ["scale-up", /room for 4 more/, {}],
    ["starting", /prod-workers-\w+ \(cx43 in fsn1\) is on its way/, { stage: order }],
    ["selector", /disk/, { pod: { spec: { nodeSelector: { disk: "ssd" } } } }],
    ["taint", /ml:NoSchedule/, { pool: { taints: [{ key: "ml", effect: "NoSchedule" }] } }],
    [
      "size",
      /requests 17 CPU.*15950m/,
      { pod: { cpu: "17" }, pool: { fallbacks: [{ serverType: "cx53" }] } },
    ],
    ["size", /requests 17 CPU.*15950m/, { pod: { cpu: "17" }, pool: ANY_CX }],
    ["scale-up", /"workers\/cx43\/fsn1"/, { pool: ANY_CX }],
    ["ceiling", /maxCores/, { limits: { maxCores: 4 }, pool: ANY_CX }],
    ["volume", /claim lost does not exist/, { pod: { spec: claim } }],
    [
      "gated",
      /scheduling gates/,
      { pod: { spec: { ...ON_POOL, schedulingGates: [{ name: "a" }] } } },
    ],
    ["ceiling", /maxMonthlyCost/, { limits: { maxMonthlyCost: 10 } }],
    [
      "stock",
      /cx43/,
      { stage: (world) => (world.project.setStock("cx43", "fsn1", 0), order(world)) },
    ],
    [
      "autoscaler",
      /has not called for 3m/,
      { stage: (world) => world.pass(3 * MINUTE), scene: { calling: false } },
    ],
    ["provider", /No provider is serving/, { scene: { status: undefined, absence: "none runs" } }],
  ])("can wait because of %s", async (cause, words, given) => {
    const world = await startWorld({
      limits: given.limits,
      pools: [pool({ name: "other", max: 0 }), pool(given.pool)],
    });
    await create(world.api, waiting("web", given.pod));
    await given.stage?.(world);
    const explanations = await podsIn(world, given.scene);
    const placeable = ["scale-up", "starting"].includes(cause);
    expect(explanations).toMatchObject([{ pods: ["default/web"], cause, placeable }]);
    expect(JSON.stringify(explanations)).toMatch(words);
  });

  it("shares the room with its like, and has the nearest pool's cause", async () => {
    const other = pool({ name: "other" });
    const world = await startWorld({ pools: [other, pool({ max: 3 })] });
    await create(world.api, deployment("web", { replicas: 7, cpu: "5", spec: ON_POOL }));
    await order(world);
    const explanations = await podsIn(world);
    const counts = Object.fromEntries(explanations.map(({ cause, pods }) => [cause, pods.length]));
    expect(counts).toEqual({ starting: 1, "scale-up": 2, ceiling: 4 });
    expect(explanations.find(({ placeable }) => !placeable).pools).toMatchObject([
      { pool: "other", cause: "selector" },
      { pool: "workers", cause: "ceiling", message: expect.stringContaining("max is 3") },
    ]);
  });
});

describe("a node", () => {
  const web = (more = {}) => deployment("web", { spec: ON_POOL, ...more });
  const scratch = { ...ON_POOL, volumes: [{ name: "tmp", emptyDir: {} }] };

  it.each([
    [["unneeded"], []],
    [["min"], [], { min: 1 }],
    [["spare"], [], { spare: { pods: 1, cpu: 3, memory: "1Gi" } }],
    [["no-room"], [web()]],
    [["utilization", "no-room"], [web({ cpu: "5" })]],
    [["protected", "no-room"], [pod("bare", { spec: ON_POOL })]],
    [["protected", "no-room"], [web({ spec: scratch })]],
    [["protected", "no-room"], [web({ namespace: "kube-system" })]],
    [
      ["budget", "no-room"],
      [web(), budget("web", { minAvailable: 1 })],
    ],
  ])("stays because of %j", async (causes, objects, settings = {}) => {
    const world = await startWorld({ pools: [pool(settings)] });
    if (!settings.min && !settings.spare) await world.grow("workers", 1);
    await create(world.api, ...objects);
    await world.pass(3 * MINUTE);
    const scene = await sceneOf(world);
    const { reasons, until, paidUntil } = explainNode(scene, world.poolNodes()[0]);
    expect(reasons.map(({ cause }) => cause)).toEqual(causes);
    expect(until).toBe(causes[0] === "unneeded" ? scene.snapshot.at + 10 * MINUTE : undefined);
    expect(paidUntil - world.servers()[0].createdAt).toBeCloseTo(60 * MINUTE, -4);
  });

  it("stays until its paid hour is used, if savings would remove it", async () => {
    const world = await startWorld({ savings: { enabled: true, after: "20s" }, pools: [pool()] });
    await world.grow("workers", 1);
    await world.pass(15 * MINUTE);
    expect(explainNode(await sceneOf(world), world.poolNodes()[0]).reasons).toEqual([
      {
        cause: "savings",
        message: expect.stringMatching(/16.49 EUR .* delete prod-.* paid for .* starts at/),
      },
    ]);
  });

  it("may be static, or on its way out", async () => {
    const world = await startWorld({ pools: [pool()] });
    await world.grow("workers", 1);
    world.edit({ pools: [pool({ max: 0 })] });
    await world.pass(MINUTE);
    const scene = await sceneOf(world);
    const all = [scene.snapshot.nodes.get("static-1"), world.poolNodes()[0]];
    expect(all.map((node) => explainNode(scene, node))).toMatchObject([
      { stays: true, reasons: [{ cause: "static" }] },
      {
        stays: false,
        reasons: [{ message: expect.stringMatching(/max .* is now 0.*undone for/) }],
      },
    ]);
  });
});
