import { describe, expect, it } from "vitest";
import { takeReadings } from "../../src/fleet/readings.js";
import { KubeError } from "../../src/kubernetes/api.js";
import { adoptionsOf, relabel } from "../../src/operations/adoption.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { workerConfig } from "../support/config.js";
import { clientFor } from "../support/hetzner.js";
import { createWorld, pool, startWorld } from "../support/world.js";

/** Counts the provider's writes of the label `team`, and passes each through `before`. */
function watchTeam({ process: { kube } }, before = () => {}) {
  const request = kube.request.bind(kube);
  const seen = { writes: 0 };
  kube.request = async (method, path, body) => {
    if (body?.metadata?.labels?.team) {
      seen.writes++;
      before();
    }
    return request(method, path, body);
  };
  return seen;
}

describe("a write that does not hold", () => {
  it("is slowed and reported if it is refused, and holds up no other pool", async () => {
    const configOf = (team, tier) => ({
      pools: [pool({ max: 25, labels: { team } }), pool({ name: "other", labels: { tier } })],
    });
    const world = await startWorld(configOf("a", "a"));
    await world.grow("workers", 25);
    await world.grow("other", 1);
    let denied = true;
    const seen = watchTeam(world, () => {
      if (denied) throw new KubeError(403, "the webhook denied it");
    });
    world.edit(configOf("b", "b"));
    await world.until(() => world.poolNodes("other")[0].labels.tier === "b", 2 * SECOND);
    await world.pass(10 * MINUTE);
    expect(seen.writes / 25).toBeLessThan(25);
    expect(world.events("PlacementFailing")).toEqual([expect.stringMatching(/webhook denied it$/)]);

    denied = false;
    await world.pass(MINUTE + 5 * SECOND);
    expect(world.poolNodes("workers").filter(({ labels }) => labels.team !== "b")).toEqual([]);
  });

  it("is slowed and reported if something keeps undoing it", async () => {
    const world = await startWorld({ pools: [pool({ labels: { team: "ml" } })] });
    await world.grow("workers", 1);
    const seen = watchTeam(world);
    for (let second = 0; second < 600; second++) {
      await world.cluster.changeNode(world.poolNodes()[0], { labels: { team: "theirs" } });
      await world.pass(SECOND);
    }
    expect(seen.writes).toBeLessThan(25);
    expect(world.events("PlacementFailing")).toEqual([expect.stringMatching(/changing them back/)]);
  });
});

it("takes a label over from Talos on an adopted node", async () => {
  const userData = workerConfig({ machine: { nodeLabels: { team: "ml" } } });
  const world = await createWorld({ pools: [pool()] }, { files: { "worker.yaml": userData } });
  const labels = { "hcloud/node-group": "workers" };
  const imageId = world.project.snapshots()[0].id;
  world.project.addServer({ name: "workers-1a", serverType: "cx43", imageId, labels, userData });
  await world.pass(MINUTE);
  const { config, clock } = world;
  const hetzner = clientFor(world.project, clock);
  const readings = await takeReadings(config, { hetzner, cluster: world.cluster, clock });
  for (const handover of adoptionsOf(readings, { unlisted: false }))
    await relabel(hetzner, handover);
  await world.start();

  const seen = watchTeam(world);
  world.edit({ pools: [pool({ labels: { team: "web" } })] });
  await world.pass(5 * MINUTE);
  expect([world.node("workers-1a").labels.team, seen.writes]).toEqual(["web", 1]);
});

it("removes again what a Node that registers anew has from its old user data", async () => {
  const tags = [{ name: "hipaa", compliance: true }];
  const world = await startWorld({
    pools: [pool({ labels: { team: "ml" }, placement: { tags } })],
  });
  await world.grow("workers", 1);
  world.edit({ pools: [pool({ placement: { tags: [] } })] });
  await world.pass(HOUR);
  // For a while it sees none of its servers, and must not take them to be gone.
  world.useOtherProject();
  await world.crashAndRestart();
  await world.pass(MINUTE);
  world.tokenOf = world.project;
  await world.pass(MINUTE);
  const [{ name }] = world.poolNodes();
  await world.api.request("DELETE", `/api/v1/nodes/${name}`);
  await world.nodes.recover(name);
  await world.pass(MINUTE);
  const { labels, taints } = world.node(name);
  expect([Object.keys(labels).filter((key) => /team|hipaa/.test(key)), taints]).toEqual([[], []]);
});

it("removes a tag that a server booted with, also when the ConfigMap has been lost", async () => {
  const tags = [{ name: "hipaa", compliance: true }];
  const world = await startWorld({ pools: [pool({ placement: { tags } })] });
  world.provider.increaseSize("workers", 1);
  await world.pass(SECOND);
  world.process.kill();
  await world.api.request("DELETE", "/api/v1/namespaces/kube-system/configmaps/hetzner-autoscaler");
  world.edit({ pools: [pool({ placement: { tags: [] } })] });
  await world.start();
  await world.pass(MINUTE);
  const [{ labels, taints }] = world.poolNodes();
  expect([labels["tag.geass.dev/hipaa"], taints]).toEqual([undefined, []]);
});
