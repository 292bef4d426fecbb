import { describe, expect, it } from "vitest";
import { progressOf } from "../../src/disruption/command.js";
import { pauseRecycling } from "../../src/disruption/requests.js";
import { CA_DELETING_TAINT, SCALE_DOWN_DISABLED } from "../../src/model/names.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import {
  attachmentTo,
  budget,
  create,
  deployment,
  pathOf,
  pod,
  scale,
} from "../support/cluster.js";
import { NEW, OLD, rolloutWorld } from "../support/rollout.js";
import { pool } from "../support/world.js";

const AT_CEILING = { document: { limits: { maxNodesTotal: 6 } } };
const setBudget = (world, maxUnavailable) =>
  world.api.request("PATCH", pathOf(budget("web", {})), { spec: { maxUnavailable } });
const creates = (world) => world.project.requests("POST /servers").length;
const details = (world) =>
  world
    .rollout()
    .nodes.map(({ detail }) => detail)
    .join("\n");

describe("a version change", () => {
  it("with room replaces one node at a time, newest first, each before it drains", async () => {
    const { world, seen, names, change, isDone, versions, leftovers } = await rolloutWorld();
    const pendingFor = [];
    change();
    await world.until(() => {
      pendingFor.push(world.pods().some(({ spec }) => !spec.nodeName));
      return isDone();
    });
    await world.pass(SECOND);

    expect(versions()).toEqual([NEW, NEW, NEW]);
    expect(seen).toEqual({
      mostServers: 4,
      fewestPods: 2,
      mostCordoned: 1,
      deleted: names.toReversed(),
    });
    expect(pendingFor).not.toContain(true);
    expect(leftovers()).toEqual([]);
  });

  it("at a ceiling drains first and lets CA buy, and never crosses it", async () => {
    const { world, seen, change, isDone, versions } = await rolloutWorld(AT_CEILING);
    change();
    await world.until(isDone);
    expect(versions()).toEqual([NEW, NEW, NEW]);
    expect(seen).toMatchObject({ mostServers: 3, fewestPods: 2, mostCordoned: 1 });
  });

  it.each([
    [0, 0],
    [2, 2],
  ])("replaces empty nodes only up to a min of %i", async (min, left) => {
    const { world, change, versions } = await rolloutWorld({ settings: { min } });
    await scale(world.api, "web", 0);
    change();
    await world.pass(10 * MINUTE);
    expect(versions()).toEqual(Array(left).fill(NEW));
    expect(world.project.requests("POST /servers")).toHaveLength(3 + left);
  });

  it.each([2, "50%"])("takes two at a time with maxUnavailable %s", async (maxUnavailable) => {
    const document = { recycle: { maxUnavailable } };
    const { world, seen, change, isDone } = await rolloutWorld({ document, settings: { max: 9 } });
    change();
    await world.until(isDone);
    expect(seen).toMatchObject({ mostServers: 5, fewestPods: 2 });
  });

  it("keeps CA away from both nodes, and takes the old one out of load balancers", async () => {
    const { world, names, change, cordoned } = await rolloutWorld();
    change();
    await world.until(() => cordoned().length > 0);
    const held = world.poolNodes().filter(({ annotations }) => annotations[SCALE_DOWN_DISABLED]);
    expect(held.map(({ name }) => name)).toEqual([names[2], world.servers()[3].name]);
    expect(cordoned()[0].labels["node.kubernetes.io/exclude-from-external-load-balancers"]).toBe(
      "true",
    );
  });

  it("starts only inside a window", async () => {
    const windows = [{ schedule: "0 15 * * *", duration: "1h", timeZone: "Europe/Berlin" }];
    const { world, change, isDone, seen } = await rolloutWorld({
      document: { recycle: { windows } },
    });
    change();
    await world.pass(100 * MINUTE);
    expect(world.rollout().state).toBe("waiting");
    expect([details(world).split("\n")[0], seen.mostServers]).toEqual([
      "the next of recycle.windows opens at 2026-12-01T14:00:00.000Z",
      3,
    ]);
    await world.until(isDone, HOUR);
  });

  it("is held while the kubelet would be newer than the API server", async () => {
    const { world, change, seen } = await rolloutWorld({ apiServerVersion: "v1.34.3" });
    change(OLD, { talos: { version: OLD, kubernetesVersion: "v1.35.0" } });
    await world.pass(20 * MINUTE);
    expect(world.events("RecyclingBlocked")).toEqual([
      expect.stringMatching(/v1.35.0 would be newer/),
    ]);
    expect(seen).toMatchObject({ mostServers: 3, deleted: [] });
  });

  it.each([
    ["is reverted", (change) => change(OLD)],
    ["is turned off", (change) => change(NEW, { recycle: { enabled: false } })],
    ["meets enabled: false", (change) => change(NEW, { enabled: false })],
  ])("that %s in the middle of a drain leaves the old nodes as they were", async (_, stop) => {
    const { world, names, change, cordoned, leftovers } = await rolloutWorld();
    await setBudget(world, 0);
    change();
    await world.until(() => cordoned().length > 0);
    stop(change);
    await world.pass(20 * MINUTE);
    expect(world.servers().map(({ name }) => name)).toEqual(expect.arrayContaining(names));
    expect(leftovers()).toEqual([]);
  });

  it("leaves alone a node that CA is removing", async () => {
    const { world, names, change, seen } = await rolloutWorld();
    const taints = [{ key: CA_DELETING_TAINT, value: "1", effect: "NoSchedule" }];
    await world.cluster.changeNode(world.node(names[2]), { taints });
    change();
    await world.pass(20 * MINUTE);
    expect(seen.deleted).toEqual([names[1], names[0]]);
    expect(progressOf(world.node(names[2]))).toBeUndefined();
  });
});

describe("recycle.surge", () => {
  const surging = { size: 2, settings: { max: 2 }, document: { recycle: { surge: 1 } } };

  it("lets replacements, and nothing else, go above the pool's max, also through a pause", async () => {
    const { world, seen, change, isDone, versions } = await rolloutWorld(surging);
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/its max is 2/);
    change();
    await world.until(() => world.servers().length === 3);
    await pauseRecycling(world.cluster, true);
    await world.pass(MINUTE);
    await pauseRecycling(world.cluster, false);
    await world.until(isDone);
    expect([versions(), seen.mostServers, creates(world)]).toEqual([[NEW, NEW], 3, 4]);
    expect(world.events("PoolShrinking")).toEqual([]);
  });

  it("never goes above limits", async () => {
    const { world, seen, change, isDone } = await rolloutWorld(surging);
    change(NEW, { limits: { maxNodesTotal: 5 } });
    await world.until(isDone);
    expect(seen.mostServers).toBe(2);
  });
});

describe("a drain that cannot go on", () => {
  it("is given up at drainTimeout, names the pod and the budget, and resumes later", async () => {
    const { world, names, seen, change, cordoned, isDone } = await rolloutWorld();
    await setBudget(world, 0);
    change();
    await world.pass(15 * MINUTE);
    expect(cordoned()).toHaveLength(1);
    await world.pass(2 * MINUTE);
    expect(world.rollout().state).toBe("blocked");
    expect(world.events("RecyclingBlocked")[0]).toMatch(
      new RegExp(`${names[2]}.*15m.*pod default/web-.* disruption budget default/web`),
    );
    for (let minutes = 0; minutes < 60; minutes += 5) {
      expect(cordoned()).toEqual([]);
      await world.pass(5 * MINUTE);
    }
    expect(seen).toMatchObject({ fewestPods: 3, deleted: [] });

    await setBudget(world, 1);
    await world.until(isDone);
    expect(world.project.requests("POST /servers")).toHaveLength(6);
  });

  it("keeps a cordon that the user set", async () => {
    const { world, names, change } = await rolloutWorld({ size: 1 });
    await setBudget(world, 0);
    await world.cluster.changeNode(world.node(names[0]), { cordoned: true });
    change();
    await world.until(() => world.rollout().state === "blocked");
    change(OLD);
    await world.pass(MINUTE);
    expect(world.node(names[0]).cordoned).toBe(true);
  });

  const unsafe = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" };
  const owner = { kind: "StatefulSet", name: "db", uid: "db" };
  it.each([
    [/pod default\/db has no controller/, {}],
    [/pod default\/db has .*safe-to-evict: "false"/, { owner, annotations: unsafe }],
  ])("waits, buying nothing: %s", async (reason, options) => {
    const { world, names, seen, change, isDone } = await rolloutWorld({ size: 1 });
    const db = await create(world.api, pod("db", { ...options, spec: { nodeName: names[0] } }));
    change();
    await world.pass(20 * MINUTE);
    expect([details(world), seen.mostServers]).toEqual([expect.stringMatching(reason), 1]);
    await world.api.request("DELETE", pathOf(db));
    await world.until(isDone, 2 * MINUTE);
  });

  it("cordons a node for its Jobs, waits however long they take, and then gets its full time", async () => {
    const { world, names, seen, change, cordoned, isDone } = await rolloutWorld({ size: 1 });
    const job = { owner: { kind: "Job", name: "ci", uid: "ci" }, annotations: unsafe };
    const ci = await create(world.api, pod("ci", { ...job, spec: { nodeName: names[0] } }));
    change();
    await world.pass(20 * MINUTE);
    expect([cordoned().length, seen.fewestPods, world.rollout().state]).toEqual([1, 1, "running"]);
    expect(details(world)).toBe("it waits for the Job of pod default/ci to finish");

    await setBudget(world, 0);
    world.process.kill();
    await world.api.request("DELETE", pathOf(ci));
    await world.start();
    await world.pass(10 * MINUTE);
    expect([cordoned().length, world.events("RecyclingBlocked")]).toEqual([1, []]);
    await setBudget(world, 1);
    await world.until(isDone, MINUTE);
  });

  it("waits for a node with the user's scale-down-disabled, and takes the others", async () => {
    const { world, names, seen, change } = await rolloutWorld();
    const annotations = { [SCALE_DOWN_DISABLED]: "true" };
    await world.cluster.changeNode(world.node(names[2]), { annotations });
    change();
    await world.pass(30 * MINUTE);
    expect(seen.deleted).toEqual([names[1], names[0]]);
    expect(world.node(names[2]).annotations).toMatchObject(annotations);
    expect(world.rollout()).toMatchObject({ state: "blocked", remaining: 1 });
  });

  it("waits for volumes to detach, but not for DaemonSet and static pods, or theirs", async () => {
    const { world, names, seen, change, cordoned } = await rolloutWorld({ size: 1 });
    const [nodeName] = names;
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "logs" } }];
    const claim = {
      metadata: { name: "logs", namespace: "default" },
      spec: { volumeName: "logs" },
    };
    const attachment = await create(
      world.api,
      { apiVersion: "v1", kind: "PersistentVolumeClaim", ...claim },
      pod("agent", { owner: { ...owner, kind: "DaemonSet" }, spec: { nodeName, volumes } }),
      pod("static", { annotations: { "kubernetes.io/config.mirror": "x" }, spec: { nodeName } }),
      deployment("cache", { spec: { volumes: [{ name: "tmp", emptyDir: {} }] } }),
      attachmentTo(nodeName, "logs"),
      attachmentTo(nodeName, "data"),
    );
    change();
    await world.until(() => cordoned().length > 0);
    await world.pass(5 * MINUTE);
    const left = world.pods().filter(({ spec }) => spec.nodeName === nodeName);
    expect(left.map(({ metadata }) => metadata.name)).toEqual(["agent", "static"]);
    expect(details(world)).toBe("volume data is still attached");

    await world.api.request("DELETE", pathOf(attachment));
    await world.until(() => seen.deleted.length === 1, 15 * SECOND);
  });
});

describe("without a way to replace", () => {
  const soldOut = ({ project }) => project.setStock("cx43", "fsn1", 0);
  const neverJoins = ({ nodes }) => nodes.neverJoin(() => true);
  it.each([
    ["sold out, with room", soldOut, {}, 0],
    ["not joining, with room", neverJoins, {}, 0],
    ["sold out, at a ceiling", soldOut, AT_CEILING, 1],
    ["not joining, at a ceiling", neverJoins, AT_CEILING, 1],
    ["sold out, at min = max", soldOut, { settings: { min: 3, max: 3 } }, 1],
  ])("the rollout pauses and later resumes: %s", async (_, fault, options, lost) => {
    const { world, change, versions, isDone, cordoned } = await rolloutWorld(options);
    await setBudget(world, 3);
    fault(world);
    change();
    await world.pass(90 * MINUTE);
    expect(versions().filter((version) => version === OLD)).toHaveLength(3 - lost);
    expect(cordoned()).toEqual([]);

    world.project.setStock("cx43", "fsn1", Infinity);
    world.nodes.neverJoin(undefined);
    await world.until(isDone, 2 * HOUR);
  });

  it.each([
    [/disruption budget default\/web allows 0/, (world) => setBudget(world, 0), {}],
    [/flags cx43 as unavailable/, ({ project }) => project.setStockFlag("cx43", "fsn1", false), {}],
    [/deleting it first would not make room/, () => {}, { limits: { maxNodesTotal: 5 } }],
  ])("at a ceiling it asks for a spare slot: %s", async (reason, prepare, more) => {
    const { world, seen, change } = await rolloutWorld(AT_CEILING);
    await prepare(world);
    change(NEW, more);
    await world.pass(MINUTE);
    expect(world.events("RecyclingWaits")[0]).toMatch(
      /needs one spare slot \(limits.maxNodesTotal/,
    );
    expect([details(world), seen.mostCordoned]).toEqual([expect.stringMatching(reason), 0]);

    change(NEW, { limits: { maxNodesTotal: 7 } });
    await world.until(() => seen.mostServers === 4, 30 * SECOND);
  });

  it("never takes three healthy nodes below three, and says so", async () => {
    const options = { staticNodes: 0, settings: { max: 3 } };
    const { world, seen, change, isDone } = await rolloutWorld(options);
    change();
    await world.pass(20 * MINUTE);
    expect([details(world), seen.mostCordoned]).toEqual([
      expect.stringMatching(/fewer than three/),
      0,
    ]);
    change(NEW, { pools: [pool({ max: 4 })] });
    await world.until(isDone);
  });

  it("still replaces the nodes of a cluster that never had three", async () => {
    const { world, change, isDone, versions } = await rolloutWorld({ size: 2, staticNodes: 0 });
    change();
    await world.until(isDone);
    expect(versions()).toEqual([NEW, NEW]);
  });

  it("lets the last node of a location with a volume go only after its replacement", async () => {
    const { world, names, seen, change } = await rolloutWorld({ size: 1, settings: { max: 1 } });
    await create(world.api, attachmentTo(names[0]));
    change();
    await world.pass(5 * MINUTE);
    expect(details(world)).toMatch(/last node in fsn1 and holds a volume/);

    change(NEW, { pools: [pool({ location: "nbg1", max: 2, fallbacks: [{ location: "fsn1" }] })] });
    await world.until(() => seen.mostServers === 2);
    expect(world.servers()[1].location).toBe("fsn1");
  });
});

it("takes the not Ready first, then those without a volume, then the newest", async () => {
  const { world, names, change } = await rolloutWorld({ size: 4 });
  await create(world.api, attachmentTo(names[3]));
  await world.nodes.goNotReady(names[0]);
  change(NEW, { recycle: { enabled: false } });
  await world.pass(MINUTE);
  expect(world.rollout().nodes.map(({ name }) => name)).toEqual([0, 2, 1, 3].map((i) => names[i]));
});

describe.each([
  ["with room", {}],
  ["at a ceiling", AT_CEILING],
])("a kill after any write of a rollout %s", (_, options) => {
  it("ends in the same state", async () => {
    for (let fatalWrite = 1; ; fatalWrite++) {
      const { world, seen, change, isDone, versions, leftovers } = await rolloutWorld({
        ...options,
        size: 2,
        document: options.document && { limits: { maxNodesTotal: 5 } },
        ccm: "talos",
      });
      let writes = 0;
      const count = () => ++writes === fatalWrite && world.process.kill();
      world.project.onServer(count);
      world.api.onWrite(
        ({ resource }) => resource !== "leases" && resource !== "events" && count(),
      );
      change();
      await world.until(() => writes >= fatalWrite || isDone());
      if (writes < fatalWrite) return expect(fatalWrite).toBeGreaterThan(20);
      await world.start();
      await world.until(isDone);
      await world.pass(30 * SECOND);

      const end = { versions: versions(), nodes: world.poolNodes().length, leftovers: leftovers() };
      expect(end, `write ${fatalWrite}`).toEqual({ versions: [NEW, NEW], nodes: 2, leftovers: [] });
      expect(seen.mostServers).toBeLessThanOrEqual(options.document ? 2 : 3);
      expect(seen.fewestPods).toBeGreaterThanOrEqual(1);
    }
  });
});
