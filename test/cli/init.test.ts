import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { create, deployment } from "../support/cluster.js";
import { callCommand } from "../support/command.js";
import { WORKER_SECRETS, workerConfig } from "../support/config.js";
import { operatorOf } from "../support/operator.js";
import { daemonSet } from "../support/pod-specs.js";
import { runCommand, startProcess } from "../support/processes.js";
import { findProgram } from "../support/programs.js";
import { createWorld } from "../support/world.js";

const base64 = (text) => Buffer.from(text).toString("base64");

function emptyFolder() {
  const folder = mkdtempSync(join(tmpdir(), "init-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const text = (name) => readFileSync(join(folder, name), "utf8");
  return { folder, text, read: (name) => parse(text(name)) };
}

/** An empty project and cluster, an empty folder, and a way to add a server that is a Node. */
async function firstDay() {
  const world = await createWorld({}, { staticNodes: 0 });
  const place = emptyFolder();
  const operator = await operatorOf(world, place.folder);
  async function addNode(name, seed = {}, node = {}) {
    const { id } = world.project.addServer({ name, ...seed });
    await world.nodes.addStaticNode({
      name,
      serverId: id,
      controlPlane: name.startsWith("cp"),
      ...node,
    });
  }
  return { ...place, ...operator, world, project: world.project, addNode };
}

describe("init", () => {
  it("writes files for the sandbox that validate, and overwrites nothing", async () => {
    const { folder, text, read } = emptyFolder();
    const init = () => runCommand(["init", "--sandbox", "--output-dir", folder]);
    expect(await init()).toMatchObject({ status: 0, stderr: "" });
    expect(read("values.yaml").config).toEqual(read("config.yaml"));
    expect(text("config.yaml")).toBe(
      /```yaml\n(# Marks[^]*?)```/.exec(readFileSync("docs/init.md", "utf8"))[1],
    );
    for (const args of [
      ["--config", join(folder, "config.yaml")],
      ["--values", join(folder, "values.yaml")],
    ]) {
      expect(await callCommand(["validate", ...args])).toMatchObject({ status: 0, stderr: "" });
    }

    rmSync(join(folder, "config.yaml"));
    writeFileSync(join(folder, "values.yaml"), "mine");
    expect(await init()).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("overwrites nothing"),
    });
    expect([readdirSync(folder).sort(), text("values.yaml")]).toEqual([
      ["values.yaml", "worker.yaml"],
      "mine",
    ]);
  });

  it("finds what belongs to this cluster in a project that holds another too", async () => {
    const { world, project, addNode, run, read } = await firstDay();
    const labels = { "ksail.cluster.name": "shop" };
    project.addServer({
      name: "elsewhere",
      location: "hel1",
      networkIds: [project.addNetwork("other").id],
    });
    const networkIds = [project.addNetwork("no").id];
    project.addFirewall("other");
    project.addFirewall("workers", {}, { selectors: ["role=worker"] });
    for (const name of ["other", "shop: #1"]) project.addSshKey(name);
    const snapshot = (version, more = {}) =>
      project.addSnapshot({
        labels: { "ksail.io/cluster": "shop", "ksail.io/talos-version": version },
        ...more,
      });
    const imageId = snapshot("v1.12.6").id;
    snapshot("v1.13.0");
    snapshot("v1.12.6", { architecture: "arm64" });
    await addNode(
      "cp-1",
      { labels, networkIds, imageId, location: "nbg1" },
      { kubeletVersion: "v1.35.1" },
    );
    await addNode("worker-1", { labels: { ...labels, role: "worker" }, networkIds, imageId });
    await create(world.api, daemonSet("cilium", {}));

    const { status, stdout, stderr } = await run(["init"]);
    expect([status, stderr]).toEqual([0, ""]);
    expect(read("config.yaml")).toEqual({
      cluster: "shop",
      limits: { maxMonthlyCost: 100 },
      savings: { enabled: true },
      talos: {
        machineConfig: "worker.yaml",
        image: "ksail.io/cluster=shop",
        version: "v1.12.6",
        kubernetesVersion: "v1.34.3",
      },
      hetzner: { network: "no", firewalls: ["workers"], sshKeys: ["shop: #1"] },
      pools: [
        { name: "general", serverTypes: ["cx*", "cpx*"], locations: ["nbg1", "fsn1"], max: 10 },
      ],
    });
    expect(read("values.yaml").autoscaler).toEqual({
      startupTaints: ["node.cilium.io/agent-not-ready"],
    });
    expect(stdout).toMatch(/talosctl --nodes [\d.]+ get machineconfig .* > worker.yaml/);
    expect(project.requests().filter(({ route }) => !route.startsWith("GET"))).toEqual([]);
    expect(await run(["validate", "--values=values.yaml"])).toMatchObject({ status: 0 });
  });

  async function unclearDay() {
    const day = await firstDay();
    const networkIds = ["a", "b"].map((name) => day.project.addNetwork(name).id);
    await day.addNode(
      "cp-1",
      { networkIds },
      { labels: { "extensions.talos.dev/iscsi-tools": "v0.2.0" } },
    );
    return day;
  }

  it("names the flags for what it cannot find, when there is no terminal", async () => {
    const { run, folder, read } = await unclearDay();
    const { status, stderr } = await run(["init"]);
    expect([status, stderr.match(/--[a-z-]+/g)]).toEqual([2, ["--network", "--talos-version"]]);
    expect(await run(["init", "--network=c"])).toMatchObject({
      status: 2,
      stderr: 'error: --network: the project has no "c"\n',
    });
    expect(readdirSync(folder)).toEqual([]);

    const answered = await run([
      "init",
      "--network=b",
      "--talos-version=1.12.6",
      "--max-monthly-cost=49.50",
    ]);
    expect(answered).toMatchObject({ status: 0, stderr: expect.stringContaining("root password") });
    expect(read("config.yaml")).toMatchObject({
      cluster: "world",
      limits: { maxMonthlyCost: 49.5 },
      talos: { version: "1.12.6", extensions: ["siderolabs/iscsi-tools"], buildSnapshots: true },
      hetzner: { network: "b" },
    });
  });

  it.skipIf(process.platform !== "linux" || !findProgram("script"))(
    "asks on a terminal, and again after a wrong answer",
    async () => {
      const { connection, folder, read } = await unclearDay();
      const env = { ...connection, NODE: process.execPath, MAIN: resolve("dist/cli/main.js") };
      const terminal = startProcess(
        "script",
        ["-qec", '"$NODE" "$MAIN" init', "/dev/null"],
        env,
        folder,
      );
      for (const [prompt, typed] of [
        ["Which network", "c"],
        ['has no "c"', "a"],
        ["a month? [100]", ""],
        ["Which Talos", "v1.12.6"],
      ]) {
        await expect.poll(() => terminal.output.stdout).toContain(prompt);
        terminal.child.stdin.write(`${typed}\n`);
      }
      const { status, stdout } = await terminal.exited;
      expect([status, stdout.includes("cluster's name")]).toEqual([0, false]);
      expect(read("config.yaml")).toMatchObject({
        limits: { maxMonthlyCost: 100 },
        hetzner: { network: "a" },
      });
    },
  );

  it("refuses a token of another project", async () => {
    const { world, run } = await firstDay();
    await world.nodes.addStaticNode({ name: "cp-1", serverId: 77 });
    expect(await run(["init"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("none of this cluster's servers"),
    });
  });

  it.each(["variable", "file"])(
    "takes over the pools of an in-tree autoscaler whose JSON is a %s",
    async (form) => {
      const { world, project, addNode, run, read, text, folder } = await firstDay();
      project.addNetwork("other");
      project.addNetwork("net");
      project.addSshKey("key");
      const imageId = project.addSnapshot().id;
      await addNode("cp-1");
      await addNode("web-1f", {
        serverType: "cx43",
        imageId,
        labels: { "hcloud/node-group": "web" },
      });
      const cloudInit = workerConfig();
      const json = JSON.stringify({
        imagesForArch: { amd64: "os=talos" },
        nodeConfigs: {
          web: { cloudInit, labels: { tier: "1.10" } },
          ml: {
            cloudInit,
            labels: { "node.kubernetes.io/role": "ml" },
            taints: [{ key: "ml", effect: "NoSchedule" }],
            subnetIPRange: "10.0.1.0/24",
          },
        },
      });
      const data = { json: base64(json), token: base64("hush"), network: base64("net") };
      const from = (key) => ({ secretKeyRef: { name: "old", key } });
      const container = {
        name: "main",
        command: [
          "./cluster-autoscaler",
          "--cloud-provider=hetzner",
          "--nodes='1:4:CX43:FSN1:web'",
        ],
        args: [
          "--nodes",
          "0:2:CX53:NBG1:ml",
          "--max-nodes-total=9",
          "--startup-taint=example.com/warming",
        ],
        env: [
          { name: "HCLOUD_TOKEN", valueFrom: from("token") },
          { name: "HCLOUD_NETWORK", valueFrom: from("network") },
          { name: "HCLOUD_PUBLIC_IPV6", value: "false" },
          form === "file"
            ? { name: "HCLOUD_CLUSTER_CONFIG_FILE", value: "/config/json" }
            : { name: "HCLOUD_CLUSTER_CONFIG", valueFrom: from("json") },
        ],
        volumeMounts: [{ name: "config", mountPath: "/config" }],
      };
      const spec = {
        containers: [container],
        volumes: [{ name: "config", secret: { secretName: "old" } }],
      };
      await create(
        world.api,
        { apiVersion: "v1", kind: "Secret", metadata: { name: "old", namespace: "scaling" }, data },
        deployment("scaler", { namespace: "scaling", replicas: 0, spec }),
      );

      const { status, stdout, stderr } = await run(["init"]);
      expect([status, stderr]).toEqual([
        0,
        expect.stringMatching(/^warning: .*node.kubernetes.io\/role.*\n$/),
      ]);
      const config = read("config.yaml");
      expect(config).toMatchObject({
        limits: { maxNodesTotal: 9 },
        talos: { image: { amd64: "os=talos" } },
      });
      expect(config.hetzner).toEqual({
        network: "net",
        sshKeys: ["key"],
        publicIPv6: false,
        serverName: "{pool}-{hex}",
      });
      expect(config.pools).toEqual([
        {
          name: "web",
          serverTypes: ["cx43"],
          locations: ["fsn1"],
          min: 1,
          max: 4,
          labels: { tier: "1.10" },
        },
        {
          name: "ml",
          serverTypes: ["cx53"],
          locations: ["nbg1"],
          min: 0,
          max: 2,
          taints: ["ml:NoSchedule"],
          hetzner: { subnet: "10.0.1.0/24" },
        },
      ]);
      expect(read("values.yaml").autoscaler.startupTaints).toEqual(["example.com/warming"]);
      expect(stdout).toContain("kubectl -n scaling scale deployment scaler --replicas=0");
      for (const secret of ["hush", ...WORKER_SECRETS]) {
        expect(stdout + text("config.yaml") + text("values.yaml")).not.toContain(secret);
      }

      writeFileSync(join(folder, "worker.yaml"), cloudInit);
      const adopted = await run(["adopt", "--config=config.yaml", "--yes"]);
      expect(adopted).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(/web-1f +web +kept\n/),
      });
      expect(adopted.stderr).not.toContain("warning");
    },
  );
});
