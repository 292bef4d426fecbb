import { expect, it, onTestFinished } from "vitest";
import { seederOf } from "../../src/app/sandbox.js";
import { nodeOf } from "../../src/kubernetes/nodes.js";
import { HOSTNAME_LABEL, STARTUP_TAINT, UNINITIALIZED_TAINT } from "../../src/model/names.js";
import { barsPods, taintText } from "../../src/model/node.js";
import { initialise } from "../../src/sandbox/cluster/node-agents.js";
import { MIB } from "../../src/units/quantity.js";
import { configOf, workerConfig, writeConfig } from "../support/config.js";
import { startControlPlane } from "../support/control-plane.js";
import { hetznerOverHttp } from "../support/hetzner.js";
import { startKubelet, whyNoKubelet } from "../support/kubelet.js";
import { startServe } from "../support/processes.js";
import { eventually } from "../support/stage.js";
import { document, WORKER_1_14 } from "../support/talos.js";
import { pool } from "../support/world.js";

const WORKERS = {
  defaults: workerConfig(),
  tuned: workerConfig({
    machine: {
      nodeLabels: { moved: "1.10" },
      nodeTaints: { slow: "PreferNoSchedule" },
      sysctls: { "vm.nr_hugepages": "64" },
      kubelet: {
        extraArgs: { "kube-reserved": "cpu=100m,memory=200Mi", "pods-per-core": "7" },
        extraConfig: {
          systemReserved: { memory: "300Mi" },
          evictionHard: { "memory.available": "3%" },
          registerWithTaints: [{ key: "own", value: "x", effect: "NoSchedule" }],
        },
      },
    },
  }),
  documents:
    WORKER_1_14.replace(
      "config: {}",
      "config: { maxPods: 40, evictionHard: { nodefs.available: 1Gi }, mergeDefaultEvictionSettings: true }",
    ) + document("SysctlConfig", { params: { "vm.nr_hugepages": "32" } }),
};
const HUGE_PAGES = { tuned: 128 * MIB, documents: 64 * MIB };

// A type for each, since a template takes its capacity from the real nodes of its type.
const TYPES = ["cx23", "cx33", "cx43"];
const CONFIG = {
  pools: Object.keys(WORKERS).map((name, index) =>
    pool({
      name,
      serverType: TYPES[index],
      min: 1,
      labels: { team: "ml" },
      placement: { region: "eu", tags: [{ name: "hipaa", compliance: true }] },
      talos: { machineConfig: name },
    }),
  ),
};

it(
  "a real kubelet makes of our user data the Node that the template says",
  { timeout: 400_000 },
  async ({ skip }) => {
    const obstacle = whyNoKubelet();
    if (obstacle) {
      console.warn(`Skipped the real kubelet: ${obstacle}`);
      skip(obstacle);
    }
    const controlPlane = await startControlPlane();
    onTestFinished(() => controlPlane.stop());
    const { api, kubeconfig } = controlPlane;
    const { project, env } = await hetznerOverHttp({ bootMs: 100 });
    seederOf(project)(configOf(CONFIG, WORKERS));
    const machines = [];
    project.onMachine((machine) => machines.push(machine));
    const serve = await startServe(
      [`--config=${writeConfig(CONFIG, WORKERS)}`, `--kubeconfig=${kubeconfig}`],
      env,
    );
    await eventually(() => machines).toHaveLength(TYPES.length);

    for (const { userData } of machines) startKubelet(controlPlane, userData);
    await Promise.all(machines.map(compare));

    async function compare(machine) {
      const path = `/api/v1/nodes/${machine.name}`;
      const read = async () => nodeOf(await api.request("GET", path));
      const name = CONFIG.pools[TYPES.indexOf(machine.serverType)].name;
      const template = () => serve.client.template(name);
      const taintsOf = ({ taints }) => taints.map(taintText).sort();

      // Before any controller has had its say, the placement is there and pods are kept off.
      await eventually(async () => (await read()).ready).toBe(true);
      const registered = await read();
      expect(registered.labels).toMatchObject({
        team: "ml",
        "topology.kubernetes.io/region": "eu",
      });
      expect(registered.taints.filter(barsPods).map(({ key }) => key)).toEqual(
        expect.arrayContaining(["tag.geass.dev/hipaa", STARTUP_TAINT, UNINITIALIZED_TAINT]),
      );

      await eventually(async () => {
        const node = await api.request("GET", path);
        const patch = initialise(node, "hetzner", machine);
        const { resourceVersion } = node.metadata;
        return api.request("PATCH", path, {
          ...patch,
          metadata: { ...patch.metadata, resourceVersion },
        });
      }).toBeDefined();
      await eventually(async () => (await template()).capacity).toEqual((await read()).capacity);
      const promised = await template();
      await eventually(async () => taintsOf(await read())).toEqual(taintsOf(promised));
      await eventually(async () => (await read()).labels).toEqual({
        ...promised.labels,
        [HOSTNAME_LABEL]: machine.name,
      });

      const { allocatable } = await read();
      expect(allocatable.extended?.["hugepages-2Mi"]).toBe(HUGE_PAGES[name]);
      expect(promised.allocatable).toEqual(allocatable);
    }
  },
);
