import { openCluster, openProjectReadOnly, type ClusterOptions } from "../../app/clients.js";
import { loadConfig } from "../../config/load.js";
import { examine, type Diagnosis, type Finding } from "../../doctor/examine.js";
import { gather } from "../../doctor/facts.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { progress } from "../../runtime/log.js";
import { table } from "../../units/printable.js";
import { configInputOf, type ConfigOptions } from "../options.js";
import { report, type OutputOptions } from "../output.js";

export interface DoctorOptions extends ConfigOptions, ClusterOptions, OutputOptions {
  serviceAccount: string;
  asCaller?: boolean;
  launch?: string;
  yes?: boolean;
}

const MARKS = { ok: "ok", skipped: "skip", warning: "WARN", failure: "FAIL" };

export async function doctor(options: DoctorOptions): Promise<void> {
  const input = configInputOf(options);
  progress("Reading the Hetzner project and the cluster");
  const diagnosis = await examine(
    gather({
      clock,
      loadConfig: () => loadConfig(input),
      hetzner: () => openProjectReadOnly(),
      kube: async () => (await openCluster(options)).kube,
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
  const [first = "", ...rest] = finding.message.split("\n");
  const fix = finding.level === "ok" ? [] : [`Fix: ${finding.fix}`];
  const head = [MARKS[finding.level], finding.check];
  if (finding.level === "skipped") return [[...head, `${first}. ${finding.fix}`]];
  return [[...head, first], ...[...rest, ...fix].map((line) => ["", "", line])];
}
