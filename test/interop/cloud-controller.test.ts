// The real hcloud-cloud-controller-manager in place of the sandbox's, beside a real `serve`.
import { describe, expect, it } from "vitest";
import { nodePath } from "../../src/kubernetes/objects.js";
import * as names from "../../src/model/names.js";
import { startIsolated } from "../support/processes.js";
import { NEW, OLD } from "../support/rollout.js";
import { eventually, hasStage, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

const { HCLOUD_CCM_BIN } = process.env;

const PLACED = pool({ name: "placed", placement: { region: "eu", zone: "rack-a" } });
const OURS = ["eu", "rack-a", "eu", "rack-a"];
const SHUTDOWN_TAINT = "node.cloudprovider.kubernetes.io/shutdown";

function startCcm({ adminKubeconfig, env }) {
  const flags = [
    "--cloud-provider=hcloud",
    "--allow-untagged-cloud",
    `--kubeconfig=${adminKubeconfig}`,
    "--controllers=cloud-node-controller,cloud-node-lifecycle-controller",
    "--leader-elect=false",
    "--secure-port=0",
    "--webhook-secure-port=0",
    // By default it goes over each Node's labels every five minutes.
    "--node-status-update-frequency=1s",
    "--node-monitor-period=1s",
  ];
  return startIsolated(HCLOUD_CCM_BIN, flags, {
    ...env,
    // In v1.35.0 this check is its only call to the metadata address.
    HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK: "true",
    HCLOUD_METRICS_ENABLED: "false",
  });
}

function topologyOf({ labels }) {
  const { REGION_LABEL, ZONE_LABEL, BETA_REGION_LABEL, BETA_ZONE_LABEL } = names;
  return [REGION_LABEL, ZONE_LABEL, BETA_REGION_LABEL, BETA_ZONE_LABEL].map((key) => labels[key]);
}

/** With one open node in each pool. */
async function startAll(pools = [PLACED]) {
  const stage = await startStage(
    { talos: { version: OLD }, pools },
    { staticNodes: 1, ccm: "none" },
  );
  const ccm = startCcm(stage);
  const serve = await stage.serve();
  await serve.ready();
  const loggedAtStart = serve.logs().length;
  const states = [];
  stage.watchNodes((node) => node.labels[names.POOL_LABEL] === "placed" && states.push(node));
  const openNodes = async () => (await stage.poolNodes()).filter(isOpen);
  for (const { name } of pools) await serve.client.increaseSize(name, 1);
  await eventually(openNodes).toHaveLength(pools.length);

  /** No pod could ever have landed under a wrong region or zone, and nothing went wrong on the way. */
  function expectClean() {
    expect(new Set(states.filter(isOpen).map((node) => topologyOf(node).join()))).toEqual(
      new Set([OURS.join()]),
    );
    const logs = serve.logs().slice(loggedAtStart);
    expect(logs.filter(({ level }) => level !== "info")).toEqual([]);
  }
  return { stage, ccm, serve, states, openNodes, expectClean };
}

function isOpen({ ready, taints }) {
  return ready && taints.length === 0;
}

describe.runIf(hasStage && HCLOUD_CCM_BIN)("beside Hetzner's CCM", { timeout: 400_000 }, () => {
  it("a node ends up with its template's labels, and keeps them", async () => {
    const { stage, ccm, serve, states, openNodes, expectClean } = await startAll([PLACED, pool()]);
    // The CCM did write its own, so ours are not merely what the kubelet registered with.
    expect(states.map(topologyOf)).toContainEqual(["fsn1", "fsn1-dc14", "fsn1", "fsn1-dc14"]);

    ccm.child.kill("SIGKILL");
    startCcm(stage);
    // Each of its passes restores the addresses, and then sees to the labels.
    for (const { name } of await openNodes()) {
      const addresses = async () =>
        (await stage.api.request("GET", nodePath(name))).status.addresses;
      for (let pass = 0; pass < 2; pass++) {
        await stage.api.request("PATCH", `${nodePath(name)}/status`, {
          status: { addresses: null },
        });
        await eventually(addresses).toBeDefined();
      }
    }

    const [placed, plain] = await openNodes();
    expect(topologyOf(placed)).toEqual(OURS);
    expect(topologyOf(plain)).toEqual(["fsn1", "fsn1-dc14", "fsn1", "fsn1-dc14"]);
    for (const node of [placed, plain]) {
      const { labels } = await serve.client.template(node.labels[names.POOL_LABEL]);
      expect(node.labels).toEqual({ ...labels, [names.HOSTNAME_LABEL]: node.name });
      expect(node.providerID).toBe(
        `hcloud://${stage.servers().find((it) => it.name === node.name).id}`,
      );
    }
    expectClean();
  });

  it.each(["we remove", "the CCM removes"])("a delete is clean when %s the Node", async (who) => {
    const { stage, ccm, serve, openNodes, expectClean } = await startAll();
    const { child: late } = who === "we remove" ? ccm : serve;
    stage.project.onServer((_, change) => change === "deleted" && late.kill("SIGSTOP"));
    await serve.client.deleteNodes("placed", await openNodes());
    await eventually(() => stage.poolNodes()).toEqual([]);
    late.kill("SIGCONT");

    await eventually(() => serve.client.instances("placed")).toEqual([]);
    expect([await serve.client.targetSize("placed"), stage.servers()]).toEqual([0, []]);
    // Both are still at work.
    await serve.client.increaseSize("placed", 1);
    await eventually(openNodes).toHaveLength(1);
    expect(stage.project.requests("DELETE /servers/{id}")).toHaveLength(1);
    expectClean();
  });

  // The CCM keeps the Node of a server that exists, and taints it while the server is off.
  it.each(["we remove", "an operator removes"])(
    "a rebuild is clean when %s the Node",
    async (who) => {
      const { stage, serve, openNodes, expectClean } = await startAll();
      const [{ id }] = stage.servers();
      const [old] = await openNodes();
      stage.project.onMachine((_, change) => change === "stopped" && serve.child.kill("SIGSTOP"));
      stage.edit({ talos: { version: NEW }, recycle: { strategy: "rebuild" }, pools: [PLACED] });
      await eventually(async () =>
        (await stage.poolNodes())[0].taints.map(({ key }) => key),
      ).toContain(SHUTDOWN_TAINT);
      if (who !== "we remove") await stage.api.request("DELETE", nodePath(old.name));
      serve.child.kill("SIGCONT");

      await eventually(openNodes).toMatchObject([{ name: old.name, providerID: old.providerID }]);
      expect(stage.servers()).toMatchObject([{ id, talosVersion: NEW }]);
      expect((await stage.run("recycle", "wait", `--config=${stage.configFile}`)).status).toBe(0);
      expect(stage.project.requests("POST /servers/{id}/actions/rebuild")).toHaveLength(1);
      expectClean();
    },
  );
});
