import { expect, it } from "vitest";
import { create, deployment, scale } from "../support/cluster.js";
import { startAutoscaler, withEachAutoscaler } from "../support/real-autoscaler.js";
import { eventually, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

withEachAutoscaler((binary) => {
  it("keeps spare room from scale-down, and starts a pod in it while the next node is bought", async () => {
    const pools = [pool({ spare: { pods: 1, cpu: 5, memory: "1Gi" } })];
    const stage = await startStage({ scaleDownUnneededTime: "2s", pools }, { bootMs: 5000 });
    const serve = await stage.serve();
    await serve.ready();
    await startAutoscaler(binary, stage, serve.addresses);
    const status = async () => (await serve.get("/status")).json();
    async function passLoops(count) {
      const loops = async () => {
        const metrics = await (await serve.get("/metrics")).text();
        return Number(/_count\{[^}]*method="Refresh"[^}]*\} (\d+)/.exec(metrics)?.[1] ?? 0);
      };
      await eventually(loops).toBeGreaterThan((await loops()) + count);
    }

    await eventually(async () => (await status()).pools[0].spare.room).toBe(1);
    const [{ name: first }] = stage.servers();
    await passLoops(8);
    expect(stage.servers().map(({ name }) => name)).toEqual([first]);

    await create(stage.api, deployment("web", { cpu: "5" }));
    await eventually(() => stage.runningPods("web")).toMatchObject([{ spec: { nodeName: first } }]);
    const { items: events } = await stage.api.request("GET", "/api/v1/namespaces/default/events");
    expect(events.map(({ reason }) => reason)).not.toContain("FailedScheduling");
    await eventually(async () => (await status()).pools[0].servers.ready).toBe(2);
    await passLoops(8);
    expect(stage.servers()).toHaveLength(2);

    await scale(stage.api, "web", 0);
    await eventually(() => stage.servers()).toHaveLength(1);
    await passLoops(8);
    const reasons = (await status()).decisions.map(({ reason }) => reason).toReversed();
    expect(reasons).toEqual(["KeepSpare", "KeepSpare", "ScaleDown"]);
    expect(stage.servers()).toHaveLength(1);
  });
});
