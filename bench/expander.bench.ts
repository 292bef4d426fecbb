import { writeFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { connect, connectProvider } from "../src/autoscaler/grpc/client.js";
import { encodePod } from "../src/autoscaler/grpc/kubernetes.js";
import { EXPANDER } from "../src/autoscaler/grpc/protocol.js";
import { GIB } from "../src/units/quantity.js";
import { configText } from "../test/support/config.js";
import { wire } from "../test/support/grpc.js";
import { median, ms, report, timed } from "./support/figures.js";
import { startLargeStage } from "./support/large-stage.js";
import { prepared } from "./support/loop.js";
import { peakResidentMiB } from "./support/usage.js";

const { BestOptions } = EXPANDER.methods;
const TARGET = "≤ 2.5 s, half of CA's deadline";

it("an expander request", async () => {
  const stage = await startLargeStage(100);
  const serve = await stage.serve();
  const podBytes = podsOf(2020);
  // The last needs the fewest nodes, and so wastes the least.
  const options = stage.document.pools.map(({ name }, at) => ({
    nodeGroupId: name,
    nodeCount: 500 - at,
    podBytes,
  }));
  const { tookMs, chosen } = await ask(stage, serve, prepared(BestOptions, { options }));
  expect(chosen).toMatchObject({ group: "pool-9", pods: 5000 });
  report({
    measure: "an expander request of 5,000 pods and 10 options (100 MiB)",
    target: TARGET,
    result: `${ms(tookMs)}; ${Math.round(peakResidentMiB(serve.child))} MiB at the peak`,
    held: tookMs <= 2500,
  });
});

it("a plan over 60 offerings", async () => {
  const locations = ["fsn1", "nbg1", "hel1"];
  const pools = [
    { name: "general", serverTypes: ["*"], locations, max: 1000 },
    { name: "more", serverTypes: ["cx53", "cpx12"], locations, max: 1000 },
  ];
  const stage = await startLargeStage(0);
  writeFileSync(stage.configFile, configText({ pools, expander: ["Price"] }));
  const serve = await stage.serve();
  const client = connectProvider(serve.addresses.provider);
  onTestFinished(() => client.close());
  const podBytes = podsOf(200);
  const options = (await client.nodeGroups())
    .slice(0, 60)
    .map(({ id }) => ({ nodeGroupId: id, nodeCount: 1000, podBytes }));
  expect(options).toHaveLength(60);

  // Encoding holds this process for seconds, so it comes before the other calls.
  const send = prepared(BestOptions, { options });
  let [asking, slowestMs] = [true, 0];
  const otherCalls = (async () => {
    while (asking)
      slowestMs = Math.max(slowestMs, await timed(() => client.targetSize(options[0].nodeGroupId)));
  })();
  const { tookMs, chosen } = await ask(stage, serve, send);
  asking = false;
  await otherCalls;
  expect(chosen.reason).toMatch(/^the plan is .*cx53.*, ahead of /);
  report({
    measure: "a plan for 5,000 pods of 50 sizes, sent for each of 60 offerings (75 MiB)",
    target: TARGET,
    result: `${ms(tookMs)}; the slowest other call took ${ms(slowestMs)}`,
    held: tookMs <= 2500,
  });
});

async function ask({ ca }, { addresses, logs }, send) {
  const connection = connect(addresses.expander, { ca }, 60_000);
  onTestFinished(() => connection.close());
  const times = [];
  for (let round = 0; round < 5; round++) times.push(await timed(() => send(connection)));
  const choices = () => logs().filter(({ msg }) => msg === "expander chose");
  await expect.poll(choices).toHaveLength(5);
  return { tookMs: median(times), chosen: choices()[0] };
}

/** The padding stands for the fields that are not read. */
function podsOf(paddingBytes) {
  return Array.from({ length: 5000 }, (_, index) => {
    const requests = { millicores: 100 + (index % 50) * 10, memoryBytes: GIB, storageBytes: 0 };
    return Buffer.concat([
      wire({ 1: { 5: `uid-${index}`, 17: Buffer.alloc(paddingBytes) } }),
      encodePod(requests),
    ]);
  });
}
