// Times calls from a process of its own, so that the sandbox's pauses do not count as the provider's.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { connectProvider } from "../../dist/autoscaler/grpc/client.js";

const CALL_EVERY_MS = 10;
const WARM_UP_ROUNDS = 50;

const [{ address, known, spare }] = await once(process, "message");
const client = connectProvider(address);
const reads = [
  () => client.refresh(),
  async () => assert.equal((await client.nodeGroups()).length, 10),
  async () => assert.equal((await client.nodeGroupForNode(known)).id, "pool-0"),
  async () => assert.ok((await client.targetSize("pool-0")) >= 100),
  async () => assert.ok((await client.instances("pool-0")).length >= 100),
  () => client.template("pool-0"),
  () => client.options("pool-1"),
];
const writes = [
  () => client.increaseSize("pool-1", 1),
  () => client.decreaseTargetSize("pool-1", -1),
  (node = spare.pop()) => client.deleteNodes(node.labels["hetzner-autoscaler/pool"], [node]),
];

for (let round = 0; round < WARM_UP_ROUNDS; round++) for (const read of reads) await read();
process.send("warm");
await once(process, "message");
const state = { stopped: false };
process.once("message", () => (state.stopped = true));

// At a steady rate, without waiting for answers: a stall then counts for every call that it delays.
const times = [];
while (!state.stopped) {
  for (const call of [...reads, ...writes]) {
    const start = performance.now();
    times.push(call().then(() => performance.now() - start));
    await setTimeout(CALL_EVERY_MS);
  }
}
process.send(await Promise.all(times));
