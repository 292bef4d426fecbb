import { describe, expect, it } from "vitest";
import { compareWithTemplate } from "../../src/doctor/trial/progress.js";
import { STEPS, TRIAL, TRIAL_REQUEST } from "../../src/doctor/trial/record.js";
import { requestTrial } from "../../src/doctor/trial/request.js";
import { acquireLease, leaseHolder } from "../../src/kubernetes/lease.js";
import { TRIAL_TAINT } from "../../src/model/names.js";
import { silentLog } from "../../src/runtime/log.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { GIB } from "../../src/units/quantity.js";
import { createWorld, pool, startWorld } from "../support/world.js";

const CONFIG = { pools: [pool({ labels: { team: "web" }, placement: { region: "eu" } })] };

/** Starts the command's side. If it has to lead, it does so as the world's newest process. */
function launch(world, name = "workers") {
  const interruption = new AbortController();
  const led = [];
  const ending = requestTrial(name, {
    kube: world.api,
    cluster: world.cluster,
    clock: world.clock,
    namespace: "kube-system",
    interrupted: interruption.signal,
    lead: () => led[led.push(world.spawn().leadership) - 1],
    say() {},
  });
  return { led, interrupt: () => interruption.abort(), end: () => world.clock.run(ending) };
}

/** As a command that is killed once it has asked. */
function ask(world, askedAt) {
  const request = { askedAt, pool: "workers", cancelled: false };
  return world.cluster.writeState({ [TRIAL_REQUEST.key]: JSON.stringify(request) });
}

const stepsOf = (trial) => trial.steps.map(({ step }) => step).sort();
const creates = (world) =>
  world.project.requests().filter(({ route }) => route === "POST /servers");
const hasNode = (world) => () => world.poolNodes().length > 0;

describe("a trial", () => {
  it.each([
    ["asks the provider that serves", startWorld, 0],
    ["takes the Lease if none does, and gives it back", createWorld, 1],
  ])("%s", async (_, makeWorld, leaders) => {
    const world = await makeWorld(CONFIG);
    const { end, led } = launch(world);
    const trial = await end();
    expect([trial.failures, stepsOf(trial)]).toEqual([[], STEPS.toSorted()]);
    expect(trial.facts).toMatchObject({ serverType: "cx43", location: "fsn1" });
    expect([led.length, creates(world).length]).toEqual([leaders, 1]);
    expect([world.servers(), world.poolNodes()]).toEqual([[], []]);
    const holder = await leaseHolder(world.api, { clock: world.clock, namespace: "kube-system" });
    expect(holder).toBe(leaders ? undefined : "provider");
  });

  it("has a Node that bars pods from its first moment, and is never handed to CA", async () => {
    const world = await startWorld({ pools: [pool()] });
    const { end } = launch(world);
    await world.until(() => world.servers().length === 1);
    const [{ userData }] = world.servers();
    expect(userData).toContain(TRIAL_TAINT.key);
    await world.grow("workers", 1);
    expect((await end()).failures).toEqual([]);
    expect(world.poolNodes().map(({ taints }) => taints)).toEqual([[]]);
  });

  it.each([
    ["a ceiling", { limits: { maxNodesTotal: 3 } }, "workers", /maxNodesTotal/],
    ["enabled: false", { enabled: false }, "workers", /enabled: false/],
    ["a pool that the provider lacks", {}, "other", /config has no pool other/],
  ])("buys nothing against %s", async (_, settings, name, reason) => {
    const world = await startWorld({ ...CONFIG, ...settings });
    const { failures } = await launch(world, name).end();
    expect(failures).toEqual([{ step: "create", message: expect.stringMatching(reason) }]);
    expect(creates(world)).toEqual([]);
  });

  it.each([
    ["create", (world) => world.project.setStock("cx43", "fsn1", 0), /sold out|unavailable/i],
    ["register", (world) => world.nodes.neverJoin(() => true), /within 15m.*It has no Node/],
    ["initialize", (world) => world.nodes.holdCcm(), /No cloud controller has initialised/],
  ])("names the step %s when that fails, and leaves nothing", async (step, spoil, words) => {
    const world = await startWorld(CONFIG);
    spoil(world);
    const { failures } = await launch(world).end();
    expect(failures).toEqual([{ step, message: expect.stringMatching(words) }]);
    expect([world.servers(), world.poolNodes()]).toEqual([[], []]);
  });

  it("fails for a Node with less room than the template promised", async () => {
    const world = await startWorld({ pools: [pool({ allocatable: { pods: 250 } })] });
    expect((await launch(world).end()).failures).toEqual([
      { step: "compare", message: "allocatable pods is 110, below the template's 250" },
    ]);
    expect(world.servers()).toEqual([]);
  });

  it("waits for a pod that tolerates every taint and may not be evicted", async () => {
    const world = await startWorld(CONFIG);
    const releaseCcm = world.nodes.holdCcm();
    const { end } = launch(world);
    await world.until(hasNode(world));
    const pods = "/api/v1/namespaces/default/pods";
    const spec = { nodeName: world.poolNodes()[0].name, containers: [{ name: "main" }] };
    await world.api.request("POST", pods, { metadata: { name: "bare" }, spec });
    releaseCcm();
    expect((await end()).failures).toEqual([
      { step: "delete", message: expect.stringContaining("pod default/bare has no controller") },
    ]);
    expect(world.servers()).toHaveLength(1);
    await world.api.request("DELETE", `${pods}/bare`);
    await world.until(() => world.servers().length === 0, 2 * MINUTE);
  });

  it("deletes its server when it is interrupted", async () => {
    const world = await createWorld(CONFIG);
    const { end, interrupt } = launch(world);
    await world.until(() => world.servers().length === 1);
    interrupt();
    expect((await end()).failures).toEqual([{ step: "register", message: "it was interrupted" }]);
    expect(world.servers()).toEqual([]);
  });

  it("goes on after a crash of the provider, without a second server", async () => {
    const world = await startWorld(CONFIG);
    const { end } = launch(world);
    await world.until(() => world.servers().length === 1);
    await world.crashAndRestart();
    expect((await end()).failures).toEqual([]);
    expect([creates(world).length, world.servers()]).toEqual([1, []]);
  });

  it("has its server deleted by any later run, which needs only the label", async () => {
    const world = await startWorld(CONFIG);
    await ask(world, world.clock.now());
    await world.until(() => world.servers().length === 1);
    world.process.kill();
    await world.until(hasNode(world));
    const expiresAt = world.servers()[0].labels["hetzner-autoscaler/expires"] * SECOND;
    expect(expiresAt - world.servers()[0].createdAt).toBeLessThan(HOUR);
    await world.cluster.writeState({ [TRIAL.key]: null, [TRIAL_REQUEST.key]: null });
    await world.start();
    await world.until(() => world.servers().length === 0, MINUTE);
  });

  it("is not bought for a request of long ago", async () => {
    const world = await createWorld(CONFIG);
    await ask(world, world.clock.now() - HOUR);
    await world.start();
    await world.pass(5 * MINUTE);
    expect(creates(world)).toEqual([]);
  });

  it("is withdrawn if the Lease's holder does not take it up", async () => {
    const world = await createWorld(CONFIG);
    const { clock } = world;
    const { signal } = new AbortController();
    const holder = { clock, log: silentLog, signal, namespace: "kube-system", holder: "older" };
    const lease = await clock.run(acquireLease(world.api, holder));
    await expect(launch(world).end()).rejects.toThrow("is the provider of an older version?");
    await clock.run(lease.release());
    await world.start();
    await world.pass(MINUTE);
    expect(creates(world)).toEqual([]);
  });
});

it("names each way in which a Node differs from its template", () => {
  const allocatable = { millicores: 4000, memoryBytes: 8 * GIB, storageBytes: GIB, pods: 110 };
  const taint = (key) => ({ key, value: "", effect: "NoSchedule" });
  const template = { labels: { a: "1", b: "2" }, taints: [taint("ours")], allocatable };
  const node = {
    labels: { a: "3", more: "4" },
    taints: [taint("theirs"), taint("node.cilium.io/agent-not-ready"), TRIAL_TAINT],
    allocatable: { ...allocatable, millicores: 4100, memoryBytes: 7 * GIB },
  };
  expect(compareWithTemplate(node, template).differences).toEqual([
    "label a is 3, not 1",
    "label b is missing, not 2",
    "taint ours:NoSchedule is missing",
    "taint theirs:NoSchedule is not in the template",
    "allocatable memory is 7168Mi, below the template's 8192Mi",
  ]);
});
