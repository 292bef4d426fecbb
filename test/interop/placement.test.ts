import { expect, it } from "vitest";
import { create, deployment, scale } from "../support/cluster.js";
import { startAutoscaler, withEachAutoscaler } from "../support/real-autoscaler.js";
import { eventually, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

const hipaa = { name: "hipaa", compliance: true };
const documentWith = (generalTags) => ({
  scaleDownUnneededTime: "2s",
  pools: [
    pool({ name: "general", placement: { tags: generalTags } }),
    pool({ name: "clinic", placement: { tags: [hipaa] } }),
    pool({ name: "clinic-us", serverType: "ccx33", location: "ash", placement: { tags: [hipaa] } }),
  ],
});

/** The selector and tolerations that Geass gives a workload in eu with this tag. */
function needing(tag) {
  const key = `tag.geass.dev/${tag}`;
  return {
    nodeSelector: { "topology.kubernetes.io/region": "eu", [key]: "true" },
    tolerations: [{ key, operator: "Exists", effect: "NoSchedule" }],
  };
}

withEachAutoscaler((binary) => {
  it("grows the pool that a pod's region and tags name, and keeps other pods off it", async () => {
    const stage = await startStage(documentWith([]));
    const serve = await stage.serve();
    await serve.ready();
    // This pod would fit the first node that comes, and waits for it from the start.
    const lurking = { nodeSelector: { "hcloud/node-group": "clinic" } };
    await create(stage.api, deployment("lurker", { spec: lurking }));
    await startAutoscaler(binary, stage, serve.addresses);
    const nodeOf = async (app) => {
      await eventually(() => stage.runningPods(app)).toHaveLength(1);
      return (await stage.runningPods(app))[0].spec.nodeName;
    };

    await create(stage.api, deployment("records", { spec: needing("hipaa") }));
    expect(await nodeOf("records")).toMatch(/^prod-clinic-\w+$/);
    await create(stage.api, deployment("web"));
    expect(await nodeOf("web")).toMatch(/^prod-general-/);
    expect((await stage.cluster.unscheduledPods()).map(({ labels }) => labels.app)).toEqual([
      "lurker",
    ]);

    // CA has seen a real node of the pool by now, which it remembers in place of the template.
    await scale(stage.api, "web", 0);
    await eventually(() => stage.servers()).toHaveLength(1);
    stage.edit(documentWith(["gpu"]));
    await create(stage.api, deployment("trainer", { spec: needing("gpu") }));
    expect(await nodeOf("trainer")).toMatch(/^prod-general-/);
    expect(stage.project.requests("POST /servers")).toHaveLength(3);
  });
});
