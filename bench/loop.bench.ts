import { expect, it } from "vitest";
import { median, ms, report, timed } from "./support/figures.js";
import { startLargeStage } from "./support/large-stage.js";
import { loopOver, startIdleServer } from "./support/loop.js";
import { cpuMs } from "./support/usage.js";

it("a loop against the floor", async () => {
  const { stage, ...ours } = await provider(1000);
  const { child, address } = await startIdleServer();
  const idle = { child, loop: loopOver(stage, address), placed: 0 };

  await inTurns([ours, idle], 6);
  const [our, floor] = await inTurns([ours, idle], 15);
  const ratio = our.ms / floor.ms;
  const cpu = `${(our.cpuMs / floor.cpuMs).toFixed(2)}× the CPU time`;
  report({
    measure: "a CA loop over 1,000 nodes, against a server that does no work",
    target: "≤ 1.2×",
    result: `${ratio.toFixed(2)}× (${ms(our.ms)} against ${ms(floor.ms)}); ${cpu}`,
    held: ratio <= 1.2,
  });
});

it("a loop at three sizes", async () => {
  const sizes = [100, 1000, 5000];
  const providers = [];
  for (const size of sizes) {
    providers.push(await provider(size));
    await inTurns(providers.slice(-1), Math.ceil(3000 / size));
  }
  const loops = await inTurns(providers, 5);
  const perNode = loops.map((loop, at) => loop.ms / sizes[at]);
  report({
    measure: "a CA loop over 100, 1,000 and 5,000 nodes",
    target: "linear: per node ≤ 1.2× the size before",
    result: `${loops.map((loop) => ms(loop.ms)).join(", ")} (${perNode.map((it) => Math.round(it * 1000)).join(", ")} µs a node)`,
    held: perNode[1] <= 1.2 * perNode[0] && perNode[2] <= 1.2 * perNode[1],
  });
});

async function provider(nodeCount) {
  const stage = await startLargeStage(nodeCount);
  const { child, addresses } = await stage.serve();
  return { stage, child, loop: loopOver(stage, addresses.provider), placed: nodeCount };
}

/** Taking turns gives each the same share of whatever else the machine is doing. */
async function inTurns(servers, rounds) {
  const cpuBefore = servers.map(({ child }) => cpuMs(child));
  const times = servers.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, { loop, placed }] of servers.entries()) {
      times[at].push(await timed(async () => expect(await loop()).toBe(placed)));
    }
  }
  return servers.map(({ child }, at) => ({
    ms: median(times[at]),
    cpuMs: cpuMs(child) - cpuBefore[at],
  }));
}
