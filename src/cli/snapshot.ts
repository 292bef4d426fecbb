import { InvalidArgumentError, type Command } from "commander";
import { MINUTE } from "../units/duration.js";
import { addClusterOptions } from "./cluster-options.js";
import { addConfigOptions } from "./config-options.js";
import { durationOption } from "./duration-option.js";
import { outputOption } from "./output.js";
import type { BuildOptions, ListOptions, PruneOptions } from "./run/snapshot.js";

const work = (): Promise<typeof import("./run/snapshot.js")> => import("./run/snapshot.js");

export function addSnapshotCommand(program: Command): void {
  const snapshot = program.command("snapshot").description("list, build and prune Talos snapshots");
  const add = (name: string, description: string): Command =>
    addConfigOptions(snapshot.command(name)).description(description).addOption(outputOption());

  add("list", "show the snapshots, and the pools and servers that use each").action(
    async (options: ListOptions) => (await work()).list(options),
  );
  addClusterOptions(
    add("build", "build the snapshots that the pools lack, while no provider serves"),
  )
    .option("--without-cluster", "use no kubeconfig, for a cluster that does not exist yet")
    .addOption(
      durationOption("--wait <duration>", "how long to wait for a free slot under serverLimit", {
        defaultMs: 10 * MINUTE,
      }),
    )
    .action(async (options: BuildOptions) => (await work()).build(options));
  add("prune", "delete the snapshots that we built and that nothing uses")
    .option("--keep <count>", "how many unused ones of each architecture stay", parseCount, 2)
    .option("--yes", "delete them, after showing the list")
    .action(async (options: PruneOptions) => (await work()).prune(options));
}

function parseCount(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number, 0 or more.");
}
