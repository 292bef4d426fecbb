import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

/** Where `npm run install-test-programs` puts what the machine lacks. */
const TOOLS_DIRECTORY = fileURLToPath(new URL("../../.tools", import.meta.url));

/** Looks in KUBEBUILDER_ASSETS, then on the PATH, then in the project's .tools/bin. */
export function findProgram(name: string): string | undefined {
  const { KUBEBUILDER_ASSETS = "", PATH = "" } = process.env;
  return [KUBEBUILDER_ASSETS, ...PATH.split(delimiter), join(TOOLS_DIRECTORY, "bin")]
    .filter((directory) => directory !== "")
    .map((directory) => join(directory, name))
    .find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
