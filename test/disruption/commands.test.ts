import { describe, expect, it } from "vitest";
import { changeTo, progressOf } from "../../src/disruption/command.js";
import { pauseRecycling } from "../../src/disruption/requests.js";
import { SCALE_DOWN_DISABLED } from "../../src/model/names.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { create, deployment, pathOf } from "../support/cluster.js";
import { NEW, OLD, rolloutWorld } from "../support/rollout.js";
import { pool, startWorld } from "../support/world.js";

const SETTINGS = { max: 6, fallbacks: [{ serverType: "cx53" }] };

/** Three outdated nodes store a command, as a provider that died right after writing it leaves them. */
async function threeForTwo({ storedOn = 3 } = {}) {
  const rollout = await rolloutWorld({ settings: SETTINGS, ccm: "talos" });
  const { world, names, change } = rollout;
  world.process.kill();
  change();
  const replacements = [["workers/cx53/fsn1"], ["workers/cx43/fsn1"]];
  const command = { method: "outdated", why: "a test says so", nodes: names, replacements };
  const now = world.clock.now();
  const progress = { step: "replacing", since: now, began: now, keepThree: true, command };
  for (const node of names.slice(0, storedOn).map((name) => world.node(name))) {
    await world.cluster.changeNode(node, changeTo(node, progress));
  }
  const types = () => world.servers().map(({ serverType }) => serverType.name ?? serverType);
  return { ...rollout, types };
}

describe("a command of three nodes for two servers", () => {
  it("buys both in their groups, keeps them from CA, and drains the nodes one by one", async () => {
    const { world, names, seen, isDone, types, leftovers } = await threeForTwo();
    await world.start();
    await world.until(() => seen.deleted.length === 2);
    const held = world.poolNodes().filter(({ annotations }) => annotations[SCALE_DOWN_DISABLED]);
    expect(held.map(({ name }) => name)).toEqual(
      expect.arrayContaining(world.servers().map(({ name }) => name)),
    );
    await world.until(isDone);
    await world.pass(30 * SECOND);
    expect(seen).toEqual({ mostServers: 5, fewestPods: 2, mostCordoned: 1, deleted: names });
    expect([types(), leftovers()]).toEqual([["cx53", "cx43"], []]);
  });

  it("ends the same after a kill at every fourth write", async () => {
    for (let fatalWrite = 1; ; fatalWrite += 4) {
      const { world, names, seen, isDone, types, leftovers } = await threeForTwo();
      await world.start();
      let writes = 0;
      const count = () => ++writes === fatalWrite && world.process.kill();
      world.project.onServer(count);
      world.api.onWrite(
        ({ resource }) => resource !== "leases" && resource !== "events" && count(),
      );
      await world.until(() => writes >= fatalWrite || isDone());
      if (writes < fatalWrite) return expect(fatalWrite).toBeGreaterThan(20);
      await world.start();
      await world.until(isDone);
      await world.pass(30 * SECOND);
      expect([types(), leftovers(), seen], `write ${fatalWrite}`).toEqual([
        ["cx53", "cx43"],
        [],
        { mostServers: 5, fewestPods: 2, mostCordoned: 1, deleted: names },
      ]);
    }
  });

  it("is called off as a whole by a pause", async () => {
    const { world, cordoned, leftovers, versions } = await threeForTwo();
    await world.start();
    await world.until(() => world.servers().length === 5);
    await pauseRecycling(world.cluster, true);
    await world.pass(5 * MINUTE);
    expect([cordoned(), leftovers()]).toEqual([[], []]);
    expect(versions()).toEqual([OLD, OLD, OLD, NEW, NEW]);
  });

  it("is dropped, buying nothing, if it did not reach all of its nodes", async () => {
    const { world, names, isDone, types } = await threeForTwo({ storedOn: 2 });
    await world.start();
    await world.until(() => world.servers().length > 3);
    const stored = world.poolNodes().flatMap((node) => progressOf(node)?.command.nodes ?? []);
    expect(stored).toEqual([names[2]]);
    await world.until(isDone);
    expect(types()).toEqual(["cx43", "cx43", "cx43"]);
  });
});

it("reopens a node that is drained to save money, and rests, when a moved pod finds no node", async () => {
  const web = (cpu) => deployment("web", { replicas: 2, cpu });
  const savings = { enabled: true, after: "2m", paidHours: false, keepReplicasApart: false };
  const world = await startWorld({ savings, pools: [pool()] });
  await world.grow("workers", 2);
  await create(world.api, web("2"));
  const cordoned = () => world.poolNodes().filter((node) => node.cordoned);
  const pending = () => world.pods().filter(({ spec }) => !spec.nodeName);
  await world.until(() => world.events("Recycling").length > 0);
  // What no model can know: the successor of the evicted pod is larger than it was.
  await world.api.request("PATCH", pathOf(web("7")), { spec: web("7").spec });
  await world.until(() => pending().length > 0, MINUTE);
  await world.until(() => pending().length === 0, 10 * SECOND);
  await world.pass(25 * MINUTE);
  expect([world.servers().length, cordoned(), world.events("Recycling").length]).toEqual([
    2,
    [],
    1,
  ]);
  expect(world.events("RecyclingStopped")[0]).toMatch(/stays, since .* has no node to run on/);
});
