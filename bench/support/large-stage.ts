// The sandbox's project and cluster, already full, around a real `serve` process.
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { seederOf } from "../../src/app/sandbox.js";
import { nodeOf } from "../../src/kubernetes/nodes.js";
import { systemClock } from "../../src/runtime/clock.js";
import { Server } from "../../src/sandbox/cluster/server.js";
import { Store } from "../../src/sandbox/cluster/store.js";
import { createAuthority, writeCertificates } from "../../test/support/certificates.js";
import { configOf, writeConfig } from "../../test/support/config.js";
import { hetznerOverHttp } from "../../test/support/hetzner.js";
import { startServe } from "../../test/support/processes.js";
import { CLUSTER_UID, pool } from "../../test/support/world.js";
import { listenApiServer } from "./api-server.js";
import { copiesOfNodes } from "./population.js";

export const POOLS = Array.from({ length: 10 }, (_, index) =>
  pool({ name: `pool-${index}`, min: 1, max: 2000, placement: { region: "eu", tags: ["web"] } }),
);

export async function startLargeStage(nodeCount: number, settings = {}) {
  const document = {
    limits: { maxNodesTotal: 10_000, maxMonthlyCost: 500_000 },
    pools: POOLS,
    ...settings,
  };
  const { project, env } = await hetznerOverHttp({ bootMs: 30_000 });
  seederOf(project)(configOf(document));
  const store = new Store(systemClock);
  store.create("namespaces", { metadata: { name: "kube-system", uid: CLUSTER_UID } });
  for (const node of await copiesOfNodes(document, nodeCount, project)) store.create("nodes", node);

  const configFile = writeConfig(document);
  const folder = dirname(configFile);
  const leaf = await (await createAuthority()).issue();
  const { cert, key, clientCa } = writeCertificates(folder, leaf);
  const api = new Server(store, "v1.35.2");
  const { port, seen } = await listenApiServer(api, leaf);
  const kubeconfig = join(folder, "kubeconfig");
  writeFileSync(kubeconfig, kubeconfigText(`https://127.0.0.1:${port}`, clientCa));
  writeFileSync(join(folder, "token"), "token");
  const access = {
    "service account": {
      NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} --import=${new URL("in-pod.js", import.meta.url).href}`,
      SERVICE_ACCOUNT: folder,
      KUBECONFIG: "",
      KUBERNETES_SERVICE_HOST: "127.0.0.1",
      KUBERNETES_SERVICE_PORT: String(port),
    },
    kubeconfig: { KUBECONFIG: kubeconfig },
  };

  /** Resolves once it is ready, with every server. */
  async function serve(through: keyof typeof access = "service account") {
    for (const lease of store.all("leases")) store.delete("leases", lease);
    const flags = [`--config=${configFile}`, `--expander-cert=${cert}`, `--expander-key=${key}`];
    const startedAt = Date.now();
    const started = await startServe(flags, { ...env, ...access[through] });
    const ready = () => started.logs().find(({ msg }) => msg === "ready");
    await expect.poll(ready).toMatchObject({ servers: nodeCount });
    return { ...started, readyAfterMs: ready().time - startedAt };
  }

  const nodes = store.all("nodes").map(nodeOf);
  return { project, api, store, nodes, seen, document, configFile, ca: leaf.ca, serve };
}

function kubeconfigText(server, caFile) {
  return JSON.stringify({
    clusters: [{ name: "bench", cluster: { server, "certificate-authority": caFile } }],
    users: [{ name: "bench", user: { token: "token" } }],
    contexts: [{ name: "bench", context: { cluster: "bench", user: "bench" } }],
    "current-context": "bench",
  });
}
