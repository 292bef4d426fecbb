import { describe, expect, it } from "vitest";
import { nextOpening } from "../../src/disruption/windows.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { workerConfig } from "../support/config.js";
import { createWorld, pool, startWorld } from "../support/world.js";

const SCHEMATIC = "a".repeat(64);
const base = {
  talos: { version: "v1.12.6", schematicId: SCHEMATIC },
  hetzner: { network: "net", firewalls: ["a", "b"] },
};
const withTalos = (talos) => ({ talos: { ...base.talos, ...talos } });
const withHetzner = (hetzner) => ({ hetzner: { ...base.hetzner, ...hetzner } });
const withWorker = (text) => ({ files: { "worker.yaml": text } });

/** Why the one node goes after the change, or undefined if it stays. */
async function causeAfter({ files, settings, ...document }) {
  const world = await startWorld({ ...base, pools: [pool()] });
  await world.grow("workers", 1);
  world.edit({ ...base, pools: [pool(settings)], ...document }, files);
  await world.crashAndRestart();
  await world.pass(3 * MINUTE);
  return world.events("Recycled")[0];
}

it.each([
  [/Talos v1.12.6 is to become v1.12.7/, withTalos({ version: "v1.12.7" })],
  [/Talos v1.12.6 is to become v1.12.5/, withTalos({ version: "v1.12.5" })],
  [/schematic has changed/, withTalos({ schematicId: "b".repeat(64) })],
  [/Kubernetes v1.34.3 is to become v1.34.4/, withTalos({ kubernetesVersion: "1.34.4" })],
  [/machine config has changed/, withWorker(workerConfig({ machine: { sysctls: { a: "1" } } }))],
  [/no longer lists cx43 in fsn1/, { settings: { serverType: "cx53" } }],
  [/no longer lists cx43 in fsn1/, { settings: { location: "hel1" } }],
  [/network settings/, withHetzner({ firewalls: ["a"] })],
  [/network settings/, withHetzner({ subnet: "10.0.1.0/24" })],
  [/network settings/, withHetzner({ publicIPv4: false })],
])("a node is outdated when %s", async (why, change) => {
  expect(await causeAfter(change)).toMatch(why);
});

it.each([
  ["a restart", {}],
  ["a comment", withWorker(`# a note\n${workerConfig()}`)],
  ["pinning the kubelet that it has", withTalos({ kubernetesVersion: "1.34.3" })],
  [
    "a label in the machine config",
    withWorker(workerConfig({ machine: { nodeLabels: { a: "b" } } })),
  ],
  ["labels and placement", { settings: { labels: { a: "b" }, placement: { tags: ["gpu"] } } }],
  ["taints", { settings: { taints: [{ key: "a", effect: "NoSchedule" }] } }],
  ["limits", { limits: { maxCores: 4 } }],
  ["the order of firewalls", withHetzner({ firewalls: ["b", "a"] })],
  [
    "keys, server labels and spread",
    withHetzner({ sshKeys: ["k"], serverLabels: { a: "b" }, spread: true }),
  ],
  ["becoming a fallback", { settings: { location: "nbg1", fallbacks: [{ location: "fsn1" }] } }],
])("a node is not outdated by %s", async (_, change) => {
  expect(await causeAfter(change)).toBeUndefined();
});

it.each([
  ["without a version label outdates", { os: "talos" }, 0],
  ["of the same version does not outdate", { os: "talos", talos_version: "v1.12.6" }, 1],
])("a newer snapshot %s", async (_, labels, left) => {
  const world = await createWorld({ pools: [pool()] }, { seedProject: false });
  world.project.addSnapshot({ labels });
  await world.start();
  await world.grow("workers", 1);
  world.project.addSnapshot({ labels });
  await world.pass(20 * MINUTE);
  expect(world.servers()).toHaveLength(left);
});

it("a node is replaced when it passes maxAge, and not before", async () => {
  const world = await startWorld({ recycle: { maxAge: "2h" }, pools: [pool({ min: 1 })] });
  await world.pass(119 * MINUTE);
  const [first] = world.servers();
  expect(world.servers()).toHaveLength(1);
  await world.pass(5 * MINUTE);
  expect(world.servers().map(({ id }) => id === first.id)).toEqual([false]);
});

describe("a window", () => {
  const windows = [
    { schedule: "0 2 * * *", durationMs: 3 * HOUR, timeZone: "Europe/Berlin" },
    { schedule: "0 22 * * 6", durationMs: 4 * HOUR, timeZone: "UTC" },
  ];
  it.each([
    ["2026-12-01T00:59:00Z", "2026-12-01T01:00:00Z"],
    ["2026-12-01T01:00:00Z", "2026-12-01T01:00:00Z"],
    ["2026-12-01T03:59:00Z", "2026-12-01T03:59:00Z"],
    ["2026-12-01T04:00:00Z", "2026-12-02T01:00:00Z"],
    ["2026-07-01T12:00:00Z", "2026-07-02T00:00:00Z"],
    ["2026-12-06T00:30:00Z", "2026-12-06T00:30:00Z"],
  ])("seen from %s is next open at %s", (now, opening) => {
    expect(nextOpening(windows, Date.parse(now))).toBe(Date.parse(opening));
  });
});

it("a node of a type that is no longer sold still follows a new snapshot", async () => {
  const world = await startWorld({
    pools: [pool({ min: 1, fallbacks: [{ serverType: "cpx42" }] })],
  });
  await world.pass(5 * MINUTE);
  world.project.deprecateType("cx43", "fsn1", world.clock.now());
  const { id } = world.project.addSnapshot({ labels: { os: "talos", version: "v1.12.7" } });
  await world.pass(30 * MINUTE);
  expect(world.servers().map(({ image }) => image.id)).toEqual([id]);
});

it("a new schematic counts, and a rebuild does not, where snapshots have no label for it", async () => {
  const configOf = (extensions) => ({
    talos: { version: "v1.12.6", extensions },
    pools: [pool({ min: 1 })],
  });
  const world = await createWorld(configOf([]), { seedProject: false });
  const build = () => world.project.addSnapshot({ labels: { os: "talos", version: "v1.12.6" } }).id;
  const images = () => world.servers().map(({ image }) => image.id);
  const first = build();
  await world.start();
  await world.pass(5 * MINUTE);
  const second = build();
  await world.pass(30 * MINUTE);
  expect(images()).toEqual([first]);
  world.edit(configOf(["siderolabs/iscsi-tools"]));
  await world.pass(30 * MINUTE);
  expect(images()).toEqual([second]);
});
