// What the client expects of an API server. It runs against the in-memory one and a real one, so
// that the stand-in cannot drift.
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { find, pagesOf, type KubeApi } from "../../src/kubernetes/api.js";
import { createCluster } from "../../src/kubernetes/client.js";
import { acquireLease, leaseHolder } from "../../src/kubernetes/lease.js";
import { podOf } from "../../src/kubernetes/pods.js";
import * as names from "../../src/model/names.js";
import { systemClock as clock } from "../../src/runtime/clock.js";
import { silentLog as log } from "../../src/runtime/log.js";
import { joinMachines } from "../../src/sandbox/cluster/join.js";
import { fakeMachines, machine, workerConfig } from "../sandbox/cluster/machines.js";
import { budget, create, deployment, node, pathOf, pod, scale } from "../support/cluster.js";

export function apiServerContract(connect: () => { api: KubeApi; apiFor?: (n) => KubeApi }) {
  const stop = new AbortController();
  const { signal } = stop;
  const machines = fakeMachines();
  const onWorker = { nodeSelector: { role: "worker" } };
  let api, cluster, nodes;

  beforeAll(async () => {
    const { api: admin, apiFor } = connect();
    api = admin;
    cluster = createCluster(api, { clock, log, namespace: "default" });
    const timing = { joinMs: 0, noticeMs: 0 };
    nodes = joinMachines(machines, api, { clock, log, signal, ccm: "hetzner", apiFor, ...timing });
    await nodes.addStaticNode({ name: "worker", labels: { role: "worker" } });
  });
  afterAll(() => stop.abort());

  async function podsOf(app) {
    return (await cluster.podsOn("worker")).filter(({ labels }) => labels.app === app);
  }

  async function readyPodsOf(app, count) {
    const ready = async () => (await podsOf(app)).filter((p) => p.ready && !p.deletesAt);
    await expect.poll(ready).toHaveLength(count);
    return ready();
  }

  /** A real control plane goes on writing to a new Node for a moment. */
  async function settledNode(name, options = {}) {
    await create(api, node(name, options));
    const taints = async () => (await cluster.getNode(name)).taints.map(({ key }) => key);
    await expect.poll(taints).not.toContain("node.kubernetes.io/not-ready");
    return cluster.getNode(name);
  }

  it("tells the cluster's identity and version", async () => {
    expect(await cluster.identity()).toMatch(/^[0-9a-f-]{36}$/);
    expect(await cluster.version()).toMatch(/^v1\.\d+\.\d+/);
  });

  it("changes only what is named on a Node", async () => {
    const before = await settledNode("edited", { labels: { keep: "1", drop: "1" } });
    const taint = { key: "a", value: "", effect: "NoExecute", timeAdded: "2026-01-01T00:00:00Z" };
    const after = await cluster.changeNode(before, {
      labels: { drop: null, constructor: "x" },
      annotations: { note: "a: b" },
      taints: [taint],
      providerID: "hcloud://7",
    });
    expect(after.labels).toEqual({ [names.HOSTNAME_LABEL]: "edited", keep: "1", constructor: "x" });
    expect(after).toMatchObject({
      annotations: { note: "a: b" },
      taints: [taint],
      providerID: "hcloud://7",
      ready: true,
      allocatable: { millicores: 4000, memoryBytes: 2 ** 33, pods: 110 },
    });
  });

  it("writes past a heartbeat, but not past a change or to a Node that is gone", async () => {
    const first = await settledNode("raced");
    const status = { addresses: [{ type: "Hostname", address: "raced" }] };
    await api.request("PATCH", "/api/v1/nodes/raced/status", { status });
    const second = await cluster.changeNode(first, { labels: { n: "1" } });
    expect(second.labels.n).toBe("1");
    expect(await cluster.changeNode(first, { labels: { n: "2" } })).toBeUndefined();
    await cluster.deleteNode(second);
    expect(await cluster.changeNode(second, { labels: { n: "3" } })).toBeUndefined();
  });

  it("taints a cordoned Node until it is uncordoned", async () => {
    await cluster.changeNode(await settledNode("cordoned"), { cordoned: true });
    const current = () => cluster.getNode("cordoned");
    const taints = [{ key: "node.kubernetes.io/unschedulable" }];
    await expect.poll(current).toMatchObject({ cordoned: true, taints });
    await cluster.changeNode(await current(), { cordoned: false });
    await expect.poll(current).toMatchObject({ cordoned: false, taints: [] });
  });

  it("refuses a second providerID, a doubled taint and a bad label", async () => {
    const stored = await settledNode("strict", { providerID: "hcloud://1" });
    const taint = { key: "a", value: "", effect: "NoSchedule" };
    for (const change of [
      { providerID: "hcloud://2" },
      { taints: [taint, taint] },
      { labels: { a: "not a value" } },
    ]) {
      await expect(cluster.changeNode(stored, change)).rejects.toMatchObject({ status: 422 });
    }
  });

  it("deletes only the very Node that it was given", async () => {
    const first = await settledNode("reborn");
    await cluster.deleteNode(first);
    await cluster.deleteNode(first);
    const second = await settledNode("reborn");
    await cluster.deleteNode(first);
    expect((await cluster.getNode("reborn")).uid).toBe(second.uid);
  });

  it("follows Nodes as they come, change and go", async () => {
    const cache = cluster.watchNodes(signal);
    await cache.synced;
    expect(cache.nodes.has("worker")).toBe(true);
    await create(api, node("watched"));
    await api.request("PATCH", "/api/v1/nodes/watched", { metadata: { labels: { a: "b" } } });
    await expect.poll(() => cache.nodes.get("watched")?.labels.a).toBe("b");
    await api.request("DELETE", "/api/v1/nodes/watched");
    await expect.poll(() => cache.nodes.has("watched")).toBe(false);
  });

  it("shows an object that leaves a watch's selection as deleted, and ends on time", async () => {
    const path = "/api/v1/namespaces/default/configmaps";
    const metadata = { name: "selected", labels: { on: "yes" } };
    const { resourceVersion } = (await api.request("POST", path, { metadata })).metadata;
    await api.request("PATCH", `${path}/selected`, { data: { a: "1" } });
    await api.request("PATCH", `${path}/selected`, { data: { a: "1" } });
    await api.request("PATCH", `${path}/selected`, { metadata: { labels: { on: "no" } } });
    const options = { resourceVersion, timeoutSeconds: 1, signal };
    const types = [];
    for await (const { type } of await api.watch(`${path}?labelSelector=on%3Dyes`, options)) {
      if (type !== "BOOKMARK") types.push(type);
    }
    expect(types).toEqual(["MODIFIED", "DELETED"]);
  });

  it("lists in pages that all show one moment", async () => {
    const path = "/api/v1/namespaces/default/configmaps";
    const add = (name) => api.request("POST", path, { metadata: { name, labels: { many: "" } } });
    await Promise.all(Array.from({ length: 60 }, (_, i) => add(`many-${i}`)));
    const sizes = [];
    for await (const page of pagesOf(api, `${path}?labelSelector=many`)) {
      sizes.push(page.items.length);
      await add(`more-${sizes.length}`);
    }
    expect(sizes).toEqual([50, 10]);
  });

  it("runs the pods that fit and leaves the others Pending", async () => {
    await create(api, deployment("fits", { replicas: 2, spec: onWorker }));
    await create(api, pod("huge", { cpu: "64" }));
    const [running] = await readyPodsOf("fits", 2);
    expect(running).toMatchObject({ phase: "Running", controller: { kind: "ReplicaSet" } });
    expect((await cluster.unscheduledPods()).map(({ name }) => name)).toEqual(["huge"]);
    const all = [];
    for await (const { labels } of cluster.allPods()) all.push(labels.app);
    expect(all.sort((a, b) => a.localeCompare(b))).toEqual(["fits", "fits", "huge"]);
  });

  it("refuses an eviction that a budget forbids, naming it, and allows it once relaxed", async () => {
    const strict = budget("guard", { app: "web", maxUnavailable: 0 });
    await create(api, deployment("web", { replicas: 2, spec: onWorker }), strict);
    const [victim] = await readyPodsOf("web", 2);
    const reason = expect.stringContaining("budget guard");
    expect(await cluster.evict(victim)).toEqual({ evicted: false, reason });

    await api.request("PATCH", pathOf(strict), { spec: { maxUnavailable: "50%" } });
    await expect
      .poll(() => cluster.disruptionBudgets())
      .toContainEqual({
        name: "guard",
        namespace: "default",
        selector: [{ key: "app", operator: "In", values: ["web"] }],
        disruptionsAllowed: 1,
      });
    expect(await cluster.evict(victim)).toEqual({ evicted: true });
    await expect
      .poll(async () => (await podsOf("web")).map((p) => p.uid))
      .not.toContain(victim.uid);
    await readyPodsOf("web", 2);
    expect(await cluster.evict(victim)).toEqual({ evicted: true });
  });

  it("nominates only a pod that is as it was read", async () => {
    // No scheduler looks at it, so none clears the field.
    const waiting = pod("nominee", {
      spec: { schedulerName: "none", nodeSelector: { no: "node" } },
    });
    const read = async () => podOf(await api.request("GET", pathOf(waiting)));
    const before = podOf(await create(api, waiting));
    await cluster.nominate({ ...before, uid: "another" }, "elsewhere");
    await cluster.nominate({ ...before, name: "gone" }, "elsewhere");
    await cluster.nominate(before, "first");
    await cluster.nominate(before, "second");
    expect((await read()).nominatedNodeName).toBe("first");
    await cluster.nominate(await read(), undefined);
    expect((await read()).nominatedNodeName).toBeUndefined();
    await api.request("DELETE", pathOf(waiting));

    const bound = pod("bound-nominee", { spec: { nodeName: "worker" } });
    await cluster.nominate(podOf(await create(api, bound)), "elsewhere");
    expect((await api.request("GET", pathOf(bound))).status.nominatedNodeName).toBeUndefined();
  });

  it("scales in the pod with the lowest deletion cost first, and sets it on no other", async () => {
    await create(api, deployment("costed", { replicas: 8, spec: onWorker }));
    const [first, second, third] = await readyPodsOf("costed", 8);
    await cluster.setDeletionCost(first, "-1");
    await cluster.setDeletionCost({ ...second, uid: "another" }, "-2");
    await cluster.setDeletionCost({ ...second, name: "gone" }, "-2");
    await cluster.setDeletionCost(third, "-2");
    await cluster.setDeletionCost(third, undefined);
    const costs = (await podsOf("costed")).map((it) => it.annotations[names.POD_DELETION_COST]);
    expect(costs.filter(Boolean)).toEqual(["-1"]);
    await scale(api, "costed", 7);
    expect((await readyPodsOf("costed", 7)).map(({ uid }) => uid)).not.toContain(first.uid);
    await scale(api, "costed", 0);
  });

  it("refuses to evict a pod that two budgets select", async () => {
    const budgets = ["one", "two"].map((name) => budget(name, { app: "twice", minAvailable: 0 }));
    await create(api, pod("twice", { spec: onWorker }), ...budgets);
    const [victim] = await readyPodsOf("twice", 1);
    const reason = expect.stringContaining("more than one");
    expect(await cluster.evict(victim)).toEqual({ evicted: false, reason });
  });

  it("spares a later pod of the same name, with a budget or without", async () => {
    await create(api, pod("db-0", { spec: onWorker }));
    const [first] = await readyPodsOf("db-0", 1);
    await cluster.evict(first);
    await expect.poll(() => podsOf("db-0")).toEqual([]);
    await create(api, pod("db-0", { spec: onWorker }));
    await readyPodsOf("db-0", 1);
    expect(await cluster.evict(first)).toEqual({ evicted: true });
    await create(api, budget("db-0", { minAvailable: 1 }));
    expect(await cluster.evict(first)).toEqual({ evicted: true });
    expect(await podsOf("db-0")).toMatchObject([{ deletesAt: undefined }]);
  });

  it("leaves a pod terminating on a dead node until that recovers", async () => {
    await nodes.addStaticNode({ name: "frail", labels: { role: "frail" } });
    await create(api, pod("stuck", { spec: { nodeSelector: { role: "frail" } } }));
    await expect.poll(() => cluster.podsOn("frail")).toMatchObject([{ ready: true }]);
    await nodes.goNotReady("frail");
    await cluster.evict((await cluster.podsOn("frail"))[0]);
    const [{ deletesAt }] = await cluster.podsOn("frail");
    expect(deletesAt).toBeGreaterThan(clock.now());
    await nodes.recover("frail");
    await expect.poll(() => cluster.podsOn("frail")).toEqual([]);
    // Without a new heartbeat, a real controller manager would mark the Node as lost again.
    const { status } = await api.request("GET", "/api/v1/nodes/frail");
    expect(status.conditions).toMatchObject([
      { status: "True", lastHeartbeatTime: expect.any(String) },
    ]);
  });

  it("finds a claim's volume and where it is attached", async () => {
    const storage = {
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "10Gi" } },
    };
    await create(
      api,
      {
        apiVersion: "v1",
        kind: "PersistentVolumeClaim",
        metadata: { name: "data", namespace: "default" },
        spec: { ...storage, volumeName: "pv-1" },
      },
      {
        apiVersion: "storage.k8s.io/v1",
        kind: "VolumeAttachment",
        metadata: { name: "csi-1" },
        spec: {
          attacher: "csi.test",
          nodeName: "worker",
          source: { persistentVolumeName: "pv-1" },
        },
      },
    );
    expect(await cluster.volumeOfClaim("default", "data")).toBe("pv-1");
    expect(await cluster.volumeOfClaim("default", "none")).toBeUndefined();
    expect(await cluster.volumeAttachments()).toEqual([{ nodeName: "worker", volume: "pv-1" }]);
  });

  it("merges notes, also when two writers make the ConfigMap at once", async () => {
    expect(await cluster.readState()).toEqual({});
    await Promise.all([cluster.writeState({ a: "1", x: null }), cluster.writeState({ b: "2" })]);
    await cluster.writeState(JSON.parse('{"a": null, "__proto__": "3"}'));
    expect(new Map(Object.entries(await cluster.readState()))).toEqual(
      new Map([
        ["b", "2"],
        ["__proto__", "3"],
      ]),
    );
  });

  it("records Events on Nodes and on the ConfigMap", async () => {
    const event = { type: "Warning", reason: "Tested", message: "long ".repeat(500) };
    const subject = { apiVersion: "v1", kind: "Node", name: "worker" };
    await cluster.recordEvent({ ...event, subject });
    await cluster.recordEvent({ ...event, subject: cluster.stateRef });
    const { items } = await api.request("GET", "/api/v1/events?fieldSelector=reason%3DTested");
    const kinds = items.map(({ involvedObject }) => involvedObject.kind);
    expect(new Set(kinds)).toEqual(new Set(["Node", "ConfigMap"]));
  });

  it("gives the Lease to one of two contenders, and to the other once it is released", async () => {
    const where = { clock, namespace: "default" };
    const contend = async (holder) => {
      const lease = await acquireLease(api, { ...where, log, signal, holder, durationMs: 30_000 });
      onTestFinished(() => lease.release());
      return { holder, lease };
    };
    const both = [contend("a"), contend("b")];
    const first = await Promise.race(both);
    expect(await leaseHolder(api, where)).toBe(first.holder);
    await first.lease.release();
    const second = (await Promise.all(both)).find((each) => each !== first);
    expect(await leaseHolder(api, where)).toBe(second.holder);
    expect([first.lease.validFor(0), second.lease.validFor(0)]).toEqual([false, true]);
  });

  it("joins a machine, relabels it as the CCM does, and removes its Node with it", async () => {
    const config = workerConfig({
      kubelet: {
        extraArgs: { "cloud-provider": "external", "node-labels": `${names.REGION_LABEL}=eu,a=b` },
        extraConfig: { registerWithTaints: [{ key: "a", value: "b", effect: "NoSchedule" }] },
      },
      nodeLabels: { late: "yes" },
    });
    const server = machine({
      id: 42,
      name: "joiner",
      userData: gzipSync(config).toString("base64"),
    });
    machines.emit(server, "booted");
    const current = () => cluster.getNode("joiner");
    await expect.poll(current).toMatchObject({
      ready: true,
      providerID: "hcloud://42",
      taints: [{ key: "a", value: "b", effect: "NoSchedule" }],
      labels: {
        [names.REGION_LABEL]: "fsn1",
        [names.CSI_LOCATION_LABEL]: "fsn1",
        a: "b",
        late: "yes",
      },
      allocatable: { millicores: 7950, memoryBytes: 15_492_944 * 1024 },
    });
    const csiNode = (name) => find(api, `/apis/storage.k8s.io/v1/csinodes/${name}`);
    expect((await csiNode("joiner")).spec.drivers).toMatchObject([
      { name: "csi.hetzner.cloud", nodeID: "42", allocatable: { count: 16 } },
    ]);
    expect(await csiNode("worker")).toBeDefined();
    await cluster.changeNode(await current(), { labels: { [names.REGION_LABEL]: "eu", n: "1" } });
    await expect.poll(current).toMatchObject({ labels: { [names.REGION_LABEL]: "fsn1", n: "1" } });
    machines.emit(server, "deleted");
    await expect.poll(() => find(api, "/api/v1/nodes/joiner")).toBeUndefined();
    await expect.poll(() => csiNode("joiner")).toBeUndefined();
  });
}
