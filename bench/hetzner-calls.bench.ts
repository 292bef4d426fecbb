// Counted at the sandbox, on the virtual clock.
import { expect, it } from "vitest";
import { HOUR, MINUTE } from "../src/units/duration.js";
import { startStandInAutoscaler } from "../test/support/stand-in-autoscaler.js";
import { pool, startWorld } from "../test/support/world.js";
import { report } from "./support/figures.js";

const hetzner = { network: "prod", firewalls: ["prod"], sshKeys: ["admin"] };
const project = { bootMs: 30_000, latencyMs: 80 };

it("a burst of 40", async () => {
  const world = await startWorld({ hetzner, pools: [pool({ max: 40 })] }, { project });
  await world.pass(MINUTE / 2);
  const calls = await callsDuring(world, () => world.grow("workers", 40));
  expect(world.poolNodes()).toHaveLength(40);
  report({
    measure: "Hetzner calls per server in a burst of 40",
    target: "≤ 1.3",
    result: `${(calls / 40).toFixed(2)} (${calls} calls)`,
    held: calls / 40 <= 1.3,
  });
});

it("an idle hour", async () => {
  const counts = [];
  for (const poolCount of [1, 10, 100]) {
    const size = 100 / poolCount;
    const pools = Array.from({ length: poolCount }, (_, at) =>
      pool({ name: `pool-${at}`, min: size, max: size }),
    );
    const world = await startWorld({ hetzner, pools }, { project });
    startStandInAutoscaler(world);
    await world.pass(10 * MINUTE);
    expect(world.poolNodes()).toHaveLength(100);
    counts.push(await callsDuring(world, () => world.pass(HOUR)));
    expect(world.fleet.snapshot().standstill).toBeUndefined();
  }
  report({
    measure: "Hetzner calls in an idle hour, 100 servers in 1, 10 and 100 pools",
    target: "≤ 130",
    result: counts.join(", "),
    held: Math.max(...counts) <= 130,
  });
});

async function callsDuring(world, work) {
  world.project.forgetRequests();
  await work();
  return world.project.requests().length;
}
