import { describe, expect, it, onTestFinished } from "vitest";
import { acquireLease } from "../../src/kubernetes/lease.js";
import { systemClock } from "../../src/runtime/clock.js";
import { silentLog } from "../../src/runtime/log.js";
import { MINUTE } from "../../src/units/duration.js";
import { workerConfig } from "../support/config.js";
import { operatorOf } from "../support/operator.js";
import { CLUSTER_UID, createWorld, pool } from "../support/world.js";

const TEARDOWN = ["teardown", "--cluster", "prod"];

const madeFor = (cluster, uid) => ({
  "hetzner-autoscaler/cluster": cluster,
  "hetzner-autoscaler/cluster-uid": uid,
});

/** One of everything, for this cluster, an earlier one of its name, another cluster and nobody. */
async function crowdedProject() {
  const world = await createWorld({ pools: [pool()] }, { staticNodes: 0, seedProject: false });
  const { project } = world;
  const owners = {
    now: madeFor("prod", CLUSTER_UID),
    old: madeFor("prod", "uid-0"),
    staging: madeFor("staging", CLUSTER_UID),
    nobody: { "hcloud/node-group": "workers" },
  };
  for (const [owner, labels] of Object.entries(owners)) {
    const imageId = project.addSnapshot({ description: `${owner}-snapshot`, labels }).id;
    const placementGroupId = project.addPlacementGroup(`${owner}-group`, labels).id;
    const builder = { ...labels, "hetzner-autoscaler/builder": "true" };
    project.addSshKey(`${owner}-key`, builder);
    project.addServer({ name: `${owner}-builder`, labels: builder });
    project.addServer({ name: `${owner}-server`, labels, imageId, placementGroupId });
  }
  const all = () =>
    [project.servers(), project.placementGroups(), project.sshKeys(), project.snapshots()]
      .flat()
      .map((it) => it.name || it.description);
  const gone = (before) => before.filter((name) => !all().includes(name)).sort();
  return { world, project, owners, all, gone, ...(await operatorOf(world)) };
}

const everythingOf = (owner) =>
  ["builder", "group", "key", "server", "snapshot"].map((kind) => `${owner}-${kind}`);

async function serve({ api }, namespace) {
  const stopped = new AbortController();
  onTestFinished(() => stopped.abort());
  const scope = { clock: systemClock, log: silentLog, signal: stopped.signal };
  await acquireLease(api, { ...scope, namespace, holder: "provider-0" });
}

describe("teardown", () => {
  it("shows the list, and only with --yes removes what was made for this cluster", async () => {
    const { run, all, gone, world } = await crowdedProject();
    const before = all();
    const shown = await run(TEARDOWN);
    expect(shown.stdout).toMatch(/builder +\d+ +now-builder +\S+ +delete\n/);
    expect(shown.stdout).toMatch(/old-server +uid-0 +keep: made for another cluster/);
    expect(shown.stdout).toContain("5 would be deleted. Add --yes");
    expect([shown.status, gone(before)]).toEqual([1, []]);

    const { status, stdout } = await run([...TEARDOWN, "--yes", "--output", "json"]);
    expect([status, gone(before)]).toEqual([0, everythingOf("now")]);
    expect(JSON.parse(stdout)).toMatchObject({ due: 5, changed: 5, failures: [] });
    expect(world.api.objects("leases")).toMatchObject([{ spec: { holderIdentity: "" } }]);
  });

  it("removes all of that name when the cluster is gone, even what a list hid", async () => {
    const { call, all, gone, closeCluster, project } = await crowdedProject();
    const before = all();
    closeCluster();
    project.tearPages();
    const { status, stderr } = await call([...TEARDOWN, "--yes"]);
    expect(stderr).toMatch(/^warning: no cluster was reached/);
    expect([status, gone(before)]).toEqual([0, [...everythingOf("now"), ...everythingOf("old")]]);
  });

  it("refuses while a provider holds the Lease, in whichever namespace", async () => {
    const { call, all, gone, world } = await crowdedProject();
    const before = all();
    await serve(world, "autoscaling");
    const { status, stderr } = await call([...TEARDOWN, "--yes"]);
    expect(stderr).toContain("provider-0 holds the Lease autoscaling/hetzner-autoscaler");
    expect([status, gone(before)]).toEqual([1, []]);
  });

  it("does not take a kubeconfig that it cannot read for a cluster that is gone", async () => {
    const { call, all, gone } = await crowdedProject();
    const before = all();
    const { status, stderr } = await call([...TEARDOWN, "--yes", "--kubeconfig", "no-such-file"]);
    expect(stderr).toContain("cannot read kubeconfig no-such-file");
    expect([status, gone(before)]).toEqual([1, []]);
  });

  it("removes only an earlier cluster's, with the command that the provider gives", async () => {
    const { call, all, gone, world, project, owners } = await crowdedProject();
    const imageId = project.snapshots()[0].id;
    project.addServer({ name: "rejoined", labels: owners.old, imageId, userData: workerConfig() });
    await world.start();
    await world.pass(MINUTE);
    const [, command] = /`hetzner-autoscaler (.*)`/.exec(world.events("StrayServers")[0]);
    // The world's time stands still while a command runs, so a provider in real time takes over.
    await world.clock.run(world.process.leadership.stop());
    await serve(world, "autoscaling");
    const before = all();

    const { status, stdout } = await call([...command.split(" "), "--yes"]);
    expect(stdout).toMatch(/rejoined +uid-0 +keep: it is a Node of this cluster/);
    expect([status, gone(before)]).toEqual([0, everythingOf("old").slice(0, -1)]);

    const own = await call([...TEARDOWN, "--earlier", CLUSTER_UID, "--yes"]);
    expect([own.status, own.stderr]).toEqual([1, expect.stringContaining("not an earlier one")]);
  });

  it("goes on past a protected server, and keeps a snapshot that another's server boots", async () => {
    const { call, all, gone, project, owners } = await crowdedProject();
    project.addServer({ name: "borrower", imageId: project.snapshots()[0].id });
    project.addServer({ name: "guarded", labels: owners.now, protected: true });
    const before = all();
    const { status, stdout, stderr } = await call([...TEARDOWN, "--without-cluster", "--yes"]);
    expect(stdout).toContain("keep: server borrower uses it");
    expect(stderr).toMatch(/server guarded was not deleted: .*protected/);
    const rest = [...everythingOf("now").slice(0, -1), ...everythingOf("old")];
    expect([status, gone(before)]).toEqual([1, rest]);
  });
});
