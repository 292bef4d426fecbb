import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { statusIn } from "../monitoring/scene.js";
import { create, deployment, pod, scale } from "../support/cluster.js";
import { startModelledAutoscaler } from "../support/modelled-autoscaler.js";
import { pool, startWorld } from "../support/world.js";

// A cx43 has 7950m for pods, so it holds two of these.
const SPARE = { pods: 2, cpu: 3, memory: "1Gi" };
const SETTLED = 3 * MINUTE;

async function worldWith(settings = {}, document = {}, options = {}) {
  const world = await startWorld(
    { pools: [pool({ spare: SPARE, ...settings })], ...document },
    options,
  );
  await world.pass(SETTLED);
  return world;
}

const removable = (world) => {
  const { targetSize, minSize } = world.provider.group("workers");
  return targetSize - minSize;
};
const runOn = (world, { name }, cpu) =>
  create(world.api, pod(`on-${name}`, { cpu, spec: { nodeName: name } }));

describe("spare room", () => {
  it("is bought once, lets a pod start at once, and is bought again behind it", async () => {
    const world = await worldWith({ taints: ["dedicated=ci:NoSchedule"] });
    await world.crashAndRestart();
    expect([world.servers().length, removable(world)]).toEqual([1, 0]);
    await world.pass(SETTLED);
    expect(statusIn(world).pools[0].spare).toEqual({ pods: 2, room: 2 });

    const spec = { tolerations: [{ key: "dedicated", operator: "Exists" }] };
    await create(world.api, deployment("job", { cpu: "3", spec }));
    await world.pass(SECOND);
    expect(world.pods()[0].spec.nodeName).toBe(world.servers()[0].name);
    await world.until(() => world.servers().length === 2, 20 * SECOND);
    await world.pass(SETTLED);
    expect([world.servers().length, removable(world)]).toEqual([2, 0]);
    expect(statusIn(world).purchases[0].boughtFor).toBe("spare room for 2 pods");

    await scale(world.api, "job", 0);
    await world.until(() => removable(world) === 1, 2 * MINUTE);
  });

  it("counts the free room on the nodes that the pool has anyway", async () => {
    const world = await worldWith({ min: 2 });
    for (const node of world.poolNodes()) await runOn(world, node, "4");
    await world.pass(SETTLED);
    expect(world.servers()).toHaveLength(2);
  });

  it.each([
    ["keeps a node whose pods would take it", "1500m", 0],
    ["gives up a node whose pods would not", "500m", 1],
  ])("%s", async (_, cpu, count) => {
    const world = await worldWith();
    await world.grow("workers", 1);
    for (const node of world.poolNodes()) await runOn(world, node, cpu);
    await world.pass(MINUTE);
    expect(removable(world)).toBe(count);
  });

  it("is not counted on a node that is closed", async () => {
    const world = await worldWith();
    await world.cluster.changeNode(await world.cluster.getNode(world.poolNodes()[0].name), {
      cordoned: true,
    });
    await world.pass(SETTLED);
    expect(world.servers()).toHaveLength(2);
  });

  it("comes from a fallback when the first choice is too small or sold out", async () => {
    const fallbacks = [{ serverType: "cx43" }, { serverType: "cx43", location: "nbg1" }];
    const world = await startWorld({ pools: [pool()] });
    world.project.setStock("cx43", "fsn1", 0);
    world.edit({ pools: [pool({ serverType: "cx23", fallbacks, spare: SPARE })] });
    await world.pass(SETTLED);
    expect(world.servers().map((it) => [it.serverType, it.location])).toEqual([["cx43", "nbg1"]]);
  });

  it.each([
    [{ max: 1 }, {}, /room for 2 of its 5 spare pods: its max is 1/],
    [{}, { limits: { maxCores: 8 } }, /limits.maxCores is 8/],
    [{}, { budget: { monthly: 20 } }, /budget.monthly is 20.00/],
  ])("stays within %j %j, and says so", async (settings, document, reason) => {
    const world = await worldWith({ spare: { ...SPARE, pods: 5 }, ...settings }, document);
    expect(world.servers()).toHaveLength(1);
    expect(statusIn(world).conditions).toContainEqual(
      expect.objectContaining({ reason: "SpareShort", message: expect.stringMatching(reason) }),
    );
  });

  it("buys and holds nothing for a pod that no server of the pool holds", async () => {
    const world = await worldWith({ spare: { pods: 1, cpu: 8 } });
    expect(world.events("SpareShort")).toEqual([expect.stringMatching(/none of its server types/)]);
    await world.grow("workers", 1);
    await world.pass(MINUTE);
    expect([world.servers().length, removable(world)]).toEqual([1, 1]);
  });

  it("comes to rest beside CA's scale-down, with the room kept", async () => {
    const fallbacks = [{ serverType: "cx53" }];
    const world = await worldWith({ max: 12, fallbacks }, { scaleDownUnneededTime: "1m" });
    startModelledAutoscaler(world);
    await create(world.api, deployment("small", { replicas: 30, cpu: "700m" }));
    await create(world.api, deployment("large", { replicas: 4, cpu: "3" }));
    await world.pass(5 * MINUTE);
    const most = world.servers().length;
    await scale(world.api, "small", 9);
    await scale(world.api, "large", 1);
    await world.pass(25 * MINUTE);
    const settled = world.servers().map(({ name }) => name);
    expect([most > 4, settled.length]).toEqual([true, 3]);
    await world.pass(25 * MINUTE);
    expect(world.servers().map(({ name }) => name)).toEqual(settled);
    expect(statusIn(world).pools[0].spare.room).toBe(2);
  });

  it("follows a schedule: Ready when it opens, and free to go when it closes", async () => {
    const schedules = [{ schedule: "20 12 * * *", duration: "10m", spare: SPARE }];
    const world = await worldWith({ spare: undefined, schedules });
    expect(world.servers()).toEqual([]);
    await world.pass(Date.UTC(2026, 11, 1, 12, 20) - world.clock.now());
    expect([statusIn(world).pools[0].servers.ready, removable(world)]).toEqual([1, 0]);
    await world.pass(11 * MINUTE);
    expect(removable(world)).toBe(1);
  });
});
