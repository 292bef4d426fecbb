import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { findProgram } from "./programs.js";

const INSTALLER = fileURLToPath(new URL("../../scripts/install-test-programs.sh", import.meta.url));

/** Installs the test programs where it can, and says at the end of the run what had to be skipped. */
export default function setup() {
  const installed = spawnSync("bash", [INSTALLER], { stdio: "inherit" }).status === 0;
  const lacks = [
    !installed &&
      "the tests of a real control plane, talosctl, helm or promtool, as far as those are missing. " +
        "To get them, install micromamba and run: npm run install-test-programs",
    !findProgram("chromium") && "the browser tests. To run them, put chromium on the PATH",
  ].filter(Boolean);
  if (lacks.length > 0 && process.env.REQUIRE_TEST_PROGRAMS === "1") {
    throw new Error(`REQUIRE_TEST_PROGRAMS=1 forbids skipping ${lacks.join("; and ")}`);
  }
  return () => {
    for (const lack of lacks) console.warn(`Skipped ${lack}`);
  };
}
