import { writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { configText } from "../test/support/config.js";
import * as geass from "../test/support/geass.js";
import { report } from "./support/figures.js";
import { startLargeStage } from "./support/large-stage.js";
import { loopOver } from "./support/loop.js";
import { OVERSIZED_APP, podsOn } from "./support/population.js";
import { peakResidentMiB } from "./support/usage.js";

const [NODES, PODS, ROUNDS] = [1000, 30_000, 3];

it.for(["service account", "kubeconfig"])("resident memory with a %s", async (access) => {
  const stage = await startLargeStage(NODES, { geass: { enabled: true } });
  const { store, seen } = stage;
  for (const pod of podsOn(store.all("nodes"), PODS)) store.create("pods", pod);
  store.create("geassprojects", geass.project("shop"));
  store.create("geassapps", { ...OVERSIZED_APP, status: geass.refused() });
  const { child, addresses, logs } = await stage.serve(access);
  const loop = loopOver(stage, addresses.provider);

  for (let round = 1; round <= ROUNDS; round++) {
    while (seen.pods < round * PODS) expect(await loop()).toBe(NODES);
    // An edit has the provider look at Geass's demand, and so at every pod, again.
    const pools = stage.document.pools.map((pool) => ({ ...pool, max: pool.max + round }));
    writeFileSync(stage.configFile, configText({ ...stage.document, pools }));
    child.kill("SIGHUP");
  }
  expect(logs()).toContainEqual(expect.objectContaining({ reason: "GeassNoCapacity" }));

  const peak = peakResidentMiB(child);
  report({
    measure: `resident memory at 1,000 nodes and 30,000 pods, with a ${access}`,
    result: `${Math.round(peak)} MiB at the peak`,
    target: "≤ 200 MiB",
    held: peak <= 200,
  });
});
