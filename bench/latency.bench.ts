import { setTimeout } from "node:timers/promises";
import { expect, it } from "vitest";
import { POOL_LABEL } from "../src/placement/names.js";
import { median, ms, percentile, report, timed } from "./support/figures.js";
import { startLargeStage } from "./support/large-stage.js";
import { loopOver } from "./support/loop.js";

const CALL_EVERY_MS = 10;

it("calls while Hetzner is slow", async () => {
  const { stage, client } = await warmProvider();
  const { project } = stage;
  project.configure({ latencyMs: 20_000 });
  await client.increaseSize("pool-0", 1);
  const answered = (route) => project.requests(route).some(({ status }) => status > 0);
  const done = () => answered("POST /servers") && answered("GET /servers/{id}");
  reportCalls("Hetzner takes 20 s to answer", await callUntil(done, stage, client));
});

it("calls while 1,000 creates are under way", async () => {
  const { stage, client } = await warmProvider();
  const { project } = stage;
  project.configure({ latencyMs: 80 });
  await client.increaseSize("pool-0", 1000);
  const made = () => project.requests("POST /servers").filter(({ status }) => status === 201);
  const done = () => made().length >= 1000;
  reportCalls("1,000 creates are under way", await callUntil(done, stage, client));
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
  await client.refresh();
  return { stage, client };
}

/** At a steady rate, without waiting for answers: a stall then counts for every call that it delays. */
async function callUntil(done, { nodes }, client) {
  const spare = nodes.filter(({ labels }) => labels[POOL_LABEL] > "pool-1");
  const calls = [
    () => client.refresh(),
    async () => expect(await client.nodeGroups()).toHaveLength(10),
    async () => expect(await client.nodeGroupForNode(nodes[0])).toHaveProperty("id", "pool-0"),
    async () => expect(await client.targetSize("pool-0")).toBeGreaterThan(100),
    async () => expect((await client.instances("pool-0")).length).toBeGreaterThan(100),
    () => client.template("pool-0"),
    () => client.options("pool-1"),
    () => client.increaseSize("pool-1", 1),
    () => client.decreaseTargetSize("pool-1", -1),
    (node = spare.pop()) => client.deleteNodes(node.labels[POOL_LABEL], [node]),
  ];
  const times: Promise<number | undefined>[] = [];
  const failures = [];
  while (!done() && failures.length === 0) {
    for (const call of calls) {
      times.push(timed(call).catch((error) => void failures.push(error)));
      await setTimeout(CALL_EVERY_MS);
    }
  }
  const all = await Promise.all(times);
  expect(failures.slice(0, 1)).toEqual([]);
  return all;
}

function reportCalls(circumstance, times) {
  const p99 = percentile(times, 0.99);
  report({
    measure: `any call while ${circumstance}`,
    target: "p99 ≤ 20 ms",
    result: `p99 ${ms(p99)} (median ${ms(median(times))}, slowest ${ms(Math.max(...times))})`,
    held: p99 <= 20,
  });
}
