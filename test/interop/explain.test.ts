import { expect, it } from "vitest";
import { create, pod } from "../support/cluster.js";
import { startAutoscaler, withEachAutoscaler } from "../support/real-autoscaler.js";
import { eventually, startStage } from "../support/stage.js";
import { pool } from "../support/world.js";

const DOCUMENT = {
  limits: { maxCores: 40 },
  pools: [
    pool({ name: "general" }),
    pool({ name: "tainted", taints: [{ key: "ml", effect: "NoSchedule" }] }),
    pool({ name: "full", max: 1 }),
    pool({ name: "large", serverType: "ccx63" }),
    pool({ name: "scarce", location: "hel1" }),
    pool({ name: "flaky", min: 1 }),
    pool({ name: "slow" }),
  ],
};

const onPool = (name, more = {}) => ({ nodeSelector: { "hcloud/node-group": name }, ...more });
const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
const disk = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
const inNuremberg = { key: "csi.hetzner.cloud/location", operator: "In", values: ["nbg1"] };
const VOLUME = [
  {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: "data" },
    spec: {
      ...disk,
      capacity: { storage: "10Gi" },
      csi: { driver: "csi.hetzner.cloud", volumeHandle: "1" },
      claimRef: { namespace: "default", name: "data" },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [inNuremberg] }] } },
    },
  },
  {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: {
      name: "data",
      namespace: "default",
      annotations: { "pv.kubernetes.io/bind-completed": "yes" },
    },
    spec: { ...disk, volumeName: "data", resources: { requests: { storage: "10Gi" } } },
  },
];

/** By pod: what it asks for, the cause and the words of `explain`, and what CA says of it. */
const CASES = {
  selector: [{ spec: { nodeSelector: { disk: "nvme" } } }, "selector", /disk/, /node affinity/],
  taint: [{ spec: onPool("tainted") }, "taint", /ml:NoSchedule/, /untolerated taint/],
  size: [{ cpu: "9", spec: onPool("general") }, "size", /requests 9 CPU/, /Insufficient cpu/],
  volume: [{ spec: onPool("general", { volumes }) }, "volume", /nbg1/, /volume/i],
  max: [{ cpu: "5", spec: onPool("full") }, "ceiling", /its max is 1/, /max node group size/],
  cores: [{ spec: onPool("large") }, "ceiling", /limits.maxCores/, /max node group size/],
  stock: [{ spec: onPool("scarce") }, "stock", /cx43/, /scale-up/],
  backoff: [{ spec: onPool("flaky") }, "backoff", /join/, /scale-up/],
  gated: [{ spec: { schedulingGates: [{ name: "quota" }] } }, "gated", /scheduling gates/],
  starting: [{ spec: onPool("slow") }, "starting", /prod-slow-\w+ .* on its way/, /scale-up/],
};

withEachAutoscaler((binary) => {
  it("has explain name the cause of ten Pending pods, of a node that stays, and its own absence", async () => {
    const stage = await startStage(DOCUMENT);
    const { api, project, configFile, env } = stage;
    const lift = project.failActions({ command: "create_server", times: Infinity });
    const serve = await stage.serve();
    await serve.ready();
    const autoscaler = await startAutoscaler(binary, stage, serve.addresses);
    const status = async () => (await serve.get("/status")).json();
    const blockOf = async (name) => (await status()).pools.find((it) => it.name === name).blockedBy;
    const stagePods = (...names) => create(api, ...names.map((name) => pod(name, CASES[name][0])));
    const explain = async (more, ...args) => {
      const result = await stage.runWith(
        more,
        "explain",
        `--config=${configFile}`,
        "-o",
        "json",
        ...args,
      );
      return { status: result.status, ...JSON.parse(result.stdout) };
    };

    await eventually(() => blockOf("flaky")).toBe("backoff");
    lift();
    await create(api, ...VOLUME, pod("tenant", CASES.max[0]));
    await eventually(() => stage.runningPods("tenant")).toHaveLength(1);
    project.setStock("cx43", "hel1", 0);
    await stagePods("stock");
    await eventually(() => blockOf("scarce")).toBe("stock");
    project.stallActions({ command: "create_server" });
    await stagePods(...Object.keys(CASES).filter((name) => name !== "stock"));
    const told = async () => {
      const { items } = await api.request(
        "GET",
        "/api/v1/namespaces/default/events?fieldSelector=source%3Dcluster-autoscaler",
      );
      return Object.keys(CASES).filter((name) =>
        items.some((it) => it.involvedObject.name === name),
      );
    };
    await eventually(told).toHaveLength(9);

    // Without a token, too, since the provider knows the servers.
    for (const all of await Promise.all([explain(env), explain({})])) {
      expect(all.status).toBe(1);
      for (const [name, [, cause, words, event]] of Object.entries(CASES)) {
        const found = all.explanations.find(({ pods }) => pods.includes(`default/${name}`));
        expect({ name, ...found }).toMatchObject({ name, cause, placeable: name === "starting" });
        const reason = found.pools.find((it) => it.cause === cause) ?? found;
        expect(reason.message).toMatch(words);
        if (event) expect(found.event.message).toMatch(event);
      }
    }
    expect((await explain(env, "starting")).status).toBe(0);
    const [{ name: node }] = await stage.poolNodes();
    expect((await explain(env, `node/${node}`)).reasons.map(({ cause }) => cause)).toEqual([
      "protected",
      "utilization",
      "no-room",
    ]);
    expect((await stage.run("status")).stdout).toMatch(/^Autoscaler: +last called \d+s ago$/m);

    autoscaler.child.kill("SIGKILL");
    await create(api, pod("unheard", { spec: onPool("general") }));
    await eventually(async () => (await status()).autoscaler.silentSince).toBeDefined();
    expect(await explain(env, "default/unheard")).toMatchObject({
      status: 1,
      explanations: [{ cause: "autoscaler" }],
    });
    const doctor = await stage.runWith(env, "doctor", `--config=${configFile}`);
    expect(doctor.stdout).toMatch(/^FAIL +autoscaler +The cluster-autoscaler has not called/m);
  });
});
