import { expect, it } from "vitest";
import { create, deployment } from "../support/cluster.js";
import { batch, groupsOf } from "../support/bursts.js";
import { optimumOf, priceOf, sizeOf, typeOf } from "../support/optimum.js";
import { startUnhurried, withEachAutoscaler } from "../support/real-autoscaler.js";
import { eventually, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

const CHOOSING = {
  pools: [{ name: "general", serverTypes: ["cx*", "cpx*"], location: "fsn1", max: 20 }],
};
const GROUPS = groupsOf(/^cp?x/);
/** CA's default. */
const LOOP_MS = 10_000;

/** Each size is a count, cores and GiB. The pause after a refusal outlasts a run, so stock comes last. */
const BURSTS = [
  {
    sizes: [
      [10, 0.5, 0.5],
      [6, 2, 2],
      [2, 6, 6],
    ],
  },
  {
    sizes: [
      [20, 0.25, 0.5],
      [8, 1, 1],
      [3, 3, 4],
    ],
  },
  {
    sizes: [
      [10, 0.1, 0.25],
      [12, 1.5, 2],
      [4, 4, 4],
    ],
  },
  {
    sizes: [
      [12, 0.25, 0.5],
      [5, 0.5, 6],
    ],
  },
  {
    sizes: [
      [6, 0.5, 0.5],
      [8, 1, 1],
      [1, 6, 6],
    ],
    soldOut: ["cx43", "cx53"],
  },
];

const median = (runs, key) => runs.map((run) => run[key]).toSorted((a, b) => a - b)[1];

async function startAll(binary) {
  const stage = await startStage(CHOOSING, { bootMs: 6000 });
  const serve = await stage.serve();
  await serve.ready();
  const autoscaler = await startUnhurried(binary, stage, serve.addresses);
  const said = (message) => serve.logs().filter(({ msg }) => msg === message);
  await eventually(async () => (await serve.get("/metrics")).text()).toContain('method="Refresh"');

  async function use(document) {
    const reloads = said("reloaded the config").length;
    stage.edit(document);
    await eventually(() => said("reloaded the config").length).toBeGreaterThan(reloads);
    await eventually(async () =>
      (await serve.client.nodeGroups()).some((it) => it.maxSize > 0),
    ).toBe(true);
  }

  /** From zero until every pod runs, and back to zero. */
  async function run(sizes) {
    const [startedAt, choices] = [Date.now(), said("expander chose").length];
    const apps = sizes.map(([replicas, cores, gib], at) =>
      deployment(`size-${at}`, {
        replicas,
        cpu: String(cores),
        memory: `${gib * 1024}Mi`,
        labels: { burst: "now" },
      }),
    );
    await Promise.all(apps.map((app) => create(stage.api, app)));
    const running = async () =>
      (await Promise.all(apps.map(({ metadata }) => stage.runningPods(metadata.name)))).flat();
    await eventually(running).toHaveLength(sizes.reduce((sum, [count]) => sum + count, 0));
    const tookMs = Date.now() - startedAt;
    const servers = stage.servers();
    const types = servers.map(({ serverType }) => serverType);
    const scaleUps = said("expander chose").slice(choices);

    await eventually(() => stage.poolNodes()).toHaveLength(servers.length);
    for (const { metadata } of apps) {
      await stage.api.request(
        "DELETE",
        `/apis/apps/v1/namespaces/default/deployments/${metadata.name}`,
      );
    }
    await eventually(async () => (await stage.api.request("GET", "/api/v1/pods")).items).toEqual(
      [],
    );
    for (const node of await stage.poolNodes()) {
      await serve.client.deleteNodes((await serve.client.nodeGroupForNode(node)).id, [node]);
    }
    await eventually(async () => [stage.servers(), await stage.poolNodes()]).toEqual([[], []]);
    const price = priceOf(types.map((name) => typeOf(GROUPS.find((it) => it.serverType === name))));
    return {
      price,
      types,
      tookMs,
      loops: scaleUps.length,
      reasons: scaleUps.map(({ pods, reason }) => `${pods} pods: ${reason}`),
    };
  }
  return { stage, serve, autoscaler, use, run };
}

withEachAutoscaler((binary) => {
  it("asks again, without a back-off, when it is given fewer servers than it asked for", async () => {
    const { stage, autoscaler, run } = await startAll(binary);
    // A cx43 holds 7 of them and a cx53 15, so CA asks for four cx43.
    const { types, loops, reasons } = await run([[22, 1, 1]]);
    expect([types.toSorted(), loops], reasons.join("\n")).toEqual([["cx43", "cx53"], 2]);
    expect(stage.project.requests("POST /servers")).toHaveLength(2);
    expect(autoscaler.output.stderr).not.toMatch(
      /Disabling scale-up|Failed to scale up|Incorrect node group size/i,
    );
  });

  it(
    "buys five bursts within 1.10 times the optimum, at most two loops later than one type",
    { timeout: 3_000_000 },
    async ({ annotate }) => {
      const { stage, use, run } = await startAll(binary);
      const results = [];
      for (const { sizes, soldOut = [] } of BURSTS) {
        for (const name of soldOut) stage.project.setStock(name, "fsn1", 0);
        const onSale = GROUPS.filter(({ serverType }) => !soldOut.includes(serverType));
        const optimum = priceOf(
          optimumOf(
            sizes.map((size) => sizeOf(batch(...size))),
            onSale.map((it) => typeOf(it)),
          ),
        );
        const runs = [await run(sizes), await run(sizes), await run(sizes)];
        await use({
          pools: [pool({ serverType: soldOut.length > 0 ? "cpx62" : "cx53", max: 20 })],
        });
        const fixed = await run(sizes);
        await use(CHOOSING);

        const figures = JSON.stringify({ sizes, optimum, runs, fixed });
        await annotate(figures);
        results.push({ optimum, runs, fixed, figures });
      }
      // Vitest takes no annotation after a failure, so nothing is judged until every burst has run.
      for (const { optimum, runs, fixed, figures } of results) {
        expect.soft(median(runs, "price") / optimum, figures).toBeLessThanOrEqual(1.1);
        expect.soft(median(runs, "loops"), figures).toBeLessThanOrEqual(fixed.loops + 2);
        expect
          .soft(median(runs, "tookMs"), figures)
          .toBeLessThanOrEqual(fixed.tookMs + 2 * LOOP_MS);
      }
    },
  );
});
