// Runs the built command line against a world, whose two APIs it serves on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenProject } from "../../src/sandbox/hetzner/listen.js";
import { writeConfig } from "./config.js";
import type { World } from "./world.js";

const MAIN = resolve("dist/cli/main.js");

export async function operatorOf({ project, api }: Pick<World, "project" | "api">, cwd?: string) {
  const hetzner = await listenProject(project);
  const kube = createServer((request, response) => void answer(api, request, response));
  await once(kube.listen(0, "127.0.0.1"), "listening");
  const closeCluster = () => kube.close().closeAllConnections();
  onTestFinished(async () => {
    closeCluster();
    await hetzner.close();
  });

  const server = `http://127.0.0.1:${kube.address().port}`;
  const kubeconfig = JSON.stringify({
    clusters: [{ name: "world", cluster: { server, "insecure-skip-tls-verify": true } }],
    contexts: [{ name: "world", context: { cluster: "world" } }],
    "current-context": "world",
  });
  const connection = {
    HCLOUD_ENDPOINT: hetzner.endpoint,
    HCLOUD_TOKEN: project.token,
    KUBECONFIG: join(dirname(writeConfig({}, { kubeconfig })), "kubeconfig"),
  };

  function start(args: string[], env = {}) {
    const child = spawn(process.execPath, [MAIN, ...args], {
      cwd,
      env: { ...process.env, ...connection, ...env },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
    const result = ended.then(([[status], stdout, stderr]) => ({ status, stdout, stderr }));
    return { child, result };
  }
  return { start, run: (args: string[], env = {}) => start(args, env).result, closeCluster };
}

async function answer(api, request, response) {
  const body = await text(request);
  try {
    const reply = await api.request(
      request.method,
      request.url,
      body ? JSON.parse(body) : undefined,
    );
    response.end(JSON.stringify(reply));
  } catch ({ status, message }) {
    response.writeHead(status).end(JSON.stringify({ kind: "Status", message }));
  }
}
