import { InvalidArgumentError, Option, type Command } from "commander";
import type { ClusterOptions } from "../app/clients.js";
import { parseAddress } from "../autoscaler/grpc/address.js";
import type { ConfigInput } from "../config/input.js";
import { formatDuration, parseDuration } from "../units/duration.js";
import { orUndefined } from "../units/or-undefined.js";
import { UsageError } from "./exit.js";
import { outputOption, type OutputOptions } from "./output.js";

export interface ConfigOptions {
  config?: string[];
  cluster?: string;
  nodes?: string[];
}

export function addConfigOptions(command: Command): Command {
  return command
    .option(
      "-c, --config <file>",
      "a config or KSail file; repeat it to override earlier ones",
      collect,
    )
    .option("--cluster <name>", "the cluster's name, over the one in the files")
    .option(
      "--nodes <min:max:type:location:name>",
      "a pool, as the in-tree provider takes it; repeatable",
      collect,
    );
}

export function configInputOf({ config = [], cluster, nodes = [] }: ConfigOptions): ConfigInput {
  if (config.length === 0 && nodes.length === 0) {
    throw new UsageError("error: give --config <file>, or --cluster with --nodes");
  }
  return { files: config, cluster, nodes, env: process.env };
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function withoutSecretsOption(): Option {
  return new Option("--without-secrets", "read no worker config, for CI that has none");
}

export function addClusterOptions(command: Command): Command {
  return command.addOption(kubeconfigOption()).addOption(namespaceOption());
}

export function namespaceOption(): Option {
  return new Option(
    "-n, --namespace <name>",
    "where the provider keeps its Lease and notes",
  ).default(process.env.POD_NAMESPACE || "kube-system");
}

export function kubeconfigOption(): Option {
  return new Option(
    "--kubeconfig <file>",
    "default: KUBECONFIG, the pod's own account, or ~/.kube/config",
  );
}

/** What `plan` and `geass check` share. */
export interface PlanningOptions extends ConfigOptions, ClusterOptions, OutputOptions {
  filename?: string[];
  sandbox?: boolean;
}

export const FILES = "-f, --filename <file...>";
export const FILES_HELP = "manifests: files, folders, or - for standard input";

export function addPlanningOptions(command: Command): Command {
  return addClusterOptions(addConfigOptions(command))
    .option("--sandbox", "use a simulated project, as is done when no token is set")
    .addOption(outputOption());
}

/** An address to listen on. The option's value stays the text that was typed. */
export function addressOption(flags: string, description: string, byDefault?: string): Option {
  return new Option(flags, description).default(byDefault).argParser((text) => {
    if (orUndefined(() => parseAddress(text))) return text;
    throw new InvalidArgumentError("Write host:port, such as 127.0.0.1:9000.");
  });
}

/** The option's value is in milliseconds. */
export function durationOption(
  flags: string,
  description: string,
  { defaultMs, leastMs = 0 }: { defaultMs: number; leastMs?: number },
): Option {
  return new Option(flags, description)
    .default(defaultMs, formatDuration(defaultMs))
    .argParser((text) => {
      const durationMs = parseDuration(text);
      if (durationMs === undefined) throw new InvalidArgumentError("Write it like 90s or 1h30m.");
      if (durationMs >= leastMs) return durationMs;
      throw new InvalidArgumentError(`The least is ${formatDuration(leastMs)}.`);
    });
}
