// Times calls from a process of its own, so that the sandbox's pauses do not count as the provider's.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { connectProvider } from "../../dist/autoscaler/grpc/client.js";

const CALL_EVERY_MS = 10;
const WARM_UP_ROUNDS = 50;

const [{ address, idleAddress, known, spare }] = await once(process, "message");
const [provider, idle] = [address, idleAddress].map((it) => connectProvider(it));
/** Each with a check of the provider's answer. */
const reads = [
  [(client) => client.refresh()],
  [(client) => client.nodeGroups(), (groups) => groups.length === 10],
  [(client) => client.nodeGroupForNode(known), ({ id }) => id === "pool-0"],
  [(client) => client.targetSize("pool-0"), (size) => size >= 100],
  [(client) => client.instances("pool-0"), (instances) => instances.length >= 100],
  [(client) => client.template("pool-0")],
  [(client) => client.options("pool-1")],
];
const writes = [
  [(client) => client.increaseSize("pool-1", 1)],
  [(client) => client.decreaseTargetSize("pool-1", -1)],
  [
    (client, node = client === idle ? known : spare.pop()) =>
      client.deleteNodes(node.labels["hetzner-autoscaler/pool"], [node]),
  ],
];

async function timed(client, [call, isRight = () => true]) {
  const start = performance.now();
  const answer = await call(client);
  assert.ok(client === idle || isRight(answer));
  return performance.now() - start;
}

for (let round = 0; round < WARM_UP_ROUNDS; round++) {
  for (const read of reads) await Promise.all([timed(provider, read), timed(idle, read)]);
}
process.send("warm");
await once(process, "message");
const state = { stopped: false };
process.once("message", () => (state.stopped = true));

// At a steady rate, without waiting for answers: a stall then counts for every call that it delays.
// The idle server gets the same calls in between, and so meets the same machine.
const ours = [];
const floor = [];
while (!state.stopped) {
  for (const call of [...reads, ...writes]) {
    ours.push(timed(provider, call));
    await setTimeout(CALL_EVERY_MS / 2);
    floor.push(timed(idle, call));
    await setTimeout(CALL_EVERY_MS / 2);
  }
}
process.send({ times: await Promise.all(ours), idleTimes: await Promise.all(floor) });
