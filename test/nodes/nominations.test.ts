import { describe, expect, it } from "vitest";
import { JOINED_ANNOTATION } from "../../src/fleet/member.js";
import { KubeError } from "../../src/kubernetes/api.js";
import { STARTUP_TAINT } from "../../src/model/names.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { create, pod } from "../support/cluster.js";
import { pool, startWorld } from "../support/world.js";

const GROUP = "tight/cx33/fsn1";
const TIGHT = { name: "tight", serverTypes: ["cx33"], location: "fsn1", max: 3 };
/** Three nodes hold them only if each takes one large pod, and the small ones are first in the queue. */
const CPUS = [...Array(9).fill("300m"), "3", "3", "3"];

const isNomination = (path) => /\/pods\/.*\/status$/.test(path);
const waiting = (world) => world.pods().filter(({ spec }) => !spec.nodeName);
const openedAt = (world) =>
  world
    .poolNodes()
    .map(({ annotations }) => Date.parse(annotations[JOINED_ANNOTATION]))
    .toSorted((a, b) => a - b);

/** `intercept` sees the provider's requests, and may answer in the API server's place. */
async function start({ cpus = CPUS, spec = {}, pools = [TIGHT], intercept = async () => {} } = {}) {
  const world = await startWorld({ pools });
  await create(world.api, ...cpus.map((cpu, at) => pod(`pod-${at}`, { cpu, spec })));
  await world.pass(5 * SECOND);
  const { kube } = world.process;
  const request = kube.request.bind(kube);
  const nominations = [];
  kube.request = async (method, path, body) => {
    if (isNomination(path)) nominations.push(path);
    return (await intercept(path, body, world)) ?? request(method, path, body);
  };
  return { world, nominations };
}

describe("a tightly packed burst", () => {
  it("is placed whole", async () => {
    const { world } = await start();
    await world.grow(GROUP, 3);
    expect(waiting(world)).toEqual([]);
  });

  it("leaves room for a server that boots too late to be waited for", async () => {
    const { world } = await start();
    world.provider.increaseSize(GROUP, 2);
    await world.pass(20 * SECOND);
    await world.grow(GROUP, 1);
    const [, second, third] = openedAt(world);
    expect(third - second).toBeGreaterThan(10 * SECOND);
    expect(waiting(world)).toEqual([]);
  });

  it("is placed whole beside a pod that fits no node", async () => {
    const { world } = await start({ cpus: [...CPUS, "64"] });
    await world.grow(GROUP, 3);
    expect(waiting(world)).toMatchObject([{ metadata: { name: "pod-12" } }]);
  });
});

it("keeps the last node's room while pods that are nominated elsewhere may still stray", async () => {
  const { world, nominations } = await start({ cpus: ["300m", "3"] });
  const status = { nominatedNodeName: "static-1" };
  // A scheduler that lags has yet to try it.
  world.api.onWrite(({ resource, after }) => {
    if (resource === "pods" && after.metadata.name === "pod-0" && !after.spec.nodeName)
      void world.api.request("PATCH", "/api/v1/namespaces/default/pods/pod-0/status", { status });
  });
  await world.api.request("PATCH", "/api/v1/namespaces/default/pods/pod-0/status", { status });
  await world.grow(GROUP, 1);
  expect(nominations).toEqual([expect.stringContaining("pod-1")]);
});

it("makes no nomination to a single new node", async () => {
  const { world, nominations } = await start({ cpus: ["300m", "3"] });
  await world.grow(GROUP, 1);
  expect(nominations).toEqual([]);
});

it.each([
  ["the pods are all alike", { cpus: Array(9).fill("1") }, GROUP],
  ["there is not room for all", { cpus: [...CPUS, "3"] }, GROUP],
  ["the scheduler would never clear it", { spec: { preemptionPolicy: "Never" } }, GROUP],
  ["the pool has one fixed type", { pools: [pool({ serverType: "cx33" })] }, "workers"],
])("makes no nomination if %s", async (_, options, group) => {
  const { world, nominations } = await start(options);
  await world.grow(group, 3);
  expect(nominations).toEqual([]);
});

it("leaves a nomination that the scheduler has made a moment earlier", async () => {
  const status = { nominatedNodeName: "static-1" };
  const intercept = async (path, _, { api }) => {
    if (isNomination(path)) await api.request("PATCH", path, { status });
  };
  const { world, nominations } = await start({ intercept });
  const nominated = new Set();
  world.api.onWrite(({ after }) => nominated.add(after?.status?.nominatedNodeName));
  await world.grow(GROUP, 3);
  expect(nominations).not.toEqual([]);
  expect(nominated).toEqual(new Set([undefined, "static-1"]));
});

it.each([
  ["forbidden", () => Promise.reject(new KubeError(403, "forbidden")), 0, 1],
  ["refused", () => Promise.reject(new KubeError(500, "etcd is down")), 0, 0],
  ["never answered", () => new Promise(() => {}), SECOND, 0],
])("opens the nodes all the same if nominations are %s", async (_, answer, lateMs, warnings) => {
  const worlds = [];
  for (const intercept of [undefined, (path) => (isNomination(path) ? answer() : undefined)]) {
    const { world } = await start({ intercept });
    const opened = new Map();
    world.api.onWrite(({ after }) => {
      const { name, annotations = {} } = after?.metadata ?? {};
      if (JOINED_ANNOTATION in annotations && !opened.has(name))
        opened.set(name, world.clock.now());
    });
    await world.grow(GROUP, 3);
    worlds.push({ world, times: [...opened.values()] });
  }
  const [usual, { world, times }] = worlds;
  expect(Math.max(...times.map((at, turn) => at - usual.times[turn]))).toBeLessThanOrEqual(
    lateMs + 100,
  );
  expect(times).toHaveLength(3);
  expect(waiting(world)).toHaveLength(1);
  expect(world.events("CannotPlan")).toEqual(
    Array(warnings).fill(expect.stringContaining("may not patch pods/status")),
  );
});

it("withdraws the nominations to a node that fails to open, and makes no more", async () => {
  const intercept = (_, body) => {
    if (body?.spec?.taints?.every(({ key }) => key !== STARTUP_TAINT))
      throw new KubeError(403, "the webhook denied it");
  };
  const { world, nominations } = await start({ intercept });
  const nominated = () => world.pods().filter(({ status }) => status.nominatedNodeName);
  world.provider.increaseSize(GROUP, 3);
  await world.until(() => nominated().length > 0);
  await world.pass(30 * SECOND);
  expect(nominated()).toEqual([]);
  const made = nominations.length;
  await world.pass(2 * MINUTE);
  expect(nominations).toHaveLength(made);
});
