import { describe, expect, it, onTestFinished } from "vitest";
import { progressOf } from "../../src/disruption/command.js";
import { HOUR, MINUTE, SECOND } from "../../src/units/duration.js";
import { budget, create, deployment, scale } from "../support/cluster.js";
import { startAutoscaler, withEachAutoscaler } from "../support/real-autoscaler.js";
import { eventually, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

const SAVINGS = { enabled: true, after: "2s", paidHours: false, keepReplicasApart: false };

/** The longest that a pod goes without a node from now on. */
function watchPending(stage) {
  const seen = { longestMs: 0 };
  const timer = setInterval(async () => {
    for (const { createdAt } of await stage.cluster.unscheduledPods().catch(() => [])) {
      seen.longestMs = Math.max(seen.longestMs, Date.now() - createdAt);
    }
  }, SECOND / 2);
  onTestFinished(() => clearInterval(timer));
  return seen;
}

/** CA has bought servers of one type for the pods, and then cx43 becomes the pool's first choice. */
async function startAll(binary, serverType, replicas, cpu, savings = SAVINGS) {
  const stage = await startStage({
    savings: { ...savings, after: "1h" },
    pools: [pool({ serverType, max: 9 })],
  });
  let serve = await stage.serve("--lease-duration=6s");
  await serve.ready();
  const { provider, expander } = serve.addresses;
  await startAutoscaler(binary, stage, serve.addresses, "--initial-node-group-backoff-duration=5s");
  await create(stage.api, deployment("web", { replicas, cpu }));
  await create(stage.api, budget("web", { maxUnavailable: 1 }));
  await eventually(() => stage.runningPods("web")).toHaveLength(replicas);

  const steps = new Set();
  const bought = [];
  stage.watchNodes((node) => steps.add(progressOf(node)?.step));
  stage.project.onServer((server, change) => {
    steps.add(change);
    if (change === "created") bought.push(server.serverType);
  });
  async function restart() {
    await serve.kill("SIGKILL");
    serve = await stage.serve(
      "--lease-duration=6s",
      `--listen=${provider}`,
      `--expander-listen=${expander}`,
    );
  }
  const fallbacks = serverType === "cx43" ? [] : [{ serverType }];
  return {
    stage,
    bought,
    restart,
    pending: watchPending(stage),
    types: () => stage.servers().map((it) => it.serverType),
    turnOn: () => stage.edit({ savings, pools: [pool({ max: 9, fallbacks })] }),
    killAt: async (kills) => {
      for (const step of kills) {
        await expect.poll(() => steps.has(step), { interval: 1, timeout: 200_000 }).toBe(true);
        await restart();
      }
    },
  };
}

withEachAutoscaler((binary) => {
  describe.each([
    ["undisturbed", []],
    ["killed at each step", ["replacing", "created", "draining", "deleted"]],
  ])("savings, %s,", (_, kills) => {
    it.each([
      ["merge", ["cx23", 4, "1500m"], ["cx43"]],
      ["split", ["cpx62", 4, "3500m"], ["cx43", "cx43"]],
      ["return home", ["cpx42", 2, "3"], ["cx43"]],
    ])("%s", async (_name, start, after) => {
      const { stage, turnOn, killAt, types, bought, pending } = await startAll(binary, ...start);
      turnOn();
      await killAt(kills);
      await eventually(types).toEqual(after);
      await eventually(() => stage.runningPods("web")).toHaveLength(start[1]);
      expect(bought).toEqual(after);
      expect(pending.longestMs).toBeLessThan(30 * SECOND);
    });
  });

  it("keeps an idle node for its paid hour, through a kill, and deletes it before the next", async () => {
    const savings = { ...SAVINGS, paidHours: true };
    const { stage, turnOn, restart, bought } = await startAll(binary, "cx43", 1, "5", savings);
    turnOn();
    // An empty node goes three minutes before its hour ends, which is now 45 seconds away.
    const endsAt = Date.now() + 3 * MINUTE + 45 * SECOND;
    stage.project.server(stage.servers()[0].id).createdAt = endsAt - HOUR;
    await restart();
    await scale(stage.api, "web", 0);
    await eventually(async () =>
      (await stage.poolNodes())[0].taints.map(({ key }) => key),
    ).toContain("hetzner-autoscaler/emptying");
    await restart();
    await eventually(() => stage.servers()).toEqual([]);
    const leftMs = endsAt - Date.now();
    expect([leftMs > 0, leftMs <= 3 * MINUTE + SECOND, bought]).toEqual([true, true, []]);
  });
});
