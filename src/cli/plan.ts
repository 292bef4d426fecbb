import { Option, type Command } from "commander";
import { addPlanningOptions, FILES, FILES_HELP } from "./planning-options.js";
import type { PlanOptions } from "./run/plan.js";

export function addPlanCommand(program: Command): void {
  const command = program
    .command("plan")
    .description("estimate what would be bought for some pods; without any, list the prices")
    .option(FILES, FILES_HELP)
    .option("--pending", "plan for the cluster's Pending pods")
    .addOption(
      new Option("--changes", "say what this config would do to the running fleet").conflicts([
        "filename",
        "pending",
        "sandbox",
      ]),
    )
    .addOption(
      new Option("--savings", "say what savings would do to the running fleet now").conflicts([
        "filename",
        "pending",
        "sandbox",
        "changes",
      ]),
    );
  addPlanningOptions(command).action(
    async (options: PlanOptions & { changes?: boolean; savings?: boolean }) => {
      if (options.changes) return (await import("./run/plan-changes.js")).planChanges(options);
      if (options.savings) return (await import("./run/plan-savings.js")).planSavings(options);
      return (await import("./run/plan.js")).plan(options);
    },
  );
}
