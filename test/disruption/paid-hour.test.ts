import { describe, expect, it } from "vitest";
import { timingOf } from "../../src/disruption/savings/money.js";
import { findMoves } from "../../src/disruption/savings/search.js";
import { isHeld } from "../../src/nodes/change.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { finish } from "../../src/units/steps.js";
import { deployment, scale } from "../support/cluster.js";
import { ANY_TYPE, fleetOf, web } from "./saving-fleet.js";

describe("the paid hour", () => {
  const paid = { savings: { paidHours: true, after: "10m" } };
  const minutesLived = async (world) => {
    const [{ createdAt }] = world.servers();
    await world.until(() => world.servers().length === 0, 4 * HOUR);
    return Math.floor((world.clock.now() - createdAt) / MINUTE);
  };

  it.each([
    [{}, 57],
    [{ scaleDownUnneededTime: "90m" }, 117],
  ])("is used to its end by an idle node, with %j", async (settings, minutes) => {
    const { world } = await fleetOf(["cx43"], [], { ...paid, settings });
    expect(world.provider.group("workers").scaleDown.unneededMs).toBeGreaterThan(minutes * MINUTE);
    expect(await minutesLived(world)).toBe(minutes);
  });

  it.each([
    ["a large saving is made in the first", ["cpx42"], 3, 51],
    // It gives away 9 minutes of 0.0528 an hour to save 0.0047, which takes 100 minutes to earn.
    ["a small one stands until it is worth the rest of one", ["cx43", "cx43"], 5, 111],
  ])("%s", async (_, types, cpu, minutes) => {
    const { world, seen } = await fleetOf(types, [web(2, String(cpu))], {
      savings: { ...paid.savings, keepReplicasApart: false },
      settings: {
        ...(types.length > 1 && { serverType: "cx53", fallbacks: [{ serverType: "cx43" }] }),
      },
    });
    const [{ createdAt }] = world.servers();
    await world.until(() => seen.bought.length > 0, 4 * HOUR);
    expect(Math.floor((world.clock.now() - createdAt) / MINUTE)).toBe(minutes);
  });

  it.each([
    [4, 56],
    [32, 116],
  ])("a drain of %i pods begins after %i minutes", async (count, minutes) => {
    const { world, seen } = await fleetOf(["cx43", "cx43"], [web(2 * count, "100m")], {
      savings: { ...paid.savings, keepReplicasApart: false },
    });
    const [{ createdAt }] = world.servers();
    await world.until(() => seen.evicted.length > 0, 4 * HOUR);
    expect(Math.floor((world.clock.now() - createdAt) / MINUTE)).toBe(minutes);
  });

  it.each([
    ["the 1st", "2026-12-01", 24 * 60],
    // Such a server would not reach its cap anyway.
    ["the 10th", "2026-12-10", 20],
  ])("a smaller server waits to replace one that has run since %s", async (_, day, minutes) => {
    const { world } = await fleetOf(["cx53"], [web(2, "3")], {
      settings: ANY_TYPE,
      savings: { ...paid.savings, after: "1h" },
      startAt: Date.parse(day),
    });
    const snapshot = { ...world.fleet.snapshot(), at: world.clock.now() + 3 * 24 * HOUR };
    const [move] = finish(findMoves(snapshot, await world.fleet.context.workloads.read()));
    const { paysAt } = timingOf(move, { now: snapshot.at, since: snapshot.at });
    expect((paysAt - snapshot.at) / MINUTE).toBeCloseTo(minutes, 0);
  });

  it("gives way to a window that would close first", async () => {
    const recycle = { windows: [{ schedule: "15 * * * *", duration: "10m" }] };
    const { world, types } = await fleetOf(["cpx42"], [web(2, "3")], {
      ...paid,
      document: { recycle },
    });
    await world.pass(20 * MINUTE);
    expect(types()).toEqual(["cx43"]);
  });

  it.each([
    [2, false],
    [27, true],
  ])("after %i days of a month, keeps the cluster-autoscaler away: %s", async (days, held) => {
    const { world } = await fleetOf(["cx43"], [], paid);
    const snapshot = { ...world.fleet.snapshot(), at: world.clock.now() + days * 24 * HOUR };
    expect(isHeld(snapshot, snapshot.members[0])).toBe(held);
  });

  it("keeps the idle node open to a pod that comes", async () => {
    const { world, seen } = await fleetOf(["cx43"], [web(0, "1")], paid);
    await world.pass(50 * MINUTE);
    await scale(world.api, "web", 1);
    await world.pass(15 * MINUTE);
    expect([world.servers().length, seen]).toEqual([1, { bought: [], evicted: [], pendingMs: 0 }]);
  });
});

describe("of servers whose hours end at different times", () => {
  const savings = {
    paidHours: true,
    after: "10m",
    keepReplicasApart: false,
    evictSingleReplicas: true,
  };
  /** Minutes from the start of savings until the first server has gone, and which that was. */
  async function firstToGo(types, objects, apartMs, settings = {}) {
    const { world, names } = await fleetOf(types, objects, { savings, apartMs, settings });
    const startedAt = world.clock.now();
    await world.until(() => world.servers().length < types.length, 4 * HOUR);
    const index = names.findIndex((name) => !world.servers().some((it) => it.name === name));
    return { index, minutes: Math.floor((world.clock.now() - startedAt) / MINUTE) };
  }

  it("the next goes, although another is emptier", async () => {
    // The first has the large pod. Its hour ends in 18 minutes, and the second's in 39.
    const objects = [deployment("large", { cpu: "4" }), web(2, "3")];
    expect(await firstToGo(["cx43", "cx43", "cx43"], objects, 20 * MINUTE)).toEqual({
      index: 0,
      minutes: 14,
    });
  });

  it("one goes in the end, although each is too full to ripen before its hour ends", async () => {
    const types = Array(4).fill("cx43");
    const { minutes } = await firstToGo(types, [web(92, "250m")], 14 * MINUTE);
    // After six times `after`, the next whose hour ends.
    expect(minutes).toBe(71);
  });

  it("one goes in the end, although it has to be unneeded for longer than an hour", async () => {
    const settings = { scaleDownUnneededTime: "90m" };
    const { minutes } = await firstToGo(["cx43", "cx43"], [web(4, "1")], 30 * MINUTE, settings);
    expect(minutes).toBe(115);
  });

  it("two are merged in the end, although that takes hours to pay", async () => {
    const settings = { serverType: "cx53", fallbacks: [{ serverType: "cx43" }] };
    const types = Array(3).fill("cx43");
    const { minutes } = await firstToGo(types, [web(3, "7")], 20 * MINUTE, settings);
    expect(minutes).toBe(217);
  });

  it("a replacement that stands for hours keeps its nodes until it is made", async () => {
    const { world, seen, steered } = await fleetOf(Array(3).fill("cx33"), [web(9, "1")], {
      savings,
      apartMs: 20 * MINUTE,
      settings: ANY_TYPE,
    });
    await world.pass(2 * HOUR);
    const choices = new Set();
    await world.until(() => choices.add(steered().join()) && seen.bought.length > 0, 6 * HOUR);
    expect([choices.size, seen.bought]).toEqual([1, ["cx43"]]);
  });
});
