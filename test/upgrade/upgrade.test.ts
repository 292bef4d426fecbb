import { describe, expect, it } from "vitest";
import { pauseRecycling } from "../../src/disruption/requests.js";
import { mergePatch } from "../../src/sandbox/cluster/json.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { statusIn } from "../monitoring/scene.js";
import { budget, pathOf } from "../support/cluster.js";
import * as geass from "../support/geass.js";
import { startStandInAutoscaler } from "../support/stand-in-autoscaler.js";
import { AT_REST, rolloutScene, worldOf } from "./recording.js";

const writesTo = ({ project }) =>
  project.requests().flatMap(({ route }) => (route.startsWith("GET") ? [] : route));
const billsIn = (world) =>
  Object.fromEntries(
    statusIn(world).pools.map(({ name, cost }) => [name, `${cost.billedHours} h, ${cost.billed}`]),
  );

describe("a fleet that 0.1.0 left at rest", () => {
  async function upgraded() {
    const world = await worldOf(AT_REST);
    await geass.apply(world.api, geass.project("shop", { region: "apps" }));
    const stored = { metadata: { uid: AT_REST.geassAppUid }, status: geass.refused() };
    world.api.seed("geassapps", mergePatch(geass.app("web"), stored));
    await world.start();
    return world;
  }

  it("keeps its groups, its servers and what is on their Nodes", async () => {
    const world = await upgraded();
    await world.pass(20 * MINUTE);
    const groups = world.provider.groups().map(({ id, targetSize }) => [id, targetSize]);
    expect(Object.fromEntries(groups)).toEqual(AT_REST.groups);
    expect(writesTo(world)).toEqual([]);
    expect(statusIn(world).rollout).toMatchObject({ state: "idle", remaining: 0 });
    for (const [name, { labels, taints = [] }] of Object.entries(AT_REST.nodes)) {
      expect(world.node(name)).toMatchObject({ labels, taints, cordoned: false });
    }
  });

  it("carries its bills on, those of a deleted server too", async () => {
    const world = await upgraded();
    expect(billsIn(world)).toEqual(AT_REST.billed);
    await world.pass(Date.parse(AT_REST.at) + 3 * HOUR - world.clock.now());
    expect(billsIn(world)).toEqual(AT_REST.billedThreeHoursLater);
  });

  it("loses a label and a taint that 0.1.0 set, once the config drops them", async () => {
    const world = await upgraded();
    const pools = AT_REST.config.pools.map((it) => ({ ...it, labels: {}, taints: [] }));
    world.edit({ ...AT_REST.config, pools });
    await world.pass(MINUTE);
    const [{ labels, taints }] = world.poolNodes("placed");
    expect([labels.team, taints]).toEqual([undefined, []]);
  });

  it("does not buy again for a Geass workload that has had its server", async () => {
    const world = await upgraded();
    world.provider.deleteNodes("apps", world.poolNodes("apps"));
    await world.pass(15 * MINUTE);
    expect(writesTo(world)).toEqual(["DELETE /servers/{id}"]);
  });
});

describe("a rollout that 0.1.0 left", () => {
  const [FIRST, SECOND] = Object.keys(rolloutScene("settled").servers).toReversed();

  async function upgraded(name: string) {
    const world = await worldOf(rolloutScene(name));
    const seen = { created: 0, deleted: [], most: 0, fewestPods: Infinity, podsLost: 0 };
    const placed = () => world.pods().filter(({ spec }) => spec.nodeName);
    world.project.onServer((server, change) => {
      seen.most = Math.max(seen.most, world.servers().length);
      if (change === "created") seen.created++;
      else seen.deleted.push(server.name);
      seen.podsLost += placed().filter(({ spec }) => spec.nodeName === server.name).length;
    });
    world.api.onWrite(() => (seen.fewestPods = Math.min(seen.fewestPods, placed().length)));
    await world.start();
    startStandInAutoscaler(world);
    return { world, seen };
  }

  async function expectItEnds(world, versions = ["v1.12.7", "v1.12.7"]) {
    await world.until(() => statusIn(world).rollout.state === "idle" && writesTo(world).length);
    await world.pass(5 * MINUTE);
    expect(world.servers().map(({ talosVersion }) => talosVersion)).toEqual(versions);
    expect(world.poolNodes()).toHaveLength(versions.length);
    for (const { labels, annotations, cordoned } of world.poolNodes()) {
      const keys = Object.keys({ ...labels, ...annotations });
      expect(keys.filter((key) => /recycle|scale-down|exclude-from/.test(key))).toEqual([]);
      expect(cordoned).toBe(false);
    }
    expect(world.pods().filter(({ spec }) => !spec.nodeName)).toEqual([]);
  }

  it.each([
    ["replacing, before its server", { created: 2, deleted: [FIRST, SECOND] }],
    ["replacing, with its server", { created: 1, deleted: [FIRST, SECOND] }],
    ["cordoned", { created: 1, deleted: [FIRST, SECOND] }],
    ["draining", { created: 1, deleted: [FIRST, SECOND] }],
    ["deleting", { created: 1, deleted: [FIRST, SECOND] }],
    ["deleted, but for its Node", { created: 1, deleted: [SECOND] }],
    ["draining at a ceiling", { created: 2, deleted: [FIRST, SECOND], most: 2, fewestPods: 1 }],
  ])("goes on from the step %s", async (name, expected) => {
    const { world, seen } = await upgraded(name);
    await expectItEnds(world);
    expect(seen).toEqual({ most: 3, fewestPods: 2, podsLost: 0, ...expected });
  });

  it("stays blocked, and goes on with the same replacement once the budget allows", async () => {
    const { world, seen } = await upgraded("blocked");
    await world.pass(10 * MINUTE);
    expect(statusIn(world).rollout.state).toBe("blocked");
    expect([writesTo(world), world.node(FIRST).cordoned]).toEqual([[], false]);
    await world.api.request("PATCH", pathOf(budget("web", {})), { spec: { maxUnavailable: 1 } });
    await expectItEnds(world);
    expect(seen).toMatchObject({ created: 1, most: 3, podsLost: 0 });
  });

  it.each([
    ["paused", [FIRST, SECOND], ["v1.12.7", "v1.12.7"]],
    ["requested", [SECOND], ["v1.12.6", "v1.12.6"]],
  ])("stays paused until it is resumed (%s)", async (name, deleted, versions) => {
    const { world, seen } = await upgraded(name);
    await world.pass(10 * MINUTE);
    expect([statusIn(world).rollout.state, writesTo(world)]).toEqual(["paused", []]);
    await pauseRecycling(world.cluster, false);
    await expectItEnds(world, versions);
    expect(seen).toMatchObject({ created: deleted.length, deleted, podsLost: 0 });
  });

  it("gives a shrinking pool what is left of its ten minutes", async () => {
    const { world, seen } = await upgraded("shrinking");
    await world.until(() => world.poolNodes().some(({ cordoned }) => cordoned));
    const waitedMs = world.clock.now() - Date.parse(rolloutScene("shrinking").at);
    expect(Math.round(waitedMs / MINUTE)).toBe(5);
    await expectItEnds(world, ["v1.12.6"]);
    expect(seen).toMatchObject({ created: 0, deleted: [FIRST], podsLost: 0 });
  });
});
