import { readFileSync } from "node:fs";
import { Command } from "commander";
import { addRenderCommand } from "./render.js";
import { addServeCommand } from "./serve.js";
import { addValidateCommand } from "./validate.js";

export const VERSION = (
  JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")) as {
    version: string;
  }
).version;

/** Commands import their work only when they run, which keeps `--help` and `validate` quick. */
export function createProgram(): Command {
  const program = new Command("hetzner-autoscaler")
    .description("Hetzner Cloud provider for the Kubernetes cluster-autoscaler")
    .version(VERSION)
    .exitOverride()
    .showHelpAfterError("(add --help for usage)");
  addServeCommand(program);
  addValidateCommand(program);
  addRenderCommand(program);
  return program;
}
