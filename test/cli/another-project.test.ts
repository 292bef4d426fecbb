import { expect, it } from "vitest";
import { create, node } from "../support/cluster.js";
import { writeConfig } from "../support/config.js";
import { operatorOf } from "../support/operator.js";
import { createWorld, pool } from "../support/world.js";

it.each(["snapshot build", "teardown --yes"])(
  "%s refuses a token that cannot see the server of our Ready Node",
  async (command) => {
    const document = { talos: { version: "v1.12.6", extensions: [] }, pools: [pool()] };
    const world = await createWorld(document, { staticNodes: 0, seedProject: false });
    const labels = { "hetzner-autoscaler/cluster": "prod" };
    await create(world.api, node("ours", { labels, providerID: "hcloud://7" }));
    const { run } = await operatorOf(world);
    const { status, stderr } = await run([
      ...command.split(" "),
      "--config",
      writeConfig(document),
    ]);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/Node ours is Ready.*own project/)]);
    expect(world.project.requests().filter(({ route }) => !route.startsWith("GET"))).toEqual([]);
  },
);
