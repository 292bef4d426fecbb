import { describe, expect, it } from "vitest";
import { SANDBOX_IMAGER } from "../../src/app/sandbox.js";
import { sleep } from "../../src/runtime/clock.js";
import { schematicIdOf, snapshotLabels } from "../../src/talos/snapshots.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { clientFor } from "../support/hetzner.js";
import { CLUSTER_UID, createWorld, pool } from "../support/world.js";

const labelsOf = (version) => snapshotLabels(version, schematicIdOf([]));

function wanting(version, { talos = {}, ...rest } = {}) {
  const pinned = { image: undefined, version, extensions: [], buildSnapshots: true, ...talos };
  return { talos: pinned, pools: [pool()], ...rest };
}

/** Serves from a snapshot of v1.12.6. Writing an image takes 5 minutes. */
async function serving(rest = {}) {
  const disk = { error: undefined };
  const imager = {
    prepare: async (order, signal) => ({
      ...(await SANDBOX_IMAGER.prepare(order, signal)),
      async writeTo() {
        await sleep(world.clock, 5 * MINUTE, signal);
        if (disk.error) throw disk.error;
      },
    }),
  };
  const world = await createWorld(wanting("v1.12.6", rest), { seedProject: false, imager });
  const old = world.project.addSnapshot({ labels: labelsOf("v1.12.6") });
  const isBuilder = ({ labels }) => "hetzner-autoscaler/builder" in labels;
  const bought = [];
  let peak = 0;
  world.project.onServer((server, change) => {
    peak = Math.max(peak, world.project.servers().length);
    if (change === "created" && isBuilder(server)) bought.push(world.clock.now());
  });
  const builders = () => [...world.project.servers(), ...world.project.sshKeys()].filter(isBuilder);
  const writing = () => world.until(() => builders()[0]?.rescue === "booted");
  await world.start();
  return { world, old, disk, bought, builders, writing, peak: () => peak };
}

describe("building snapshots while serving", () => {
  it("builds a new version, grows from the old one meanwhile, and then recycles", async () => {
    const { world, old, bought, builders, writing } = await serving();
    await world.grow("workers", 1);
    world.edit(wanting("v1.12.7"));
    await writing();
    await world.grow("workers", 1);

    expect(world.servers().map(({ image }) => image.id)).toEqual([old.id, old.id]);
    expect(world.events("SnapshotMissing")[0]).toMatch(/grows from its last good snapshot/);
    expect(world.events("SnapshotBuilding")[0]).toMatch(/Talos v1.12.7 for amd64/);
    expect(world.project.requests("DELETE /servers/{id}")).toEqual([]);

    // Without a minimum, the empty nodes would go without replacement.
    world.edit(wanting("v1.12.7", { pools: [pool({ min: 2 })] }));
    const systems = () => world.poolNodes().map(({ osImage }) => osImage);
    await world.until(() => systems().join() === "Talos (v1.12.7),Talos (v1.12.7)", HOUR);
    expect(world.events("SnapshotBuilt")).toHaveLength(1);
    expect([bought.length, builders()]).toEqual([1, []]);
    expect(world.fleet.context.recorder.conditions).toEqual([]);
  });

  it("goes on growing while Hetzner is still creating the snapshot", async () => {
    const { world, old, bought } = await serving();
    world.project.addSnapshot({ labels: labelsOf("v1.12.7"), status: "creating" });
    world.edit(wanting("v1.12.7"));
    await world.pass(5 * MINUTE);
    await world.grow("workers", 1);
    expect([world.servers()[0].image.id, bought]).toEqual([old.id, []]);
  });

  it.each([
    ["buildSnapshots is off", { talos: { buildSnapshots: false } }],
    ["the config is not enabled", { enabled: false }],
    ["the snapshot is named by id", { talos: { image: "12345" } }],
  ])("builds nothing while %s", async (_, rest) => {
    const { world, bought } = await serving();
    world.edit(wanting("v1.12.7", rest));
    await world.pass(10 * MINUTE);
    expect(bought).toEqual([]);
  });

  it("waits for a slot under serverLimit, says so, and then keeps it from the pools", async () => {
    const limited = { limits: { serverLimit: 4 } };
    const { world, bought, peak, writing } = await serving(limited);
    await world.grow("workers", 1);
    world.edit(wanting("v1.12.7", limited));
    await world.pass(10 * MINUTE);
    expect(bought).toEqual([]);
    expect(world.events("SnapshotWaiting")).toEqual([
      expect.stringMatching(/waits for a free slot: limits.serverLimit is 4, with 4 in use/),
    ]);

    world.provider.deleteNodes("workers", world.poolNodes());
    await writing();
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(/serverLimit/);
    await world.until(() => world.provider.group("workers").maxSize === 1);
    await world.pass(SECOND);
    await world.grow("workers", 1);
    expect([world.poolNodes()[0].osImage, peak()]).toEqual(["Talos (v1.12.7)", 4]);
  });

  it("does not build what someone else has made while it waited", async () => {
    const { world, bought } = await serving({ limits: { serverLimit: 4 } });
    const other = world.project.addServer();
    world.edit(wanting("v1.12.7", { limits: { serverLimit: 4 } }));
    await world.until(() => world.events("SnapshotWaiting").length > 0);
    world.project.addSnapshot({ labels: labelsOf("v1.12.7") });
    world.project.remove(other.id);
    await world.fleet.inventory.refresh(0);
    await world.pass(5 * MINUTE);
    expect(bought).toEqual([]);
  });

  it("pauses for longer after each failure, but not once the config is corrected", async () => {
    const { world, disk, bought, builders } = await serving();
    disk.error = new Error("curl: (22) 503");
    world.edit(wanting("v1.12.7"));
    await world.until(() => bought.length === 3 && builders().length === 0, 2 * HOUR);
    const gaps = [bought[1] - bought[0], bought[2] - bought[1]];
    expect(gaps.map((gap) => Math.floor(gap / (10 * MINUTE)))).toEqual([1, 2]);
    expect(world.events("SnapshotBuildFailed")[0]).toMatch(/is tried again at .*curl: \(22\) 503/);

    world.edit(wanting("v1.12.8"));
    await world.until(() => bought.length === 4, 2 * MINUTE);
  });

  it("removes what a crash left at the next start, even if nothing needs building", async () => {
    const { world, builders, writing } = await serving();
    world.edit(wanting("v1.12.7"));
    await writing();
    world.process.kill();
    world.edit(wanting("v1.12.6", { talos: { buildSnapshots: false } }));
    await world.pass(MINUTE);
    expect(builders()).toHaveLength(2);

    await world.start();
    await world.until(() => builders().length === 0, MINUTE);
    expect(world.project.servers()).toHaveLength(3);
  });

  it("counts a crash as a failed build, and replaces its unfinished snapshot", async () => {
    const { world, bought } = await serving();
    const statuses = () => world.project.snapshots().map(({ status }) => status);
    world.project.stallActions({ command: "create_image" });
    world.edit(wanting("v1.12.7"));
    await world.until(() => statuses().includes("creating"));
    await world.crashAndRestart();
    await world.until(() => statuses().join() === "available,available");
    expect(bought[1] - bought[0]).toBeGreaterThan(9 * MINUTE);
  });

  it("removes the builder when the provider is stopped", async () => {
    const { world, builders, writing } = await serving();
    world.edit(wanting("v1.12.7"));
    await writing();
    await world.clock.run(world.process.leadership.stop());
    expect(builders()).toEqual([]);
  });

  it("says so while a builder cannot be removed, and buys no second one", async () => {
    const { world, bought } = await serving();
    const labels = {
      "hetzner-autoscaler/cluster": "prod",
      "hetzner-autoscaler/cluster-uid": CLUSTER_UID,
      "hetzner-autoscaler/builder": "true",
    };
    world.project.addServer({ labels, protected: true });
    await world.fleet.inventory.refresh(0);
    world.edit(wanting("v1.12.7"));
    await world.pass(5 * MINUTE);
    expect(world.events("BuilderLeft")[0]).toMatch(/protected/);
    expect(bought).toHaveLength(1);
  });
});

describe("a build that does not bring the pool its snapshot", () => {
  it("is not begun if the selector asks for another cluster's label", async () => {
    const { world, bought } = await serving();
    world.edit(wanting("v1.12.7", { talos: { image: "hetzner-autoscaler/cluster=staging" } }));
    await world.pass(HOUR);
    expect(bought).toEqual([]);
    expect(world.events("SnapshotUnbuildable")[0]).toMatch(/No build can help pool workers/);
  });

  it("is repeated ever more rarely while something deletes the result", async () => {
    const { world, old, bought } = await serving();
    const hetzner = clientFor(world.project, world.clock);
    world.edit(wanting("v1.12.7"));
    for (let round = 0; round < 6 * 60; round++) {
      await world.pass(MINUTE);
      const built = world.project
        .snapshots()
        .filter((it) => it !== old && it.status === "available");
      for (const { id } of built) await world.clock.run(hetzner.deleteImage(id));
    }
    expect(bought.length).toBeGreaterThan(1);
    expect(bought.length).toBeLessThan(8);
  });

  it("blocks the rollout, with its error", async () => {
    const { world, disk } = await serving();
    await world.grow("workers", 1);
    disk.error = new Error("the disk is full");
    world.edit(wanting("v1.12.7"));
    await world.until(() => world.rollout().state === "blocked", HOUR);
    expect(world.rollout().nodes[0].detail).toMatch(/failed.*the disk is full/);
    world.edit(wanting("v1.12.8"));
    await world.until(() => world.rollout().state !== "blocked", 5 * SECOND);
  });
});

it("builds again for a type whose disk is too small for the snapshot", async () => {
  const world = await createWorld(wanting("v1.12.6"), { seedProject: false });
  world.project.addSnapshot({ labels: labelsOf("v1.12.6"), diskGb: 80 });
  await world.start();
  world.edit(wanting("v1.12.6", { pools: [pool({ serverType: "cx23", min: 1 })] }));
  await world.until(() => world.poolNodes().length === 1);
  expect(world.project.snapshots().map(({ diskGb }) => diskGb)).toEqual([80, 40]);
});
