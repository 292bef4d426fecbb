import { readFileSync } from "node:fs";
import { Command } from "commander";
import { addAdoptCommand } from "./adopt.js";
import { addCertificateCommand } from "./certificate.js";
import { addDemoCommand } from "./demo.js";
import { addDoctorCommand } from "./doctor.js";
import { addExplainCommand } from "./explain.js";
import { addGeassCommand } from "./geass.js";
import { addInitCommand } from "./init.js";
import { addPlanCommand } from "./plan.js";
import { addRecycleCommand } from "./recycle.js";
import { addRenderCommand } from "./render.js";
import { addServeCommand } from "./serve.js";
import { addSnapshotCommand } from "./snapshot.js";
import { addStatusCommand } from "./status.js";
import { addTeardownCommand } from "./teardown.js";
import { addValidateCommand } from "./validate.js";

export const VERSION = (
  JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")) as {
    version: string;
  }
).version;

const ENVIRONMENT = `
Environment:
  HCLOUD_TOKEN       the Hetzner project's API token
  HCLOUD_TOKEN_FILE  a file that holds it
  HCLOUD_ENDPOINT    the URL of Hetzner's API
  KUBECONFIG         the cluster, unless --kubeconfig names one

To see it work with no token and no cluster: hetzner-autoscaler demo`;

/**
 * A command's flags are in `<name>.ts`. What it does is in `<name>-work.ts`, which is imported only
 * when the command runs, so that `--help` and `validate` stay quick.
 */
export function createProgram(): Command {
  const program = new Command("hetzner-autoscaler")
    .description("Hetzner Cloud provider for the Kubernetes cluster-autoscaler")
    .version(VERSION)
    .addHelpText("after", ENVIRONMENT)
    .exitOverride()
    .showHelpAfterError("(add --help for usage)");
  addInitCommand(program);
  addServeCommand(program);
  addDemoCommand(program);
  addValidateCommand(program);
  addRenderCommand(program);
  addCertificateCommand(program);
  addPlanCommand(program);
  addGeassCommand(program);
  addRecycleCommand(program);
  addStatusCommand(program);
  addExplainCommand(program);
  addDoctorCommand(program);
  addSnapshotCommand(program);
  addAdoptCommand(program);
  addTeardownCommand(program);
  return program;
}
