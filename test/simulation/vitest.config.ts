// `npm run simulate`: the same schedules as in `npm test`, but many more, on every core.
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const { SEED, SCHEDULES = "10000", SHARDS = availableParallelism() } = process.env;
const shards = SEED ? 1 : Number(SHARDS);

export default defineConfig({
  test: {
    maxWorkers: shards,
    projects: Array.from({ length: shards }, (_, shard) => ({
      test: {
        name: `shard ${shard}`,
        include: ["test/simulation/schedules.test.ts"],
        setupFiles: ["test/support/setup.ts"],
        // Nearly all that a schedule allocates dies young.
        execArgv: ["--min-semi-space-size=64", "--max-semi-space-size=64"],
        testTimeout: 120_000,
        env: { SCHEDULES, SHARD: String(shard), SHARDS: String(shards) },
      },
    })),
  },
});
