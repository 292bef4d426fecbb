import { describe, expect, it } from "vitest";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { createWorld, pool, startWorld } from "../support/world.js";

async function bareWorld(document, seedProject) {
  const world = await createWorld(document, { seedProject: false });
  const made = seedProject(world.project);
  await world.start();
  return [world, made];
}

describe("what a pool names", () => {
  it("reaches the server, by name or by id", async () => {
    const world = await createWorld({ pools: [] }, { seedProject: false });
    const { project } = world;
    const [network, firewall, key] = [
      project.addNetwork("net"),
      project.addFirewall("wall"),
      project.addSshKey("key"),
    ];
    project.addSnapshot();
    const hetzner = { network: "net", firewalls: [firewall.id, "wall"], sshKeys: ["key"] };
    world.edit({ hetzner: { ...hetzner, publicIPv6: false }, pools: [pool()] });
    await world.start();
    await world.grow("workers", 1);

    expect(world.servers()[0]).toMatchObject({
      networks: [{ id: network.id }],
      firewallIds: [firewall.id],
      sshKeyIds: [key.id],
      publicIPv4: true,
      publicIPv6: false,
    });
  });

  it.each([
    [{ hetzner: { firewalls: ["wall"] } }, /no firewall "wall"/],
    [{ hetzner: { sshKeys: ["key"] } }, /no SSH key "key"/],
    [{ hetzner: { network: "lan" } }, /no network "lan"/],
    [{ hetzner: { network: "net", subnet: "10.0.9.0/24" } }, /no subnet 10.0.9.0\/24.*10.0.1.0/],
    [{ hetzner: { network: "net", subnet: "10.0.8.0/24" } }, /of type vswitch/],
    [{ hetzner: { network: "net" }, serverType: "cpx31", location: "ash" }, /reaches ash/],
    [{ serverType: "cax21" }, /arm64/],
    [{ serverType: "cx99" }, /no server type cx99/],
    [{ serverType: "cx43", location: "sin" }, /does not sell cx43 in sin/],
    [{ serverType: "cx23" }, /disk/],
  ])("stops that pool alone if it is not there: %j", async (overrides, reason) => {
    const pools = [pool(overrides), pool({ name: "sound" })];
    const [world] = await bareWorld({ pools }, (project) => {
      project.addNetwork("net", { vswitchSubnets: ["10.0.8.0/24"] });
      project.addSnapshot({ diskGb: 80 });
    });
    expect(() => world.provider.increaseSize("workers", 1)).toThrow(reason);
    await world.grow("sound", 1);
    expect(world.events("PoolStopped")).toEqual([expect.stringMatching(reason)]);
    expect(world.provider.instances("workers")).toEqual([]);
  });

  it("is found within minutes of being made", async () => {
    const document = { hetzner: { firewalls: ["wall"] }, pools: [pool({ min: 1 })] };
    const [world] = await bareWorld(document, (project) => project.addSnapshot());
    world.project.addFirewall("wall");
    await world.until(() => world.servers().length === 1, 3 * MINUTE);
  });

  it("gets each architecture's newest snapshot", async () => {
    const pools = [pool({ fallbacks: [{ serverType: "cax31" }] })];
    const [world, images] = await bareWorld({ pools }, (project) => [
      project.addSnapshot({ createdAt: 2000 }),
      project.addSnapshot({ architecture: "arm64" }),
      project.addSnapshot({ createdAt: 1000 }),
    ]);
    await world.grow("workers", 1);
    await world.grow("workers/cax31/fsn1", 1);
    expect(world.servers().map(({ image }) => image.id)).toEqual([images[0].id, images[1].id]);
  });

  it("goes on from the last good snapshot while the new one is missing, also after a restart", async () => {
    const talos = (version) => ({ talos: { version }, pools: [pool()] });
    const labels = (version) => ({ labels: { os: "talos", "hetzner-autoscaler/talos": version } });
    const [world, old] = await bareWorld(talos("v1.12.6"), (it) =>
      it.addSnapshot(labels("v1.12.6")),
    );
    await world.grow("workers", 1);
    world.edit(talos("v1.12.7"));
    await world.pass(MINUTE);
    await world.crashAndRestart();
    await world.grow("workers", 1);
    await world.pass(10 * MINUTE);

    expect(world.servers().map(({ image }) => image.id)).toEqual([old.id, old.id]);
    expect(world.events("SnapshotMissing")[0]).toMatch(/last good snapshot.*v1.12.7/);
    expect(world.rollout()).toMatchObject({ state: "waiting", remaining: 2 });

    world.project.addSnapshot(labels("v1.12.7"));
    await world.until(() => world.servers().length === 0, 5 * MINUTE);
  });
});

describe("a subnet", () => {
  const document = { hetzner: { network: "net", subnet: "10.0.1.0/24" }, pools: [pool()] };
  const seedProject = (project) => {
    project.addSnapshot();
    project.addNetwork("net", { subnets: ["10.0.1.0/24", "10.0.2.0/24"] });
  };

  it("is joined before the server starts, also when the first attach finds it locked", async () => {
    const [world] = await bareWorld(document, seedProject);
    const route = "POST /servers/{id}/actions/attach_to_network";
    world.project.failRequests({ route, status: 423, code: "locked" });
    let atBoot;
    world.project.onMachine((machine) => (atBoot = machine.networks.map((it) => it.subnet)));
    await world.grow("workers", 1);
    expect(atBoot).toEqual(["10.0.1.0/24"]);
    expect(world.project.requests(route)).toHaveLength(2);
  });

  it.each(["POST /servers", "POST /servers/{id}/actions/attach_to_network"])(
    "is finished after a crash that followed %s",
    async (route) => {
      const [world] = await bareWorld(document, seedProject);
      world.provider.increaseSize("workers", 1);
      await world.until(() => world.project.requests(route).length > 0);
      await world.crashAndRestart();
      await world.until(() => world.poolNodes().length === 1, 2 * MINUTE);
      expect(world.servers()).toMatchObject([{ networks: [{ subnet: "10.0.1.0/24" }] }]);
    },
  );

  it("that changed during the crash has its half-made server removed", async () => {
    const [world] = await bareWorld(document, seedProject);
    world.provider.increaseSize("workers", 1);
    await world.until(() => world.servers().length > 0);
    world.process.kill();
    world.edit({ ...document, hetzner: { network: "net", subnet: "10.0.2.0/24" } });
    await world.start();
    await world.until(() => world.servers().length === 0, MINUTE);
  });
});

it("warns of a deprecated type, and can still list and shrink it once it is retired", async () => {
  const world = await startWorld({ pools: [pool(), pool({ name: "other", serverType: "cx53" })] });
  await world.grow("workers", 2);
  world.project.deprecateType("cx43", "fsn1", Date.UTC(2027, 2, 1));
  await world.pass(16 * MINUTE);
  expect(world.events("TypeDeprecated")[0]).toMatch(/cx43 in fsn1 on 2027-03-01/);

  world.project.retireType("cx43");
  await world.crashAndRestart();
  expect(world.provider.group("workers")).toMatchObject({ targetSize: 2, maxSize: 2 });
  world.provider.deleteNodes("workers", [world.poolNodes()[0]]);
  await world.grow("other", 1);
  expect(world.servers("workers")).toHaveLength(1);
});

it("puts the servers of an earlier type into a group that only shrinks", async () => {
  const world = await startWorld({ pools: [pool()] });
  await world.grow("workers", 1);
  world.edit({ recycle: { enabled: false }, pools: [pool({ serverType: "cx53" })] });
  expect(world.provider.groups().map((it) => [it.id, it.targetSize, it.maxSize])).toEqual([
    ["workers", 0, 3],
    ["workers/cx43/fsn1", 1, 1],
  ]);
  expect(world.provider.groupOf(world.poolNodes()[0]).id).toBe("workers/cx43/fsn1");
});

describe("spread", () => {
  const document = { hetzner: { spread: true }, pools: [pool({ max: 30 })] };
  const sizes = (world) =>
    world.project
      .placementGroups()
      .map(({ id }) => world.project.servers().filter((it) => it.placementGroup?.id === id).length);

  it("fills groups of ten, names them on the Nodes, and removes them when empty", async () => {
    const world = await startWorld(document);
    await world.grow("workers", 23);
    expect(sizes(world)).toEqual([10, 10, 3]);
    for (const { name, placementGroup } of world.servers()) {
      const { annotations } = world.node(name);
      expect(annotations["hetzner-autoscaler/placement-group"]).toBe(placementGroup.name);
    }

    await world.crashAndRestart();
    world.provider.deleteNodes("workers", world.poolNodes().slice(5));
    await world.pass(2 * MINUTE);
    expect(sizes(world)).toEqual([5]);
  });

  it("counts members that someone else put into a group, and leaves others' groups alone", async () => {
    const world = await startWorld(document);
    await world.grow("workers", 1);
    const placementGroupId = world.project.placementGroups()[0].id;
    for (let count = 0; count < 7; count++) world.project.addServer({ placementGroupId });
    world.project.addPlacementGroup("theirs");
    await world.pass(3 * MINUTE);
    await world.grow("workers", 4);
    await world.pass(HOUR);
    expect(sizes(world)).toEqual([10, 0, 2]);
  });
});
