// `npm run bench` runs every benchmark, and `npm run bench -- memory` only that one.
import { defineConfig } from "vitest/config";
import { TableReporter } from "./support/table.js";

/** These read no stopwatch, so they can share the machine. The others run one at a time. */
const UNTIMED = "bench/{day,hetzner-calls,memory,month,stories}.bench.ts";

/** These mostly wait, so they are played side by side. */
const CONTESTS = "bench/comparison-bill/{stories,trace}.bench.ts";

const shared = {
  setupFiles: ["test/support/setup.ts"],
  // With a large young heap, the load generator's own pauses are rare.
  execArgv: ["--expose-gc", "--max-semi-space-size=64"],
  testTimeout: 900_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 120_000, interval: 50 } },
};

const contests = { name: "contests", include: [CONTESTS], maxWorkers: 2 };
const exclude = [UNTIMED, CONTESTS];
const timed = { name: "timed", include: ["bench/**/*.bench.ts"], exclude, maxWorkers: 1 };
const untimed = { name: "untimed", include: [UNTIMED], maxWorkers: 3 };

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    reporters: ["default", new TableReporter()],
    projects: [contests, timed, untimed].map((project, at) => ({
      test: { ...shared, ...project, sequence: { groupOrder: at + 1 } },
    })),
  },
});
