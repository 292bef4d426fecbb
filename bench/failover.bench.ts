import { expect, it, onTestFinished } from "vitest";
import { microTime } from "../src/kubernetes/objects.js";
import { installChart } from "../test/support/chart.js";
import { writeConfig } from "../test/support/config.js";
import { startControlPlane } from "../test/support/control-plane.js";
import { hetznerOverHttp } from "../test/support/hetzner.js";
import { startProcess, startServe } from "../test/support/processes.js";
import { findProgram } from "../test/support/programs.js";
import { hasStage } from "../test/support/stage.js";
import { pool } from "../test/support/world.js";
import { report, seconds, timed } from "./support/figures.js";

const LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
const NODES = ["control-plane-1", "control-plane-2"];

/** A Node whose heartbeats are a kubelet's. Gives the function that ends them. */
async function addNode(api, name) {
  const room = { cpu: "4", memory: "8Gi", pods: "110" };
  await api.request("POST", "/api/v1/nodes", {
    metadata: { name, labels: { "node-role.kubernetes.io/control-plane": "" } },
    status: { allocatable: room, conditions: [{ type: "Ready", status: "True" }] },
  });
  const lease = () => ({ metadata: { name }, spec: { renewTime: microTime(Date.now()) } });
  await api.request("POST", LEASES, lease());
  const beat = () => api.request("PATCH", `${LEASES}/${name}`, lease());
  const timer = setInterval(beat, 10_000);
  onTestFinished(() => clearInterval(timer));
  // A heartbeat in the last moment is the slowest case.
  return () => beat().then(() => clearInterval(timer));
}

it.skipIf(!hasStage)("from the loss of the pod's node to a provider that answers", async () => {
  const plane = await startControlPlane({ controllers: false });
  onTestFinished(plane.stop);
  const { api } = plane;
  startProcess(findProgram("kube-controller-manager"), [
    `--kubeconfig=${plane.kubeconfig}`,
    "--controllers=deployment,replicaset,nodelifecycle,taint-eviction-controller",
    "--secure-port=0",
    "--leader-elect=false",
  ]);
  const silence = new Map();
  for (const name of NODES) silence.set(name, await addNode(api, name));
  const { kubeconfig } = await installChart(plane);
  const deployment = "/apis/apps/v1/namespaces/kube-system/deployments/hetzner-autoscaler";
  const { spec } = await api.request("PATCH", deployment, { spec: { replicas: 1 } });
  const leaseFlag = spec.template.spec.containers[0].args.find((arg) => arg.includes("lease"));
  const { project, env } = await hetznerOverHttp();
  project.addSnapshot();
  const config = writeConfig({ pools: [pool()] });

  async function nodesWithPod() {
    const { items } = await api.request("GET", "/api/v1/namespaces/kube-system/pods");
    return items.flatMap((pod) => pod.spec.nodeName ?? []);
  }
  async function serve() {
    const process = await startServe(
      [`--config=${config}`, `--kubeconfig=${kubeconfig}`, leaseFlag],
      env,
    );
    await process.ready();
    return process;
  }

  await expect.poll(nodesWithPod).toHaveLength(1);
  const [lost] = await nodesWithPod();
  const first = await serve();
  await silence.get(lost)();
  first.child.kill("SIGKILL");
  const other = NODES.find((name) => name !== lost);
  const movedMs = await timed(() => expect.poll(nodesWithPod, { interval: 500 }).toContain(other));
  const totalMs = movedMs + (await timed(async () => (await serve()).client.nodeGroups()));
  report({
    measure: "from the loss of the pod's node to a provider that answers, without an image pull",
    target: "≤ 120 s",
    result: `${seconds(totalMs)}, of which ${seconds(movedMs)} until the pod is on another node`,
    held: totalMs <= 120_000,
  });
});
