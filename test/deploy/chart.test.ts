import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { startExpanderServer } from "../../src/autoscaler/grpc/expander-server.js";
import { createProgram } from "../../src/cli/program.js";
import { autoscalerFlags } from "../../src/config/autoscaler-flags.js";
import { loadConfig } from "../../src/config/load.js";
import { systemClock } from "../../src/runtime/clock.js";
import { silentLog } from "../../src/runtime/log.js";
import { EXAMPLE_VALUES, hasHelm, mountContainer, podOf, renderChart } from "../support/chart.js";
import { configOf, inputOf, workerConfig } from "../support/config.js";
import { connectExpander, ListProvider, resources } from "../support/grpc.js";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const scratch = mkdtempSync(join(tmpdir(), "chart-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const { cluster, talos, pools } = EXAMPLE_VALUES.config;
const withSettings = (settings) => ({ cluster, talos, pools, ...settings });
const configTextOf = (objects) =>
  objects.find(({ kind }) => kind === "ConfigMap").data["config.yaml"];
const autoscalerOf = (objects) => podOf(objects).spec.containers[1];

describe.skipIf(!hasHelm)("the autoscaler's flags (needs helm)", () => {
  it.each([
    ["the defaults", withSettings({})],
    ["the example", EXAMPLE_VALUES.config],
    [
      "every setting",
      withSettings({
        expander: ["Spread", "Price", "Random", "LeastWaste"],
        scaleDownUnneededTime: "90s",
        scaleDownUtilizationThreshold: 0.65,
        joinTimeout: "55m",
        capacityBuffers: true,
        ignoreDaemonsetsUtilization: true,
        skipNodesWithLocalStorage: false,
        skipNodesWithSystemPods: true,
      }),
    ],
    [
      "other spellings",
      withSettings({
        Expander: "least-nodes, PRICE,",
        "scale-down-unneeded-time": " 1d 1.5H 250ms",
        scale_down_utilization_threshold: "33.3 %",
        JoinTimeout: "0.25h",
        capacityBuffers: "Disabled",
        ignoreDaemonSetsUtilization: "yes",
        skipNodesWithLocalStorage: "off",
        skipNodesWithSystemPods: 1,
      }),
    ],
    [
      "zeros",
      withSettings({
        expander: "Spread",
        scaleDownUnneededTime: 0,
        scaleDownUtilizationThreshold: 0,
      }),
    ],
    [
      "empty keys",
      withSettings({ expander: [], joinTimeout: null, skipNodesWithSystemPods: null, geass: null }),
    ],
    [
      "a pool that chooses its type",
      withSettings({
        expander: ["LeastNodes", "Price"],
        pools: [null, { name: "any", "server-types": "cx*", location: "fsn1", max: 2 }],
      }),
    ],
    ["a whole file", `\uFEFF---\n${read("examples/config.yaml")}`.replaceAll("\n", "\r\n")],
  ])("equal those that the provider renders, for %s", async (_, config) => {
    const objects = await renderChart({ config });
    const loaded = loadConfig(inputOf({ "config.yaml": configTextOf(objects) })).config;
    expect(autoscalerOf(objects).args).toEqual([
      ...autoscalerFlags(loaded),
      "--namespace=kube-system",
    ]);
  });

  it("follow the cluster's version, and spare 1.36 the right to create pods", async () => {
    const config = withSettings({ capacityBuffers: true });
    const { image, args } = autoscalerOf(await renderChart({ config }, "v1.36.2+k3s1"));
    expect(image).toBe("registry.k8s.io/autoscaling/cluster-autoscaler:v1.36.1");
    expect(args).toContain("--capacity-buffer-pod-dry-run-enabled=false");
  });

  it.each([
    ["1.31.0", "v1.31.5"],
    ["1.32.9", "v1.32.7"],
    ["1.33.1", "v1.33.6"],
    ["1.34.3", "v1.34.5"],
    ["1.35.0-rc.1", "v1.35.2"],
    ["1.37.0", "v1.36.1"],
  ])("are for a tried release: Kubernetes %s gets %s", async (version, tag) => {
    const { image, args } = autoscalerOf(await renderChart({}, version));
    expect(image).toBe(`registry.k8s.io/autoscaling/cluster-autoscaler:${tag}`);
    expect(args.join()).not.toContain("csi-node-aware");
  });

  it("keep a Node without a CSINode from ending the loop of 1.37", async () => {
    const autoscaler = { image: { tag: "v1.37.0" } };
    expect(autoscalerOf(await renderChart({ autoscaler })).args).toContain(
      "--enable-csi-node-aware-scheduling=false",
    );
  });
});

describe.skipIf(!hasHelm)("the pod (needs helm)", () => {
  it("has the files that its arguments name, and an expander that the autoscaler trusts", async () => {
    const objects = await renderChart();
    const secrets = { hcloud: { token: "t" }, "talos-worker": { "worker.yaml": workerConfig() } };
    const ours = mountContainer(objects, "provider", join(scratch, "provider"), secrets);
    const theirs = mountContainer(objects, "cluster-autoscaler", join(scratch, "autoscaler"));

    expect(loadConfig({ files: [ours.flag("config")], env: {} }).config.pools).toHaveLength(2);
    expect(readFileSync(ours.env.HCLOUD_TOKEN_FILE, "utf8")).toBe("t");
    expect(parse(readFileSync(theirs.flag("cloud-config"), "utf8"))).toEqual({
      address: ours.flag("listen"),
    });
    expect(theirs.flag("grpc-expander-url")).toBe(ours.flag("expander-listen"));

    const server = await startExpanderServer({
      listen: "127.0.0.1:0",
      provider: () => new ListProvider(),
      log: silentLog,
      clock: systemClock,
      tls: { cert: ours.flag("expander-cert"), key: ours.flag("expander-key") },
    });
    const ca = readFileSync(theirs.flag("grpc-expander-cert"));
    const client = connectExpander(server.address, { ca });
    const option = { id: "a", nodeCount: 1, pods: [resources(1, 1)] };
    await expect(client.bestOptions([option])).resolves.toEqual(["a"]);
    client.close();
    await server.close();
  });

  it.each([true, false])(
    "passes only what serve takes, with autoscaler.enabled %s",
    async (enabled) => {
      const objects = await renderChart({ autoscaler: { enabled }, tls: { secretName: "own" } });
      const [command, ...args] = podOf(objects).spec.containers[0].args;
      const serve = createProgram().commands.find((each) => each.name() === command);
      expect(serve.parseOptions(args)).toEqual({ operands: [], unknown: [] });
    },
  );

  it("gets the config and the user's text unchanged", async () => {
    const labels = { constructor: "on", id: "012", note: "{{ .Release.Name }}" };
    const config = withSettings({ talos: { image: 412345678 }, pools: [{ name: "a", labels }] });
    const image = { repository: "ours", tag: 20261225 };
    const objects = await renderChart({ config, image, podLabels: { team: "no" } });
    expect(parse(configTextOf(objects))).toEqual(config);
    expect(configTextOf(objects)).toContain("image: 412345678");
    expect(podOf(objects).spec.containers[0].image).toBe("ours:20261225");
    expect(podOf(objects).metadata.labels.team).toBe("no");
  });

  it("has every value in its schema and in the docs", () => {
    const names = Object.keys(parse(read("deploy/chart/values.yaml")));
    const { properties } = JSON.parse(read("deploy/chart/values.schema.json"));
    expect(Object.keys(properties)).toEqual(["global", ...names]);
    expect(names.filter((name) => !read("docs/install.md").includes(`\`${name}\``))).toEqual([]);
  });

  it("runs the version of this package", () => {
    expect(parse(read("deploy/chart/Chart.yaml")).appVersion).toBe(
      JSON.parse(read("package.json")).version,
    );
  });

  it.each([
    [{ image: {} }, "image.repository is missing"],
    [{ config: null }, "config is missing"],
    [{ config: "pools: [" }, "config is not a YAML mapping"],
    [{ config: "cluster: a\n---\nexpander: Price\n" }, "one YAML document"],
    [{ config: { apiVersion: "ksail.io/v1alpha1" } }, "not a KSail file"],
    [{ config: { expander: "Cheapest" } }, 'config.expander: "Cheapest" is not one of'],
    [{ config: { joinTimeout: 600 } }, "config.joinTimeout"],
    [{ config: { pools: [{ labels: { cuda: 12.1 } }] } }, "config.pools[0].labels.cuda: Helm has"],
    [{ config: { pools: [{ taints: [{ value: true }] }] } }, "taints[0].value: Helm has read"],
    [{ config: { hetzner: { serverLabels: { cc: 83 } } } }, "as 83, which may not be"],
    [
      { config: { capacityBuffers: true }, autoscaler: { image: { tag: "v1.33.1" } } },
      "needs cluster-autoscaler 1.34 or later, not v1.33.1",
    ],
    [{ token: { value: "secret" } }, "token"],
    [{ image: { repository: "ours", digest: "0a1b" } }, "digest"],
    [{ replicas: 2 }, "replicas"],
    [{ autoscaler: { enabled: false }, tls: {} }, "tls.secretName is missing"],
  ])("is refused for %j", (values, reason) => expect(renderChart(values)).rejects.toThrow(reason));
});

describe.skipIf(!hasHelm)("beside the upstream chart (needs helm)", () => {
  const upstream = parse(read("deploy/upstream-chart/autoscaler-values.yaml"));
  const host = "hetzner-autoscaler.kube-system.svc";

  it("the autoscaler gets the example's flags", () => {
    const flags = Object.entries({
      "cloud-provider": upstream.cloudProvider,
      ...upstream.extraArgs,
    });
    expect(flags.map(([name, value]) => `--${name}=${String(value)}`)).toEqual(
      autoscalerFlags(configOf(EXAMPLE_VALUES.config), {
        expanderUrl: `${host}:8088`,
        expanderCert: "/etc/hetzner-autoscaler/client/ca.crt",
      }),
    );
  });

  it("the provider runs alone behind mutual TLS, and every file is where it is looked for", async () => {
    const objects = await renderChart(parse(read("deploy/upstream-chart/provider-values.yaml")));
    const certificates = parseAllDocuments(read("deploy/upstream-chart/certificates.yaml"))
      .map((document) => document.toJS().spec)
      .filter(({ secretName }) => secretName);
    const issued = ({ secretName, dnsNames = [] }) => [
      secretName,
      { "tls.crt": dnsNames.join(), "tls.key": "key", "ca.crt": "authority" },
    ];
    const secrets = {
      hcloud: { token: "t" },
      "talos-worker": {},
      ...Object.fromEntries(certificates.map(issued)),
    };
    expect(podOf(objects).spec.containers).toHaveLength(1);
    expect(
      objects.filter(({ metadata }) => metadata.name.endsWith("-autoscaler-autoscaler")),
    ).toEqual([]);
    const ours = mountContainer(objects, "provider", join(scratch, "alone"), secrets);
    const served = ["tls-cert", "expander-cert", "tls-client-ca"].map((flag) =>
      readFileSync(ours.flag(flag), "utf8"),
    );
    expect(served).toEqual([host, host, "authority"]);

    const root = join(scratch, "upstream");
    const container = { name: "theirs", args: [], volumeMounts: upstream.extraVolumeMounts };
    podOf(objects).spec = { containers: [container], volumes: upstream.extraVolumes };
    mountContainer(objects, "theirs", root, secrets);
    const file = (path) => readFileSync(root + path, "utf8");
    const { address, key, cacert } = parse(file(upstream.extraArgs["cloud-config"]));
    expect([address, file(key), file(cacert)]).toEqual([`${host}:8086`, "key", "authority"]);
    expect(file(upstream.extraArgs["grpc-expander-cert"])).toBe("authority");
  });
});
