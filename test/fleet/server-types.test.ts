import { describe, expect, it } from "vitest";
import { JOINED_ANNOTATION } from "../../src/fleet/member.js";
import { KubeError } from "../../src/kubernetes/api.js";
import { podOf } from "../../src/kubernetes/pods.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { finish } from "../../src/units/steps.js";
import { create, deployment, pod } from "../support/cluster.js";
import { app, apply, project, refused, sized } from "../support/geass.js";
import { startModelledAutoscaler } from "../support/modelled-autoscaler.js";
import { volumeIn } from "../support/pod-specs.js";
import { createWorld, pool, startWorld } from "../support/world.js";

const general = (fields = {}) => ({
  name: "general",
  serverTypes: ["cx*", "cpx*"],
  locations: ["fsn1"],
  max: 20,
  ...fields,
});
const types = (world) =>
  world
    .servers()
    .map(({ serverType }) => serverType)
    .toSorted();
const shown = (world) =>
  world.provider
    .groups()
    .filter((it) => it.maxSize > it.targetSize)
    .map(({ id }) => id.replace("general/", ""));
/** When each Node opened, and its type. */
const opened = (world) =>
  world
    .poolNodes()
    .map(({ annotations, labels }) => [
      Date.parse(annotations[JOINED_ANNOTATION]),
      labels["node.kubernetes.io/instance-type"],
    ])
    .toSorted(([a], [b]) => a - b);
const offerings = (world) =>
  world
    .servers()
    .map(({ serverType, location }) => `${serverType}/${location}`)
    .toSorted();
const CX = ["cx23", "cx33", "cx43", "cx53"];

async function start(fields = {}, rest = {}) {
  const world = await startWorld({ pools: [general(fields)], ...rest });
  await world.pass(5 * SECOND);
  return world;
}

/** Each size is a count and cores. Returns how long the pods took to run. */
async function burst(world, sizes, spec?) {
  for (const [replicas, cpu] of sizes) {
    await create(world.api, deployment(`cpu-${cpu * 1000}`, { replicas, cpu: String(cpu), spec }));
  }
  await world.pass(2 * SECOND);
  startModelledAutoscaler(world);
  return world.until(
    () => world.pods().every(({ status }) => status.phase === "Running"),
    5 * MINUTE,
  );
}

describe("the groups", () => {
  it("are the types that are sold, under ids that no price changes", async () => {
    const world = await start({ serverTypes: ["cx5*", "cpx1*"], locations: ["fsn1", "hel1"] });
    expect(world.provider.groups().map(({ id }) => id)).toEqual([
      "general/cpx12/hel1",
      "general/cx53/fsn1",
      "general/cx53/hel1",
    ]);
  });

  it("name the nearest type for a pattern that matches none", async () => {
    const world = await start({ serverTypes: ["cx*", "cpz*"] });
    await world.pass(10 * SECOND);
    expect(world.events("OfferingUnavailable")).toEqual([
      expect.stringContaining(
        "cpz* matches no server type that Hetzner sells in fsn1, and the nearest is cpx22",
      ),
    ]);
  });

  it("show room only on a short list, which grows for a pod that needs another", async () => {
    const world = await start({ locations: ["fsn1", "nbg1"] });
    expect(shown(world)).toEqual(CX.map((name) => `${name}/fsn1`));
    const nodeSelector = {
      "node.kubernetes.io/instance-type": "cpx32",
      "csi.hetzner.cloud/location": "nbg1",
    };
    await create(world.api, deployment("picky", { spec: { nodeSelector } }));
    await world.pass(3 * SECOND);
    expect(shown(world)).toEqual([...CX.map((name) => `${name}/fsn1`), "cpx32/nbg1"]);
  });

  it("follow Spread to the emptiest site", async () => {
    const world = await start(
      { locations: ["fsn1", "nbg1"], placement: { region: "eu" } },
      { expander: ["Spread"] },
    );
    await world.grow("general/cx23/fsn1", 1);
    expect(shown(world)).toEqual(CX.map((name) => `${name}/nbg1`));
  });

  it("outdate no server whose type is retired, until the config stops listing it", async () => {
    const world = await start();
    await world.grow("general/cx33/fsn1", 1);
    const [{ name }] = world.servers();
    world.project.retireType("cx33");
    await world.pass(HOUR);
    expect([world.servers()[0].name, world.events("Recycling")]).toEqual([name, []]);
    world.edit({ pools: [general({ serverTypes: ["cpx*"], min: 1 })] });
    await world.until(() => types(world).join() === "cpx32");
  });
});

describe("a burst", () => {
  it("gets a mix of types whatever the expander, and the reason names the runner-up", async () => {
    const world = await start({}, { expander: ["LeastNodes"] });
    await create(world.api, deployment("web", { replicas: 22, cpu: "1" }));
    await world.pass(3 * SECOND);
    const pods = world.pods().map(podOf);
    const options = [
      [22, "cx23"],
      [8, "cx33"],
      [4, "cx43"],
      [2, "cx53"],
    ].map(([nodeCount, name]) => ({ groupId: `general/${name}/fsn1`, nodeCount, pods }));
    expect(finish(world.provider.bestOption(options))).toEqual({
      id: "general/cx43/fsn1",
      nodeCount: 1,
      reason:
        "the plan is 1 × cx43 and 1 × cx53 for 46.48 a month, ahead of 2 × cx53 for 59.98 a month",
    });
    world.provider.increaseSize("general/cx43/fsn1", 4);
    expect(world.provider.group("general/cx43/fsn1").targetSize).toBe(1);
  });

  it.each([
    ["until no pod has come for two seconds", 4, 5],
    ["ten seconds at most", 30, 10],
  ])("waits for the rest of its pods %s", async (_, count, waitedSeconds) => {
    const world = await start();
    const groupId = "general/cx53/fsn1";
    let seconds = 0;
    for (; world.provider.group(groupId).targetSize === 0; seconds++) {
      if (seconds < count) await create(world.api, deployment(`app-${seconds}`, { cpu: "9" }));
      await world.pass(SECOND);
      world.provider.refresh();
      await world.pass(0);
      const pods = world.pods().map(podOf);
      finish(world.provider.bestOption([{ groupId, nodeCount: pods.length, pods }]));
      world.provider.increaseSize(groupId, pods.length);
    }
    expect(seconds).toBe(waitedSeconds);
    expect(world.provider.group(groupId).targetSize).toBe(world.pods().length);
  });

  it("opens a large node first where a small one would strand a pod", async () => {
    const world = await start();
    await create(world.api, deployment("large", { replicas: 5, cpu: "0.5", memory: "6Gi" }));
    await create(world.api, deployment("small", { replicas: 12, cpu: "0.25", memory: "512Mi" }));
    world.provider.increaseSize("general/cx33/fsn1", 1);
    await world.pass(2 * SECOND);
    world.provider.increaseSize("general/cx53/fsn1", 1);
    await world.until(() => world.pods().every(({ status }) => status.phase === "Running"));
    expect(opened(world).map(([, type]) => type)).toEqual(["cx53", "cx33"]);
  });

  it("buys nothing for pods that a starting server will hold, or that have been placed", async () => {
    const world = await start();
    await create(world.api, deployment("web", { replicas: 12, cpu: "1" }));
    world.provider.increaseSize("general/cx53/fsn1", 1);
    await world.pass(3 * SECOND);
    const options = [{ groupId: "general/cx53/fsn1", nodeCount: 1, pods: world.pods().map(podOf) }];
    for (let second = 0; second < 90; second++) {
      expect(finish(world.provider.bestOption(options))).toBeUndefined();
      // As CA 1.31 does after an empty reply.
      world.provider.increaseSize("general/cx33/fsn1", 1);
      await world.pass(SECOND);
    }
    expect(types(world)).toEqual(["cx53"]);
    expect(world.pods().filter(({ spec }) => !spec.nodeName)).toEqual([]);
  });

  it("opens its nodes one at a time, the smallest first", async () => {
    const world = await start();
    world.provider.increaseSize("general/cx53/fsn1", 2);
    await world.pass(2 * SECOND);
    world.provider.increaseSize("general/cx33/fsn1", 1);
    await world.until(
      () =>
        world.poolNodes().filter(({ annotations }) => annotations[JOINED_ANNOTATION]).length === 3,
    );
    const [[first, type], [second], [third]] = opened(world);
    expect(type).toBe("cx33");
    expect(Math.min(second - first, third - second)).toBeGreaterThanOrEqual(SECOND);
  });

  it("does not wait long for a smaller server that never joins", async () => {
    const world = await start();
    world.nodes.neverJoin(({ serverType }) => serverType === "cx23");
    world.provider.increaseSize("general/cx23/fsn1", 1);
    world.provider.increaseSize("general/cx53/fsn1", 1);
    await world.until(() => world.poolNodes()[0]?.ready);
    await world.until(() => world.poolNodes()[0].taints.length === 0, 10 * SECOND);
  });

  it("learns within one loop of CA that a family is sold out everywhere", async () => {
    const world = await start({ locations: ["fsn1", "nbg1"] });
    for (const name of CX)
      for (const location of ["fsn1", "nbg1"]) world.project.setStock(name, location, 0);
    await create(world.api, deployment("web", { replicas: 15, cpu: "1" }));
    await world.pass(2 * SECOND);
    startModelledAutoscaler(world);
    await world.until(() => world.servers().length > 0, 9 * SECOND);
    await world.until(
      () => world.pods().every(({ status }) => status.phase === "Running"),
      2 * MINUTE,
    );
    expect(types(world)).toEqual(["cpx62"]);
    expect(world.project.requests("POST /servers").length).toBeLessThanOrEqual(8 + 1);
  });

  it("is bought once when a stand-in is ordered between CA's choice and its increase", async () => {
    const world = await start({ serverTypes: ["cx53", "cpx62"] });
    world.project.setStock("cx53", "fsn1", 0);
    // The refusal then comes just after a look for refusals, so CA is the first to act on it.
    world.project.configure({ latencyMs: 30 });
    await create(world.api, deployment("web", { replicas: 14, cpu: "1" }));
    await world.pass(3 * SECOND);
    const [soldOut, next] = ["general/cx53/fsn1", "general/cpx62/fsn1"];
    const choose = (groupId) =>
      finish(world.provider.bestOption([{ groupId, nodeCount: 1, pods: world.pods().map(podOf) }]));
    choose(soldOut);
    world.provider.increaseSize(soldOut, 1);
    while (shown(world).includes("cx53/fsn1")) await world.pass(1);

    expect(choose(next)).toMatchObject({ id: next, nodeCount: 1 });
    await world.until(() => world.provider.group(next).targetSize === 1);
    world.provider.increaseSize(next, 1);
    await world.pass(10 * SECOND);
    expect(types(world)).toEqual(["cpx62"]);
  });

  it("that runs gets no stand-in when another's order is refused", async () => {
    const world = await start();
    world.project.setStock("cx23", "fsn1", 0);
    await burst(world, [[14, 1]]);
    await world.pass(3 * SECOND);
    world.provider.increaseSize("general/cx23/fsn1", 1);
    await world.pass(10 * SECOND);
    expect(types(world)).toEqual(["cx53"]);
  });

  it("is placed whole under a tight limit, at a higher price", async () => {
    const world = await start({ serverTypes: ["cx33", "cpx*"] }, { limits: { maxNodesTotal: 5 } });
    await burst(world, [[14, 1]]);
    expect(types(world)).toEqual(["cpx52", "cx33"]);
  });

  it("that spreads over zones gets large nodes in each", async () => {
    const world = await start({ locations: ["fsn1", "nbg1"], placement: { region: "eu" } });
    const spread = {
      maxSkew: 1,
      minDomains: 2,
      topologyKey: "topology.kubernetes.io/zone",
      whenUnsatisfiable: "DoNotSchedule",
      nodeTaintsPolicy: "Honor",
    };
    await burst(world, [[30, 1]], {
      topologySpreadConstraints: [
        { ...spread, labelSelector: { matchLabels: { app: "cpu-1000" } } },
      ],
    });
    expect(offerings(world)).toEqual(["cx53/fsn1", "cx53/nbg1"]);
  });

  it("with volumes gets servers where they are, and at most 16 on each", async () => {
    const world = await start({ locations: ["fsn1", "nbg1"], placement: { region: "eu" } });
    for (let at = 0; at < 27; at++) {
      const [location, cpu] = at < 17 ? ["fsn1", "10m"] : ["nbg1", "1"];
      const name = `${location}-${at}`;
      const spec = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: name } }] };
      await create(world.api, ...volumeIn(location, name), pod(name, { cpu, spec }));
    }
    await world.pass(13 * SECOND);
    const pods = world.pods().map(podOf);
    // The modelled CA knows no volumes. The real one sends a pod only for the groups at its volume.
    for (let loop = 0; loop < 4; loop++) {
      world.provider.refresh();
      const options = shown(world).map((id) => ({
        groupId: `general/${id}`,
        nodeCount: 10,
        pods: pods.filter(({ name }) => id.endsWith(name.split("-")[0])),
      }));
      const choice = finish(world.provider.bestOption(options));
      if (choice) world.provider.increaseSize(choice.id, 10);
      await world.pass(2 * SECOND);
    }
    expect(offerings(world)).toEqual(["cx23/fsn1", "cx23/fsn1", "cx33/nbg1", "cx43/nbg1"]);
  });

  it("is planned from CA's pods alone, with a warning, if the cluster's may not be read", async () => {
    const world = await startWorld({ pools: [pool()] });
    const { kube } = world.process;
    const watch = kube.watch.bind(kube);
    kube.watch = async (path, options) => {
      if (path.includes("/pods")) throw new KubeError(403, 'cannot watch resource "pods"');
      return watch(path, options);
    };
    world.edit({ pools: [general()] });
    await world.pass(10 * SECOND);
    expect(shown(world)).toContain("cpx62/fsn1");
    await burst(world, [[22, 1]]);
    expect(types(world)).toEqual(["cx43", "cx53"]);
    expect(world.events("CannotPlan")).toEqual([
      expect.stringContaining('cannot watch resource "pods"'),
    ]);
  });

  it("gets the cheapest fleet from Price over pools of one type each", async () => {
    const pools = CX.map((serverType) => pool({ name: serverType, serverType, max: 20 }));
    const world = await startWorld({ expander: "Price", pools });
    await burst(world, [
      [10, 0.5],
      [6, 2],
      [2, 6],
    ]);
    expect(types(world).slice(-2)).toEqual(["cx53", "cx53"]);
    expect(types(world).filter((name) => name === "cx23")).toEqual([]);
  });
});

it("buys the cheapest type that holds a workload that Geass refused, whatever the expander", async () => {
  const pools = [general({ placement: { region: "eu" } })];
  const world = await startWorld({ geass: { enabled: true }, expander: ["LeastNodes"], pools });
  await apply(world.api, project("shop", { region: "eu" }));
  await apply(world.api, app("web", sized("3", "1Gi", 3)), refused());
  await world.pass(4 * MINUTE);
  expect(types(world)).toEqual(["cx33", "cx33", "cx33"]);
});

it.each([
  ["the cheapest type", 0, ["cx23", "cx23"]],
  ["what the Pending pods need", 12, ["cx23", "cx53"]],
])("keeps its min with %s", async (_, replicas, bought) => {
  const world = await createWorld({ pools: [general({ min: 2 })] });
  await create(world.api, deployment("web", { replicas, cpu: "1.3" }));
  await world.start();
  await world.until(() => world.servers().length === 2);
  expect(types(world)).toEqual(bought);
});
