// A real control plane, the sandbox's project over HTTP, and real processes between the two.
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { seederOf } from "../../src/app/sandbox.js";
import { createCluster } from "../../src/kubernetes/client.js";
import { nodeOf } from "../../src/kubernetes/nodes.js";
import { follow } from "../../src/kubernetes/watch.js";
import { systemClock as clock } from "../../src/runtime/clock.js";
import { silentLog as log } from "../../src/runtime/log.js";
import { joinMachines } from "../../src/sandbox/cluster/join.js";
import { createAuthority, writeCertificates } from "./certificates.js";
import { hasHelm, installChart, valuesWith } from "./chart.js";
import { configOf, configText, writeConfig } from "./config.js";
import { hasControlPlane, startControlPlane } from "./control-plane.js";
import { hetznerOverHttp } from "./hetzner.js";
import { runCommand, startServe } from "./processes.js";

export const hasStage = hasControlPlane && hasHelm;

export type Stage = Awaited<ReturnType<typeof startStage>>;

const NO_PODS = [{ key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" }];

/** Until the test ends. The provider holds only the chart's permissions; static nodes take no pods. */
export async function startStage(
  document: object,
  { staticNodes = 3, bootMs = 1000, joinMs = 200, ccm = "hetzner" } = {},
) {
  const controlPlane = await startControlPlane();
  const ended = new AbortController();
  onTestFinished(() => {
    ended.abort();
    return controlPlane.stop();
  });
  const scope = { clock, log, signal: ended.signal };
  const { api, apiFor } = controlPlane;
  // These keys decide which permissions the chart grants.
  const { pools, savings } = document as Record<string, unknown>;
  const config = { ...valuesWith({}).config, pools, savings };
  const { kubeconfig } = await installChart(controlPlane, { config });
  const { project, env } = await hetznerOverHttp({ bootMs });
  const seedProject = seederOf(project);
  seedProject(configOf(document));
  const nodes = joinMachines(project, api, { ...scope, ccm, joinMs, apiFor });
  for (let index = 1; index <= staticNodes; index++) {
    const { id, name } = project.addServer({ name: `static-${index}` });
    await nodes.addStaticNode({ name, serverId: id, controlPlane: true, taints: NO_PODS });
  }

  const configFile = writeConfig(document);
  const folder = dirname(configFile);
  const expander = writeCertificates(folder, await (await createAuthority()).issue());
  const cluster = createCluster(api, { clock, log, namespace: "kube-system" });
  const isOurs = ({ labels }) => "hetzner-autoscaler/pool" in labels;
  const seen = { mostServers: 0 };
  project.onServer(() => (seen.mostServers = Math.max(seen.mostServers, project.servers().length)));

  const runWith = (more, ...args) =>
    runCommand([...args, `--kubeconfig=${controlPlane.kubeconfig}`], more);

  /** Calls back with every state that the objects of a resource go through. */
  function watch(path, see) {
    const objects = new Map();
    void follow(api, scope, {
      path,
      keep: (object) => object,
      onList: (all) => all.forEach((object) => objects.set(object.metadata.uid, object)),
      onEvent(type, object) {
        if (type === "DELETED") objects.delete(object.metadata.uid);
        else objects.set(object.metadata.uid, object);
        see([...objects.values()], object);
      },
    });
  }

  return {
    api,
    scope,
    cluster,
    project,
    nodes,
    seen,
    env,
    kubeconfig,
    adminKubeconfig: controlPlane.kubeconfig,
    configFile,
    folder,
    expander,
    servers: () => project.servers().filter(isOurs),
    poolNodes: async () => (await cluster.listNodes()).filter(isOurs),
    async runningPods(app) {
      const { items } = await api.request("GET", `/api/v1/pods?labelSelector=app%3D${app}`);
      return items.filter(isRunning);
    },
    watchNodes: (see) => watch("/api/v1/nodes", (_, changed) => see(nodeOf(changed))),
    /** How many pods run, kept up to date. */
    watchRunningPods() {
      const running = { count: 0 };
      watch("/api/v1/pods", (all) => (running.count = all.filter(isRunning).length));
      return running;
    },
    /** The fewest pods that run at once from now on. */
    watchFewestPods() {
      const fewest = { count: Infinity };
      watch(
        "/api/v1/pods",
        (all) => (fewest.count = Math.min(fewest.count, all.filter(isRunning).length)),
      );
      return fewest;
    },
    edit(next) {
      seedProject(configOf(next));
      writeFileSync(join(folder, "config.yaml"), configText(next));
    },
    serve: (...args) =>
      startServe(
        [
          `--config=${configFile}`,
          `--kubeconfig=${kubeconfig}`,
          `--expander-cert=${expander.cert}`,
          `--expander-key=${expander.key}`,
          ...args,
        ],
        env,
      ),
    /** A command as the cluster's administrator. */
    run: (...args) => runWith({}, ...args),
    runWith,
  };
}

function isRunning({ metadata, status }) {
  return status.phase === "Running" && !metadata.deletionTimestamp;
}

/** With room for a slow and busy machine. */
export function eventually(read) {
  return expect.poll(read, { timeout: 200_000, interval: 200 });
}
