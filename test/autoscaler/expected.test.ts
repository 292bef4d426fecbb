import { expect, it } from "vitest";
import { MINUTE } from "../../src/units/duration.js";
import { create, deployment, scale } from "../support/cluster.js";
import { startModelledAutoscaler } from "../support/modelled-autoscaler.js";
import { startWorld } from "../support/world.js";

it.each([
  ["soon after the others", {}, "cx43"],
  ["long after the others", { minutes: 31 }, "cx23"],
  ["without paid hours", { savings: { enabled: true, paidHours: false } }, "cx23"],
  ["without savings", { savings: {} }, "cx23"],
  ["when that takes the last room", { limits: { maxMonthlyCost: 45 } }, "cx23"],
])("for one more pod %s, buys the right size", async (_, { minutes = 5, ...more }, bought) => {
  const world = await startWorld({
    savings: { enabled: true },
    pools: [{ name: "general", serverTypes: ["cx*"], location: "fsn1", max: 9 }],
    ...more,
  });
  startModelledAutoscaler(world);
  await create(world.api, deployment("web", { replicas: 4, cpu: "1600m" }));
  await world.pass(minutes * MINUTE);
  await scale(world.api, "web", 5);
  await world.pass(MINUTE);
  expect(world.servers().map(({ serverType }) => serverType)).toEqual(["cx43", bought]);
});
