import type { Command } from "commander";
import { HOUR } from "../units/duration.js";
import { addClusterOptions } from "./cluster-options.js";
import { addConfigOptions } from "./config-options.js";
import { durationOption } from "./duration-option.js";
import { outputOption } from "./output.js";
import type { RecycleOptions, StartOptions, WaitOptions } from "./run/recycle.js";

const work = (): Promise<typeof import("./run/recycle.js")> => import("./run/recycle.js");

export function addRecycleCommand(program: Command): void {
  const recycle = program.command("recycle").description("follow and steer the replacing of nodes");
  const add = (name: string, description: string): Command =>
    addClusterOptions(recycle.command(name)).description(description).addOption(outputOption());

  add("status", "show which nodes have to go, and what each is waiting for").action(
    async (options: RecycleOptions) => (await work()).status(options),
  );
  addConfigOptions(add("wait", "wait until no node has to go; with --config, under that config"))
    .addOption(durationOption("--timeout <duration>", "when to give up", { defaultMs: 2 * HOUR }))
    .action(async (options: WaitOptions) => (await work()).wait(options));
  add("start", "ask for nodes to be replaced")
    .argument("[nodes...]", "their names")
    .option("--pool <name>", "every node of this pool")
    .option("--dry-run", "only list them")
    .action(async (nodes: string[], options: StartOptions) => (await work()).start(nodes, options));
  add("pause", "start nothing, and uncordon what is being drained").action(
    async (options: RecycleOptions) => (await work()).setPaused(true, options),
  );
  add("resume", "go on after a pause").action(async (options: RecycleOptions) =>
    (await work()).setPaused(false, options),
  );
}
