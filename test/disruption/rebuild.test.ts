import { describe, expect, it } from "vitest";
import { askToRecycle } from "../../src/disruption/requests.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { NEW, OLD, rolloutWorld } from "../support/rollout.js";
import { madeUpNode } from "../support/stand-in-autoscaler.js";
import { pool } from "../support/world.js";

const REBUILD = "POST /servers/{id}/actions/rebuild";

/** At its ceiling, with a type that cannot be bought again. */
async function rebuildWorld({ size = 2, recycle = {}, ...options } = {}) {
  const document = { recycle: { strategy: "rebuild", ...recycle } };
  const rollout = await rolloutWorld({ size, document, settings: { max: size }, ...options });
  const { project } = rollout.world;
  project.setStock("cx43", "fsn1", 0);
  project.setStockFlag("cx43", "fsn1", false);
  const forcedOut = [];
  project.onMachine(({ name }, change) => {
    const pods = rollout.world.pods().filter(({ spec }) => spec.nodeName === name);
    if (change === "stopped") forcedOut.push(...pods);
  });
  return { ...rollout, forcedOut, rebuilds: () => project.requests(REBUILD).length };
}

const rebuildLabels = (world) =>
  world.servers().flatMap(({ labels }) => labels["hetzner-autoscaler/rebuild"] ?? []);

it("reinstalls each server in turn, with new user data and a new Node", async () => {
  const { world, names, seen, change, isDone, leftovers, forcedOut } = await rebuildWorld();
  await world.cluster.changeNode(world.node(names[0]), { labels: { stale: "yes" } });
  change(NEW, { talos: { version: NEW, kubernetesVersion: "v1.34.4" } });
  await world.until(isDone);
  await world.crashAndRestart();
  await world.pass(5 * MINUTE);

  const nodes = names.map((name) => world.node(name));
  expect(nodes.map((it) => [it.kubeletVersion, it.labels.stale])).toEqual(
    Array(2).fill(["v1.34.4", undefined]),
  );
  expect(seen).toEqual({ mostServers: 2, fewestPods: 1, mostCordoned: 1, deleted: [] });
  expect([forcedOut, leftovers(), rebuildLabels(world)]).toEqual([[], [], []]);
  expect(world.events("Recycled")).toEqual(
    names
      .toReversed()
      .map((name) => `Rebuilding ${name}, because Talos ${OLD} is to become ${NEW}`),
  );
});

it("counts maxAge and joinTimeout from the rebuild", async () => {
  const { world, change, isDone } = await rebuildWorld({ size: 1, recycle: { maxAge: "1h" } });
  await world.pass(40 * MINUTE);
  const release = world.nodes.holdCcm();
  change();
  await world.pass(10 * MINUTE);
  expect(world.rollout()).toMatchObject({ state: "running", remaining: 1 });
  release();
  await world.until(isDone);
  await world.crashAndRestart();
  const afterMs = await world.until(() => world.rollout().remaining > 0, HOUR);
  expect(afterMs).toBeGreaterThan(45 * MINUTE);
  expect(world.rollout().nodes[0].why).toMatch(/older than recycle.maxAge/);
});

it("ends in the same state after a kill at any write, with one rebuild", async () => {
  for (let fatalWrite = 1; ; fatalWrite++) {
    const rollout = await rebuildWorld({ size: 1, ccm: "talos" });
    const { world, change, isDone, rebuilds, forcedOut, seen } = rollout;
    let writes = 0;
    const count = () => ++writes === fatalWrite && world.process.kill();
    world.process.kill();
    // The kill comes as a write sets out, so it lands and its answer is lost.
    world.spawn({
      hetzner: ({ method }) => method !== "GET" && count(),
      kube: (method, path) => method !== "GET" && /nodes|eviction/.test(path) && count(),
    });
    change();
    await world.until(() => writes >= fatalWrite || isDone());
    if (writes < fatalWrite) return expect(fatalWrite).toBeGreaterThan(9);
    await world.start();
    await world.until(isDone);
    await world.pass(30 * SECOND);
    const left = [forcedOut, seen.deleted, rollout.leftovers(), rebuildLabels(world)].flat();
    expect([rebuilds(), world.poolNodes().length, left], `write ${fatalWrite}`).toEqual([1, 1, []]);
  }
});

it("does not reinstall twice when the answer is lost", async () => {
  const { world, change, isDone, rebuilds } = await rebuildWorld({ size: 1 });
  world.project.loseReplies({ route: REBUILD, times: 1 });
  change();
  await world.until(isDone);
  expect(rebuilds()).toBe(1);
});

it.each(["stop_server", "rebuild_server", "start_server"])(
  "says that %s does not end",
  async (command) => {
    const { world, change } = await rebuildWorld({ size: 1 });
    world.project.stallActions({ command });
    change(NEW);
    await world.pass(12 * MINUTE);
    expect(world.events("RecyclingWaits")).toContainEqual(
      expect.stringContaining(`Hetzner has not finished ${command} within 10 minutes`),
    );
    expect(rebuildLabels(world)).toEqual([expect.stringContaining("installing")]);
  },
);

it("keeps saying what holds a rebuild up while it tries again", async () => {
  const { world, change } = await rebuildWorld({ size: 1 });
  world.project.stallActions({ command: "start_server" });
  change(NEW);
  await world.until(() => world.project.requests("POST /servers/{id}/actions/poweron")[0]);
  await world.crashAndRestart();
  const detail = () => world.rollout().nodes[0]?.detail;
  await world.until(() => detail()?.includes("held up"), HOUR);
  for (let step = 0; step < 20; step++) {
    await world.pass(10 * SECOND);
    expect(detail()).toContain("its rebuild is held up");
  }
});

it("powers nothing off under a pod that came while Hetzner held the request up", async () => {
  const { world, names, change, isDone, forcedOut } = await rebuildWorld({ size: 1 });
  const route = "POST /servers/{id}/actions/poweroff";
  world.project.failRequests({ route, status: 503, times: 1 });
  change();
  await world.until(() => rebuildLabels(world).length > 0);
  expect(world.project.requests(route)).toHaveLength(1);
  await world.cluster.changeNode(world.node(names[0]), { cordoned: false });
  await world.until(isDone);
  expect([forcedOut, world.events("Recycled").length]).toEqual([[], 2]);
});

describe("a rebuild that fails", () => {
  it.each([
    [/could not rebuild/, ({ project }) => project.failActions({ command: "rebuild_server" })],
    [/has not joined within 15m of its rebuild/, ({ nodes }) => nodes.neverJoin(() => true)],
  ])("keeps the server and stops the rollout until the config changes: %s", async (why, fault) => {
    const { world, seen, change, rebuilds, versions } = await rebuildWorld();
    fault(world);
    change();
    await world.until(() => world.rollout().state === "blocked", 20 * MINUTE);
    world.provider.deleteNodes("workers", [madeUpNode(`hcloud://${world.servers()[1].id}`)]);
    await world.crashAndRestart();
    await world.pass(20 * MINUTE);
    expect([rebuilds(), seen.deleted, world.rollout().state]).toEqual([1, [], "blocked"]);
    expect(world.events("RecyclingBlocked")[0]).toMatch(why);

    world.nodes.neverJoin(undefined);
    change("v1.12.8");
    await world.until(() => world.rollout().state === "idle");
    expect([versions(), seen.deleted]).toEqual([["v1.12.8", "v1.12.8"], []]);
  });

  it("starts the old system again if the server is protected", async () => {
    const { world, change, versions } = await rebuildWorld({ size: 1 });
    world.project.server(world.servers()[0].id).protected = true;
    change();
    await world.pass(5 * MINUTE);
    expect(world.events("RebuildFailed")).toEqual([expect.stringMatching(/protected/)]);
    expect([versions(), world.poolNodes().map(({ ready }) => ready)]).toEqual([[OLD], [true]]);
    change(OLD);
    await world.pass(MINUTE);
    expect([world.rollout().state, rebuildLabels(world)]).toEqual(["idle", []]);
  });
});

it("replaces a node that an operator has marked", async () => {
  const { world, names, seen, change, isDone, rebuilds } = await rebuildWorld({ size: 1 });
  world.project.setStock("cx43", "fsn1", Infinity);
  await askToRecycle(world.cluster, names[0], world.clock.now());
  change(NEW, { pools: [pool({ max: 2 })] });
  await world.until(isDone);
  expect([seen.deleted, rebuilds()]).toEqual([names, 0]);
});

it.each([
  ["rebuild", "POST /servers/{id}/actions/poweroff"],
  ["replace", "DELETE /servers/{id}"],
])("with %s, stops no server whose Node has opened unseen", async (strategy, route) => {
  const { world, names, change } = await rolloutWorld({
    size: 1,
    document: { recycle: { strategy } },
  });
  world.project.failRequests({ route, status: 503, times: 1 });
  change(NEW);
  await world.until(() => world.project.requests(route).length > 0);
  world.process.kube.setFault("silent");
  await world.cluster.changeNode(world.node(names[0]), { cordoned: false });
  await world.pass(5 * SECOND);
  expect(world.project.requests(route)).toHaveLength(1);
});
