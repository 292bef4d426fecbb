import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { parseAllDocuments } from "yaml";
import { systemClock as clock } from "../../src/runtime/clock.js";
import { silentLog as log } from "../../src/runtime/log.js";
import { joinMachines } from "../../src/sandbox/cluster/join.js";
import { mountContainer } from "../support/chart.js";
import { create, deployment } from "../support/cluster.js";
import { workerConfig } from "../support/config.js";
import { startControlPlane } from "../support/control-plane.js";
import { hetznerOverHttp } from "../support/hetzner.js";
import { startProcess, startServe } from "../support/processes.js";
import { findProgram } from "../support/programs.js";
import { AUTOSCALERS } from "../support/real-autoscaler.js";
import { eventually, hasStage } from "../support/stage.js";

/** A Talos cluster of one control plane, which has never been autoscaled. */
async function startCluster() {
  const controlPlane = await startControlPlane();
  const ended = new AbortController();
  onTestFinished(() => {
    ended.abort();
    return controlPlane.stop();
  });
  const { api, apiFor } = controlPlane;
  const { project, env } = await hetznerOverHttp({ bootMs: 500 });
  const nodes = joinMachines(project, api, {
    clock,
    log,
    signal: ended.signal,
    ccm: "hetzner",
    joinMs: 200,
    apiFor,
  });
  project.addSnapshot();
  project.addSshKey("admin");
  const { id, name } = project.addServer({
    name: "control-1",
    networkIds: [project.addNetwork("prod").id],
  });
  await nodes.addStaticNode({ name, serverId: id, controlPlane: true });
  return { controlPlane, project, env };
}

/** A shell in an empty folder, with our command, helm and kubectl on its path. */
function openShell(env) {
  const root = mkdtempSync(join(tmpdir(), "first-hour-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const [bin, folder] = ["bin", "work"].map((name) => join(root, name));
  for (const path of [bin, folder]) mkdirSync(path);
  for (const name of ["helm", "kubectl"]) symlinkSync(findProgram(name), join(bin, name));
  writeFileSync(join(bin, "hetzner-autoscaler"), '#!/bin/sh\nexec "$NODE" "$MAIN" "$@"', {
    mode: 0o755,
  });
  writeFileSync(join(bin, "talosctl"), '#!/bin/sh\nprintf %s "$WORKER"', { mode: 0o755 });
  const own = {
    NODE: process.execPath,
    MAIN: resolve("dist/cli/main.js"),
    WORKER: workerConfig(),
    HOME: root,
  };
  const variables = { ...env, ...own, PATH: bin + delimiter + process.env.PATH };
  async function run(command) {
    const { status, stdout, stderr } = await startProcess("sh", ["-c", command], variables, folder)
      .exited;
    expect(status, `${command}\n${stdout}${stderr}`).toBe(0);
    return stdout;
  }
  return { root, run };
}

it.skipIf(!hasStage)(
  "goes from an empty folder, by the commands that init prints, to a pod on a new node",
  { timeout: 400_000 },
  async () => {
    const { controlPlane, project, env } = await startCluster();
    const { api } = controlPlane;
    const { root, run } = openShell({
      ...env,
      KUBECONFIG: controlPlane.kubeconfig,
      IMAGE: "example.com/scaler",
    });
    const commands = (await run("hetzner-autoscaler init")).match(/(?<=^ {5})\S.*/gm);
    const launch = commands.pop();
    for (const command of commands) await run(command);

    // No container runs here, so the pod's two programs are started from what Helm has installed.
    const manifest = await run("helm get manifest hetzner-autoscaler --namespace kube-system");
    const objects = parseAllDocuments(manifest).flatMap((document) => document.toJS() ?? []);
    const { items } = await api.request("GET", "/api/v1/namespaces/kube-system/secrets");
    objects.push(...items.map((secret) => ({ ...secret, kind: "Secret" })));
    const account = `--kubeconfig=${await controlPlane.kubeconfigFor("kube-system", "hetzner-autoscaler")}`;
    const ours = mountContainer(objects, "provider", root);
    const serve = await startServe(
      [...ours.args.filter((arg) => !/^serve$|^--[a-z-]*listen=/.test(arg)), account],
      { ...ours.env, HCLOUD_ENDPOINT: env.HCLOUD_ENDPOINT },
    );
    await serve.ready();

    expect(launch).toContain("--launch");
    expect(await run(launch)).toContain("The trial passed.");
    expect([project.requests("POST /servers").length, project.servers().length]).toEqual([1, 1]);

    await create(api, deployment("web", { cpu: "1" }));
    const binary = AUTOSCALERS.at(-1);
    if (binary) {
      const theirs = mountContainer(objects, "cluster-autoscaler", root);
      writeFileSync(theirs.flag("cloud-config"), `address: ${serve.addresses.provider}\n`);
      const wiring = [
        `--grpc-expander-url=${serve.addresses.expander}`,
        "--address=127.0.0.1:0",
        account,
      ];
      startProcess(binary, [...theirs.args, ...wiring, "--scan-interval=1s"]);
    } else {
      await serve.client.increaseSize("general/cx23/fsn1", 1);
    }
    const pod = async () => (await api.request("GET", "/api/v1/namespaces/default/pods")).items[0];
    await eventually(async () => (await pod())?.status.phase).toBe("Running");
    expect(project.servers()).toMatchObject([
      { name: "control-1" },
      { name: (await pod()).spec.nodeName, serverType: "cx23" },
    ]);
  },
);
