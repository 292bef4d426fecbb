import { expect, it } from "vitest";
import { progressOf } from "../../src/disruption/command.js";
import { budget, create, deployment, pathOf } from "../support/cluster.js";
import { startAutoscaler, withEachAutoscaler } from "../support/real-autoscaler.js";
import { NEW, OLD } from "../support/rollout.js";
import { eventually, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

/** Three nodes with one pod each, under a budget of one, and a CA that is eager to scale down. */
async function startAll(binary, maxNodesTotal) {
  const documentOf = (version, more = {}) => ({
    talos: { version },
    limits: { maxNodesTotal },
    scaleDownUnneededTime: "2s",
    pools: [pool({ max: 9 })],
    ...more,
  });
  const stage = await startStage(documentOf(OLD));
  const serve = await stage.serve("--lease-duration=6s");
  await serve.ready();
  // A kill in the middle of a call costs a back-off, by default of five minutes.
  await startAutoscaler(binary, stage, serve.addresses, "--initial-node-group-backoff-duration=5s");
  await create(stage.api, deployment("web", { replicas: 3, cpu: "5" }));
  await create(stage.api, budget("web", { maxUnavailable: 1 }));
  await eventually(() => stage.runningPods("web")).toHaveLength(3);
  await eventually(() => stage.servers()).toHaveLength(3);
  const first = stage.servers();
  const fewestPods = stage.watchFewestPods();

  async function expectRolledOut() {
    await eventually(() => stage.servers().map((it) => it.talosVersion)).toEqual([NEW, NEW, NEW]);
    await eventually(() => stage.runningPods("web")).toHaveLength(3);
    const marks = async () =>
      (await stage.poolNodes()).map(({ cordoned, annotations }) => [
        cordoned,
        Object.keys(annotations).filter((key) => /recycle|scale-down/.test(key)),
      ]);
    await eventually(marks).toEqual(Array(3).fill([false, []]));
    expect([fewestPods.count, stage.seen.mostServers]).toEqual([2, maxNodesTotal]);
  }
  const change = (version, more) => stage.edit(documentOf(version, more));
  const wait = () => stage.run("recycle", "wait", `--config=${stage.configFile}`);
  return { stage, serve, first, change, wait, expectRolledOut };
}

withEachAutoscaler((binary) => {
  it.each([
    ["with room", 7],
    ["at the ceiling", 6],
  ])("lets a version change replace every node %s, and a no-op none", async (_, ceiling) => {
    const { stage, serve, first, change, wait, expectRolledOut } = await startAll(binary, ceiling);
    const creates = () => stage.project.requests("POST /servers").length;
    const before = creates();
    change("1.12.6", { expander: "least-waste", joinTimeout: "900s" });
    await eventually(() => serve.logs().map(({ msg }) => msg)).toContain("reloaded the config");
    expect((await wait()).status).toBe(0);
    expect(stage.servers()).toEqual(first);
    expect(creates()).toBe(before);

    change(NEW);
    expect((await wait()).status).toBe(0);
    await expectRolledOut();
    expect(creates()).toBe(before + 3);
  });

  it("rebuilds every server at the ceiling, also when the provider is killed meanwhile", async () => {
    const { stage, serve, first, change, expectRolledOut } = await startAll(binary, 6);
    const { provider, expander } = serve.addresses;
    const rebuilds = () => stage.project.requests("POST /servers/{id}/actions/rebuild").length;
    stage.project.setStock("cx43", "fsn1", 0);
    change(NEW, { recycle: { strategy: "rebuild" } });
    await expect.poll(rebuilds, { interval: 1, timeout: 200_000 }).toBe(1);
    await serve.kill("SIGKILL");
    await stage.serve(
      "--lease-duration=6s",
      `--listen=${provider}`,
      `--expander-listen=${expander}`,
    );
    await expectRolledOut();
    expect([stage.servers().map(({ id }) => id), rebuilds()]).toEqual([
      first.map(({ id }) => id),
      3,
    ]);
  });

  it("is blocked by a strict budget, and later resumes", async () => {
    const { stage, change, wait, expectRolledOut } = await startAll(binary, 7);
    const setBudget = (maxUnavailable) =>
      stage.api.request("PATCH", pathOf(budget("web", {})), { spec: { maxUnavailable } });
    await setBudget(0);
    change(NEW, { recycle: { drainTimeout: "5s" } });
    expect(await wait()).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("default/web"),
    });
    await setBudget(1);
    await expectRolledOut();
  });

  it.each([
    ["with room", 7, ["replacing", "created", "draining", "deleted"]],
    ["at the ceiling", 6, ["draining", "deleted", "created"]],
  ])("ends the same %s when the provider is killed at each step", async (_, ceiling, kills) => {
    const started = await startAll(binary, ceiling);
    const { stage, change, expectRolledOut } = started;
    let { serve } = started;
    const { provider, expander } = serve.addresses;
    const steps = new Set();
    stage.watchNodes((node) => steps.add(progressOf(node)?.step));
    stage.project.onServer((_server, what) => steps.add(what));
    change(NEW);

    for (const step of kills) {
      await expect.poll(() => steps.has(step), { interval: 1, timeout: 200_000 }).toBe(true);
      await serve.kill("SIGKILL");
      serve = await stage.serve(
        "--lease-duration=6s",
        `--listen=${provider}`,
        `--expander-listen=${expander}`,
      );
    }
    await expectRolledOut();
  });
});
