import { readFileSync } from "node:fs";
import { Command } from "commander";
import { packagePath } from "../runtime/files.js";
import {
  addDoctorCommand,
  addGeassCommand,
  addInitCommand,
  addPlanCommand,
  addRenderCommand,
  addValidateCommand,
} from "./config-commands.js";
import { addAdoptCommand, addSnapshotCommand, addTeardownCommand } from "./project-commands.js";
import {
  addCertificateCommand,
  addDemoCommand,
  addExplainCommand,
  addRecycleCommand,
  addServeCommand,
  addStatusCommand,
} from "./provider-commands.js";

export const VERSION = (
  JSON.parse(readFileSync(packagePath("package.json"), "utf8")) as {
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
 * A command's flags are in one of the `*-commands.ts` files. What it does is in `run/`, and is
 * imported only when the command runs, so that `--help` and `validate` stay quick.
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
