// A real kubelet and containerd, started as Talos would start them from a server's user data.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { hasControlPlane, type ControlPlane } from "./control-plane.js";
import { startProcess } from "./processes.js";
import { findProgram } from "./programs.js";

const NAMESPACES = ["--net", "--mount", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"];
const PAGES = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages";

/**
 * Both programs have fixed paths under /run and /var, so those are hidden. The kernel's settings and
 * cgroups are read-only, and `pretend` shows the kubelet the values that Talos would have set.
 */
const BOOT = `
set -eu
ip link set lo up
mount --bind "$(readlink -f "$KUBELET")" kubelet
for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
mount --bind -o ro /proc/sys /proc/sys
for folder in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do mount -o remount,bind,ro $folder; done
pretend() { value=$(mktemp -p .); echo "$2" > $value; mount --bind $value "$1"; }
pretend /proc/sys/vm/overcommit_memory 1
pretend /proc/sys/vm/panic_on_oom 0
pretend /proc/sys/kernel/panic 10
pretend /proc/sys/kernel/panic_on_oops 1
pretend /proc/sys/kernel/keys/root_maxkeys 1000000
pretend /proc/sys/kernel/keys/root_maxbytes 25000000
pretend ${PAGES} "$HUGE_PAGES"
"$NODE" -e '
  net.createServer((socket) => stream.pipeline(socket, net.connect("api.sock"), socket, () => {}))
    .listen(6443, "127.0.0.1")' &
"$CONTAINERD" --config containerd.toml &
until [ -S containerd.sock ]; do kill -0 $!; sleep 0.1; done
./kubelet "$@"`;

const containerdConfig = (folder) => `
version = 2
root = "${folder}/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "${folder}/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
containerd.snapshotter = "native"
cni.conf_dir = "${folder}"
cni.bin_dir = "${folder}"
`;

/** Undefined where a kubelet can run. */
export function whyNoKubelet(): string | undefined {
  const missing = ["kubelet", "containerd", "unshare", "ip"].filter((name) => !findProgram(name));
  if (!hasControlPlane) return "there is no control plane to join";
  if (missing.length > 0) return `it needs ${missing.join(", ")}`;
  if (process.getuid?.() !== 0) return "it needs root";
  const probe = spawnSync("unshare", [...NAMESPACES, "ls", PAGES, "/dev/kmsg"], {
    encoding: "utf8",
  });
  return probe.status === 0 ? undefined : `it needs its own namespaces: ${probe.stderr.trim()}`;
}

/** What Talos 1.12 and 1.14 derive in controllers/k8s/kubelet_spec.go, as far as a Node shows it. */
function specOf(userData: string) {
  const documents = parseAllDocuments(userData).map((document) => document.toJS());
  const of = (kind?: string) => documents.find((document) => document.kind === kind);
  const { machine, cluster } = of();
  const extraConfig = of("KubeletConfig")?.config ?? machine.kubelet?.extraConfig;
  const systemReserved = { cpu: "50m", memory: "384Mi", pid: "100", "ephemeral-storage": "256Mi" };
  return {
    flags: {
      "hostname-override": of("HostnameConfig")?.hostname ?? machine.network.hostname,
      ...(cluster.externalCloudProvider?.enabled && { "cloud-provider": "external" }),
      ...(of("KubeletConfig") ?? machine.kubelet)?.extraArgs,
    },
    config: { systemReserved, failSwapOn: false, ...extraConfig, protectKernelDefaults: true },
    sysctls: { ...machine.sysctls, ...of("SysctlConfig")?.params },
  };
}

/** Until the test ends. Its network has only loopback, and a socket file leads to the API server. */
export function startKubelet(controlPlane: ControlPlane, userData: string) {
  const { flags, config, sysctls } = specOf(userData);
  const folder = mkdtempSync(join(tmpdir(), "kubelet-"));
  const apiPort = Number(new URL(controlPlane.server).port);
  const relay = createServer((socket) => {
    const api = connect(apiPort, "127.0.0.1");
    for (const [from, to] of [
      [socket, api],
      [api, socket],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  }).listen(join(folder, "api.sock"));
  onTestFinished(() => {
    relay.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });

  const kubeconfig = parse(readFileSync(controlPlane.kubeconfig, "utf8"));
  kubeconfig.clusters[0].cluster.server = "https://127.0.0.1:6443";
  const asNode = { as: `system:node:${flags["hostname-override"]}`, "as-groups": ["system:nodes"] };
  Object.assign(kubeconfig.users[0].user, asNode);
  const files = {
    kubelet: "",
    kubeconfig: JSON.stringify(kubeconfig),
    "containerd.toml": containerdConfig(folder),
    // With any network config the Node turns Ready. containerd reads the first by name.
    "cni.conflist": JSON.stringify({
      cniVersion: "1.0.0",
      name: "none",
      plugins: [{ type: "loopback" }],
    }),
    "kubelet.json": JSON.stringify({
      apiVersion: "kubelet.config.k8s.io/v1beta1",
      kind: "KubeletConfiguration",
      ...config,
      // Unlike Talos's, this kubelet shares its machine.
      containerRuntimeEndpoint: `unix://${folder}/containerd.sock`,
      cgroupsPerQOS: false,
      enforceNodeAllocatable: [],
      makeIPTablesUtilChains: false,
      oomScoreAdj: 0,
      enableServer: false,
      healthzPort: 0,
    }),
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const args = Object.entries({
    ...flags,
    config: `${folder}/kubelet.json`,
    kubeconfig: `${folder}/kubeconfig`,
    "root-dir": `${folder}/root`,
    "cert-dir": `${folder}/pki`,
    "volume-plugin-dir": `${folder}/plugins`,
    containerd: `${folder}/containerd.sock`,
  }).map(([name, value]) => `--${name}=${String(value)}`);
  const env = {
    KUBELET: findProgram("kubelet"),
    CONTAINERD: findProgram("containerd"),
    NODE: process.execPath,
    HUGE_PAGES: sysctls["vm.nr_hugepages"] ?? "0",
  };
  return startProcess("unshare", [...NAMESPACES, "sh", "-c", BOOT, "sh", ...args], env, folder);
}
