import { expect, it } from "vitest";
import { SECOND } from "../src/units/duration.js";
import { pool, startWorld } from "../test/support/world.js";
import { median, ms, report, timed } from "./support/figures.js";

const TYPES = ["cx23", "cx33", "cx43", "cx53", "cpx22", "cpx32", "cpx42"];
const [FIRST, ...FALLBACKS] = TYPES.flatMap((serverType) =>
  ["fsn1", "nbg1", "hel1"].map((location) => ({ serverType, location })),
);

it("the longest call with a min on many pools", async () => {
  const sizes = [50, 100, 200];
  await longestCallMs(sizes[0]);
  const times = [];
  for (const size of sizes) {
    const runs = [];
    for (let run = 0; run < 3; run++) runs.push(await longestCallMs(size));
    times.push(median(runs));
  }
  report({
    measure: "CA's longest call, with `min: 1` on 50, 100 and 200 pools of 20 fallbacks",
    target: "≤ 1 s, and per pool ≤ 1.5× that of 50",
    result: times.map(ms).join(", "),
    held: times[2] <= 1000 && times[2] / sizes[2] <= (1.5 * times[0]) / sizes[0],
  });
});

/** From the Refresh that buys the minimums until every node has joined. */
async function longestCallMs(count) {
  const poolsOf = (min) =>
    Array.from({ length: count }, (_, at) =>
      pool({ name: `p${at}`, ...FIRST, fallbacks: FALLBACKS, min }),
    );
  const world = await startWorld({ pools: poolsOf(0) });
  const { provider } = world;
  provider.refresh();
  world.edit({ pools: poolsOf(1) });
  const times = [];
  while (world.poolNodes().length < count) {
    await world.pass(10 * SECOND);
    times.push(await timed(() => provider.refresh()), await timed(() => provider.groups()));
  }
  expect(world.servers()).toHaveLength(count);
  return Math.max(...times);
}
