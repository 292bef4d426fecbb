import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { JOINED_ANNOTATION } from "../../src/fleet/member.js";
import { CA_DELETING_TAINT } from "../../src/model/names.js";
import { create, deployment, scale } from "../support/cluster.js";
import { startAutoscaler, withEachAutoscaler } from "../support/real-autoscaler.js";
import { eventually, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

const EXAMPLE = parse(readFileSync("examples/config.yaml", "utf8"));
const types = (stage) =>
  stage.servers().map(({ serverType, location }) => `${serverType}/${location}`);

async function startAll(binary, document, options = {}, ...flags) {
  const stage = await startStage(document, options);
  const serve = await stage.serve();
  await serve.ready();
  const autoscaler = await startAutoscaler(binary, stage, serve.addresses, ...flags);
  return { stage, serve, autoscaler };
}

async function loopsSeenBy(serve) {
  const metrics = await (await serve.get("/metrics")).text();
  return Number(/_count\{[^}]*method="Refresh"[^}]*\} (\d+)/.exec(metrics)?.[1] ?? 0);
}

withEachAutoscaler((binary) => {
  it("takes the example from zero to its ceiling, past a sold-out pool, and back to zero", async () => {
    const document = { ...EXAMPLE, scaleDownUnneededTime: "2s" };
    const { stage, serve, autoscaler } = await startAll(binary, document, { staticNodes: 6 });
    await create(stage.api, deployment("web", { replicas: 12, cpu: "7" }));
    await eventually(() => stage.runningPods("web")).toHaveLength(8);
    expect(types(stage)).toEqual(Array(4).fill("cx53/fsn1"));
    expect(await stage.cluster.listNodes()).toHaveLength(10);
    expect(serve.logs()).toContainEqual(
      expect.objectContaining({ msg: "expander chose", reason: "LeastNodes: 8 pods on 4 nodes" }),
    );

    await scale(stage.api, "web", 0);
    await eventually(() => stage.cluster.listNodes()).toHaveLength(6);
    expect(stage.servers()).toEqual([]);

    stage.project.setStock("cx53", "fsn1", 0);
    await scale(stage.api, "web", 4);
    await eventually(() => stage.runningPods("web")).toHaveLength(4);
    expect(types(stage)).toEqual(Array(4).fill("cx43/fsn1"));
    expect(stage.project.requests("POST /servers")).toHaveLength(4 + 1 + 4);

    await scale(stage.api, "web", 0);
    await eventually(() => stage.cluster.listNodes()).toHaveLength(6);
    expect([stage.servers(), stage.seen.mostServers]).toEqual([[], 10]);
    expect(autoscaler.output.stderr).not.toMatch(/forbidden|ResourceExhausted/);
  });

  it("follows the chain in the file, and reaches a fallback with one refused create", async () => {
    const pools = [
      pool({ name: "dear", serverType: "cpx32" }),
      pool({
        name: "cheap",
        serverType: "cx43",
        fallbacks: [{ location: "hel1" }, { location: "nbg1" }],
      }),
    ];
    const { stage, serve } = await startAll(binary, { expander: "LeastWaste", pools });
    stage.edit({ expander: "Price", pools });
    await eventually(() => serve.logs().map(({ msg }) => msg)).toContain("reloaded the config");
    stage.project.setStock("cx43", "fsn1", 0);
    await create(stage.api, deployment("web", { replicas: 3, cpu: "3", memory: "6Gi" }));

    await eventually(() => stage.runningPods("web")).toHaveLength(3);
    expect(types(stage)).toEqual(["cx43/hel1", "cx43/hel1"]);
    expect(stage.project.requests("POST /servers")).toHaveLength(3);
  });

  it("chooses by our prices with its own price expander", async () => {
    const pools = [pool({ name: "dear", serverType: "cpx42" }), pool({ name: "cheap" })];
    const { stage } = await startAll(binary, { pools }, {}, "--expander=price");
    await create(stage.api, deployment("web", { cpu: "5" }));
    await eventually(() => stage.runningPods("web")).toHaveLength(1);
    expect(types(stage)).toEqual(["cx43/fsn1"]);
  });

  it("buys nothing twice while a server that was started for min is booting", async () => {
    const stage = await startStage({ pools: [pool({ min: 1 })] }, { bootMs: 15_000 });
    await create(stage.api, deployment("web", { cpu: "5" }));
    const serve = await stage.serve();
    await serve.ready();
    await startAutoscaler(binary, stage, serve.addresses);
    await eventually(() => stage.runningPods("web")).toHaveLength(1);
    expect(stage.project.requests("POST /servers")).toHaveLength(1);
  });

  it("buys nothing twice while a Node waits for the cloud controller", async () => {
    const { stage, serve } = await startAll(binary, { pools: [pool()] });
    const release = stage.nodes.holdCcm();
    await create(stage.api, deployment("web", { cpu: "5" }));
    await eventually(async () => (await stage.poolNodes())[0]?.ready).toBe(true);
    const loops = await loopsSeenBy(serve);
    await eventually(() => loopsSeenBy(serve)).toBeGreaterThan(loops + 12);
    release();
    await eventually(() => stage.runningPods("web")).toHaveLength(1);
    expect(stage.project.requests("POST /servers")).toHaveLength(1);
  });

  it("opens a node whose drain a crash cut short, before the provider leads again", async () => {
    const stage = await startStage({ pools: [pool({ min: 1 })] });
    const first = await stage.serve();
    const nodeNow = async () => (await stage.poolNodes())[0];
    await eventually(async () => (await nodeNow())?.annotations).toHaveProperty([
      JOINED_ANNOTATION,
    ]);
    await first.kill("SIGKILL");
    const taints = [{ key: CA_DELETING_TAINT, value: "1", effect: "NoSchedule" }];
    await stage.api.request("PATCH", `/api/v1/nodes/${(await nodeNow()).name}`, {
      spec: { taints },
    });
    const second = await stage.serve();
    await startAutoscaler(binary, stage, second.addresses);
    await eventually(async () => (await nodeNow()).taints).toEqual([]);
    expect(await second.isReady()).toBe(false);
  });

  it("goes on scaling beside a removed pool, a retired type and a server that never joins", async () => {
    const [gone, sound] = [pool({ name: "gone" }), pool({ name: "sound", serverType: "cx53" })];
    const { stage, serve } = await startAll(binary, { pools: [gone] });
    stage.nodes.neverJoin(({ serverType }) => serverType === "cx43");
    await serve.client.increaseSize("gone", 1);
    await eventually(() => stage.servers()).toHaveLength(1);
    stage.project.retireType("cx33");
    stage.edit({ pools: [sound, pool({ name: "retired", serverType: "cx33" })] });
    await create(stage.api, deployment("web", { cpu: "9" }));
    await eventually(() => stage.runningPods("web")).toHaveLength(1);
    expect(types(stage)).toEqual(["cx43/fsn1", "cx53/fsn1"]);
  });
});
