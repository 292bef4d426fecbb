// Builds the package when npm installs a checkout or a git URL, or packs it.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

const run = (command) => execSync(command, { stdio: "inherit" });

// For `npm install --global <git URL>`, npm 11 prepares its clone with another global install
// (https://github.com/npm/cli/issues/8440). That one brings no development dependencies.
if (!existsSync("node_modules/typescript")) {
  run(
    "npm ci --global=false --location=project --include=dev --ignore-scripts --no-audit --no-fund",
  );
}

// It also puts a link to the clone, which will be deleted, where the package is to be unpacked. That
// would lose the dependencies too, but npm unpacks them later if package.json bundles one.
if (basename(process.cwd()).startsWith("git-clone")) {
  const root = execSync("npm root --global", { encoding: "utf8" }).trim();
  const installed = join(root, process.env.npm_package_name);
  if (existsSync(installed) && realpathSync(installed) === realpathSync(".")) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}

run("npm run build");
