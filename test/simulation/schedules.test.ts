import { expect, it } from "vitest";
import { runSchedule } from "./run.js";

const BATCH = 50;
const { SEED, SCHEDULES = "50", SHARD = "0", SHARDS = "1" } = process.env;
const seeds = SEED ? [Number(SEED)] : Array.from({ length: Number(SCHEDULES) }, (_, i) => i + 1);
const batches = Array.from({ length: Math.ceil(seeds.length / BATCH) }, (_, index) =>
  seeds.slice(index * BATCH, (index + 1) * BATCH),
).filter((_, index) => index % Number(SHARDS) === Number(SHARD));

for (const batch of batches) {
  it(
    `keeps every promise under seeds ${batch[0]} to ${batch.at(-1)}`,
    { timeout: 600_000 },
    async () => {
      for (const seed of batch) {
        const { problem, trace, logs } = await runSchedule(seed);
        if (SEED) console.log([...trace, ...logs.map((line) => JSON.stringify(line))].join("\n"));
        expect(problem, `replay it with: SEED=${seed} npm run simulate`).toBeUndefined();
      }
    },
  );
}

it("replays a seed exactly", async () => {
  const [first, second] = [await runSchedule(7), await runSchedule(7)];
  expect(first.logs.length).toBeGreaterThan(20);
  expect(second).toEqual(first);
});
