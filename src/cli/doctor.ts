import { Option, type Command } from "commander";
import type { Diagnosis, Finding } from "../monitoring/doctor/examine.js";
import { systemClock as clock } from "../runtime/clock.js";
import { silentLog } from "../runtime/log.js";
import { addClusterOptions, type ClusterOptions } from "./cluster-options.js";
import { addConfigOptions, configInputOf, type ConfigOptions } from "./config-options.js";
import { outputOption, progress, report, table, type OutputOptions } from "./output.js";
import { printable } from "./printable.js";

interface DoctorOptions extends ConfigOptions, ClusterOptions, OutputOptions {
  serviceAccount: string;
  asCaller?: boolean;
}

const MARKS = { ok: "ok", skipped: "skip", warning: "WARN", failure: "FAIL" };

export function addDoctorCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("doctor")))
    .description("check the config against the Hetzner project and the cluster; changes nothing")
    .option("--service-account <name>", "whose permissions to check", "hetzner-autoscaler")
    .addOption(
      new Option("--as-caller", "check your own permissions instead").conflicts("serviceAccount"),
    )
    .addOption(outputOption())
    .action(doctor);
}

async function doctor(options: DoctorOptions): Promise<void> {
  const input = configInputOf(options);
  const { loadConfig } = await import("../config/load.js");
  const { createHetznerClient } = await import("../hetzner/client.js");
  const { credentialsFromEnv } = await import("../hetzner/credentials.js");
  const { connect } = await import("../kubernetes/connect.js");
  const { examine } = await import("../monitoring/doctor/examine.js");
  const { gather } = await import("../monitoring/doctor/facts.js");

  progress("Reading the Hetzner project and the cluster");
  const readOnly = { clock, log: silentLog, mayWrite: () => false };
  const diagnosis = await examine(
    gather({
      clock,
      loadConfig: () => loadConfig(input),
      hetzner: () => createHetznerClient({ ...credentialsFromEnv(process.env), ...readOnly }),
      kube: () => connect(options.kubeconfig, process.env),
      namespace: options.namespace,
      serviceAccount: options.asCaller ? undefined : options.serviceAccount,
    }),
  );
  report(options, diagnosis, describe);
  if (!diagnosis.healthy) process.exitCode = 1;
}

function describe({ findings }: Diagnosis): string {
  const count = (level: Finding["level"]): number =>
    findings.filter((finding) => finding.level === level).length;
  const total = `${count("failure")} failed, ${count("warning")} warned, ${count("skipped")} skipped`;
  return `${table(findings.flatMap(rowsOf))}\n\n${total}.`;
}

function rowsOf(finding: Finding): string[][] {
  const [first = "", ...rest] = finding.message.split("\n").map(printable);
  const fix = finding.level === "ok" ? [] : [`Fix: ${printable(finding.fix)}`];
  const head = [MARKS[finding.level], finding.check];
  if (finding.level === "skipped") return [[...head, `${first}. ${finding.fix}`]];
  return [[...head, first], ...[...rest, ...fix].map((line) => ["", "", line])];
}
