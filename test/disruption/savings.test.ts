import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { changeTo, isUnderWay, progressOf } from "../../src/disruption/command.js";
import { pauseRecycling } from "../../src/disruption/requests.js";
import { Rehearsal } from "../../src/disruption/savings/rehearsal.js";
import { findMoves } from "../../src/disruption/savings/search.js";
import { KubeError } from "../../src/kubernetes/api.js";
import { NEEDS } from "../../src/offerings/learned.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { finish } from "../../src/units/steps.js";
import { budget, create, deployment, pathOf, pod } from "../support/cluster.js";
import { writeConfig } from "../support/config.js";
import { operatorOf } from "../support/operator.js";
import { daemonSet, volumeIn } from "../support/pod-specs.js";
import { pool } from "../support/world.js";
import { ANY_TYPE, AT_ONCE, FALLBACKS, fleetOf, job, ownedBy, web } from "./saving-fleet.js";

const SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict";

describe("savings", () => {
  it.each([
    ["deletes an empty node", ["cx43", "cx43"], [web(1, "5")], ["cx43"], []],
    [
      "deletes a node whose pods fit elsewhere",
      ["cx43", "cx43", "cx43"],
      [web(6, "2")],
      ["cx43", "cx43"],
      [],
    ],
    [
      "merges",
      ["cx23", "cx23", "cx23", "cx23"],
      ["a", "b", "c", "d"].flatMap((it) => [
        deployment(it, { cpu: "1500m" }),
        budget(it, { maxUnavailable: 1 }),
      ]),
      ["cx43"],
      ["cx43"],
    ],
    ["splits", ["cpx62"], [web(4, "3500m")], ["cx43", "cx43"], ["cx43", "cx43"]],
    [
      "splits into many",
      ["ccx63"],
      [web(10, "3500m")],
      Array(5).fill("cx43"),
      Array(5).fill("cx43"),
    ],
    ["brings a fallback home", ["cpx42"], [web(2, "3")], ["cx43"], ["cx43"]],
    [
      "never leaves a first choice for a cheaper fallback",
      ["cx43"],
      [web(2, "100m")],
      ["cx43"],
      [],
    ],
  ])("%s, and then stays as it is", async (_, before, objects, after, bought) => {
    const { world, seen, types, status, steered } = await fleetOf(before, objects);
    await world.pass(15 * MINUTE);
    expect({ types: types(), bought: seen.bought, pendingMs: seen.pendingMs }).toEqual({
      types: after,
      bought,
      pendingMs: 0,
    });
    expect(new Set(seen.evicted).size).toBeLessThanOrEqual(world.pods().length);
    expect([status().open, steered(), world.poolNodes().filter((it) => it.cordoned)]).toEqual([
      [],
      [],
      [],
    ]);
  });

  it("brings home a fallback that only keeps the min, and says what that saved", async () => {
    const { world, types, status, names } = await fleetOf(["cpx42"], [], {
      settings: { min: 0 },
      savings: { enabled: false },
    });
    world.edit({
      pools: [pool({ min: 1, fallbacks: [{ serverType: "cpx42" }] })],
      savings: AT_ONCE,
    });
    await world.pass(5 * MINUTE);
    const what = `replace ${names[0]} (cpx42) with 1 × cx43 in fsn1`;
    expect(types()).toEqual(["cx43"]);
    expect(world.events("Recycling")).toEqual([
      expect.stringContaining(`saves 53.50 EUR a month to ${what}`),
    ]);
    expect(world.events("Saved")).toEqual([`Saved 53.50 EUR a month by the move to ${what}`]);
    expect(status().made).toEqual({ "2026-12": { moves: 1, monthly: "53.50" } });
  });

  it("tests the stock with a create, at a growing interval, and evicts nothing meanwhile", async () => {
    const { world, seen, types, status } = await fleetOf(["cpx42"], [web(2, "3")], {
      settings: { fallbacks: [{ serverType: "cpx42" }] },
    });
    world.project.setStock("cx43", "fsn1", 0);
    world.project.forgetRequests();
    await world.pass(70 * MINUTE);
    // After 5, 10 and 20 minutes, and the next would be after 40.
    expect(world.project.requests("POST /servers")).toHaveLength(4);
    expect(seen.evicted).toEqual([]);
    expect(status().open).toMatchObject([
      { monthly: "53.50", waitsFor: expect.stringContaining("sold out") },
    ]);
    world.project.setStock("cx43", "fsn1", Infinity);
    await world.until(() => types().join() === "cx43");
  });

  it.each(["cx53", "cx23"])("tries a sold-out %s again before the rest of a move", async (type) => {
    const objects = [web(5, "3"), deployment("api", { replicas: 2, cpu: "900m" })];
    const { world, seen } = await fleetOf(["ccx53"], objects, {
      settings: { ...ANY_TYPE, serverTypes: ["cx23", "cx53", "ccx53"] },
      savings: { keepReplicasApart: false, minSaving: "90%" },
    });
    world.project.setStock(type, "fsn1", 0);
    await world.pass(80 * MINUTE);
    // Nothing tells of the first refusal beforehand, and the larger server is asked for first.
    expect(seen.bought).toEqual(type === "cx53" ? [] : ["cx53"]);
  });

  it.each([0, 15, 35, 50])("finishes a move when killed %i s into it", async (seconds) => {
    const { world, seen, types, status } = await fleetOf(["cpx62"], [web(4, "3500m")]);
    await world.until(() => world.events("Recycling").length > 0);
    await world.pass(seconds * SECOND);
    await world.crashAndRestart();
    await world.until(() => types().join() === "cx43,cx43" && status().made["2026-12"]);
    expect(seen).toMatchObject({
      bought: ["cx43", "cx43"],
      evicted: { length: 4 },
      pendingMs: 0,
    });
  });

  it("gives a move up before any eviction when its pods lose their room", async () => {
    const { world, seen, names } = await fleetOf(["cpx42"], [web(2, "3")], {
      settings: { fallbacks: [{ serverType: "cpx42" }] },
    });
    await world.until(() => seen.bought.length > 0);
    await create(world.api, deployment("late", { replicas: 2, cpu: "3" }));
    await world.pass(4 * MINUTE);
    expect(seen.evicted).toEqual([]);
    expect(world.node(names[0])).toMatchObject({ cordoned: false });
  });

  it.each([
    ["the node itself", ["cx43"], 0, 0],
    ["the node that was to take its pods", ["cx43", "cx43"], 2, 1],
  ])("evicts nothing when a pod comes unseen to %s", async (_, types, replicas, at) => {
    const { world, seen, names, steered } = await fleetOf(types, [web(replicas, "3")], {
      savings: { keepReplicasApart: false },
    });
    await world.until(() => steered().length > 0);
    world.process.kube.setFault("silent");
    world.process.kube.setFault(undefined);
    const nodeName = [steered()[0], ...names.filter((it) => it !== steered()[0])][at];
    const late = { cpu: "3", owner: ownedBy("ReplicaSet", "late"), spec: { nodeName } };
    await create(world.api, pod("late", late));
    await world.pass(3 * MINUTE);
    expect([seen.evicted, world.servers().map(({ name }) => name)]).toEqual([[], names]);
  });

  it("says which permission it lacks, and moves nothing", async () => {
    const { world, types, status, edit } = await fleetOf(["cx43"], [], {
      savings: { enabled: false },
    });
    const { kube } = world.process;
    const watch = kube.watch.bind(kube);
    kube.watch = async (path, options) => {
      if (path.includes("/pods")) throw new KubeError(403, 'cannot watch resource "pods"');
      return watch(path, options);
    };
    await world.pass(MINUTE);
    expect(status().problem).toBeUndefined();
    edit({ savings: AT_ONCE });
    await world.pass(3 * MINUTE);
    expect([status().problem, ...world.events("SavingsBlocked")]).toEqual(
      Array(2).fill(expect.stringContaining('cannot watch resource "pods"')),
    );
    expect(types()).toEqual(["cx43"]);
  });
});

describe("what holds a saving up", () => {
  const volumes = (volume) => ({ spec: { volumes: [{ name: "cache", ...volume }] } });
  const annotated = (key, value) => ({ annotations: { [key]: value } });
  const lone = (options) => (names) => [pod("lone", { ...options, spec: { nodeName: names[0] } })];
  const fallbacks = [{ serverType: "cpx42" }];
  const pair = [web(2, "3")];

  it.each([
    ["a single replica", [web(1, "3")], {}, "only one of its workload"],
    [
      "a single replica with a budget",
      [web(1, "3"), budget("web", { maxUnavailable: 1 })],
      {},
      undefined,
    ],
    [
      "a single replica that is safe to evict",
      [web(1, "3", annotated(SAFE, "true"))],
      {},
      undefined,
    ],
    ["evictSingleReplicas", [web(1, "3")], { savings: { evictSingleReplicas: true } }, undefined],
    [
      "a spent budget",
      [...pair, budget("web", { minAvailable: 2 })],
      {},
      "disruption budget default/web allows 0",
    ],
    [
      "two budgets",
      [...pair, budget("web", { minAvailable: 1 }), budget("too", { app: "web", minAvailable: 1 })],
      {},
      "more than one disruption budget",
    ],
    ["safe-to-evict", [web(2, "3", annotated(SAFE, "false"))], {}, SAFE],
    [
      "do-not-disrupt",
      [web(2, "3", annotated("karpenter.sh/do-not-disrupt", "true"))],
      {},
      "do-not-disrupt",
    ],
    ["no controller", lone({}), {}, "has no controller"],
    [
      "an unknown controller",
      lone({ owner: ownedBy("Cluster", "db") }),
      {},
      "belongs to a Cluster",
    ],
    [
      "a Job, even if safe to evict",
      lone({ owner: ownedBy("Job", "ci"), ...annotated(SAFE, "true") }),
      {},
      "has to finish",
    ],
    ["local storage", [web(2, "3", volumes({ emptyDir: {} }))], {}, "its volume cache"],
    [
      "local storage that CA ignores",
      [web(2, "3", volumes({ emptyDir: {} }))],
      { document: { skipNodesWithLocalStorage: false } },
      undefined,
    ],
    [
      "storage in memory",
      [web(2, "3", volumes({ emptyDir: { medium: "Memory" } }))],
      {},
      undefined,
    ],
    ["a system pod", [web(2, "3", { namespace: "kube-system" })], {}, "system pod"],
    [
      "the pool's max",
      pair,
      { settings: { max: 1, fallbacks } },
      "needs room for 1 more server: its max is 1",
    ],
    ["a ceiling", pair, { document: { limits: { maxMonthlyCost: 80 } } }, "maxMonthlyCost"],
    [
      "a closed window",
      pair,
      { document: { recycle: { windows: [{ schedule: "0 3 * * *", duration: "1h" }] } } },
      "recycle.windows opens at 2026-12-02T03:00:00Z",
    ],
    [
      "capacity buffers",
      pair,
      { document: { capacityBuffers: true } },
      "has not marked the node as unneeded",
    ],
    [
      "a price from before the rise",
      pair,
      { startAt: Date.UTC(2026, 5, 14) },
      "before 15 June 2026",
    ],
    ["savings.after", pair, { savings: { after: "1h" } }, "by savings.after"],
    ["the paid hour", pair, { savings: { paidHours: true } }, "the paid time that it gives away"],
  ])("with %s", async (_, objects, options, words) => {
    const { world, seen, types, status } = await fleetOf(["cpx42"], objects, {
      settings: { fallbacks },
      ...options,
    });
    await world.pass(3 * MINUTE);
    if (!words) return expect(types()).toEqual(["cx43"]);
    expect(seen).toMatchObject({ bought: [], evicted: [] });
    expect(status()).toMatchObject({
      openMonthly: "53.50",
      open: [{ waitsFor: expect.stringContaining(words) }],
    });
  });

  const apart = [
    {
      weight: 1,
      podAffinityTerm: {
        topologyKey: "kubernetes.io/hostname",
        labelSelector: { matchLabels: { app: "web" } },
      },
    },
  ];
  const avoiding = {
    spec: {
      affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: apart } },
    },
  };

  it.each([
    ["keepReplicasApart", {}, {}, 2],
    ["keepReplicasApart off", {}, { savings: { keepReplicasApart: false } }, 1],
    ["a preferred anti-affinity", avoiding, { savings: { keepReplicasApart: false } }, 2],
    ["the pool's min", {}, { savings: { keepReplicasApart: false }, min: 2 }, 2],
  ])("two replicas on two nodes, with %s", async (_, podOptions, { min = 0, savings }, nodes) => {
    const { world, types, edit } = await fleetOf(["cx43", "cx43"], [web(2, "1", podOptions)], {
      savings: { enabled: false },
    });
    edit({ savings: { ...AT_ONCE, ...savings }, pools: [pool({ min })] });
    await world.pass(3 * MINUTE);
    expect(types()).toHaveLength(nodes);
  });

  it("a pause holds a move, but not an empty node", async () => {
    const { world, types, status } = await fleetOf(["cpx42", "cx23"], [web(2, "3")]);
    await pauseRecycling(world.cluster, true);
    await world.pass(3 * MINUTE);
    expect(types()).toEqual(["cpx42"]);
    expect(status().open).toMatchObject([{ waitsFor: expect.stringContaining("paused") }]);
  });

  it("finds no second move for a node whose first is still being given up", async () => {
    const { world, names } = await fleetOf(["cpx42", "cx23"], ([a, b]) => [
      deployment("large", { replicas: 2, cpu: "3", spec: { nodeName: a } }),
      deployment("small", { replicas: 2, cpu: "950m", spec: { nodeName: b } }),
    ]);
    await world.until(() => names.every((name) => isUnderWay(world.node(name))));
    const { context } = world.fleet;
    const [first] = progressOf(world.node(names[0])).command.nodes;
    const workloads = await context.workloads.read();
    await world.cluster.changeNode(world.node(first), changeTo(world.node(first), undefined));
    await world.pass(0);
    expect(finish(findMoves(world.fleet.snapshot(), workloads))).toEqual([]);
  });

  it("steers new pods away from a Job's node, and deletes it when the Job has ended", async () => {
    const { world, seen, names, steered } = await fleetOf(["cx43", "cx43"], ([a, b]) => [
      job("short", a, "1"),
      web(1, "4", { spec: { nodeName: b } }),
    ]);
    await world.pass(2 * MINUTE);
    expect(steered()).toEqual([names[0]]);
    await create(world.api, job("next", undefined, "1"));
    await world.api.request("PATCH", `${pathOf(job("short"))}/status`, {
      status: { phase: "Succeeded" },
    });
    await world.pass(2 * MINUTE);
    expect(world.servers().map(({ name }) => name)).toEqual([names[1]]);
    expect(seen.evicted).toEqual(["short"]);
  });

  it("fills the nodes of Jobs oldest first, and an empty one last", async () => {
    const { world, names, edit } = await fleetOf(
      Array(5).fill("cx43"),
      (all) => ["4", "3", "2", "1"].map((cpu, at) => job(`first-${at}`, all[at], cpu)),
      { savings: { after: "1h" } },
    );
    const taints = () => names.map((name) => world.node(name).taints.length);
    await world.pass(MINUTE);
    expect(taints()).toEqual([0, 0, 1, 2, 3]);

    const homes = [];
    for (let count = 0; count < 5; count++) {
      const { metadata } = await create(world.api, job(`next-${count}`, undefined, "3500m"));
      await world.pass(SECOND);
      homes.push((await world.api.request("GET", pathOf(pod(metadata.name)))).spec.nodeName);
    }
    expect(homes.map((name) => names.indexOf(name))).toEqual([1, 0, 2, 3, 4]);

    edit({ savings: { enabled: false } });
    await world.pass(MINUTE);
    expect(taints()).toEqual([0, 0, 0, 0, 0]);
  });
});

describe("where moved pods go", () => {
  const owned = (name, nodeName, cpu, more = {}) =>
    pod(name, { cpu, owner: ownedBy("ReplicaSet", name), spec: { nodeName, ...more } });
  const single = {
    savings: { evictSingleReplicas: true, after: "1h" },
    settings: { fallbacks: [{ serverType: "cpx42" }] },
  };
  const openAfter = async ({ world, status }) => {
    await world.pass(2 * MINUTE);
    return status().open.map(({ what }) => what);
  };

  it("makes no move that only a perfect packing would survive", async () => {
    // 3 + 3 and 2 + 2 + 2 would fill the two gaps of 6, but the scheduler parts the two large pods.
    const fleet = await fleetOf(
      ["cx43", "cx43", "cx53"],
      ([a, b, c]) => [
        ...[a, b].map((name) => pod(`pinned-${name}`, { cpu: "1950m", spec: { nodeName: name } })),
        ...["3", "3", "2", "2", "2"].map((cpu, i) => owned(`moved-${i}`, c, cpu)),
      ],
      { ...single, settings: { fallbacks: [{ serverType: "cx53" }] } },
    );
    expect(await openAfter(fleet)).toContain(
      `replace ${fleet.names[2]} (cx53) with 1 × cx43 in fsn1`,
    );
  });

  it("takes pods of one size in the same order, whatever has been rehearsed before", async () => {
    const pods = ([nodeName]) =>
      ["a-0", "b-0"].map((name) => pod(name, { cpu: "1", spec: { nodeName } }));
    const { world } = await fleetOf(["cx43"], pods, { savings: { after: "1h" } });
    const snapshot = world.fleet.snapshot();
    const rehearsal = finish(Rehearsal.of(snapshot, await world.fleet.context.workloads.read()));
    const [{ simulator }, [member]] = [rehearsal, snapshot.members];
    simulator.trial(() => simulator.removeNode(rehearsal.nodeOf(member)));
    expect(rehearsal.podsOn(member).map(({ name }) => name)).toEqual(["a-0", "b-0"]);
  });

  it("does not swing between two moves, each of which the other's steering allows", async () => {
    const pods = (names) =>
      ["aaaaaabbbbbb", "aaabbbaaabba", "aaaabb"].flatMap((apps, at) =>
        apps.split("").map((app, index) =>
          pod(`${app}-${at}-${index}`, {
            cpu: app === "a" ? "1500m" : "1",
            memory: app === "a" ? "2Gi" : "1Gi",
            owner: ownedBy("ReplicaSet", app),
            spec: { nodeName: names[at] },
          }),
        ),
      );
    const { world, status } = await fleetOf(Array(3).fill("cx53"), pods, {
      settings: ANY_TYPE,
      savings: { after: "1h" },
    });
    await world.pass(MINUTE);
    const { open } = status();
    await world.pass(3 * MINUTE);
    expect(open).toMatchObject([{ waitsFor: expect.stringContaining("has to stand until") }]);
    expect(status().open).toEqual(open);
  });

  it("leaves room for the DaemonSets of a new server", async () => {
    const agent = daemonSet("agent", { cpu: "3" });
    const fleet = await fleetOf(
      ["cpx42"],
      ([a]) => [agent, owned("a", a, "3"), owned("b", a, "3")],
      single,
    );
    expect(await openAfter(fleet)).toEqual([expect.stringContaining("with 2 × cx43")]);
  });

  it("buys where a pod's volume is", async () => {
    const claim = { volumes: [{ name: "v", persistentVolumeClaim: { claimName: "data" } }] };
    const fallbacks = [{ location: "nbg1" }, { serverType: "cpx42", location: "nbg1" }];
    const fleet = await fleetOf(
      ["cpx42/nbg1"],
      ([a]) => [...volumeIn("nbg1", "data"), owned("db", a, "1", claim)],
      { ...single, settings: { fallbacks } },
    );
    expect(await openAfter(fleet)).toEqual([expect.stringContaining("with 1 × cx43 in nbg1")]);
  });

  it("goes along with the cluster-autoscaler's choice of an unneeded node", async () => {
    const fleet = await fleetOf(
      ["cx43", "cx43"],
      ([a, b]) => [owned("small", a, "1"), owned("large", b, "3")],
      single,
    );
    const { world, names } = fleet;
    expect(await openAfter(fleet)).toEqual([`delete ${names[0]} (cx43)`]);
    const taints = [
      { key: "DeletionCandidateOfClusterAutoscaler", value: "1", effect: "PreferNoSchedule" },
    ];
    await world.cluster.changeNode(world.node(names[1]), { taints });
    expect(await openAfter(fleet)).toEqual([`delete ${names[1]} (cx43)`]);
  });

  it.each([
    ["an empty node", [], ["cx43", "cx43"], ["cx43"]],
    ["the gaps beside pods", [web(2, "3")], ["cx43", "cx43"], ["cx43", "cx43"]],
    ["a fallback that goes home", [], ["cpx42"], ["cx43"]],
  ])("keeps the spare room that is in %s", async (_, objects, before, after) => {
    const { world, seen, types, edit } = await fleetOf(before, objects, {
      savings: { enabled: false },
    });
    const pools = [pool({ fallbacks: FALLBACKS, spare: { pods: 2, cpu: 3 } })];
    edit({ pools, savings: { ...AT_ONCE, keepReplicasApart: false } });
    await world.pass(5 * MINUTE);
    expect([types(), seen.evicted, world.events("KeepSpare")]).toEqual([after, [], []]);
  });

  it("with capacityBuffers, removes only what the cluster-autoscaler has marked", async () => {
    const { world, names } = await fleetOf(["cx43", "cx43"], [], {
      document: { capacityBuffers: true },
    });
    const taints = [
      { key: "DeletionCandidateOfClusterAutoscaler", value: "1", effect: "PreferNoSchedule" },
    ];
    await world.cluster.changeNode(world.node(names[1]), { taints });
    await world.pass(2 * MINUTE);
    expect(world.servers().map(({ name }) => name)).toEqual([names[0]]);
  });

  it("leaves a node that was bought for Geass alone, and sends no pod towards it", async () => {
    const fleet = await fleetOf(["cpx42"], [web(2, "3")], single);
    fleet.world.fleet.order("workers", 1, { demand: "app" });
    await openAfter(fleet);
    expect(fleet.status().open).toMatchObject([
      { waitsFor: expect.stringContaining("bought for Geass") },
    ]);
  });

  it("does not start two moves on the room for one", async () => {
    const pools = ["workers", "more"].map((name) =>
      pool({ name, fallbacks: [{ serverType: "cpx42" }] }),
    );
    const document = { pools, limits: { maxNodesTotal: 6 }, recycle: { maxUnavailable: 2 } };
    const { world, types, edit } = await fleetOf(["cpx42"], [], {
      document,
      savings: { enabled: false },
    });
    await world.grow("more/cpx42/fsn1", 1);
    edit({ pools: pools.map((it) => ({ ...it, min: 1 })), savings: AT_ONCE });
    await world.pass(4 * MINUTE);
    expect([types(), world.events("RecyclingStopped")]).toEqual([["cx43", "cx43"], []]);
  });

  it("keeps the healthy nodes that Geass needs", async () => {
    const fleet = await fleetOf(["cx43", "cx43", "cx43"], [], { ...single, staticNodes: 1 });
    expect(await openAfter(fleet)).toHaveLength(3);
    fleet.world.fleet.context.store.set(NEEDS, { requiredTags: [], healthyFloor: 3 });
    const snapshot = fleet.world.fleet.snapshot();
    expect(finish(findMoves(snapshot, { pods: [], daemons: [], budgets: [] }))).toHaveLength(1);
  });
});

describe("a pool with serverTypes", () => {
  it.each([
    ["a smaller server", ["cx53"], [web(2, "1")], ["cx33"]],
    ["a larger one", Array(9).fill("cx23"), [web(9, "1500m")], ["cx53"]],
  ])("moves to %s", async (_, before, objects, after) => {
    const { world, seen, types } = await fleetOf(before, objects, {
      settings: ANY_TYPE,
      savings: { keepReplicasApart: false },
    });
    await world.pass(20 * MINUTE);
    expect([types(), seen.pendingMs]).toEqual([after, 0]);
  });
});

describe("what is left to pay", () => {
  it.each([
    ["is free for the rest of the month", 27, "waits for the next"],
    ["is a day from its cap, with five to go", 25, "waits for the next"],
    ["is far from its cap", 2, undefined],
  ])("decides the move of a server that %s", async (_, days, message) => {
    const { world } = await fleetOf(["cpx42"], [web(2, "3")], { savings: { after: "1h" } });
    const snapshot = { ...world.fleet.snapshot(), at: world.clock.now() + days * 24 * HOUR };
    const moves = finish(findMoves(snapshot, await world.fleet.context.workloads.read()));
    expect(moves.map(({ hold }) => hold?.message)).toEqual([
      message && expect.stringContaining(message),
    ]);
  });
});

describe("plan --savings", () => {
  it("says what savings would do while they are off, as the docs show, and changes nothing", async () => {
    const { world, names } = await fleetOf(["cpx42"], [web(2, "3")], {
      savings: { enabled: false },
      startAt: Date.now() - 10 * MINUTE,
    });
    world.process.kill();
    world.project.forgetRequests();
    const config = writeConfig({ pools: [pool({ max: 20, fallbacks: FALLBACKS })] });
    const { run } = await operatorOf(world);
    const { status, stdout } = await run(["plan", "--savings", `--config=${config}`]);
    const general = (text) =>
      text.replace(/\S+Z$/m, "TIME").replace(names[0], "prod-workers-bt99lx1q");
    expect(status).toBe(0);
    expect(general(readFileSync("docs/savings.md", "utf8"))).toContain(general(stdout));
    expect(stdout).toContain("53.50 EUR a month: replace");
    expect(world.project.requests().filter(({ route }) => !route.startsWith("GET"))).toEqual([]);
  });
});

it("evicts no smaller pod past one that is refused, since it could take that one's room", async () => {
  const objects = [
    deployment("large", { replicas: 2, cpu: "3" }),
    deployment("small", { replicas: 2, cpu: "500m" }),
  ];
  const { world, seen } = await fleetOf(["cpx42"], objects);
  const { kube } = world.process;
  const request = kube.request.bind(kube);
  let refused = 0;
  kube.request = async (method, path, body) => {
    if (!/large-.*\/eviction$/.test(path)) return request(method, path, body);
    refused++;
    throw new KubeError(429, "not now");
  };
  await world.until(() => refused > 2);
  expect(seen.evicted).toEqual([]);
});

it("makes a saving under a budget that is spent", async () => {
  const { world, edit, types } = await fleetOf(["cpx42"], [web(2, "3")]);
  edit({ budget: { monthly: 0.01 } });
  expect(world.provider.group("workers").room).toMatchObject({ count: 0, limit: "budget" });
  await world.until(() => types().join() === "cx43");
});
