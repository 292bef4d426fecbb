// Four workloads under a real cluster-autoscaler, on its in-tree Hetzner provider and on ours.
import { describe, expect, it } from "vitest";
import { fullCatalogue } from "../src/sandbox/hetzner/catalogue.js";
import { create, deployment } from "../test/support/cluster.js";
import { AUTOSCALERS } from "../test/support/real-autoscaler.js";
import { startStage } from "../test/support/stage.js";
import { pool } from "../test/support/world.js";
import { canUseSandbox, releaseOf, startInTree, startOurs } from "./support/autoscalers.js";
import { median, report, seconds, timed } from "./support/figures.js";

const RUNS = 3;
const LOOP_MS = 10_000;
const PATIENCE = { timeout: 600_000, interval: 100 };

/** Pods that want the same host port need a node each. */
function oneToANode(replicas) {
  const web = deployment("web", { replicas, cpu: "1", memory: "1Gi" });
  web.spec.template.spec.containers[0].ports = [{ containerPort: 80, hostPort: 80 }];
  return web;
}

function sized(...serverTypes) {
  return serverTypes.map((serverType) => pool({ name: serverType, serverType, max: 50 }));
}

const WORKLOADS = [
  { name: "40 pods, one node each", pools: sized("cx43"), apps: [oneToANode(40)] },
  {
    name: "one pod for each of three pools",
    pools: sized("cx33", "cx43", "cx53"),
    apps: ["cx33", "cx43", "cx53"].map((name) =>
      deployment(name, { spec: { nodeSelector: { "hcloud/node-group": name } } }),
    ),
    speedUp: 3,
  },
  {
    name: "a 15800Mi pod, 16 GB and 32 GB pools",
    pools: sized("cx43", "cx53"),
    apps: [deployment("web", { memory: "15800Mi" })],
    speedUp: 3,
  },
  {
    // The least waste is in the smallest type, so both try the sold-out ones first.
    name: "8 pods, two of three pools sold out",
    pools: sized("cx33", "cx43", "cx53"),
    apps: [oneToANode(8)],
    soldOut: ["cx33", "cx43"],
  },
];

describe.each(AUTOSCALERS)("%s", (binary) => {
  it.for(WORKLOADS)("$name", async (workload, { skip }) => {
    const release = await releaseOf(binary);
    skip(!canUseSandbox(release), `the in-tree provider of CA ${release} might call Hetzner`);

    // Set-ups take turns, since they are the busy part. The runs, which mostly wait, overlap.
    const stages = [[], []];
    for (let round = 0; round < RUNS; round++) {
      stages[0].push(await setUp(binary, workload, startInTree));
      stages[1].push(await setUp(binary, workload, startOurs));
    }
    const runAll = (all) => Promise.all(all.map((each) => run(each, workload)));
    const [inTree, ours] = await Promise.all(stages.map(runAll));

    const { name, speedUp, soldOut } = workload;
    const [theirMs, ourMs] = [inTree, ours].map((all) => median(all.map((it) => it.tookMs)));
    report({
      measure: `CA ${release}: ${name}`,
      target: speedUp ? `≥ ${speedUp}× as fast` : "no slower, within a loop",
      result: `ours ${summaryOf(ours)}; in-tree ${summaryOf(inTree)}; ${(theirMs / ourMs).toFixed(1)}×`,
      held: speedUp ? theirMs >= speedUp * ourMs : ourMs <= theirMs + LOOP_MS,
    });
    if (!soldOut) return;
    const [theirMost, ourMost] = [inTree, ours].map((all) =>
      Math.max(...all.flatMap((it) => it.refused)),
    );
    report({
      measure: `CA ${release}: most creates sent to a sold-out offering`,
      target: "≤ 1",
      result: `ours ${ourMost}; in-tree ${theirMost}`,
      held: ourMost <= 1,
    });
  });
});

if (AUTOSCALERS.length === 0) it.todo("the comparison needs CLUSTER_AUTOSCALER_BIN");

async function setUp(binary, { pools, soldOut = [] }, start) {
  const document = { expander: "LeastWaste", hetzner: { network: "prod" }, pools };
  const stage = await startStage(document, { bootMs: 35_000 });
  stage.project.configure({ latencyMs: 80 });
  for (const serverType of soldOut) stage.project.setStock(serverType, "fsn1", 0);
  return { stage, autoscaler: await start(binary, stage, document) };
}

/** From creating the pods, as CA begins an idle loop, until all of them run. */
async function run({ stage, autoscaler }, { apps, soldOut = [] }) {
  const { api, project, seen } = stage;
  const loops = () => autoscaler.output.stderr.split("triggered by a 10s timer").length - 1;
  await expect.poll(loops, PATIENCE).toBeGreaterThan(Math.max(1, loops()));

  const [callsBefore, serversBefore] = [project.requests().length, project.servers().length];
  const running = stage.watchRunningPods();
  const wanted = apps.reduce((sum, { spec }) => sum + spec.replicas, 0);
  const tookMs = await timed(async () => {
    await create(api, ...apps);
    await expect.poll(() => running.count, PATIENCE).toBe(wanted);
  });
  autoscaler.child.kill("SIGKILL");

  const creates = project.requests("POST /servers");
  const refused = soldOut.map((serverType) => creates.filter(isFor(serverType)).length);
  expect(refused).not.toContain(0);
  const calls = project.requests().length - callsBefore;
  return { tookMs, calls, servers: seen.mostServers - serversBefore, refused };
}

/** The in-tree provider names a type by its id. */
function isFor(serverType) {
  const { id } = fullCatalogue().find(({ name }) => name === serverType);
  return ({ body }) => [serverType, String(id)].includes(String(body.server_type));
}

function summaryOf(runs) {
  const times = runs.map(({ tookMs }) => tookMs);
  const range = [Math.min(...times), Math.max(...times)].map((it) => Math.round(it / 1000));
  const [calls, servers] = ["calls", "servers"].map((key) => median(runs.map((it) => it[key])));
  return `${seconds(median(times))} (${range.join("–")}), ${calls} calls, ${servers} bought`;
}
