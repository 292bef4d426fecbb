import { describe, expect, it } from "vitest";
import { REQUEST_ANNOTATION } from "../../src/disruption/command.js";
import { askToRecycle, pauseRecycling } from "../../src/disruption/requests.js";
import { RECYCLE_ANNOTATION } from "../../src/fleet/member.js";
import { KubeError } from "../../src/kubernetes/api.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { attachmentTo, budget, create, pathOf, pod, scale } from "../support/cluster.js";
import { NEW, OLD, rolloutWorld } from "../support/rollout.js";

const IMPATIENT = { document: { recycle: { drainTimeout: "2m" } } };
const setBudget = (world, maxUnavailable) =>
  world.api.request("PATCH", pathOf(budget("web", {})), { spec: { maxUnavailable } });
const creates = (world) => world.project.requests("POST /servers").length;

/** From now on the API server refuses the provider these requests, as a webhook or RBAC would. */
function deny({ process: { kube } }, isDenied) {
  const request = kube.request.bind(kube);
  kube.request = (method, path, body) =>
    isDenied(`${method} ${path}`)
      ? Promise.reject(new KubeError(403, "the webhook denied it"))
      : request(method, path, body);
}

/** Acts on the next new Node in the moment that it joins, before the recycler can. */
async function whenReplacementJoins(world, act) {
  const count = world.servers().length;
  const joined = () => world.poolNodes()[count]?.annotations["hetzner-autoscaler/joined"];
  let done = false;
  world.api.onWrite(() => {
    if (done || !joined()) return;
    done = true;
    void act(world.poolNodes()[count]);
  });
  await world.until(() => done);
}

describe("a request that the API server keeps refusing", () => {
  it.each([
    [/\/eviction$/, /pod default\/web-.* may not be evicted: the webhook denied it/],
    [/^GET .*pods\?.*nodeName/, /given up after 2m: the webhook denied it/],
  ])("ends the drain at drainTimeout like any other obstacle: %s", async (denied, detail) => {
    const { world, change, cordoned } = await rolloutWorld({ size: 1, ...IMPATIENT });
    deny(world, (request) => cordoned().length > 0 && denied.test(request));
    change();
    await world.until(() => cordoned().length > 0);
    await world.until(() => cordoned().length === 0, 3 * MINUTE);
    await world.pass(SECOND);
    expect(world.events("RecyclingBlocked").at(-1)).toMatch(detail);
  });

  it("for one Node does not keep another cordoned", async () => {
    const document = { recycle: { maxUnavailable: 2 } };
    const { world, change, cordoned } = await rolloutWorld({ document, settings: { max: 5 } });
    await setBudget(world, 0);
    change();
    await world.until(() => cordoned().length === 2);
    const [{ name }] = cordoned();
    deny(world, (request) => request === `PATCH /api/v1/nodes/${name}`);
    change(OLD);
    await world.pass(MINUTE);
    expect(cordoned().map((node) => node.name)).toEqual([name]);
  });

  it("for the first Node in line does not hold up the others, and is reported", async () => {
    const { world, names, change, seen } = await rolloutWorld({ size: 2 });
    deny(world, (request) => request === `PATCH /api/v1/nodes/${names[1]}`);
    change();
    await world.pass(5 * MINUTE);
    expect(seen.deleted).toEqual([names[0]]);
    expect(world.rollout().nodes).toMatchObject([{ detail: "the webhook denied it" }]);
  });
});

it("rests ever longer from a drain that keeps timing out, and is tried at once after a pause", async () => {
  const { world, names, change, cordoned } = await rolloutWorld({ size: 1, ...IMPATIENT });
  await create(world.api, attachmentTo(names[0]));
  change();
  const rests = [];
  for (let tries = 0; tries < 4; tries++) {
    rests.push(Math.round((await world.until(() => cordoned().length > 0, HOUR)) / MINUTE));
    await world.until(() => cordoned().length === 0);
  }
  expect(rests.slice(1)).toEqual([1, 4, 10]);

  await pauseRecycling(world.cluster, true);
  await world.pass(15 * SECOND);
  await pauseRecycling(world.cluster, false);
  await world.until(() => cordoned().length > 0, 15 * SECOND);
});

it("tries a blocked drain again after an hour, since some budgets open only on a cordon", async () => {
  const { world, change, cordoned, isDone } = await rolloutWorld({ size: 1, ...IMPATIENT });
  await setBudget(world, 0);
  change();
  await world.until(() => world.rollout().state === "blocked");
  const restMs = await world.until(() => cordoned().length > 0, 2 * HOUR);
  expect(Math.round(restMs / MINUTE)).toBe(60);
  await setBudget(world, 1);
  await world.until(isDone);
});

it("finishes at a ceiling where a replica was Pending before the rollout", async () => {
  const { world, change, isDone, seen } = await rolloutWorld({ settings: { max: 3 } });
  await world.api.request("DELETE", pathOf(budget("web", {})));
  await scale(world.api, "web", 4);
  await world.pass(10 * MINUTE);
  change();
  await world.until(isDone);
  expect(seen).toMatchObject({ mostServers: 3, fewestPods: 2 });
});

describe("a replacement", () => {
  it.each([4, 5])("that dies is replaced in its turn, with min 3 and max %i", async (max) => {
    const { world, change, isDone, versions } = await rolloutWorld({ settings: { min: 3, max } });
    change();
    await whenReplacementJoins(world, ({ name }) => world.nodes.goNotReady(name));
    await world.until(isDone, HOUR);
    expect([versions(), creates(world)]).toEqual([[NEW, NEW, NEW], 7]);
  });

  it("that somebody cordons is said to be cordoned", async () => {
    const { world, change } = await rolloutWorld({ size: 1 });
    change();
    await whenReplacementJoins(world, ({ name }) =>
      world.api.request("PATCH", `/api/v1/nodes/${name}`, { spec: { unschedulable: true } }),
    );
    await world.pass(20 * MINUTE);
    expect(world.events("RecyclingBlocked")).toEqual([expect.stringMatching(/is cordoned/)]);
  });

  it("that a second change outdates is not taken away while the old node needs it", async () => {
    const options = { size: 2, document: { recycle: { maxUnavailable: 2 } } };
    const { world, change, seen, names, versions } = await rolloutWorld(options);
    await setBudget(world, 0);
    change();
    await world.until(() => world.servers().length === 3);
    change("v1.12.8");
    await world.pass(3 * MINUTE);
    await setBudget(world, 1);
    await world.pass(10 * MINUTE);
    expect([seen.deleted[0], versions()]).toEqual([names[1], ["v1.12.8", "v1.12.8"]]);
  });

  it("is not bought if the change is undone while the order waits for CA's next loop", async () => {
    const { world, change, leftovers } = await rolloutWorld({ size: 1 });
    change();
    await world.until(() => leftovers().length > 0);
    change(OLD);
    await world.pass(MINUTE);
    expect([creates(world), leftovers()]).toEqual([1, []]);
  });

  it("that was not needed after all does not serve another time", async () => {
    const { world, names, seen } = await rolloutWorld({ settings: { max: 10 } });
    await askToRecycle(world.cluster, names[0], world.clock.now());
    await world.until(() => world.servers().length === 4);
    const metadata = { annotations: { [REQUEST_ANNOTATION]: null } };
    await world.api.request("PATCH", `/api/v1/nodes/${names[0]}`, { metadata });
    await world.pass(2 * MINUTE);
    await scale(world.api, "web", 4);
    await world.crashAndRestart();

    world.project.setStock("cx43", "fsn1", 0);
    await askToRecycle(world.cluster, names[0], world.clock.now());
    await world.pass(20 * MINUTE);
    expect([seen.deleted, seen.mostCordoned]).toEqual([[], 0]);
    expect(world.rollout().nodes[0].detail).toMatch(/sold out/);
  });

  it("is announced only for a node that can have one", async () => {
    const document = { recycle: { maxUnavailable: 2 } };
    const { world, change, isDone } = await rolloutWorld({ document });
    change();
    await world.until(isDone);
    expect(world.logs.filter(({ reason }) => reason === "Recycling")).toHaveLength(3);
  });
});

it.each([
  ["a block", (world) => world.until(() => world.rollout().state === "blocked")],
  [
    "a pause",
    async (world) => {
      await pauseRecycling(world.cluster, true);
      await world.pass(MINUTE);
      await pauseRecycling(world.cluster, false);
    },
  ],
])("a cluster of two does not take its spare server for a third after %s", async (_, interrupt) => {
  const { world, change, cordoned, isDone } = await rolloutWorld({
    size: 2,
    staticNodes: 0,
    ...IMPATIENT,
  });
  await setBudget(world, 0);
  change();
  await world.until(() => cordoned().length > 0);
  await interrupt(world);
  await setBudget(world, 1);
  await world.until(isDone);
  expect(creates(world)).toBe(4);
});

it("repairs the last node of a location at its ceiling, since a dead one is no volume's home", async () => {
  const options = { size: 1, staticNodes: 4, settings: { min: 1, max: 1 } };
  const { world, names, seen } = await rolloutWorld(options);
  await scale(world.api, "web", 0);
  await world.pass(MINUTE);
  await create(world.api, attachmentTo(names[0]));
  await world.nodes.goNotReady(names[0]);
  await world.pass(25 * MINUTE);
  expect([seen.deleted, world.poolNodes().map(({ ready }) => ready)]).toEqual([names, [true]]);
});

it("begins afresh with a node whose progress cannot be read", async () => {
  const { world, names, change, isDone, versions } = await rolloutWorld({ size: 1 });
  const annotations = { [RECYCLE_ANNOTATION]: "{" };
  await world.cluster.changeNode(world.node(names[0]), { annotations });
  change();
  await world.until(isDone);
  expect(versions()).toEqual([NEW]);
});

describe("the status", () => {
  it("counts each node once, and asks for no spare slot while it only has to wait", async () => {
    const document = { recycle: { maxUnavailable: 2 } };
    const { world, change, isDone } = await rolloutWorld({ document });
    const remaining = [];
    world.api.onWrite(() => remaining.push(world.rollout().remaining));
    change();
    await world.until(isDone);
    const changes = remaining.filter((count, index) => count !== (remaining[index - 1] ?? 0));
    expect([changes, world.events("RecyclingWaits")]).toEqual([[3, 2, 1, 0], []]);
  });

  it("stays blocked through the retries of a type that is sold out", async () => {
    const { world, change, isDone } = await rolloutWorld();
    world.project.setStock("cx43", "fsn1", 0);
    change();
    await world.until(() => world.rollout().state === "blocked", 17 * MINUTE);
    const before = creates(world);
    const states = new Set();
    const stop = world.api.onWrite(() => states.add(world.rollout().state));
    await world.pass(10 * MINUTE);
    stop();
    expect([[...states], creates(world) - before]).toEqual([["blocked"], 3]);
    expect(world.events("RecyclingBlocked")[0]).toMatch(/sold out in fsn1/);

    world.project.setStock("cx43", "fsn1", Infinity);
    await world.until(isDone);
  });

  it("is blocked by a drained server that Hetzner will not delete", async () => {
    const { world, names, change, isDone } = await rolloutWorld(IMPATIENT);
    world.project.lockServer(world.servers()[2].id, 15 * MINUTE);
    change();
    await world.pass(10 * MINUTE);
    expect(world.rollout().state).toBe("blocked");
    expect(world.events("RecyclingBlocked")).toEqual([
      expect.stringMatching(new RegExp(`${names[2]}.*DeleteFailed`)),
    ]);
    await world.until(isDone, HOUR);
  });

  it("names what holds a blocked node now, once its first obstacle has gone", async () => {
    const { world, names, change } = await rolloutWorld({ size: 1, ...IMPATIENT });
    await setBudget(world, 0);
    change();
    await world.until(() => world.rollout().state === "blocked");
    await create(world.api, pod("bare", { spec: { nodeName: names[0] } }));
    await setBudget(world, 1);
    await world.pass(2 * MINUTE);
    expect(world.rollout().nodes[0].detail).toMatch(/pod default\/bare has no controller/);
  });

  it("is paused, not blocked, under recycle.enabled: false, which frees the spare server", async () => {
    const { world, change, leftovers } = await rolloutWorld({ settings: { min: 3 }, ...IMPATIENT });
    await setBudget(world, 0);
    change();
    await world.until(() => world.rollout().state === "blocked");
    change(NEW, { recycle: { enabled: false } });
    await world.pass(20 * MINUTE);
    expect([world.rollout().state, leftovers()]).toEqual(["paused", []]);
    expect(world.provider.group("workers")).toMatchObject({ minSize: 3, targetSize: 4 });
  });
});

it("deletes no server whose kubelet has just taken another name, and then failed", async () => {
  const { world, names } = await rolloutWorld({ size: 1 });
  const twin = `${names[0]}-twin`;
  await askToRecycle(world.cluster, names[0], world.clock.now());
  await world.until(() => world.node(names[0]).cordoned);
  await world.pass(2 * SECOND);
  await world.nodes.rename(names[0], twin);
  await create(world.api, pod("late", { spec: { nodeName: twin } }));
  await world.nodes.goNotReady(twin);
  await world.pass(10 * SECOND);
  expect(world.project.requests("DELETE /servers/{id}")).toEqual([]);
});
