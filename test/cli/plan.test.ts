import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { deployment, pod } from "../support/cluster.js";
import { callCommand } from "../support/command.js";
import { writeConfig } from "../support/config.js";
import { hetznerOverHttp } from "../support/hetzner.js";
import { daemonSet, shunning } from "../support/pod-specs.js";
import { runCommand } from "../support/processes.js";
import { pool } from "../support/world.js";

const NO_TOKEN = { HCLOUD_TOKEN: "", HCLOUD_TOKEN_FILE: "" };
const plan = (args, env = NO_TOKEN) => callCommand(["plan", ...args], env);

function filesFor(document, manifest) {
  const config = writeConfig(document, { "pods.yaml": manifest });
  return ["--config", config, "-f", join(dirname(config), "pods.yaml")];
}

async function reportFor(document, objects) {
  const manifest = objects.map((it) => stringify(it)).join("---\n");
  const { status, stdout } = await plan([...filesFor(document, manifest), "--output=json"]);
  return { status, ...JSON.parse(stdout) };
}

describe("plan", () => {
  it("estimates on the sandbox when there is no token, and says so", async () => {
    const args = ["--config=examples/config.yaml", "-f", "examples/manifests/shop.yaml"];
    const { status, stdout, stderr } = await runCommand(["plan", ...args], NO_TOKEN);
    expect(status).toBe(0);
    expect(stderr).toContain("HCLOUD_TOKEN is not set, so using the sandbox");
    expect(stdout).toMatch(/^autoscale-cx43 +cx43 +12\/13 +3 +4 +25% +47% +49\.47$/m);
    expect(stdout).toContain("autoscale-cx43 cannot run Job reindex: the pod requests 10 CPU");
    expect(stdout).toContain(
      "autoscale-cx53 would grow by 2 nodes (cx53 in fsn1) at 0.0962 EUR an hour, 59.98 EUR a month. Why: LeastNodes",
    );
    expect(stdout).toContain("This is an estimate.");
  });

  it("takes a folder with Geass's kinds, and chooses again for the pods that are left", async () => {
    const args = ["--config=examples/placement.yaml", "-f", "examples/manifests", "-o", "json"];
    const { status, stdout } = await plan(args);
    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      estimate: true,
      purchases: [
        { group: "hipaa", nodes: 1, pods: 5 },
        { group: "general", nodes: 3, pods: 12 },
      ],
      total: { hourly: "0.1056", monthly: "65.96" },
      unplaced: [{ workload: "Job reindex", pods: 1, ceilings: [] }],
    });
  });

  it("names the ceiling in the way, counts the project's servers, and writes nothing", async () => {
    const { project, env } = await hetznerOverHttp();
    project.addSnapshot();
    project.addServer({ name: "static-1" });
    const document = { limits: { serverLimit: 3 }, pools: [pool()] };
    const args = filesFor(document, stringify(deployment("web", { replicas: 3, cpu: "5" })));
    const { status, stdout, stderr } = await plan(args, env);
    expect([status, stderr]).toEqual([1, ""]);
    expect(stdout).toContain("workers has room for 2 of 3 nodes: limits.serverLimit is 3");
    expect(stdout).toContain("1 pod of Deployment web would stay Pending:\n  workers: limits.");
    expect(project.requests("POST /servers")).toEqual([]);

    const asked = project.requests("GET /servers").length;
    expect((await plan([...args, "--sandbox"], env)).status).toBe(0);
    expect(project.requests("GET /servers")).toHaveLength(asked);
  });

  it.each([
    ["4", /^any\/cx\d+\/fsn1 +cx\d+ +1\/1 +1 /m],
    ["100", /^any\/\S+ cannot run Pod web: the pod requests 100 CPU/m],
  ])("shows one of a pool's many groups for a pod of %s CPU", async (cpu, line) => {
    const pools = [{ name: "any", serverTypes: ["cx*"], locations: ["fsn1", "nbg1"], max: 5 }];
    const args = filesFor({ pools }, stringify(pod("web", { cpu })));
    const { stdout } = await plan(args);
    expect(stdout).toMatch(line);
    expect(stdout).toMatch(/^GROUP.*\n.*\nand 7 other groups, which --output json lists$/m);
    expect(JSON.parse((await plan([...args, "--output=json"])).stdout).groups).toHaveLength(8);
  });

  const limits = { maxMonthlyCost: 70 };
  const web = deployment("web", { replicas: 4, cpu: "5" });

  it("leaves the room that another pool's min will take", async () => {
    const reserved = pool({ name: "reserved", min: 3, max: 3, taints: ["x=y:NoSchedule"] });
    expect(await reportFor({ limits, pools: [pool(), reserved] }, [web])).toMatchObject({
      status: 1,
      groups: [
        { room: { count: 1 }, forMin: 0 },
        { room: { count: 3 }, forMin: 3 },
      ],
      purchases: [{ group: "workers", nodes: 1 }],
      unplaced: [{ pods: 3, ceilings: [{ limit: "maxMonthlyCost" }] }],
    });
  });

  it("puts pods on the nodes of a pool's own min, and counts those once", async () => {
    const pools = [pool({ min: 3, max: 3 }), pool({ name: "more" })];
    expect(await reportFor({ limits, expander: "LeastNodes", pools }, [web])).toMatchObject({
      status: 0,
      purchases: [
        { group: "workers", nodes: 3 },
        { group: "more", nodes: 1 },
      ],
    });
  });

  const listening = (port) => ({ containers: [{ name: "main", ports: [port] }] });
  const three = (make, spec) =>
    ["a", "b", "c"].map((name) => make(name, { labels: { tier: "db" }, spec }));
  const onHost = { hostNetwork: true, ...listening({ containerPort: 443 }) };
  it.each([
    ["the host's network", [deployment("ingress", { replicas: 3, spec: onHost })]],
    ["one host port", three(pod, listening({ hostPort: 80 }))],
    ["an anti-affinity to a shared label", three(deployment, shunning({ tier: "db" }))],
  ])("gives three pods with %s a node each", async (_, objects) => {
    const { purchases } = await reportFor({ pools: [pool()] }, objects);
    expect(purchases).toMatchObject([{ nodes: 3, pods: 3 }]);
  });

  it("finds no node for a pod whose host port a DaemonSet holds", async () => {
    const objects = [pod("web", { spec: onHost }), daemonSet("ingress", { spec: onHost })];
    const reason = "host port 443 keeps the pod apart from DaemonSet ingress";
    expect(await reportFor({ pools: [pool()] }, objects)).toMatchObject({
      status: 1,
      groups: [{ nodes: 0, barred: [{ workload: "Pod web", reason }] }],
    });
  });

  it("has no idle share below 0 where allocatable is above the server's size", async () => {
    const pools = [pool({ allocatable: { cpu: 16 } })];
    const { groups } = await reportFor({ pools }, [pod("large", { cpu: "12" })]);
    expect(groups).toMatchObject([{ nodes: 1, waste: { cpu: 0 } }]);
  });

  it("buys nothing for manifests whose pods are all finished", async () => {
    const finished = { ...pod("done"), status: { phase: "Succeeded" } };
    expect(await reportFor({ pools: [pool()] }, [finished])).toMatchObject({ status: 0, pods: 0 });
  });

  it("lists the prices and the most that the config can cost, given no pods", async () => {
    const pools = [
      pool({ fallbacks: [{ serverType: "cx53" }] }),
      pool({ name: "odd", serverType: "cx99" }),
    ];
    const { status, stdout } = await plan(["--config", writeConfig({ pools })]);
    expect(status).toBe(1);
    expect(stdout).toMatch(/^workers +cx43 +fsn1 +0 +4 +0\.0264 +16\.49$/m);
    expect(stdout).toContain("odd: Hetzner has no server type cx99");
    expect(stdout).toContain(
      "at most 119.96 EUR a month, with every pool at its max.\nThat leaves",
    );
  });

  it("exits 1 for a mistyped server type, names the nearest, and states no cost", async () => {
    const args = filesFor(
      { pools: [pool({ serverType: "cx34" })] },
      stringify(deployment("web", { replicas: 0 })),
    );
    for (const { status, stdout } of await Promise.all([plan(args.slice(0, 2)), plan(args)])) {
      expect(status).toBe(1);
      expect(stdout).toMatch(/no server type cx34.* the nearest is cx[34]3/);
      expect(stdout).not.toContain("at most");
    }
  });

  it("plans a large bundle at its autoscaler's minimum and maximum, and says what it leaves out", async () => {
    const object = (apiVersion, kind, spec) => ({
      apiVersion,
      kind,
      metadata: { name: "shop" },
      spec,
    });
    const scaleTargetRef = { kind: "Deployment", name: "shop" };
    const bundle = [
      object("apiextensions.k8s.io/v1", "CustomResourceDefinition", {
        description: "a line of text\n".repeat(1e5),
      }),
      deployment("shop", { cpu: "3" }),
      object("autoscaling/v2", "HorizontalPodAutoscaler", {
        scaleTargetRef,
        minReplicas: 4,
        maxReplicas: 9,
      }),
      object("postgresql.cnpg.io/v1", "Cluster", { instances: 3 }),
    ];
    const args = filesFor({ pools: [pool()] }, bundle.map((it) => stringify(it)).join("---\n"));
    const [text, json] = await Promise.all([plan(args), plan([...args, "--output=json"])]);
    expect(text.status).toBe(0);
    expect(text.stdout).toMatch(
      /maximum, 9 pods would get 4 nodes at .* 65.96 EUR a month.\n1 pod .* Pending/,
    );
    expect(text.stdout).toMatch(/incomplete.*\n  Cluster shop \(postgresql.cnpg.io\)/);
    expect(JSON.parse(json.stdout)).toMatchObject({
      pods: 4,
      total: { monthly: "32.98" },
      complete: false,
      atMaxReplicas: { pods: 9, total: { monthly: "65.96" } },
    });
  });

  it.each([
    ["a fault", stringify(deployment("web", { replicas: "x" })), /pods\.yaml:7:3: spec\.replicas/],
    ["no workload", "apiVersion: v1\nkind: Service\n", /Passed over: Service\n.*hold no Deploy/],
    ["too much text", "#".repeat(2 ** 26 + 1), /pods\.yaml is over the limit of 64 MiB/],
  ])("refuses a manifest with %s", async (_, manifest, message) => {
    expect(await plan(filesFor({ pools: [pool()] }, manifest))).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  });

  it("exits 2 without a config, as geass check does without a manifest", async () => {
    const results = await Promise.all([plan([]), callCommand(["geass", "check"], NO_TOKEN)]);
    expect(results.map(({ status }) => status)).toEqual([2, 2]);
  });
});
