import { expect, it } from "vitest";
import { describeChanges } from "../../src/cli/run/plan-changes.js";
import { autoscalerFlags } from "../../src/config/autoscaler-flags.js";
import { snapshotOf, takeReadings } from "../../src/fleet/readings.js";
import { createCluster } from "../../src/kubernetes/client.js";
import { listWorkloads } from "../../src/kubernetes/workloads.js";
import { changesOf } from "../../src/plan/changes.js";
import { silentLog as log } from "../../src/runtime/log.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { statusIn } from "../monitoring/scene.js";
import { create, deployment, pod } from "../support/cluster.js";
import { configOf, writeConfig } from "../support/config.js";
import { clientFor } from "../support/hetzner.js";
import { operatorOf } from "../support/operator.js";
import { runCommand } from "../support/processes.js";
import { pool, startWorld } from "../support/world.js";

const documentWith = ({ workers = {}, ...rest } = {}) => ({
  scaleDownUnneededTime: "5m",
  pools: [pool({ labels: { team: "a" }, ...workers })],
  ...rest,
});

/** Two nodes, with a pod each. */
async function runningWorld() {
  const world = await startWorld(documentWith());
  await world.grow("workers", 2);
  await create(world.api, deployment("web", { replicas: 2, cpu: "5" }));
  await world.pass(MINUTE);
  return world;
}

async function changesIn({ clock, api, project, config }, document) {
  const cluster = createCluster(api, { clock, log, namespace: "kube-system" });
  const reading = takeReadings(configOf(document), {
    hetzner: clientFor(project, clock),
    cluster,
    clock,
  });
  const words = autoscalerFlags(config);
  return changesOf({
    snapshot: snapshotOf(await clock.run(reading)),
    ...(await listWorkloads(api, cluster)),
    apiServerVersion: await cluster.version(),
    withVolumes: new Set(),
    paused: false,
    controllers: [{ kind: "cluster-autoscaler", cloudProvider: "externalgrpc", words }],
  });
}

it.each([
  [{}, /^No node would be .*\n\nThe run rate stays at 32.98 EUR .*\n.* does not restart.$/],
  [
    { talos: { kubernetesVersion: "v1.35.2" } },
    /^2 nodes would be replaced, evicting 2 pods:\n.*: Kubernetes v1.34.3 is to become v1.35.2\n/,
  ],
  [
    { serverType: "cx53" },
    /no longer lists cx43 in fsn1[^]*32.98 to 59.98 EUR a month \(\+27.00\)/,
  ],
  [{ max: 1 }, /^1 node would be drained and deleted, evicting 1 pod:\n.*is now 1[^]*\(-16.49\)/],
  [
    { min: 3, spare: { pods: 2, cpu: 5, memory: "1Gi" } },
    /^Adding 2 to workers to keep spare room for 2 pods/,
  ],
  [{ serverType: undefined, serverTypes: ["cx*"] }, /^No node would be/],
  [{ serverType: undefined, serverTypes: ["cpx*"] }, /^2 nodes would be replaced/],
  [{ min: 3 }, /^Adding 1 to workers to keep its min of 3/],
  [
    { labels: { team: "b" }, taints: [{ key: "ml", effect: "NoSchedule" }] },
    /^2 nodes would be relabelled in place:\n.*: -team=a \+team=b \+ml:NoSchedule\n/,
  ],
])("foretells what the provider then does for %j", async (workers, text) => {
  const world = await runningWorld();
  const before = world.poolNodes();
  const changes = await changesIn(world, documentWith({ workers }));
  expect(describeChanges(changes)).toMatch(text);

  world.edit(documentWith({ workers }));
  await world.pass(HOUR / 2);
  const now = ({ name }) => world.poolNodes().find((it) => it.name === name);
  const namesOf = (all) => new Set(all.map((it) => it.node ?? it.name));
  expect(namesOf(before.filter((it) => !now(it)))).toEqual(
    namesOf([...changes.replaced, ...changes.drained]),
  );
  expect(namesOf(before.filter((it) => now(it)?.labels.team === "b"))).toEqual(
    namesOf(changes.relabelled),
  );
  expect(statusIn(world).cost.monthly).toBe(changes.monthly.after);
});

it.each([
  [{ scaleDownUnneededTime: "20m" }, /restarts, .*\n  --scale-down-unneeded-time: 5m to 20m$/, 0],
  [{ scaleDownUnneededTime: undefined }, /--scale-down-unneeded-time: 5m to unset$/, 0],
  [
    { workers: { talos: { kubernetesVersion: "v1.99.0" } } },
    /It waits: kubelet v1.99.0 would be newer/,
    0,
  ],
  [
    { workers: { serverType: "cx34" } },
    /Problem: Pool workers could buy no server: .* nearest is/,
    1,
  ],
  [
    { workers: { talos: { kubernetesVersion: "v1.35.2" }, recycle: { strategy: "rebuild" } } },
    /^2 nodes would be rebuilt/,
    0,
  ],
  [{ cluster: "renamed" }, /Problem: .* 2 servers would be in no pool/, 1],
])("warns of what follows from %j", async (change, text, problems) => {
  const changes = await changesIn(await runningWorld(), documentWith(change));
  expect(describeChanges(changes)).toMatch(text);
  expect(changes.problems).toHaveLength(problems);
});

it("is a command that reads the project and the cluster, and writes to neither", async () => {
  const world = await runningWorld();
  const operator = await operatorOf(world);
  const document = documentWith({ workers: { min: 3, serverType: "cx53", labels: { team: "b" } } });
  const args = ["plan", "--changes", `--config=${writeConfig(document)}`];
  const writes = [];
  world.process.kill();
  world.api.onWrite((write) => writes.push(write.resource));
  world.project.forgetRequests();
  const { status, stdout } = await operator.start(args).exited;
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/^2 nodes would be replaced[^]*\+56.99/),
  ]);
  expect([
    writes,
    world.project.requests().filter(({ route }) => !route.startsWith("GET")),
  ]).toEqual([[], []]);
  expect(await runCommand(args)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("HCLOUD_TOKEN"),
  });
});

it("names a pod that would keep its node from being replaced", async () => {
  const world = await runningWorld();
  await create(world.api, pod("bare", { spec: { nodeName: world.poolNodes()[0].name } }));
  const { replaced } = await changesIn(world, documentWith({ workers: { location: "nbg1" } }));
  expect(replaced.flatMap(({ waits }) => waits ?? [])).toEqual([
    expect.stringContaining("default/bare has no controller"),
  ]);
});
