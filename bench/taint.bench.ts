import { expect, it } from "vitest";
import { STARTUP_TAINT, UNINITIALIZED_TAINT, ZONE_LABEL } from "../src/model/names.js";
import { hasTaint } from "../src/model/node.js";
import { hasStage, startStage } from "../test/support/stage.js";
import { pool } from "../test/support/world.js";
import { median, ms, report } from "./support/figures.js";

it.skipIf(!hasStage)("from the CCM's write to the lifted taint", async () => {
  const pools = [pool({ max: 60, placement: { region: "eu", zone: "home" } })];
  const stage = await startStage({ pools }, { bootMs: 100 });
  const { client, ready } = await stage.serve();
  await ready();
  const [writtenAt, lifted] = [new Map(), new Map()];
  stage.watchNodes((node) => {
    if (!node.name.includes("workers") || hasTaint(node, UNINITIALIZED_TAINT)) return;
    if (!writtenAt.has(node.name)) writtenAt.set(node.name, performance.now());
    if (hasTaint(node, STARTUP_TAINT) || lifted.has(node.name)) return;
    const afterMs = performance.now() - writtenAt.get(node.name);
    lifted.set(node.name, { afterMs, zone: node.labels[ZONE_LABEL] });
  });
  async function grow(count) {
    const before = lifted.size;
    await client.increaseSize("workers", count);
    await expect.poll(() => lifted.size).toBe(before + count);
    const added = [...lifted.values()].slice(before);
    expect(added.map(({ zone }) => zone)).toEqual(Array(count).fill("home"));
    return added.map(({ afterMs }) => afterMs);
  }

  const alone = [];
  for (let round = 0; round < 7; round++) alone.push(...(await grow(1)));
  const cases = { "one node": alone, "a burst of 40": await grow(40) };
  for (const [how, times] of Object.entries(cases)) {
    report({
      measure: `from the CCM's write to the lifted start-up taint, ${how}`,
      target: "≤ 1 s",
      result: `median ${ms(median(times))}, slowest ${ms(Math.max(...times))}`,
      held: Math.max(...times) <= 1000,
    });
  }
});
