import { expect, it } from "vitest";
import { MINUTE } from "../../src/units/duration.js";
import { serve, statusIn } from "../monitoring/scene.js";
import { create, deployment } from "../support/cluster.js";
import { writeConfig } from "../support/config.js";
import { operatorOf } from "../support/operator.js";
import { pool, startWorld } from "../support/world.js";

const batch = pool({
  name: "batch",
  serverType: "cx53",
  taints: [{ key: "batch", effect: "NoSchedule" }],
});
const DOCUMENT = { pools: [pool({ max: 1 }), batch] };

it("explains Pending pods and a node in words, and exits 1 while a pod has no place", async () => {
  const world = await startWorld(DOCUMENT);
  await world.grow("workers", 1);
  await create(world.api, deployment("web", { replicas: 3, cpu: "5" }));
  await world.pass(MINUTE);
  world.provider.refresh();
  const { run } = await operatorOf(world);
  const flags = [
    `--config=${writeConfig(DOCUMENT)}`,
    `--url=${await serve(() => statusIn(world))}`,
  ];
  const [{ name }] = world.poolNodes();
  const [pods, node, missing] = await Promise.all(
    [[], [name], ["nobody"]].map((it) => run(["explain", ...it, ...flags])),
  );

  expect(pods.status).toBe(1);
  expect(pods.stdout).toMatch(
    /^default\/web-\S+, default\/web-\S+: No pool can take it.\n +workers +ceiling +its max is 1.*\n +batch +taint /,
  );
  expect([node.status, node.stdout]).toEqual([
    0,
    expect.stringMatching(/stays .*\n  Its pods request 63% of it/),
  ]);
  expect([missing.status, missing.stderr]).toEqual([
    1,
    "the cluster has no node or pod named nobody\n",
  ]);
});
