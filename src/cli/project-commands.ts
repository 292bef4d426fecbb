// The commands that change the Hetzner project from outside the provider.
import { InvalidArgumentError, Option, type Command } from "commander";
import { MINUTE } from "../units/duration.js";
import { addClusterOptions, addConfigOptions, durationOption } from "./options.js";
import { outputOption } from "./output.js";
import type { AdoptOptions } from "./run/adopt.js";
import type { BuildOptions, ListOptions, PruneOptions } from "./run/snapshot.js";
import type { TeardownOptions } from "./run/teardown.js";

export function addSnapshotCommand(program: Command): void {
  const run = () => import("./run/snapshot.js");
  const snapshot = program.command("snapshot").description("list, build and prune Talos snapshots");
  const add = (name: string, description: string): Command =>
    addConfigOptions(snapshot.command(name)).description(description).addOption(outputOption());

  add("list", "show the snapshots, and the pools and servers that use each").action(
    async (options: ListOptions) => (await run()).list(options),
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
    .action(async (options: BuildOptions) => (await run()).build(options));
  add("prune", "delete the snapshots that we built and that nothing uses")
    .option("--keep <count>", "how many unused ones of each architecture stay", parseCount, 2)
    .option("--yes", "delete them, after showing the list")
    .action(async (options: PruneOptions) => (await run()).prune(options));
}

function parseCount(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number, 0 or more.");
}

export function addAdoptCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("adopt")))
    .description("take over the in-tree provider's servers whose Nodes are in this cluster")
    .option("--unlisted", "also take servers whose pool is not in the config, to have them removed")
    .addOption(
      new Option("--undo", "hand all of our servers to the in-tree provider").conflicts("unlisted"),
    )
    .option("--yes", "relabel them, after showing the list")
    .addOption(outputOption())
    .action(async (options: AdoptOptions) => (await import("./run/adopt.js")).adopt(options));
}

export function addTeardownCommand(program: Command): void {
  addClusterOptions(addConfigOptions(program.command("teardown")))
    .description(
      "delete all that we made in the Hetzner project for a cluster; --cluster is enough",
    )
    .option("--earlier <uid...>", "only what earlier clusters of this name left, by their UIDs")
    .addOption(
      new Option("--without-cluster", "use no kubeconfig, for a cluster that is gone").conflicts([
        "earlier",
        "kubeconfig",
      ]),
    )
    .option("--yes", "delete them, after showing the list")
    .addOption(outputOption())
    .action(async (options: TeardownOptions) =>
      (await import("./run/teardown.js")).teardown(options),
    );
}
