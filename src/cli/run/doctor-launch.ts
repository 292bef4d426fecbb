import { startTrialControllers } from "../../app/controllers.js";
import { Leadership } from "../../app/leadership.js";
import { STEPS, type Step, type Trial } from "../../doctor/trial/record.js";
import { requestTrial } from "../../doctor/trial/request.js";
import { credentialsFromEnv } from "../../hetzner/credentials.js";
import { poolOfGroup } from "../../model/ids.js";
import { silentLog } from "../../runtime/log.js";
import { MINUTE, SECOND } from "../../units/duration.js";
import { printableLines, table } from "../../units/printable.js";
import { UsageError } from "../exit.js";
import { report } from "../output.js";
import { VERSION } from "../program.js";
import type { DoctorOptions } from "./doctor.js";
import { openConfig } from "./open-config.js";
import { interruption, reachCluster } from "./operation.js";

export async function launch(name: string, options: DoctorOptions): Promise<void> {
  const config = openConfig(options);
  const pool = name.toLowerCase();
  const known = config.pools.map((it) => it.name);
  if (!known.includes(poolOfGroup(pool))) {
    throw new UsageError(
      `error: there is no pool ${name}; the config has ${known.join(", ") || "none"}`,
    );
  }
  if (!options.yes) {
    process.exitCode = 1;
    const plan = `One server of ${pool} would be bought, checked and deleted. Hetzner bills an hour for it.`;
    return report(options, { pool, launched: false }, () => `${plan}\nAdd --yes to go ahead.`);
  }

  const reached = await reachCluster(options);
  const hetzner = credentialsFromEnv(process.env);
  const kubernetes = await reached.cluster.version();
  const lead = (): Leadership =>
    new Leadership({
      ...reached,
      hetzner,
      log: silentLog,
      random: Math.random,
      config: { current: config, onChange: () => () => {} },
      leaseMs: MINUTE,
      start: startTrialControllers,
    });
  const trial = await requestTrial(pool, { ...reached, lead, interrupted: interruption() });
  const { steps, allocatable, failures } = trial;
  const facts = { version: VERSION, kubernetes, ...trial.facts };
  const passed = failures.length === 0;
  report(options, { passed, facts, steps, allocatable, failures }, describe);
  if (!passed) process.exitCode = 1;
}

type Result = Pick<Trial, "facts" | "steps" | "allocatable" | "failures">;

const WORDS: Record<Step, string> = {
  create: "Hetzner makes the server",
  register: "Talos boots, and the kubelet registers",
  initialize: "the cloud controller initializes the Node",
  ready: "the Node is Ready",
  place: "the Node has its pool's labels and taints",
  compare: "the Node matches its template",
  delete: "the server and the Node are deleted",
};

function describe({ facts, steps, allocatable, failures }: Result): string {
  const stepRows = STEPS.flatMap((step) => {
    const afterMs = steps.find((it) => it.step === step)?.afterMs;
    if (failures.some((it) => it.step === step)) return [["FAIL", step, "", WORDS[step]]];
    return afterMs === undefined
      ? []
      : [["ok", step, `${Math.round(afterMs / SECOND)}s`, WORDS[step]]];
  });
  const sizes = allocatable.map(({ resource, template, node }) => [resource, template, node]);
  const verdicts = failures.map(({ step, message }) => `The step ${step} failed: ${message}`);
  return [
    table(Object.entries(facts)),
    table(stepRows),
    ...(sizes.length > 0 ? [table([["ALLOCATABLE", "TEMPLATE", "NODE"], ...sizes])] : []),
    printableLines(verdicts) || "The trial passed.",
  ].join("\n\n");
}
