// What a worker config and the `hetzner` block turn into, seen through a running `serve`.
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { GIB, MIB } from "../../src/units/quantity.js";
import { MINUTE } from "../../src/units/duration.js";
import { callCommand } from "../support/command.js";
import { workerConfig, writeConfig } from "../support/config.js";
import { startServe } from "../support/processes.js";
import { document, WORKER_1_14 } from "../support/talos.js";
import { pool, startWorld } from "../support/world.js";

const machine = (fields) => workerConfig({ machine: fields });
const KEYED = { sshKeys: ["admin"] };

/** A config with one pool for each worker config, under its name. */
function poolsFor(workers: Record<string, string>, fields = {}) {
  const pools = Object.keys(workers).map((name) =>
    pool({ name, talos: { machineConfig: name }, ...fields[name] }),
  );
  return { hetzner: KEYED, pools };
}

const validate = (config, files = {}, env = {}) =>
  callCommand(["validate", "--config", writeConfig(config, files)], env);

describe("validate", () => {
  it("warns of a private endpoint only where nothing reaches it", async () => {
    const at = (host, fields = {}) =>
      workerConfig({ cluster: { controlPlane: { endpoint: `https://${host}:6443` } }, ...fields });
    const workers = {
      a: at("10.0.0.2"),
      b: at("172.16.0.2"),
      c: WORKER_1_14.replace("k8s.example.com", "192.168.0.2"),
      public: at("172.32.0.2"),
      named: at("10.0.0.2.example.com"),
      attached: at("10.0.0.3"),
      spanned: at("10.0.0.4", { machine: { network: { kubespan: { enabled: true } } } }),
    };
    const config = poolsFor(workers, { attached: { hetzner: { network: "prod" } } });
    const { status, stderr } = await validate(config, workers);
    expect([status, stderr.trim().split("\n")]).toEqual([
      0,
      ["10.0.0.2", "172.16.0.2", "192.168.0.2"].map((host) =>
        expect.stringMatching(
          `^warning: .*endpoint ${host} is a private address.*hetzner.network$`,
        ),
      ),
    ]);
  });

  it("warns of each variable of the in-tree provider that has no effect", async () => {
    const env = {
      HCLOUD_SERVER_CREATION_TIMEOUT: "10",
      HCLOUD_CLOUD_INIT: "aHVzaA==",
      HCLOUD_CLUSTER_CONFIG: "{}",
      HCLOUD_CLUSTER_CONFIG_FILE: "cluster.json",
    };
    const { status, stderr } = await validate({ hetzner: KEYED, pools: [pool()] }, {}, env);
    expect([status, stderr.trim().split("\n")]).toEqual([
      0,
      [
        /HCLOUD_SERVER_CREATION_TIMEOUT: is not read: .*joinTimeout/,
        /HCLOUD_CLOUD_INIT: is not read: HCLOUD_CLUSTER_CONFIG takes/,
        /HCLOUD_CLUSTER_CONFIG_FILE: is not read: HCLOUD_CLUSTER_CONFIG takes/,
      ].map((pattern) => expect.stringMatching(pattern)),
    ]);
  });

  it("says what to do about firewalls, expanders and resources that cannot be had", async () => {
    const pools = [
      pool({ name: "five", hetzner: { firewalls: "a,b,c,d,e,e" } }),
      pool({ name: "six", hetzner: { firewalls: "a,b,c,d,e,f" } }),
      pool({
        allocatable: { "hugepages-2M": "1Gi", "hugepages-1Gi": 4, "a/b": "0.5", memroy: "1Gi" },
      }),
    ];
    const { status, stderr } = await validate({ expander: "priority", pools });
    expect([status, stderr.trim().split("\n").slice(1)]).toEqual([
      1,
      [
        /expander: .*a pool's fallbacks/,
        /a\/b: "0.5" is not a whole number/,
        /memroy: unknown key; did you mean memory/,
        /pools\[1\].hetzner.firewalls: .* 6 firewalls, and Hetzner allows 5/,
        /hugepages-2M: .*write hugepages-2Mi/,
        /hugepages-1Gi: must be the size of whole pages/,
      ].map((pattern) => expect.stringMatching(pattern)),
    ]);
  });
});

describe("serve", () => {
  it("offers huge pages and stated resources, however they are spelt", async () => {
    const classic = machine({ sysctls: { "vm.nr_hugepages": "1024" } });
    const workers = {
      plain: workerConfig(),
      classic,
      slashed: machine({ sysctls: { "vm/nr_hugepages": "1024" } }),
      document:
        machine({ sysctls: { "vm.nr_hugepages": "5" } }) +
        document("SysctlConfig", { params: { "vm.nr_hugepages": "1024" } }),
      merged: classic + document("SysctlConfig", { params: { "vm.swappiness": "1" } }),
      sysfs:
        workerConfig() +
        document("SysfsConfig", {
          params: { "kernel.mm.hugepages.hugepages-1048576kB.nr_hugepages": "2" },
        }),
      stated: classic,
    };
    const allocatable = { "hugepages-2Mi": "512Mi", "example.com/dongle": 2 };
    const path = writeConfig(poolsFor(workers, { stated: { allocatable } }), workers);
    const serve = await startServe(["--sandbox", "--config", path]);
    await serve.ready();
    const offered = {};
    for (const name of Object.keys(workers))
      offered[name] = (await serve.client.template(name)).allocatable;
    const less = (bytes, extended) => ({
      ...offered.plain,
      memoryBytes: offered.plain.memoryBytes - bytes,
      extended,
    });
    const pages = less(2 * GIB, { "hugepages-2Mi": 2 * GIB });
    expect(offered).toEqual({
      plain: less(0, undefined),
      classic: pages,
      slashed: pages,
      document: pages,
      merged: pages,
      sysfs: less(2 * GIB, { "hugepages-1Gi": 2 * GIB }),
      stated: less(512 * MIB, { "hugepages-2Mi": 512 * MIB, "example.com/dongle": 2 }),
    });
  });

  it("keeps the node of a full pool when its worker config is cut off", async () => {
    const path = writeConfig({ pools: [pool({ min: 1, max: 1 })] });
    const serve = await startServe(["--sandbox", "--config", path]);
    await serve.ready();
    const instances = () => serve.client.instances("workers");
    await expect.poll(instances).toMatchObject([{ state: "running" }]);
    const before = await instances();
    writeFileSync(
      join(dirname(path), "worker.yaml"),
      workerConfig().split("\n").slice(0, 5).join("\n"),
    );
    await expect
      .poll(() => serve.logs().find(({ msg }) => msg.includes("the last good one stays"))?.error)
      .toContain("cannot join without");
    expect(await instances()).toEqual(before);
    expect(serve.output.stderr).toContain("Hetzner mails a root password");
  });
});

describe("a server", () => {
  it.each([
    ["one document", workerConfig(), false],
    ["a hostname of its own", machine({ network: { hostname: "worker-1" } }), false],
    ["a HostnameConfig", workerConfig() + document("HostnameConfig", { auto: "stable" }), true],
    [
      "a static HostnameConfig",
      workerConfig() + document("HostnameConfig", { auto: "off", hostname: "a" }),
      true,
    ],
  ])("has its own name in user data made from %s", async (_, worker, inDocument) => {
    const world = await startWorld({ pools: [pool()] }, { files: { "worker.yaml": worker } });
    await world.grow("workers", 2);
    expect(world.poolNodes()).toHaveLength(2);
    for (const { name, userData } of world.servers()) {
      const [classic, own] = parseAllDocuments(userData).map((each) => each.toJS());
      expect([classic.machine.network?.hostname, own]).toEqual(
        inDocument
          ? [
              undefined,
              { apiVersion: "v1alpha1", kind: "HostnameConfig", auto: "off", hostname: name },
            ]
          : [name, undefined],
      );
    }
  });

  it("with no public address is sent no firewall, and is not outdated for it", async () => {
    const hetzner = { network: "prod", firewalls: ["wall"], publicIPv4: false, publicIPv6: false };
    const world = await startWorld({ hetzner, pools: [pool()] });
    await world.grow("workers", 1);
    await world.pass(10 * MINUTE);
    expect(world.project.requests("POST /servers").map(({ body }) => body.firewalls ?? [])).toEqual(
      [[]],
    );
  });

  it("is not bought if its kubelet could not start", async () => {
    const files = { "worker.yaml": machine({ sysctls: { "vm.nr_hugepages": "8192" } }) };
    const world = await startWorld({ pools: [pool({ min: 1 })] }, { files });
    await world.pass(MINUTE);
    expect(world.servers()).toEqual([]);
    expect(JSON.stringify(world.logs)).toContain("leave a cx43 no room for pods");
  });
});

it("render autoscaler-flags names each start-up taint once", async () => {
  const taints = (...keys) =>
    machine({
      kubelet: {
        extraConfig: { registerWithTaints: keys.map((key) => ({ key, effect: "NoExecute" })) },
      },
    });
  const workers = {
    a: taints(
      "node.cilium.io/agent-not-ready",
      "dedicated",
      "startup-taint.cluster-autoscaler.kubernetes.io/a",
    ),
    b: machine({
      nodeTaints: {
        "node.cilium.io/agent-not-ready": "NoExecute",
        "cni.istio.io/not-ready": "NoSchedule",
      },
    }),
  };
  const { stdout } = await callCommand([
    "render",
    "autoscaler-flags",
    "--config",
    writeConfig(poolsFor(workers), workers),
  ]);
  expect(stdout.match(/(?<=^--startup-taint=).*/gm)).toEqual([
    "node.cloudprovider.kubernetes.io/uninitialized",
    "cni.istio.io/not-ready",
    "node.cilium.io/agent-not-ready",
  ]);
});
