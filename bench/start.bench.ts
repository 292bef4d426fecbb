import { expect, it } from "vitest";
import { runCommand } from "../test/support/processes.js";
import { median, report, seconds, timed } from "./support/figures.js";
import { startLargeStage } from "./support/large-stage.js";

it.for([
  { servers: 100, access: "service account", targetMs: 1500 },
  { servers: 100, access: "kubeconfig", targetMs: 1500 },
  { servers: 1000, access: "service account" },
])("start to ready with $servers servers and a $access", async ({ servers, access, targetMs }) => {
  const stage = await startLargeStage(servers);
  stage.project.configure({ latencyMs: 80 });
  const times = [];
  for (let round = 0; round < 3; round++) {
    const serve = await stage.serve(access);
    times.push(serve.readyAfterMs);
    await serve.kill("SIGKILL");
  }
  report({
    measure: `start to ready, ${servers.toLocaleString("en")} servers, with a ${access}`,
    result: seconds(median(times)),
    ...(targetMs && { target: "≤ 1.5 s", held: median(times) <= targetMs }),
  });
});

it.for([
  { args: ["validate", "--config=examples/placement.yaml"], says: "is valid" },
  { args: ["--help"], says: "Usage:" },
])("$args.0", async ({ args, says }) => {
  const done = { status: 0, stdout: expect.stringContaining(says) };
  const times = [];
  for (let round = 0; round < 7; round++) {
    times.push(await timed(async () => expect(await runCommand(args)).toMatchObject(done)));
  }
  const tookMs = median(times);
  report({
    measure: `\`${args[0]}\``,
    target: "≤ 0.4 s",
    result: seconds(tookMs),
    held: tookMs <= 400,
  });
});
