import { fork } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { POOL_LABEL } from "../src/model/names.js";
import { median, ms, percentile, report, timed } from "./support/figures.js";
import { startLargeStage } from "./support/large-stage.js";
import { loopOver, startIdleServer } from "./support/loop.js";

it("calls while Hetzner is slow", async () => {
  const { stage, client, callUntil } = await warmProvider();
  const { project } = stage;
  project.configure({ latencyMs: 20_000 });
  await client.increaseSize("pool-0", 1);
  const answered = (route) => project.requests(route).some(({ status }) => status > 0);
  const done = () => answered("POST /servers") && answered("GET /servers/{id}");
  reportCalls("Hetzner takes 20 s to answer", await callUntil(done));
});

it("calls while 1,000 creates are under way", async () => {
  const { stage, client, callUntil } = await warmProvider();
  const { project } = stage;
  project.configure({ latencyMs: 80 });
  await client.increaseSize("pool-0", 1000);
  const made = () => project.requests("POST /servers").filter(({ status }) => status === 201);
  const done = () => made().length >= 1000;
  reportCalls("1,000 creates are under way", await callUntil(done));
});

it("IncreaseSize by 1,000", async () => {
  const { stage, client } = await warmProvider();
  stage.project.configure({ latencyMs: 20_000 });
  const times = [];
  for (const { name } of stage.document.pools.slice(0, 5)) {
    times.push(await timed(() => client.increaseSize(name, 1000)));
    expect(await client.instances(name)).toHaveLength(1100);
  }
  report({
    measure: "IncreaseSize by 1,000",
    target: "≤ 50 ms",
    result: ms(median(times)),
    held: median(times) <= 50,
  });
});

async function warmProvider() {
  const stage = await startLargeStage(1000);
  const { client, addresses } = await stage.serve();
  const loop = loopOver(stage, addresses.provider);
  for (let round = 0; round < 3; round++) expect(await loop()).toBe(1000);
  return { stage, client, callUntil: await startCaller(stage, addresses.provider) };
}

/** Resolves to a function that makes calls until the condition holds, and gives their times. */
async function startCaller({ nodes }, address) {
  const caller = fork(new URL("support/caller.js", import.meta.url));
  onTestFinished(() => void caller.kill());
  const failed = once(caller, "exit").then(() => [undefined]);
  async function answerTo(message) {
    caller.send(message);
    const [answer] = await Promise.race([once(caller, "message"), failed]);
    expect(answer, "a call failed").toBeDefined();
    return answer;
  }
  const spare = nodes.filter(({ labels }) => labels[POOL_LABEL] > "pool-1");
  const { address: idleAddress } = await startIdleServer();
  await answerTo({ address, idleAddress, known: nodes[0], spare });
  return async (done) => {
    caller.send("start");
    await expect.poll(done, { interval: 100 }).toBe(true);
    return answerTo("stop");
  };
}

function reportCalls(circumstance, { times, idleTimes }) {
  const [p99, floor] = [times, idleTimes].map((it) => percentile(it, 0.99));
  report({
    measure: `p99 while ${circumstance}, against a server that does no work`,
    result: `${(p99 / floor).toFixed(2)}× (${ms(p99)} against ${ms(floor)})`,
  });
  report({
    measure: `any call while ${circumstance}`,
    target: "p99 ≤ 20 ms",
    result: `p99 ${ms(p99)} (median ${ms(median(times))}, slowest ${ms(Math.max(...times))})`,
    held: p99 <= 20,
  });
}
