import { randomBytes } from "node:crypto";
import { describe, expect, it } from "vitest";
import { autoscalerFlags } from "../../src/config/autoscaler-flags.js";
import { serverLabels } from "../../src/fleet/server-labels.js";
import { HOUR, MINUTE } from "../../src/units/duration.js";
import { create, node, pod } from "../support/cluster.js";
import { configOf, workerConfig } from "../support/config.js";
import { pool } from "../support/world.js";
import { CCM, diagnose, healthyWorld, HETZNER, runPod } from "./patient.js";

const DAY = 24 * HOUR;
const autoscaler = (tag, ...args) => ({ image: `autoscaling/cluster-autoscaler:${tag}`, args });
const FLAGS = autoscalerFlags(configOf({ pools: [pool()] }));
const OUR_AUTOSCALER = autoscaler("v1.35.0", ...FLAGS);

/** Changes the config without giving the project what it names. */
const configure = (document) => (world) => {
  world.config = configOf({ hetzner: HETZNER, pools: [pool()], ...document });
};

const FAULTS = [
  {
    name: "a type that is not sold there",
    harm: configure({ pools: [pool({ serverType: "cpx21" })] }),
    found: ["server-types", "failure", "workers: Hetzner does not sell cpx21 in fsn1"],
  },
  {
    name: "no price under a cost ceiling",
    document: { limits: { maxMonthlyCost: 50 } },
    harm: ({ project }) => project.setPrice("cx43", "fsn1", undefined),
    found: ["server-types", "failure", "names no price for cx43 in fsn1"],
  },
  {
    name: "no price under a budget",
    document: { budget: { monthly: 50 } },
    harm: ({ project }) => project.setPrice("cx43", "fsn1", undefined),
    found: ["server-types", "failure", "names no price for cx43 in fsn1"],
  },
  {
    name: "no stock and no fallback",
    harm: ({ project }) => project.setStockFlag("cx43", "fsn1", false),
    found: ["stock", "warning", "flags cx43 as unavailable in fsn1"],
  },
  {
    name: "a deprecated type",
    harm: ({ project, clock }) => project.deprecateType("cx43", "fsn1", clock.now() + 30 * DAY),
    found: ["deprecation", "warning", "stops selling cx43 in fsn1 on 2026-12-31"],
  },
  {
    name: "a snapshot of the wrong version",
    harm: configure({ talos: { version: "v1.13.0" } }),
    found: ["snapshots", "failure", "no amd64 image for cx43 matches"],
  },
  {
    name: "a snapshot that the provider has yet to build",
    harm: configure({
      talos: { image: undefined, version: "v1.13.0", extensions: [], buildSnapshots: true },
    }),
    found: ["snapshots", "warning", "Talos v1.13.0"],
  },
  {
    name: "a missing network",
    harm: configure({ hetzner: { ...HETZNER, network: "other" } }),
    found: ["networks", "failure", 'no network "other"'],
  },
  {
    name: "a missing subnet",
    harm: configure({ hetzner: { ...HETZNER, subnet: "10.0.9.0/24" } }),
    found: ["networks", "failure", "has no subnet 10.0.9.0/24"],
  },
  ...[{ subnet: "10.0.9.0/24" }, {}].map((named) => ({
    name: `a vSwitch subnet, with ${JSON.stringify(named)}`,
    harm(world) {
      const subnets = named.subnet ? ["10.0.1.0/24"] : [];
      world.project.addNetwork("robot", { subnets, vswitchSubnets: ["10.0.9.0/24"] });
      configure({ hetzner: { ...HETZNER, network: "robot", ...named } })(world);
    },
    found: ["networks", "failure", "10.0.9.0/24 is of type vswitch"],
  })),
  {
    name: "a firewall that would shut the snapshot builder in",
    document: { talos: { version: "v1.12.6", extensions: [], buildSnapshots: true } },
    harm: ({ project }) =>
      project.addFirewall("all", {}, { selectors: ["hetzner-autoscaler/cluster=prod"] }),
    found: ["firewalls", "warning", 'the firewall "all" selects the snapshot builder'],
  },
  {
    name: "a subnet too small for its pool",
    document: { hetzner: { ...HETZNER, subnet: "10.0.2.0/29" }, pools: [pool({ max: 6 })] },
    found: ["network-room", "warning", "10.0.2.0/29 has 5 addresses, and its pools may grow to 6"],
  },
  {
    name: "pools that outgrow their network",
    document: { pools: [pool({ max: 60 }), pool({ name: "more", max: 41 })] },
    found: ["network-room", "warning", "holds 100 servers. It has 0, and would need 101"],
  },
  {
    name: "a schedule that outgrows the network",
    document: {
      pools: [pool({ schedules: [{ schedule: "0 8 * * *", duration: "1h", max: 101 }] })],
    },
    found: ["network-room", "warning", "holds 100 servers. It has 0, and would need 101"],
  },
  {
    name: "a full network",
    harm(world) {
      const { id } = world.project.addNetwork("full");
      for (let count = 0; count < 100; count++) world.project.addServer({ networkIds: [id] });
      configure({ hetzner: { ...HETZNER, network: "full" } })(world);
    },
    found: ["network-room", "failure", "It has 100, and would need 104"],
  },
  {
    name: "a missing firewall",
    harm: configure({ hetzner: { ...HETZNER, firewalls: ["wall", "moat"] } }),
    found: ["firewalls", "failure", 'no firewall "moat"'],
  },
  {
    name: "no firewall at all",
    document: { hetzner: { sshKeys: ["key"] } },
    found: ["firewalls", "warning", "no firewall: workers"],
  },
  {
    name: "a missing SSH key",
    harm: configure({ hetzner: { ...HETZNER, sshKeys: ["lost"] } }),
    found: ["ssh-keys", "failure", 'no SSH key "lost"'],
  },
  {
    name: "user data that barely fits and cannot be compressed",
    options: { files: { "worker.yaml": `#cloud-config\n#${"x".repeat(31_000)}` } },
    found: ["user-data", "warning", "31015 of 32768 bytes"],
  },
  {
    name: "a kubelet newer than the API server",
    options: { apiServerVersion: "v1.33.9" },
    found: ["version-skew", "failure", "v1.34.3 is newer than the API server (v1.33.9)"],
  },
  {
    name: "a kubelet too old for the API server",
    options: { apiServerVersion: "v1.38.0" },
    found: ["version-skew", "failure", "over 3 minor releases behind"],
  },
  {
    name: "a kubelet version that nothing states",
    options: {
      files: { "worker.yaml": workerConfig({ machine: { kubelet: { image: undefined } } }) },
    },
    found: ["version-skew", "warning", "left to Talos"],
  },
  {
    name: "an autoscaler of another release",
    harm: ({ api }) =>
      runPod(api, "ca", autoscaler("v1.31.5", ...FLAGS.flatMap((it) => it.split("=")))),
    found: ["version-skew", "warning", "cluster-autoscaler (v1.31.5)"],
  },
  {
    name: "an autoscaler that has never called",
    harm: (world) => world.start().then(() => world.pass(3 * MINUTE)),
    found: ["autoscaler", "failure", "has not called for 3m"],
  },
  {
    name: "Pending pods and no provider",
    harm: ({ api }) => create(api, pod("huge", { cpu: "99" })),
    found: ["autoscaler", "warning", "buy servers for 1 Pending pod"],
  },
  {
    name: "a provider that does not lead",
    harm: ({ api }) => runPod(api, "ours", { image: "hetzner-autoscaler", args: ["serve"] }),
    found: ["autoscaler", "failure", "nobody holds the Lease"],
  },
  {
    name: "an autoscaler whose flags are those of an earlier config",
    document: { joinTimeout: "30m", skipNodesWithLocalStorage: false },
    harm: ({ api }) => runPod(api, "ca", OUR_AUTOSCALER),
    found: [
      "autoscaler-flags",
      "warning",
      /: --max-node-provision-time=35m \(it has 20m\), --skip-nodes-with-local-storage=false$/,
    ],
  },
  {
    name: "no CCM for a kubelet that waits for one",
    options: { ccm: "hetzner" },
    found: ["ccm", "failure", "wait for one: workers"],
  },
  {
    name: "a CCM that is not ready, asked for by the cluster setting alone",
    options: {
      ccm: "hetzner",
      files: { "worker.yaml": workerConfig({ machine: { kubelet: { extraArgs: undefined } } }) },
    },
    harm: ({ api }) => runPod(api, "ccm", CCM, { ready: false }),
    found: ["ccm", "failure", "No CCM is ready"],
  },
  {
    name: "a Node that the CCM has not initialised",
    async harm(world) {
      const taints = [
        { key: "node.cloudprovider.kubernetes.io/uninitialized", effect: "NoSchedule" },
      ];
      await create(world.api, node("stuck", { taints, providerID: "hrobot://1" }));
      await world.pass(6 * MINUTE);
    },
    found: ["ccm", "failure", "no CCM has initialised: stuck"],
  },
  {
    name: "a Node without a providerID",
    harm: ({ api }) => create(api, node("bare")),
    found: ["provider-ids", "warning", "without a providerID: bare"],
  },
  {
    name: "two Nodes with one providerID",
    harm: (world) =>
      create(world.api, node("twin", { providerID: world.node("static-1").providerID })),
    found: ["provider-ids", "failure", "share a providerID: static-1, twin"],
  },
  {
    name: "a Node whose server is not in the project",
    harm: ({ api }) => create(api, node("ghost", { providerID: "hcloud://999999" })),
    found: ["provider-ids", "warning", "no server of this project: ghost"],
  },
  {
    name: "a token of another project",
    options: { staticNodes: 0 },
    harm: ({ api }) => create(api, node("far", { providerID: "hcloud://999999" })),
    found: ["provider-ids", "failure", "none of the cluster's servers"],
  },
  {
    name: "a node of ours with a foreign providerID",
    async harm(world) {
      world.nodes.joinAs(({ name }) => `talos://hcloud/${name}`);
      await world.start();
      await world.grow("workers", 1);
    },
    found: ["provider-ids", "warning", "is not their server's: prod-workers-"],
  },
  {
    name: "nothing but reserved nodes",
    document: { pools: [pool({ placement: { tags: [{ name: "gpu", reserved: true }] } })] },
    found: ["untainted-home", "warning", "have no home"],
  },
  {
    name: "a server of an earlier cluster",
    harm: ({ project }) =>
      project.addServer({ name: "old", labels: { "hetzner-autoscaler/cluster": "prod" } }),
    found: ["stray-servers", "warning", "still billed: old"],
  },
  {
    name: "a server from before the cluster was renamed",
    async harm({ project, api }) {
      const { metadata } = await api.request("GET", "/api/v1/namespaces/kube-system");
      const labels = {
        "hetzner-autoscaler/cluster": "production",
        "hetzner-autoscaler/cluster-uid": metadata.uid,
      };
      project.addServer({ name: "old", labels });
    },
    found: ["stray-servers", "warning", /another name.*: old$/],
  },
  {
    name: "a trial server whose command was killed",
    async harm({ project, api }) {
      const { metadata } = await api.request("GET", "/api/v1/namespaces/kube-system");
      const owner = { cluster: "prod", uid: metadata.uid };
      const labels = serverLabels(owner, { pool: "workers", record: {}, expiresAt: 1000 });
      project.addServer({ name: "tried", labels });
    },
    found: ["stray-servers", "warning", "past their expiry, and still billed: tried"],
  },
  {
    name: "a server of the in-tree provider",
    harm({ project }) {
      project.addServer({ name: "left", labels: { "hcloud/node-group": "workers" } });
      project.addServer({ name: "foreign", labels: { "hcloud/node-group": "theirs" } });
    },
    found: ["stray-servers", "warning", /removes: left$/],
  },
  {
    name: "the in-tree autoscaler",
    harm: ({ api }) => runPod(api, "old", autoscaler("v1.35.0", "--cloud-provider=hetzner")),
    found: ["second-autoscaler", "failure", "another provider: kube-system/old"],
  },
  {
    name: "a descheduler beside savings",
    document: { savings: { enabled: true } },
    harm: ({ api }) =>
      runPod(api, "tidy", { image: "example.com/descheduler/descheduler:v0.34.0" }),
    found: ["descheduler", "warning", "kube-system/tidy"],
  },
  {
    name: "a second installation",
    async harm(world) {
      const { api } = world;
      await world.start();
      const provider = { image: "localhost:5000/hetzner-autoscaler@sha256:0", args: ["serve"] };
      await runPod(api, "a", provider);
      await runPod(api, "b", provider, { namespace: "default" });
    },
    found: ["second-autoscaler", "failure", "a Lease of its own"],
  },
];

describe("the doctor", () => {
  it("finds nothing wrong with a working set-up, and sends only reads and reviews", async () => {
    const world = await healthyWorld({ pools: [pool({ fallbacks: [{ location: "nbg1" }] })] });
    world.project.setStockFlag("cx43", "fsn1", false);
    await runPod(world.api, "leader", OUR_AUTOSCALER);
    await runPod(world.api, "standby", OUR_AUTOSCALER);
    await world.start();
    await world.grow("workers", 2);
    world.process.kill();
    await world.pass(MINUTE);
    const before = world.project.requests().length;

    const { healthy, problems, sent } = await diagnose(world);
    expect([healthy, problems]).toEqual([true, []]);
    const toHetzner = world.project.requests().slice(before);
    expect(new Set(toHetzner.map(({ route }) => route.split(" ")[0]))).toEqual(new Set(["GET"]));
    expect(new Set(sent.filter((line) => !line.startsWith("GET ")))).toEqual(
      new Set(["POST /apis/authorization.k8s.io/v1/subjectaccessreviews"]),
    );
  });

  it.each(FAULTS)("finds $name, and gives a fix", async (fault) => {
    const [check, level, message] = fault.found;
    const world = await healthyWorld(fault.document, fault.options);
    await fault.harm?.(world);
    const { healthy, problems } = await diagnose(world);
    expect(problems).toMatchObject([{ check, level, fix: expect.stringMatching(/\w+ \w+/) }]);
    expect(problems[0].message).toMatch(message);
    expect(healthy).toBe(level !== "failure");
  });

  it.each([
    [22_000, "ok"],
    [23_500, "warning"],
  ])("rates user data with %i random bytes by what is sent: %s", async (bytes, level) => {
    // The filler makes the second too large as plain text, and then compresses to nothing.
    const content = randomBytes(bytes).toString("base64") + "x".repeat(1000);
    const worker = workerConfig({ machine: { files: [{ path: "/var/a", content }] } });
    const { findings } = await diagnose(
      await healthyWorld({}, { files: { "worker.yaml": worker } }),
    );
    expect(findings).toContainEqual(expect.objectContaining({ check: "user-data", level }));
  });

  it("says when the autoscaler last called, and takes its flags in any spelling", async () => {
    const world = await healthyWorld({ ignoreDaemonsetsUtilization: true });
    const more = [
      "--max-node-provision-time 1h0m0s",
      "--node-info-cache-expire-time='60s'",
      "--ignore-daemonsets-utilization",
      "--v=4",
    ];
    await runPod(world.api, "ca", autoscaler("v1.35.0", [...FLAGS, ...more].join(" \\\n")));
    await world.start();
    await world.pass(5 * MINUTE);
    world.provider.refresh();
    await world.pass(7000);
    const { findings, problems } = await diagnose(world);
    expect(problems).toEqual([]);
    expect(findings.map(({ message }) => message)).toContain(
      "The cluster-autoscaler last called 7s ago",
    );
  });

  it("asks for no CCM when no kubelet waits for one", async () => {
    const { findings } = await diagnose(await healthyWorld({}, { ccm: "none" }));
    expect(findings).toContainEqual({
      check: "ccm",
      level: "ok",
      message: "No pool waits for a CCM",
    });
  });

  it("finds Longhorn's replicas on our nodes, and not those on static ones", async () => {
    const world = await healthyWorld();
    await world.start();
    await world.grow("workers", 1);
    const [{ name }] = world.poolNodes();
    const replicaOn = (nodeID) => ({
      apiVersion: "longhorn.io/v1beta2",
      kind: "Replica",
      metadata: { name: nodeID, namespace: "default" },
      spec: { nodeID, volumeName: "pvc-1" },
    });
    await create(world.api, replicaOn("static-1"), replicaOn(name));
    const { problems } = await diagnose(world, { longhorn: true });
    expect(problems).toMatchObject([{ check: "longhorn", level: "failure" }]);
    expect(problems[0].message).toMatch(new RegExp(`: pvc-1 on ${name}$`));
  });

  it.each([
    ["token", "rbac", (world) => (world.project.failRequests({ status: 503, times: 99 }), {})],
    ["cluster", "snapshots", (world) => (world.api.setFault("unreachable"), {})],
    ["config", "second-autoscaler", () => ({ loadConfig: () => configOf({ pools: 7 }) })],
  ])("fails once when the %s is of no use, and still checks %s", async (failed, other, harm) => {
    const world = await healthyWorld();
    const { healthy, findings } = await diagnose(world, harm(world));
    const at = (level) => findings.filter((finding) => finding.level === level);
    expect(healthy).toBe(false);
    expect(at("failure").map(({ check }) => check)).toEqual([failed]);
    expect(at("ok").map(({ check }) => check)).toContain(other);
    expect(new Set(at("skipped").map(({ message }) => message))).toEqual(
      new Set([`The ${failed} check failed`]),
    );
  });
});
