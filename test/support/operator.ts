// Runs the built command line against a world, whose two APIs it serves on loopback.
import { once } from "node:events";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenProject } from "../../src/sandbox/hetzner/listen.js";
import { callCommand } from "./command.js";
import { writeConfig } from "./config.js";
import { startCommand } from "./processes.js";
import type { World } from "./world.js";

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

  const start = (args: string[], env = {}) => startCommand(args, { ...connection, ...env }, cwd);
  return {
    connection,
    start,
    run: (args: string[], env = {}) => start(args, env).exited,
    call: (args: string[], env = {}) => callCommand(args, { ...connection, ...env }),
    closeCluster,
  };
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
