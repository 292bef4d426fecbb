import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { startExpanderServer } from "../../src/autoscaler/grpc/expander-server.js";
import { startProviderServer } from "../../src/autoscaler/grpc/provider-server.js";
import { systemClock } from "../../src/runtime/clock.js";
import { silentLog } from "../../src/runtime/log.js";
import { createAuthority, writeCertificates } from "../support/certificates.js";
import {
  CHART,
  EXAMPLE_VALUES,
  hasHelm,
  installChart,
  mountContainer,
  renderChart,
  runWith,
  valuesWith,
} from "../support/chart.js";
import { hasControlPlane, startControlPlane } from "../support/control-plane.js";
import { ListProvider, nodeGroup } from "../support/grpc.js";
import { AUTOSCALERS } from "../support/real-autoscaler.js";

const AUTOSCALER = AUTOSCALERS.at(-1);
const withSettings = (settings) => ({ config: { ...EXAMPLE_VALUES.config, ...settings } });

describe.skipIf(!hasHelm || !hasControlPlane)("the chart (needs helm and a control plane)", () => {
  const namespace = "restricted";
  let plane, scratch;

  beforeAll(async () => {
    scratch = mkdtempSync(join(tmpdir(), "chart-"));
    plane = await startControlPlane();
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await plane.api.request("POST", "/api/v1/namespaces", {
      metadata: { name: namespace, labels },
    });
  });
  afterAll(async () => {
    await plane?.stop();
    rmSync(scratch, { recursive: true });
  });

  async function upgrade(values = {}) {
    const args = [
      "upgrade",
      "--install",
      "scaler",
      CHART,
      `--namespace=${namespace}`,
      "--values=-",
    ];
    await runWith("helm", args, valuesWith(values), plane.kubeconfig);
    const path = `/apis/apps/v1/namespaces/${namespace}/deployments/scaler`;
    return (await plane.api.request("GET", path)).spec.template;
  }

  /** Whether the release's account may do `verb resource[.group][/subresource] [name]`. */
  async function may(action, where = namespace) {
    const [, verb, resource, group, subresource, name] =
      /^(\w+) (\w+)(?:\.([\w.]+))?(?:\/(\w+))?(?: (.+))?$/.exec(action);
    const resourceAttributes = { verb, resource, group, subresource, name, namespace: where };
    const spec = { user: `system:serviceaccount:${namespace}:scaler`, resourceAttributes };
    const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    return (await plane.api.request("POST", path, { spec })).status.allowed;
  }

  it("installs under the restricted level, and restarts only when a flag changes", async () => {
    const first = await upgrade();
    const pods = async () =>
      (await plane.api.request("GET", `/api/v1/namespaces/${namespace}/pods`)).items;
    await expect.poll(pods).toHaveLength(1);

    expect(await upgrade(withSettings({ limits: { maxNodesTotal: 7 } }))).toEqual(first);
    const config = `/api/v1/namespaces/${namespace}/configmaps/scaler-config`;
    expect((await plane.api.request("GET", config)).data["config.yaml"]).toContain(
      "maxNodesTotal: 7",
    );
    expect(await upgrade(withSettings({ joinTimeout: "30m" }))).not.toEqual(first);
  });

  it("grants what the config needs and no more", async () => {
    const [list, retry] = [
      "list geassapps.geass.geass.dev",
      "patch geassapps.geass.geass.dev/status",
    ];
    await upgrade(withSettings({ geass: { retry: true } }));
    await expect.poll(() => may("patch configmaps hetzner-autoscaler")).toBe(true);
    const never = [
      "get secrets",
      "delete pods",
      "create pods",
      "create nodes",
      "patch configmaps scaler-config",
    ];
    for (const action of [...never, list, retry]) expect(await may(action), action).toBe(false);
    expect(await may("create configmaps", "default")).toBe(false);
    const lease = (name) => may(`update leases.coordination.k8s.io ${name}`, "kube-system");
    await expect.poll(() => lease("hetzner-autoscaler")).toBe(true);
    expect(await lease("kube-scheduler")).toBe(false);

    await upgrade(withSettings({ geass: { enabled: true } }));
    await expect.poll(() => may(list)).toBe(true);
    expect(await may(retry)).toBe(false);
    await upgrade(withSettings({ Geass: { Enabled: "yes", retry: "on" } }));
    await expect.poll(() => may(retry)).toBe(true);
  });

  it("tells the autoscaler of the start-up taints in the worker config", async () => {
    const worker = `machine:
      # nodeTaints: { example.com/commented-not-ready: NoSchedule }
      nodeTaints: { example.com/csi-not-ready: "true:NoSchedule", lasting: NoSchedule }
      pods: [{ spec: { tolerations: [{ key: node.kubernetes.io/not-ready }] } }]
      kubelet:
        extraArgs: { register-with-taints: "a=b:NoSchedule,node.cilium.io/agent-not-ready=true:NoExecute" }
        extraConfig:
          registerWithTaints:
            - key: node.cilium.io/agent-not-ready # Cilium lifts it.
            - key: example.com/not-ready-for-long`;
    await plane.api.request("POST", `/api/v1/namespaces/${namespace}/secrets`, {
      metadata: { name: "tainted" },
      stringData: { "worker.yaml": worker },
    });
    const { spec } = await upgrade({
      secretFiles: ["tainted"],
      autoscaler: { startupTaints: ["example.com/warming"] },
    });
    expect(spec.containers[1].args.filter((arg) => arg.startsWith("--startup-taint"))).toEqual([
      "--startup-taint=node.cloudprovider.kubernetes.io/uninitialized",
      "--startup-taint=example.com/csi-not-ready",
      "--startup-taint=example.com/warming",
      "--startup-taint=node.cilium.io/agent-not-ready",
    ]);
  });

  it("keeps the certificate that an earlier release made, for an image that makes none", async () => {
    const secrets = `/api/v1/namespaces/${namespace}/secrets`;
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "scaler-expander" },
      type: "kubernetes.io/tls",
      data: { "ca.crt": btoa("authority"), "tls.crt": btoa("leaf"), "tls.key": btoa("key") },
    };
    await upgrade({ extraObjects: [secret] });
    const { spec } = await upgrade();
    expect(spec.initContainers).toBeUndefined();
    expect(spec.volumes.filter((it) => it.secret?.secretName === "scaler-expander")).toHaveLength(
      2,
    );
    expect((await plane.api.request("GET", `${secrets}/scaler-expander`)).data).toEqual(
      secret.data,
    );
  });

  it("has a spreading example that the API server accepts", async () => {
    const example = parse(readFileSync(`${CHART}/../descheduler/spread-example.yaml`, "utf8"));
    const path = "/apis/apps/v1/namespaces/default/deployments?dryRun=All&fieldValidation=Strict";
    expect(await plane.api.request("POST", path, example)).toMatchObject(example);
  });

  describe.skipIf(!AUTOSCALER)("with a real autoscaler (needs CLUSTER_AUTOSCALER_BIN)", () => {
    let kubeconfig, objects;

    beforeAll(async () => {
      ({ kubeconfig } = await installChart(plane));
      objects = await renderChart();
      const container = { name: "main", image: "none", resources: { requests: { cpu: "3" } } };
      await plane.api.request("POST", "/api/v1/namespaces/default/pods", {
        metadata: { name: "pending" },
        spec: {
          containers: [container],
          tolerations: [{ key: "dedicated", operator: "Exists" }],
        },
      });
    });

    // The chart's built-in chain would take "snug", so any other choice shows who decided.
    it.each([
      ["follows our expander", [], "lonely"],
      ["can use its own price expander", ["--expander=price"], "cheap"],
    ])("%s, over mutual TLS and with only the chart's rights", async (_, extraArgs, chosen) => {
      const provider = new ListProvider([
        nodeGroup("snug", { cores: 4, memoryGib: 8, hourly: "0.5" }),
        nodeGroup("cheap", { hourly: "0.01" }),
        nodeGroup("lonely", { hourly: "0.5", site: "hetzner-hel1" }),
        // A group of an unknown server type must not hold up the others.
        nodeGroup("retired", { template: undefined }),
      ]);
      provider.chain = ["Spread"];
      provider.sites = new Map([["hetzner-fsn1", 3]]);

      const root = mkdtempSync(join(scratch, "pod-"));
      const ours = mountContainer(objects, "provider", root, {
        hcloud: { token: "t" },
        "talos-worker": {},
      });
      const theirs = mountContainer(objects, "cluster-autoscaler", root);
      const tls = writeCertificates(root, await (await createAuthority()).issue());
      const common = {
        listen: "127.0.0.1:0",
        provider: () => provider,
        log: silentLog,
        clock: systemClock,
      };
      const server = await startProviderServer({ ...common, tls });
      const expander = await startExpanderServer({
        ...common,
        tls: { cert: ours.flag("expander-cert"), key: ours.flag("expander-key") },
      });
      const cloudConfig = {
        address: server.address,
        cert: tls.cert,
        key: tls.key,
        cacert: tls.clientCa,
      };
      writeFileSync(theirs.flag("cloud-config"), stringify(cloudConfig));

      const autoscaler = spawn(
        AUTOSCALER,
        [
          ...theirs.args,
          `--grpc-expander-url=${expander.address}`,
          `--kubeconfig=${kubeconfig}`,
          "--address=127.0.0.1:0",
          "--scan-interval=1s",
          "--leader-elect-lease-duration=4s",
          "--leader-elect-renew-deadline=3s",
          "--leader-elect-retry-period=1s",
          ...extraArgs,
        ],
        { stdio: ["ignore", "ignore", "pipe"], env: {} },
      );
      const exited = once(autoscaler, "exit");
      let output = "";
      autoscaler.stderr.on("data", (text) => (output += text));
      onTestFinished(async () => {
        autoscaler.kill("SIGKILL");
        await Promise.all([exited, server.close(), expander.close()]);
      });

      const outcome = () =>
        /^.*(forbidden|panic).*$/m.exec(output)?.[0] ??
        provider.asked.find(([call]) => call === "increaseSize");
      await expect
        .poll(outcome)
        .toBeDefined()
        .catch(() => expect.fail(output.slice(-4000)));
      expect(outcome()).toEqual(["increaseSize", chosen, 1]);
    });
  });
});
