import { describe, expect, it, onTestFinished } from "vitest";
import { createCluster } from "../../../src/kubernetes/client.js";
import * as names from "../../../src/model/names.js";
import { silentLog as log } from "../../../src/runtime/log.js";
import { joinMachines } from "../../../src/sandbox/cluster/join.js";
import { MemoryApi } from "../../../src/sandbox/cluster/memory-api.js";
import { VirtualClock } from "../../support/virtual-clock.js";
import { MINUTE, SECOND } from "../../../src/units/duration.js";
import { create, deployment, pathOf, pod, scale } from "../../support/cluster.js";
import { fakeMachines, machine, workerConfig } from "./machines.js";

const kubelet = {
  extraArgs: { "cloud-provider": "external", "node-labels": `${names.REGION_LABEL}=eu` },
};

function sandbox(options = {}) {
  const clock = new VirtualClock();
  const api = new MemoryApi({ clock });
  const machines = fakeMachines();
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const client = api.client();
  const scope = { clock, log, signal: stop.signal };
  const nodes = joinMachines(machines, client, { ...scope, ccm: "hetzner", ...options });
  const cluster = createCluster(api, { clock, log, namespace: "default" });
  async function emit(change, overrides = {}) {
    const server = machine({ userData: workerConfig({ kubelet }), ...overrides });
    machines.emit(server, change);
    await clock.advance(10 * SECOND);
    return cluster.getNode(server.name);
  }
  async function settled() {
    await clock.advance(MINUTE);
    return cluster.getNode("server-1");
  }
  return { clock, api, client, machines, nodes, cluster, emit, settled };
}

describe("a booted machine", () => {
  it("waits with its own labels for a CCM that is held, and is then overwritten", async () => {
    const { nodes, emit, settled } = sandbox();
    const release = nodes.holdCcm();
    expect(await emit("booted")).toMatchObject({
      ready: true,
      providerID: "",
      osImage: "Talos (v1.12.6)",
      labels: { [names.REGION_LABEL]: "eu" },
      taints: [{ key: names.UNINITIALIZED_TAINT }],
    });
    release();
    expect(await settled()).toMatchObject({
      providerID: "hcloud://1",
      labels: { [names.REGION_LABEL]: "fsn1", [names.BETA_ZONE_LABEL]: "fsn1-dc14" },
      taints: [],
    });
  });

  it("keeps a region that is set together with its beta label", async () => {
    const { cluster, emit, settled } = sandbox();
    const labels = { [names.REGION_LABEL]: "eu", [names.BETA_REGION_LABEL]: "eu" };
    await cluster.changeNode(await emit("booted"), { labels });
    expect((await settled()).labels).toMatchObject(labels);
  });

  it("gets back a label that Talos owns, but Talos yields one that another set first", async () => {
    const { cluster, emit, settled } = sandbox();
    const nodeLabels = { team: "ml", [names.ZONE_LABEL]: "ours" };
    const node = await emit("booted", { userData: workerConfig({ kubelet, nodeLabels }) });
    await cluster.changeNode(node, { labels: { team: "edited" } });
    expect((await settled()).labels).toMatchObject({ team: "ml", [names.ZONE_LABEL]: "fsn1-dc14" });
  });

  it("gets none of its nodeLabels if it also has nodeTaints", async () => {
    const userData = workerConfig({ nodeLabels: { team: "ml" }, nodeTaints: { a: "NoSchedule" } });
    const node = await sandbox().emit("booted", { userData });
    expect([node.labels.team, node.taints]).toEqual([undefined, []]);
  });

  it("never joins with bad user data, without Talos, or when chosen not to", async () => {
    const { nodes, emit } = sandbox();
    nodes.neverJoin(({ id }) => id === 3);
    expect(await emit("booted", { userData: "machine: [" })).toBeUndefined();
    expect(await emit("booted", { id: 2, talosVersion: undefined })).toBeUndefined();
    expect(await emit("booted", { id: 3 })).toBeUndefined();
    expect(await emit("booted", { id: 4 })).toMatchObject({ providerID: "hcloud://4" });
  });

  it("never joins if it is deleted first", async () => {
    const { machines, emit } = sandbox({ ccm: "none" });
    machines.emit(machine(), "booted");
    expect(await emit("deleted")).toBeUndefined();
  });

  it("joins once the API server is back", async () => {
    const { client, emit, settled } = sandbox();
    client.setFault("unreachable");
    expect(await emit("booted")).toBeUndefined();
    client.setFault(undefined);
    expect(await settled()).toMatchObject({ ready: true, providerID: "hcloud://1" });
  });

  it("keeps another providerID, and its Node is then not the CCM's to delete", async () => {
    const { nodes, emit } = sandbox();
    nodes.joinAs(({ name }) => `talos://metal/${name}`);
    expect(await emit("booted")).toMatchObject({
      providerID: "talos://metal/server-1",
      taints: [],
    });
    expect(await emit("deleted")).toMatchObject({ ready: false });
  });
});

describe("a machine that goes", () => {
  it.each([
    ["machine.network", (hostname) => workerConfig({ network: { hostname } })],
    ["a HostnameConfig", (hostname) => workerConfig({}, { kind: "HostnameConfig", hostname })],
  ])("registers under the hostname in %s", async (_, userDataWith) => {
    const { emit, cluster } = sandbox();
    await emit("booted", { userData: userDataWith("server-1") });
    await emit("booted", { id: 2, name: "server-2", userData: userDataWith("server-2") });
    await emit("booted", { id: 3, name: "server-3", userData: userDataWith("other") });
    const registered = (await cluster.listNodes()).map(({ name }) => name);
    expect(registered).toEqual(["server-1", "server-2", "other"]);
  });

  it.each([
    ["machine.sysctls", workerConfig({ sysctls: { "vm.nr_hugepages": "512" } })],
    [
      "a SysctlConfig, which wins",
      workerConfig(
        { sysctls: { "vm.nr_hugepages": "1" } },
        { kind: "SysctlConfig", params: { "vm.nr_hugepages": "512" } },
      ),
    ],
  ])("offers the huge pages of %s, out of its memory", async (_, userData) => {
    const node = await sandbox().emit("booted", { userData, talosVersion: "v1.14.0" });
    expect(node.allocatable).toMatchObject({
      memoryBytes: 15_492_944 * 1024 - 2 ** 30,
      extended: { "hugepages-2Mi": 2 ** 30 },
    });
  });

  it("leaves a twin behind when it takes another name, and both go with it", async () => {
    const { nodes, emit, settled, cluster } = sandbox();
    await emit("booted");
    await nodes.rename("server-1", "renamed");
    await nodes.recover("server-1");
    expect(await settled()).toMatchObject({ ready: false, providerID: "hcloud://1" });
    expect(await cluster.getNode("renamed")).toMatchObject({
      ready: true,
      providerID: "hcloud://1",
    });
    await emit("deleted");
    expect(await cluster.listNodes()).toEqual([]);
  });

  it("registers again after a restore of etcd, which brings a deleted Node back", async () => {
    const { api, nodes, emit, settled, cluster } = sandbox({ ccm: "talos" });
    const deleted = await emit("booted");
    const restore = api.backup();
    await cluster.deleteNode(await emit("deleted"));
    const lost = await emit("booted", { id: 2, name: "server-2" });
    restore();
    expect(await cluster.listNodes()).toEqual([deleted]);
    await nodes.restartKubelets();
    expect(await settled()).toMatchObject({ ready: false });
    const again = await cluster.getNode("server-2");
    expect([again.providerID, again.uid === lost.uid]).toEqual(["hcloud://2", false]);
  });

  it("is NotReady while it is off", async () => {
    const { nodes, emit, settled } = sandbox();
    await emit("booted");
    const unreachable = [{ key: "node.kubernetes.io/unreachable" }];
    expect(await emit("stopped")).toMatchObject({ ready: false, taints: unreachable });
    await nodes.recover("server-1");
    expect(await settled()).toMatchObject({ ready: false });
    expect(await emit("booted")).toMatchObject({ ready: true, taints: [] });
  });

  it.each([
    ["hetzner", "hcloud://1", undefined],
    ["talos", "hcloud://1", false],
    ["none", "", false],
  ])("under the CCM %s", async (ccm, providerID, ready) => {
    const { emit } = sandbox({ ccm });
    expect((await emit("booted")).providerID).toBe(providerID);
    expect((await emit("deleted"))?.ready).toBe(ready);
  });

  it("takes a static node of its name with it", async () => {
    const { nodes, cluster, emit } = sandbox();
    await nodes.addStaticNode({ name: "server-1", serverId: 1, controlPlane: true });
    expect(await cluster.getNode("server-1")).toMatchObject({
      providerID: "hcloud://1",
      taints: [{ key: names.CONTROL_PLANE_LABEL }],
    });
    expect(await emit("deleted")).toBeUndefined();
  });
});

describe("the scheduler", () => {
  const soft = [{ key: "soon-gone", effect: "PreferNoSchedule" }];

  it.each([
    ["the emptier node by share, not by amount", { cores: 16, memoryGb: 32 }, "8", "a"],
    ["the larger of two empty nodes", { cores: 16, memoryGb: 32 }, "0", "b"],
    ["a fuller node to one with a soft taint", { cores: 16, memoryGb: 32, taints: soft }, "0", "a"],
  ])("prefers %s", async (_, b, cpuOnB, expected) => {
    const { api, nodes } = sandbox();
    await nodes.addStaticNode({ name: "a" });
    await nodes.addStaticNode({ name: "b", ...b });
    await create(api, pod("there", { cpu: cpuOnB, spec: { nodeName: "b" } }));
    await create(api, pod("new", { cpu: "1", memory: "2Gi" }));
    expect(api.objects("pods").at(-1).spec.nodeName).toBe(expected);
  });

  it("spreads a Deployment's replicas, even to a smaller node", async () => {
    const { api, nodes } = sandbox();
    await nodes.addStaticNode({ name: "small" });
    await nodes.addStaticNode({ name: "large", cores: 16, memoryGb: 32 });
    await create(api, deployment("web", { replicas: 2 }));
    expect(api.objects("pods").map(({ spec }) => spec.nodeName)).toEqual(["large", "small"]);
  });
});

describe("a Deployment", () => {
  it("fills the nodes, moves when one goes, and shrinks from its Pending pods", async () => {
    const { clock, api, cluster, emit } = sandbox({ podStopMs: 20 * SECOND });
    const web = deployment("web", { replicas: 3, cpu: "3" });
    await create(api, web);
    await emit("booted");
    expect(await cluster.podsOn("server-1")).toMatchObject([{ ready: true }, { ready: true }]);
    expect(await cluster.unscheduledPods()).toHaveLength(1);
    await scale(api, "web", 2);
    expect(await cluster.unscheduledPods()).toEqual([]);

    await emit("deleted");
    await emit("booted", { id: 2, name: "server-2" });
    await api.request("DELETE", pathOf(web));
    await clock.advance(19 * SECOND);
    expect(await cluster.podsOn("server-2")).toHaveLength(2);
    await clock.advance(SECOND);
    expect(api.objects("pods")).toEqual([]);
  });
});
