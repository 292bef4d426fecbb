import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { create, deployment, scale } from "../support/cluster.js";
import { workerConfig } from "../support/config.js";
import { startAutoscaler, withEachAutoscaler } from "../support/real-autoscaler.js";
import { eventually, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

const CSI_FLAG = "--enable-csi-node-aware-scheduling";

withEachAutoscaler((binary) => {
  it.for([[], [CSI_FLAG]].map((flags) => ({ flags })))(
    "grows an empty pool for pods that ask for huge pages, and shrinks it, with the flags $flags",
    async ({ flags }, { skip }) => {
      const { stdout, stderr } = spawnSync(binary, ["--help"], { encoding: "utf8" });
      skip(
        !flags.every((flag) => (stdout + stderr).includes(flag)),
        "this release has no such flag",
      );
      const stage = await startStage({ scaleDownUnneededTime: "2s", pools: [pool()] });
      const worker = workerConfig({ machine: { sysctls: { "vm.nr_hugepages": "1024" } } });
      writeFileSync(join(stage.folder, "worker.yaml"), worker);
      const serve = await stage.serve();
      await serve.ready();
      const autoscaler = await startAutoscaler(binary, stage, serve.addresses, ...flags);

      const resources = { limits: { cpu: "100m", "hugepages-2Mi": "1Gi" } };
      const spec = { containers: [{ name: "main", image: "pause", resources }] };
      await create(stage.api, deployment("database", { replicas: 3, spec }));
      await eventually(() => stage.runningPods("database")).toHaveLength(3);
      await scale(stage.api, "database", 0);
      await eventually(() => stage.servers()).toEqual([]);
      expect(stage.project.requests("POST /servers")).toHaveLength(2);
      expect(autoscaler.output.stderr).not.toMatch(/forbidden|panic/);
    },
  );
});
