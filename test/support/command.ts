import { vi } from "vitest";
import { runProgram } from "../../src/cli/exit.js";
import { createProgram } from "../../src/cli/program.js";

const SIGNALS = ["SIGINT", "SIGTERM"];

let previous: Promise<unknown> = Promise.resolve();

/**
 * As `runCommand`, but in this process, which saves the second that a new one takes to load. Use
 * `runCommand` for what needs a process of its own, and at least once for each command.
 */
export function callCommand(args: string[], env = {}) {
  // The environment and the output are the whole process's, so calls take turns.
  return (previous = previous.then(() => call(args, env)));
}

async function call(args, env) {
  const output = { stdout: "", stderr: "" };
  const spies = Object.keys(output).map((name) =>
    vi.spyOn(process[name], "write").mockImplementation((text) => Boolean((output[name] += text))),
  );
  const listeners = new Set(SIGNALS.flatMap((signal) => process.listeners(signal)));
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  try {
    return { status: await runProgram(createProgram(), ["node", "main", ...args]), ...output };
  } finally {
    process.exitCode = undefined;
    vi.unstubAllEnvs();
    for (const spy of spies) spy.mockRestore();
    for (const signal of SIGNALS) {
      for (const it of process.listeners(signal)) if (!listeners.has(it)) process.off(signal, it);
    }
  }
}
