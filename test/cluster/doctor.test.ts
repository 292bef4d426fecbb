import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { CCM, runPod } from "../doctor/patient.js";
import { hasHelm, installChart } from "../support/chart.js";
import { create, node } from "../support/cluster.js";
import { writeConfig } from "../support/config.js";
import { hasControlPlane, startControlPlane } from "../support/control-plane.js";
import { hetznerOverHttp } from "../support/hetzner.js";
import { runCommand } from "../support/processes.js";
import { pool } from "../support/world.js";

const LONGHORN = "longhorn.io";
const REPLICAS = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `replicas.${LONGHORN}` },
  spec: {
    group: LONGHORN,
    scope: "Namespaced",
    names: { kind: "Replica", plural: "replicas" },
    versions: [
      {
        name: "v1beta2",
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
        },
      },
    ],
  },
};

describe.skipIf(!hasControlPlane || !hasHelm)("doctor on a real control plane", () => {
  let controlPlane;
  let asProvider;
  beforeAll(async () => {
    controlPlane = await startControlPlane();
    asProvider = (await installChart(controlPlane)).kubeconfig;
  });
  afterAll(() => controlPlane?.stop());

  it("passes the chart's set-up, and then finds what is taken from it or added", async () => {
    const { api, kubeconfig: asAdministrator } = controlPlane;
    const { project, env } = await hetznerOverHttp();
    project.addSnapshot();
    project.addFirewall("wall");
    project.addSshKey("key");
    const { gitVersion } = await api.request("GET", "/version");
    const talos = { kubernetesVersion: /^v[\d.]+/.exec(gitVersion)[0] };
    const config = writeConfig({
      talos,
      hetzner: { firewalls: ["wall"], sshKeys: ["key"] },
      pools: [pool()],
    });
    await expect.poll(() => runPod(api, "ccm", CCM).then(() => "running", String)).toBe("running");

    async function doctor(kubeconfig, ...flags) {
      const args = ["doctor", "-c", config, "--kubeconfig", kubeconfig, "-o", "json", ...flags];
      const { status, stdout } = await runCommand(args, env);
      const said = JSON.parse(stdout).findings.filter(
        (it) => it.level !== "ok" || it.check === "rbac",
      );
      return [status, ...said.map(({ check, level, message }) => `${check} ${level}: ${message}`)];
    }
    const account = "ServiceAccount kube-system/hetzner-autoscaler";
    const enough = "has every permission that the provider needs";
    expect(await Promise.all([doctor(asAdministrator), doctor(asProvider)])).toEqual([
      [0, `rbac ok: ${account} ${enough}`],
      [0, `rbac ok: The caller ${enough}`],
    ]);

    const bindings = "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/rolebindings";
    await api.request("DELETE", `${bindings}/hetzner-autoscaler-provider`);
    const labels = { "hetzner-autoscaler/cluster": "prod", "hetzner-autoscaler/pool": "workers" };
    const providerID = `hcloud://${project.addServer().id}`;
    await create(api, REPLICAS, node("ours", { labels, providerID }));
    const replica = {
      apiVersion: `${LONGHORN}/v1beta2`,
      kind: "Replica",
      metadata: { name: "r", namespace: "default" },
      spec: { nodeID: "ours", volumeName: "data" },
    };
    await expect.poll(() => create(api, replica).then(() => "made", String)).toBe("made");

    const lacks = /may not: get configmaps hetzner-autoscaler, patch .* update leases hetzner-a/;
    const found = expect.stringMatching(/^longhorn failure: .*: data on ours$/);
    const all = [
      doctor(asAdministrator),
      doctor(asAdministrator, "--as-caller"),
      doctor(asProvider),
    ];
    expect(await Promise.all(all)).toEqual([
      [1, expect.stringMatching(lacks), found],
      [1, `rbac ok: The caller ${enough}`, found],
      [
        1,
        expect.stringMatching(lacks),
        expect.stringMatching(/^autoscaler skipped: .*forbidden/),
        expect.stringMatching(/^longhorn skipped: .*forbidden/),
      ],
    ]);
    expect(project.requests().filter(({ route }) => !route.startsWith("GET "))).toEqual([]);
  });
});
