import { describe, expect, it } from "vitest";
import { progressOf } from "../../src/disruption/command.js";
import { budget, create, deployment, pathOf } from "../support/cluster.js";
import { NEW, OLD } from "../support/rollout.js";
import { eventually, hasStage, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

const documentOf = (version, recycle = {}) => ({
  talos: { version },
  recycle,
  pools: [pool({ min: 2, max: 3 })],
});

async function stageWithPods(maxUnavailable) {
  const stage = await startStage(documentOf(OLD));
  const serve = await stage.serve("--lease-duration=4s");
  await create(stage.api, deployment("web", { replicas: 2, cpu: "5" }));
  await create(stage.api, budget("web", { maxUnavailable }));
  await eventually(() => stage.runningPods("web")).toHaveLength(2);
  const versions = () => stage.servers().map(({ talosVersion }) => talosVersion);
  return { stage, serve, versions, fewestPods: stage.watchFewestPods() };
}

describe.skipIf(!hasStage)("recycling on a real control plane", { timeout: 240_000 }, () => {
  it("is blocked by a strict budget, as the commands tell, and goes on when that is eased", async () => {
    const { stage, versions, fewestPods } = await stageWithPods(0);
    const dryRun = await stage.run("recycle", "start", "--pool=workers", "--dry-run");
    expect(dryRun.stdout).toMatch(/budget default\/web allows 0[^]*2 nodes would be replaced/);
    expect((await stage.poolNodes()).flatMap((it) => Object.keys(it.annotations))).not.toContain(
      "hetzner-autoscaler/recycle-requested",
    );

    stage.edit(documentOf(NEW, { drainTimeout: "3s" }));
    const blocked = await stage.run("recycle", "wait", `--config=${stage.configFile}`);
    expect(blocked.status).toBe(1);
    expect(blocked.stdout).toMatch(/pod default\/web-.* disruption budget default\/web/);
    expect((await stage.poolNodes()).filter(({ cordoned }) => cordoned)).toEqual([]);

    await stage.run("recycle", "pause");
    const { stdout } = await stage.run("recycle", "status", "--output=json");
    expect(JSON.parse(stdout)).toMatchObject({ remaining: 2, paused: true, serving: true });
    await stage.api.request("PATCH", pathOf(budget("web", {})), { spec: { maxUnavailable: 1 } });
    await stage.run("recycle", "resume");
    await eventually(versions).toEqual([NEW, NEW]);
    expect((await stage.run("recycle", "wait")).status).toBe(0);
    expect([fewestPods.count, stage.seen.mostServers]).toEqual([1, 6]);
  });

  it("survives kill -9 at each step", async () => {
    const started = await stageWithPods(1);
    const { stage, fewestPods } = started;
    const [{ name }, kept] = stage.servers();
    let { serve } = started;
    const steps = new Set();
    stage.watchNodes((node) => steps.add(progressOf(node)?.step));
    stage.project.onServer((_, change) => steps.add(change));
    expect((await stage.run("recycle", "start", name)).status).toBe(0);

    for (const step of ["replacing", "created", "draining", "deleted"]) {
      await expect.poll(() => steps.has(step), { interval: 1, timeout: 100_000 }).toBe(true);
      await serve.kill("SIGKILL");
      serve = await stage.serve("--lease-duration=4s");
    }
    const settled = async () =>
      (await stage.poolNodes()).map((node) => [
        node.name === name,
        node.cordoned,
        progressOf(node),
      ]);
    await eventually(settled).toEqual(Array(2).fill([false, false, undefined]));
    expect(stage.servers()[0].id).toBe(kept.id);
    expect(stage.project.requests("POST /servers")).toHaveLength(3);
    expect([fewestPods.count, stage.seen.mostServers]).toEqual([1, 6]);
  });
});
