import fc from "fast-check";
import { expect, it, vi } from "vitest";
import { connectProvider } from "../../src/autoscaler/grpc/client.js";
import { startProviderServer } from "../../src/autoscaler/grpc/provider-server.js";
import { systemClock } from "../../src/runtime/clock.js";
import { silentLog } from "../../src/runtime/log.js";
import { MINUTE, SECOND } from "../../src/units/duration.js";
import { pool, startWorld } from "../support/world.js";

const GROUPS = ["small", "large", "large/cpx42/fsn1"];
const MONTHLY_CENTS = { cx23: 599, cx53: 2999, cpx42: 6999 };
const POOLS = [
  pool({ name: "small", serverType: "cx23", min: 1, max: 5 }),
  pool({ name: "large", serverType: "cx53", max: 5, fallbacks: [{ serverType: "cpx42" }] }),
];

const anyLimits = fc.record({
  maxNodesTotal: fc.integer({ min: 4, max: 12 }),
  maxMonthlyCost: fc.integer({ min: 30, max: 300 }),
  maxCores: fc.integer({ min: 8, max: 80 }),
  maxMemory: fc.integer({ min: 16, max: 160 }),
  maxDisk: fc.integer({ min: 200, max: 1600 }),
});
const anyCall = fc.record({
  kind: fc.constantFrom("increase", "increase", "decrease", "delete"),
  id: fc.constantFrom(...GROUPS),
  count: fc.integer({ min: 1, max: 3 }),
});
const anyRounds = fc.array(
  fc.record({
    calls: fc.array(anyCall, { minLength: 4 }),
    seconds: fc.integer({ min: 0, max: 40 }),
  }),
  { minLength: 4 },
);

async function send(client, { kind, id, count }) {
  if (kind === "increase") return client.increaseSize(id, count);
  if (kind === "decrease") return client.decreaseTargetSize(id, -count);
  const instances = (await client.instances(id)).slice(0, count);
  return client.deleteNodes(
    id,
    instances.map((it) => ({ providerID: it.id })),
  );
}

function usedIn(world) {
  const sum = (amountOf) => world.servers().reduce((total, it) => total + amountOf(it), 0);
  return {
    maxNodesTotal: world.project.servers().length,
    maxMonthlyCost: sum(({ serverType }) => MONTHLY_CENTS[serverType]) / 100,
    maxCores: sum(({ cores }) => cores),
    maxMemory: sum(({ memoryGb }) => memoryGb),
    maxDisk: sum(({ diskGb }) => diskGb),
    max: Math.max(...POOLS.map(({ name }) => world.servers(name).length)),
  };
}

it("crosses no ceiling under random calls that arrive together over gRPC", async () => {
  const refusedBy = new Set();
  const property = fc.asyncProperty(anyLimits, anyRounds, async (limits, rounds) => {
    const sizes = { maxMemory: `${limits.maxMemory}Gi`, maxDisk: `${limits.maxDisk}Gi` };
    const document = { limits: { ...limits, ...sizes }, pools: POOLS };
    const world = await startWorld(document, { project: { latencyMs: SECOND } });
    const ceilings = Object.entries({ ...limits, max: 5 });
    const crossed = [];
    world.project.onServer(() =>
      crossed.push(...ceilings.filter(([name, most]) => usedIn(world)[name] > most)),
    );
    const options = { listen: "127.0.0.1:0", log: silentLog, clock: systemClock };
    const server = await startProviderServer({ ...options, provider: () => world.provider });
    const client = connectProvider(server.address);
    for (const { calls, seconds } of rounds) {
      const refused = ({ details }) =>
        refusedBy.add(/: (?:limits\.|its )(\w+) is/.exec(details)?.[1] ?? details);
      await Promise.all([
        ...calls.map((call) => send(client, call).catch(refused)),
        world.pass(seconds * SECOND),
      ]);
    }
    await world.pass(2 * MINUTE);
    client.close();
    await server.close();
    expect(crossed).toEqual([]);
  });
  await fc.assert(property, { seed: 4, numRuns: 40 });
  expect(refusedBy).toEqual(
    new Set(["max", "maxNodesTotal", "maxMonthlyCost", "maxCores", "maxMemory", "maxDisk"]),
  );
});

it("renders each server's user data once, and none while CA waits for its answer", async () => {
  const world = await startWorld({ pools: [pool({ max: 50 })] });
  const render = vi.spyOn(world.config.pools[0].talos.machineConfig, "render");
  world.provider.increaseSize("workers", 50);
  expect(render).not.toHaveBeenCalled();
  await world.pass(MINUTE);
  expect([world.servers().length, render.mock.calls.length]).toEqual([50, 50]);
});
