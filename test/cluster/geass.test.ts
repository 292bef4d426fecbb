import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { seederOf } from "../../src/app/sandbox.js";
import { systemClock as clock } from "../../src/runtime/clock.js";
import { silentLog as log } from "../../src/runtime/log.js";
import { joinMachines } from "../../src/sandbox/cluster/join.js";
import { EXAMPLE_VALUES, hasHelm, installChart } from "../support/chart.js";
import { create, pod } from "../support/cluster.js";
import { configOf, writeConfig } from "../support/config.js";
import { hasControlPlane, startControlPlane } from "../support/control-plane.js";
import * as geass from "../support/geass.js";
import { app, apply, database, gaveUp, geassObject, project, sized } from "../support/geass.js";
import { hetznerOverHttp } from "../support/hetzner.js";
import { startCommand, startServe } from "../support/processes.js";
import { pool } from "../support/world.js";

const SETTINGS = { enabled: true, retry: true };
const DOCUMENT = {
  geass: SETTINGS,
  pools: [
    pool({ name: "general", placement: { region: "eu" } }),
    pool({ name: "hipaa", max: 2, placement: { region: "eu", tags: ["hipaa"] } }),
  ],
};
const NO_HIPAA_NODE =
  "There is no ready node in hipaa nodes in the eu region to run this service. Add a node there, or choose another region";

describe.skipIf(!hasHelm || !hasControlPlane)("Geass (needs helm and a control plane)", () => {
  let plane;
  beforeAll(async () => {
    plane = await startControlPlane();
  });
  afterAll(() => plane?.stop());

  /** A command as the administrator, with these manifests on its input. */
  async function run(args, objects = [], env = {}) {
    const files = objects.length > 0 ? ["-f", "-"] : [];
    const noToken = { HCLOUD_TOKEN: "", HCLOUD_TOKEN_FILE: "" };
    const all = [...args, ...files, `--kubeconfig=${plane.kubeconfig}`];
    const { child, exited } = startCommand(all, { ...noToken, ...env });
    child.stdin.on("error", () => {}).end(objects.map((it) => stringify(it)).join("---\n"));
    return exited;
  }

  async function installGeass() {
    await create(plane.api, {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: "geass-system" },
    });
    await create(plane.api, ...geass.CRDS);
    for (const { spec } of geass.CRDS) {
      const path = `/apis/${spec.group}/v1alpha1/${spec.names.plural}`;
      await expect.poll(() => plane.api.request("GET", path)).toBeDefined();
    }
  }

  it("takes absent CRDs to mean that there are no such objects", async () => {
    const [check, ha] = await Promise.all([
      run(["geass", "check"], [app("web"), database("orders", { highAvailability: true })]),
      run(["geass", "ha"]),
    ]);
    expect(check).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("Cluster capacity is unknown, so this service cannot"),
      stderr: expect.stringContaining("there is no GeassProject shop in the files or the cluster"),
    });
    expect(check.stdout).toContain("it would be let through: the operator counts 1 copy");
    expect(check.stdout).toContain("at least three healthy nodes, and this one has 0");
    expect(ha.status).toBe(1);
    expect(ha.stdout).toMatch(/Healthy nodes: 0\nReady for HA: No[^]*has no GeassHAReadiness/);
  });

  it("gives a refused hipaa app in an empty region a node that passes the check", async () => {
    const { api, apiFor } = plane;
    const values = { config: { ...EXAMPLE_VALUES.config, geass: SETTINGS } };
    const { kubeconfig } = await installChart(plane, values);
    await installGeass();
    const { project: hetzner, env } = await hetznerOverHttp();
    seederOf(hetzner)(configOf(DOCUMENT));
    const ended = new AbortController();
    onTestFinished(() => ended.abort());
    const scope = { clock, log, signal: ended.signal };
    const nodes = joinMachines(hetzner, api, { ...scope, ccm: "hetzner", joinMs: 200, apiFor });
    for (const name of ["us-1", "us-2"]) {
      const labels = { "topology.kubernetes.io/region": "us" };
      await nodes.addStaticNode({ name, providerID: `hrobot://${name}`, labels });
    }
    await apply(api, project("shop", { region: "eu", requiredTags: ["hipaa"] }));
    const portal = await apply(api, app("portal", sized("2", "1Gi", 2)), gaveUp(NO_HIPAA_NODE));
    const giant = await apply(api, app("giant", sized("64", "1Gi")), gaveUp(NO_HIPAA_NODE));
    const config = `--config=${writeConfig(DOCUMENT)}`;

    const before = await run(["geass", "check", config], [portal, giant], env);
    expect(before.status).toBe(1);
    for (const line of [
      `GeassApp portal: refused\n  ${NO_HIPAA_NODE}\n`,
      "Left out: us-1 is in the us region, and the workload needs eu",
      "hipaa would grow by 1 node (cx43 in fsn1) at 0.0264 EUR an hour, 16.49 EUR a month",
      "No pool can serve it:\n    general is not tagged hipaa\n    hipaa cannot hold one copy",
    ]) {
      expect(before.stdout).toContain(line);
    }
    expect(hetzner.servers()).toEqual([]);

    const serve = await startServe([config, `--kubeconfig=${kubeconfig}`], env);
    const statusOf = async (object) => (await api.request("GET", geass.geassPath(object))).status;
    await expect
      .poll(async () => (await statusOf(portal)).conditions[0].message)
      .toBe("Retrying provisioning");
    const { reconcileRetry, provision } = await statusOf(portal);
    expect(reconcileRetry).toBeUndefined();
    expect(provision.provisionAttempts.map(({ phase }) => phase)).toEqual(["Running", "Failed"]);

    const [server, ...others] = hetzner.servers();
    expect(others).toEqual([]);
    expect((await api.request("GET", `/api/v1/nodes/${server.name}`)).spec.taints).toEqual([
      { key: "tag.geass.dev/hipaa", value: "compliance", effect: "NoSchedule" },
    ]);
    const after = await run(["geass", "check", "--output=json"], [portal]);
    const [checked] = JSON.parse(after.stdout).workloads;
    expect([after.status, checked.fits, checked.eligible]).toEqual([0, true, [server.name]]);

    // The real scheduler agrees with the selector and the tolerations that the check worked out.
    const { nodeSelector, tolerations } = checked;
    await create(api, pod("portal", { cpu: "2", spec: { nodeSelector, tolerations } }));
    await expect
      .poll(async () => (await api.request("GET", "/api/v1/namespaces/default/pods/portal")).spec)
      .toMatchObject({ nodeName: server.name });

    const events =
      "/api/v1/namespaces/geass-system/events?fieldSelector=involvedObject.name%3Dgiant";
    await expect
      .poll(async () => (await api.request("GET", events)).items)
      .toMatchObject([{ reason: "GeassNoCapacity", message: expect.stringContaining("64 CPU") }]);
    expect((await statusOf(giant)).conditions[0].reason).toBe("ProvisionFailed");
    expect(hetzner.requests("POST /servers")).toHaveLength(1);
    expect(serve.output.stderr).not.toMatch(/forbidden/i);
    await serve.kill("SIGKILL");

    // What the commands say of this cluster, with one of the hipaa pool's two servers in use.
    const spec = { nodeSelector, tolerations };
    await create(api, ...["a", "b"].map((name) => pod(name, { cpu: "7", spec })));
    const ready = ["Ready", "AddonsReady"].map((type) => geass.condition(type, "True"));
    await apply(api, geassObject("GeassCluster", "another"));
    await apply(api, geassObject("GeassCluster", "default"), { conditions: ready });
    const report = await apply(
      api,
      geassObject("GeassHAReadiness", "platform", { clusterRef: "default" }),
    );
    await api.request("POST", "/apis/storage.k8s.io/v1/storageclasses", {
      metadata: { name: "local" },
      provisioner: "example.com/local",
    });
    const thin = [
      project("shop", { region: "us" }),
      app("web", sized("2500m", "1Gi", 3)),
      database("outside", { placement: "External" }),
      project("lab", { region: "eu" }),
      app("sketch", {
        project: "lab",
        runOn: { tags: ["hipaa"] },
        deploy: {},
        ...sized("0", "1Mi"),
      }),
    ];
    const [pending, ha, packed] = await Promise.all([
      run(["plan", "--pending", config, "--output=json"], [], env),
      run(["geass", "ha", "--output=json"]),
      run(["geass", "check"], thin),
    ]);
    expect(JSON.parse(pending.stdout)).toMatchObject({
      sandbox: false,
      purchases: [{ group: "hipaa", nodes: 1, pods: 1 }],
      unplaced: [{ pods: 1, ceilings: [{ group: "hipaa", limit: "max" }] }],
    });
    expect([ha.status, JSON.parse(ha.stdout)]).toMatchObject([0, { ready: true, healthyNodes: 3 }]);
    expect(await statusOf(report)).toBeUndefined();
    expect(packed).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("the sum fits, but only 2 of 3 copies would find a node"),
      stderr: expect.stringContaining("GeassDatabase outside is external"),
    });
    expect(packed.stdout).toMatch(/sketch: fits[^]*its builds and schedules .*\n.*it is a draft/);
  });
});
