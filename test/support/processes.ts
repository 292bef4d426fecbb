import { spawn } from "node:child_process";
import { once } from "node:events";
import { networkInterfaces } from "node:os";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { connectProvider } from "../../src/autoscaler/grpc/client.js";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Runs a program until it exits or the test ends. A failed test prints the end of its output. */
export function startProcess(program: string, args: string[], env = {}, cwd?: string) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (chunk) => (output.stdout += chunk));
  child.stderr.setEncoding("utf8").on("data", (chunk) => (output.stderr += chunk));
  const exited = once(child, "close").then(([status]) => ({ status, ...output }));
  onTestFinished(async ({ task }) => {
    child.kill("SIGKILL");
    await exited;
    if (task.result?.state === "fail") console.error(`${args[1]}:\n${output.stderr.slice(-6000)}`);
  });
  return { child, output, exited };
}

/** For a program that no setting confines to loopback. It starts only where there is nothing else. */
export function startIsolated(program: string, args: string[], env = {}) {
  const others = Object.entries(networkInterfaces())
    .filter(([, addresses]) => addresses.some(({ internal }) => !internal))
    .map(([name]) => name);
  if (others.length > 0) {
    throw new Error(
      `${program} may run only in a network namespace with nothing but loopback, and this one has ` +
        `${others.join(", ")}. Use: unshare -rn sh -c 'ip link set lo up && npm ...'`,
    );
  }
  return startProcess(program, args, env);
}

export function startCommand(args: string[], env = {}, cwd?: string) {
  return startProcess(process.execPath, [MAIN, ...args], env, cwd);
}

export function runCommand(args: string[], env = {}) {
  return startCommand(args, env).exited;
}

/** `serve` on free ports. It resolves once it listens, which is before it is ready. */
export async function startServe(args: string[], env = {}) {
  const ports = ["listen", "http-listen", "expander-listen"].map((flag) => `--${flag}=127.0.0.1:0`);
  const serve = startCommand(["serve", ...ports, ...args], env);
  const logs = () =>
    serve.output.stderr
      .split("\n")
      .slice(0, -1)
      .flatMap((line) => (line.startsWith("{") ? [JSON.parse(line)] : []));
  const listening = () => logs().find(({ msg }) => msg === "listening");
  await expect.poll(() => listening() ?? serve.child.exitCode !== null).toBeTruthy();
  const addresses = listening();
  if (!addresses) throw new Error(`serve ended: ${serve.output.stderr}`);
  const client = connectProvider(addresses.provider);
  onTestFinished(() => client.close());
  const get = (path) => fetch(`http://${addresses.http}${path}`);
  const isReady = async () => (await get("/readyz")).ok;
  const ready = () => expect.poll(isReady).toBe(true);
  async function kill(signal) {
    serve.child.kill(signal);
    return serve.exited;
  }
  return { ...serve, addresses, client, logs, get, isReady, ready, kill };
}
