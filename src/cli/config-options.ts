import { Option, type Command } from "commander";
import type { ConfigInput } from "../config/input.js";
import { UsageError } from "./exit.js";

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
