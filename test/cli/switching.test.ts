// Follows docs/switching.md, with the files and commands read from the page.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { loadConfig } from "../../src/config/load.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { hasHelm, mountContainer, renderChart } from "../support/chart.js";
import { configOf, workerConfig, writeConfig } from "../support/config.js";
import { operatorOf } from "../support/operator.js";
import { createWorld, pool } from "../support/world.js";

const PAGE = readFileSync("docs/switching.md", "utf8");

function section(title: string) {
  const text = PAGE.split(/^## /m).find((it) => it.startsWith(title));
  const blocks = [...text.matchAll(/^( *)```yaml\n([^]*?)^\1```/gm)];
  return {
    files: blocks.map(([, indent, body]) => body.replaceAll(new RegExp(`^${indent}`, "gm"), "")),
    command: /^ *hetzner-autoscaler (.*)$/m.exec(text)[1].split(" "),
  };
}

/** Two servers as the in-tree provider leaves them. */
async function addInTreeServers(world, group, seed) {
  const labels = { "hcloud/node-group": group };
  const servers = ["1f", "2e"].map((suffix) =>
    world.project.addServer({ name: `${group}-${suffix}`, serverType: "cx43", labels, ...seed }),
  );
  await world.pass(MINUTE);
  return servers;
}

describe("switching", () => {
  it("goes from the in-tree provider and back with every server kept", async () => {
    const { files, command } = section("From the in-tree provider");
    const path = writeConfig({}, { "config.yaml": files[0] });
    const world = await createWorld(loadConfig({ files: [path], env: {} }).config);
    const imageId = world.project.snapshots()[0].id;
    const old = await addInTreeServers(world, "workers", { imageId, userData: workerConfig() });
    const { run } = await operatorOf(world, dirname(path));

    const shown = await run(command.filter((word) => word !== "--yes"));
    expect(shown.stdout).toMatch(/workers-1f +workers +kept\n.*\n\n2 would be adopted/);
    expect([shown.status, world.servers()]).toEqual([1, []]);
    expect(shown.stderr).not.toContain("warning");
    expect(await run(command)).toMatchObject({ status: 0 });
    await world.start();
    await world.grow("workers", 1);
    await world.pass(HOUR);
    const servers = world.servers();
    const name = expect.stringMatching(/^workers-[1-7][0-9a-f]{15}$/);
    expect(servers).toEqual([...old, expect.objectContaining({ name })]);

    await world.clock.run(world.process.leadership.stop());
    expect(await run(section("The way back").command)).toMatchObject({ status: 0 });
    const teardown = await run(section("Deleting a cluster").command);
    expect(teardown).toMatchObject({ status: 0, stdout: "Nothing is to be deleted.\n" });
    expect(servers.map(({ id }) => world.project.server(id).labels)).toEqual(
      Array(3).fill({ "hcloud/node-group": "workers" }),
    );
  });

  it("warns when new names would differ, and renames or replaces nothing when that is mended", async () => {
    const pools = [pool()];
    const world = await createWorld({ pools });
    const imageId = world.project.snapshots()[0].id;
    await addInTreeServers(world, "workers", { imageId, userData: workerConfig() });
    const { run } = await operatorOf(world);
    const { stderr } = await run(["adopt", "--config", writeConfig({ pools }), "--yes"]);
    expect(stderr).toMatch(
      /^warning: new servers of workers .* unlike workers-1f.* to "{pool}-{hex}"$/m,
    );

    await world.start();
    await world.grow("workers", 1);
    world.edit({ hetzner: { serverName: "k8s-{random}-{cluster}" }, pools });
    await world.pass(HOUR);
    await world.grow("workers", 1);
    expect(
      world
        .poolNodes()
        .map(({ name }) => name)
        .sort(),
    ).toEqual([
      expect.stringMatching(/^k8s-\w{8}-prod$/),
      expect.stringMatching(/^prod-workers-\w{8}$/),
      "workers-1f",
      "workers-2e",
    ]);
  });

  it.each([
    ["{pool}", "with {random} or {hex}"],
    ["{pool}-{rand}-{hex}", "is not a pattern"],
    ["{pool}.{hex}", "is not a pattern"],
    [`${"a".repeat(39)}-{pool}-{hex}`, "names of 64 characters"],
  ])("refuses the serverName %s", (serverName, cause) => {
    expect(() => configOf({ hetzner: { serverName }, pools: [pool()] })).toThrow(cause);
  });

  it.skipIf(!hasHelm)("goes from KSail, and then follows a version bump in its file", async () => {
    const { files, command } = section("From KSail");
    const [autoscaler, values] = files;
    const worker = workerConfig({ machine: { nodeLabels: { "ksail.io/autoscaled": "true" } } });
    const cloudInit = gzipSync(worker).toString("base64");
    const settings = { cloudInit, labels: { "ksail.io/autoscaled": "true" } };
    const nodeConfigs = { "autoscale-cx43": settings, "autoscale-cx53": settings };
    const secret = {
      "ksail.yaml": readFileSync("examples/ksail/ksail.yaml", "utf8"),
      "cluster-config": btoa(JSON.stringify({ imagesForArch: { amd64: "77" }, nodeConfigs })),
    };
    const folder = dirname(writeConfig({}, { ...secret, "autoscaler.yaml": autoscaler }));
    const chart = await renderChart({ ...parse(values), config: autoscaler });
    function configInPod(ksailFiles) {
      const secrets = { hcloud: { token: "unused" }, "ksail-files": ksailFiles };
      const { args, env } = mountContainer(chart, "provider", join(folder, "pod"), secrets);
      const paths = args.flatMap((arg) => /^--config=(.*)/.exec(arg)?.[1] ?? []);
      return loadConfig({ files: paths, env }).config;
    }

    const world = await createWorld(configInPod(secret), { seedProject: false });
    const { project } = world;
    project.addNetwork("prod-network");
    project.addFirewall("prod-firewall");
    project.addSshKey("admin");
    const labels = {
      "ksail.io/talos-version": "v1.12.6",
      "ksail.io/talos-schematic": world.config.pools[0].talos.schematicId.slice(0, 63),
    };
    const imageId = project.addSnapshot({ id: 77, labels }).id;
    const old = await addInTreeServers(world, "autoscale-cx43", { imageId, userData: cloudInit });
    const { run } = await operatorOf(world, folder);
    const adopted = await run(command, { HCLOUD_CLUSTER_CONFIG_FILE: "cluster-config" });
    expect(adopted).toMatchObject({ status: 0, stdout: expect.stringContaining("2 of 2 adopted") });
    await world.start();
    await world.pass(HOUR);
    expect([world.servers(), project.snapshots().length]).toEqual([old, 1]);

    const bumped = secret["ksail.yaml"].replace("v1.12.6", "v1.12.7").replace("min: 0", "min: 2");
    world.edit(configInPod({ ...secret, "ksail.yaml": bumped }));
    const systems = () => world.poolNodes().map(({ osImage }) => osImage);
    await world.until(() => systems().join() === "Talos (v1.12.7),Talos (v1.12.7)", HOUR);
    expect(world.servers().map(({ firewallIds }) => firewallIds.length)).toEqual([1, 1]);
  });
});
