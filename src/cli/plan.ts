import type { Command } from "commander";
import { addPlanningOptions, FILES, FILES_HELP } from "./planning-options.js";
import type { PlanOptions } from "./run/plan.js";

export function addPlanCommand(program: Command): void {
  const command = program
    .command("plan")
    .description("estimate what would be bought for some pods; without any, list the prices")
    .option(FILES, FILES_HELP)
    .option("--pending", "plan for the cluster's Pending pods");
  addPlanningOptions(command).action(async (options: PlanOptions) =>
    (await import("./run/plan.js")).plan(options),
  );
}
