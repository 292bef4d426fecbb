import type { Command } from "commander";
import { addPlanningOptions, FILES, FILES_HELP, type PlanningOptions } from "./planning-options.js";

export interface PlanOptions extends PlanningOptions {
  pending?: boolean;
}

export function addPlanCommand(program: Command): void {
  const command = program
    .command("plan")
    .description("estimate what would be bought for some pods; without any, list the prices")
    .option(FILES, FILES_HELP)
    .option("--pending", "plan for the cluster's Pending pods");
  addPlanningOptions(command).action(async (options: PlanOptions) =>
    (await import("./plan-work.js")).plan(options),
  );
}
