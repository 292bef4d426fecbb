// A day on the virtual clock. The heap holds the sandbox too, so only its growth says anything.
import { getHeapCodeStatistics } from "node:v8";
import { expect, it } from "vitest";
import { Server } from "../src/sandbox/cluster/server.js";
import { Store } from "../src/sandbox/cluster/store.js";
import { HOUR, MINUTE } from "../src/units/duration.js";
import { MIB } from "../src/units/quantity.js";
import * as geass from "../test/support/geass.js";
import { startStandInAutoscaler } from "../test/support/stand-in-autoscaler.js";
import { createWorld } from "../test/support/world.js";
import { report } from "./support/figures.js";
import { POOLS } from "./support/large-stage.js";
import { copiesOfNodes, OVERSIZED_APP, podsOn } from "./support/population.js";

const [NODES, PODS] = [1000, 30_000];
/** By then the short memories, such as the journal's, are full. */
const WARM_AFTER_HOURS = 4;

it("memory over a day", async () => {
  const document = { geass: { enabled: true }, pools: POOLS };
  const world = await createWorld(document);
  const { api } = world;
  const nodes = await copiesOfNodes(document, NODES, world.project);
  await Promise.all(nodes.map((node) => api.request("POST", "/api/v1/nodes", node)));
  await geass.apply(api, geass.project("shop"));
  await world.start();
  const seen = showPods(world, podsOn(nodes, PODS));
  startStandInAutoscaler(world);

  const heaps = [];
  for (let hour = 1; hour <= 24; hour++) {
    const endsAt = world.clock.now() + HOUR;
    await growAndShrink(world);
    await geass.apply(api, OVERSIZED_APP, geass.refused());
    await world.pass(MINUTE);
    await api.request("DELETE", geass.geassPath(OVERSIZED_APP));
    await world.pass(endsAt - world.clock.now());
    expect(seen.pods).toBe(hour * PODS);
    expect([world.servers().length, world.poolNodes().length]).toEqual([NODES, NODES]);
    heaps.push(await liveHeapMiB(world));
  }
  const growth = heaps.at(-1) - heaps[WARM_AFTER_HOURS - 1];
  report({
    measure: "growth of the live heap over a simulated day, 1,000 nodes and 30,000 pods",
    target: "flat: ≤ 2 MiB",
    result: `${growth.toFixed(1)} MiB from hour ${WARM_AFTER_HOURS} to hour 24`,
    held: growth <= 2,
  });
});

async function growAndShrink(world) {
  const before = new Set(world.poolNodes().map(({ name }) => name));
  await world.grow("pool-0", 10);
  const added = world.poolNodes().filter(({ name }) => !before.has(name));
  expect(added).toHaveLength(10);
  world.provider.deleteNodes("pool-0", added);
}

/** From a store of their own, since the sandbox's scheduler would go through them at every write. */
function showPods({ clock, process: { kube } }, pods) {
  const server = new Server(new Store(clock), "");
  for (const pod of pods) server.store.create("pods", pod);
  const seen = { pods: 0 };
  const request = kube.request.bind(kube);
  kube.request = async (method, path, body) => {
    if (!path.startsWith("/api/v1/pods?")) return request(method, path, body);
    const page = server.answer(method, path);
    seen.pods += page.items.length;
    return page;
  };
  return seen;
}

/** Without the records that the sandbox keeps, and without compiled code, which V8 keeps adding to. */
async function liveHeapMiB({ api, project, logs }) {
  for (const { metadata } of api.objects("events")) {
    await api.request("DELETE", `/api/v1/namespaces/${metadata.namespace}/events/${metadata.name}`);
  }
  api.compact();
  project.forgetRequests();
  logs.length = 0;
  globalThis.gc();
  return (process.memoryUsage().heapUsed - getHeapCodeStatistics().code_and_metadata_size) / MIB;
}
