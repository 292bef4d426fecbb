import { describe, expect, it } from "vitest";
import { leaseHolder } from "../../src/kubernetes/lease.js";
import { systemClock as clock } from "../../src/runtime/clock.js";
import { schematicIdOf, snapshotLabels } from "../../src/talos/snapshots.js";
import { writeConfig } from "../support/config.js";
import { startFactory } from "../support/imaging.js";
import { operatorOf } from "../support/operator.js";
import { createWorld, pool } from "../support/world.js";

const wanting = (version) => ({
  talos: { image: undefined, version, extensions: [] },
  pools: [pool()],
});
const configFor = (version) => ["--config", writeConfig(wanting(version))];

/** Ours of v1.12.1 to v1.12.6, with a server on the first, and two that are not ours. */
async function shelf() {
  const world = await createWorld(wanting("v1.12.6"), { staticNodes: 0, seedProject: false });
  const { project } = world;
  const add = (version, cluster) =>
    project.addSnapshot({
      labels: {
        ...snapshotLabels(version, schematicIdOf([])),
        "hetzner-autoscaler/cluster": cluster,
      },
    });
  add("v1.11.0", "staging");
  project.addSnapshot({ labels: { "ksail.io/talos-version": "v1.11.1" } });
  project.addSnapshot({ labels: { backup: "database" } });
  const ours = [1, 2, 3, 4, 5, 6].map((patch) => add(`v1.12.${patch}`, "prod"));
  project.addServer({ name: "veteran", imageId: ours[0].id });
  return { world, project, ours, ...(await operatorOf(world)) };
}

describe("snapshot", () => {
  it("lists the pools and servers that use each Talos snapshot", async () => {
    const { run } = await shelf();
    const { status, stdout } = await run(["snapshot", "list", ...configFor("v1.12.6")]);
    const lines = stdout.trim().split("\n");
    expect([status, lines.length]).toEqual([0, 9]);
    expect(lines[1]).toMatch(/v1.12.6 +37656798 +amd64 +\S+ +yes +workers +-$/);
    expect(lines[6]).toMatch(/v1.12.1 .* yes +- +veteran$/);
    expect(lines[7]).toMatch(/v1.11.1 .* no +- +-$/);
  });

  it("prunes only ours that nothing uses, keeps the last two, and needs --yes", async () => {
    const { run, project, ours } = await shelf();
    const before = project.snapshots();
    const prune = ["snapshot", "prune", ...configFor("v1.12.6")];
    const shown = await run(prune);
    expect(shown.stdout).toMatch(/v1.12.3.*\n.*v1.12.2.*\n\n2 would be deleted/);
    expect([shown.status, project.snapshots()]).toEqual([1, before]);

    expect((await run([...prune, "--yes"])).status).toBe(0);
    expect(before.filter((it) => !project.snapshots().includes(it))).toEqual(ours.slice(1, 3));
  });

  it("prunes nothing while a pool may be growing from its last good snapshot", async () => {
    const { run, project } = await shelf();
    const prune = ["snapshot", "prune", "--keep", "0", "--yes"];
    const { status, stderr } = await run([...prune, ...configFor("v1.12.7")]);
    expect(stderr).toContain("pool workers lacks its own");
    expect([status, project.snapshots().length]).toEqual([0, 9]);
  });

  it("builds under the Lease, keeps a second build out, and cleans up on Ctrl-C", async () => {
    const { start, run, project, world } = await shelf();
    const env = { TALOS_FACTORY_URL: (await startFactory()).url };
    const build = ["snapshot", "build", ...configFor("v1.12.7")];
    const holder = () => leaseHolder(world.api, { clock, namespace: "kube-system" });
    // The world's clock stands still, so the builder never boots and nothing dials its address.
    const first = start(build, env);
    await expect.poll(() => project.servers()).toHaveLength(2);
    expect(await holder()).toContain(String(first.child.pid));

    const second = await run(build, env);
    expect([second.status, second.stderr]).toEqual([1, expect.stringMatching(/holds the Lease/)]);

    first.child.kill("SIGINT");
    const { status, stderr } = await first.exited;
    expect(stderr).toMatch(/creating the builder[^]*removing the builder[^]*it was interrupted/);
    expect([status, project.servers().length, project.sshKeys()]).toEqual([1, 1, []]);
    expect(await holder()).toBeUndefined();
  });

  it("removes the builder of a killed run at the next, which has nothing to build", async () => {
    const { start, run, project } = await shelf();
    const env = { TALOS_FACTORY_URL: (await startFactory()).url };
    const killed = start(["snapshot", "build", "--without-cluster", ...configFor("v1.12.7")], env);
    await expect.poll(() => project.servers()).toHaveLength(2);
    killed.child.kill("SIGKILL");
    await killed.exited;

    const { status, stdout, stderr } = await run(["snapshot", "build", ...configFor("v1.12.6")]);
    expect(stderr).toMatch(/Removed server prod-snapshot-builder-.*\nRemoved SSH key/);
    expect([status, stdout]).toEqual([0, "Every pool has its snapshot.\n"]);
    expect([project.servers().length, project.sshKeys()]).toEqual([1, []]);
  });
});
