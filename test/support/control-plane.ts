import { spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pRetry, { AbortError } from "p-retry";
import { unless, type KubeApi } from "../../src/kubernetes/api.js";
import { HttpApi } from "../../src/kubernetes/http.js";
import { findProgram } from "./programs.js";

const PROGRAMS = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"];
const CONTROLLERS = [
  "deployment",
  "replicaset",
  "daemonset",
  "statefulset",
  "job",
  "disruption",
  "garbagecollector",
  "podgc",
  "nodelifecycle",
  "namespace",
  "serviceaccount",
  "clusterrole-aggregation",
];

/** Runs a program until the shell's input closes, which even a killed test process does. */
const TETHER = `exec 3<&0; "$@" & child=$!; (read _ <&3; kill -9 $child) >/dev/null 2>&1 & wait $child`;

export const hasControlPlane = PROGRAMS.every((name) => findProgram(name) !== undefined);

export interface ControlPlane {
  /** As an administrator. */
  api: KubeApi;
  /** The path of an administrator's kubeconfig. */
  kubeconfig: string;
  server: string;
  /** The path of the certificate that the server is trusted by. */
  caFile: string;
  /** As that node's kubelet, under the Node authoriser and NodeRestriction. */
  apiFor: (nodeName: string) => KubeApi;
  /** The path of a kubeconfig with a token of that ServiceAccount, which is made if need be. */
  kubeconfigFor: (namespace: string, serviceAccount: string) => Promise<string>;
  stop: () => Promise<void>;
}

/**
 * A real etcd, API server, scheduler and controller manager, on loopback and in a temp folder.
 * Without `controllers`, nothing but the scheduler changes the objects that a test makes.
 */
export async function startControlPlane({ controllers = true } = {}): Promise<ControlPlane> {
  const directory = mkdtempSync(join(tmpdir(), "control-plane-"));
  const processes = [];
  const token = randomUUID();
  const [etcdPort, peerPort, apiPort] = await freePorts(3);
  const server = `https://127.0.0.1:${apiPort}`;
  const caFile = join(directory, "apiserver.crt");

  function file(name, content) {
    writeFileSync(join(directory, name), content, { mode: 0o600 });
    return join(directory, name);
  }

  function run(name, flags) {
    const program = findProgram(name);
    if (!program) throw new Error(`${name} is missing: run npm run install-test-programs`);
    const logFile = join(directory, `${name}.log`);
    const output = openSync(logFile, "w");
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${String(value)}`);
    const child = spawn("sh", ["-c", TETHER, "sh", program, ...args], {
      stdio: ["pipe", output, output],
      // Several control planes share a few cores. With one thread each, none spins while it waits.
      env: { PATH: process.env.PATH, GOMAXPROCS: "1", GOGC: "300" },
    });
    closeSync(output);
    processes.push({ name, child, logFile, exited: once(child, "exit") });
  }

  function waitFor(check) {
    const attempt = () => {
      const dead = processes.find(({ child }) => child.exitCode !== null);
      if (!dead) return check();
      throw new AbortError(
        `${dead.name} ended:\n${readFileSync(dead.logFile, "utf8").slice(-2000)}`,
      );
    };
    return pRetry(attempt, {
      retries: Infinity,
      factor: 1,
      minTimeout: 200,
      maxRetryTime: 110_000,
    });
  }

  function kubeconfigWith(name, userToken) {
    const config = {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "test", cluster: { server, "certificate-authority": caFile } }],
      users: [{ name: "test", user: { token: userToken } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      "current-context": "test",
    };
    return file(`${name}.kubeconfig`, JSON.stringify(config));
  }

  function apiWith(headers) {
    return new HttpApi({
      server,
      credentials: async () => ({
        ca: readFileSync(caFile, "utf8"),
        headers: { authorization: `Bearer ${token}`, ...headers },
      }),
    });
  }

  async function stop() {
    for (const { child } of processes) child.stdin.destroy();
    await Promise.all(processes.map(({ exited }) => exited));
    rmSync(directory, { recursive: true, force: true });
  }

  const api = apiWith({});
  const kubeconfig = kubeconfigWith("admin", token);
  try {
    const [clientUrl, peerUrl] = [etcdPort, peerPort].map((port) => `http://127.0.0.1:${port}`);
    run("etcd", {
      "data-dir": join(directory, "etcd"),
      "listen-client-urls": clientUrl,
      "advertise-client-urls": clientUrl,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "initial-cluster": `default=${peerUrl}`,
      "unsafe-no-fsync": true,
      "log-level": "error",
    });
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const signingKey = file("accounts.key", privateKey.export({ type: "sec1", format: "pem" }));
    run("kube-apiserver", {
      "etcd-servers": clientUrl,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": apiPort,
      "cert-dir": directory,
      "token-auth-file": file("tokens.csv", `${token},admin,admin,system:masters\n`),
      "authorization-mode": "Node,RBAC",
      "enable-admission-plugins": "NodeRestriction",
      // Pods need not wait for their namespace's default ServiceAccount.
      "disable-admission-plugins": `ServiceAccount${controllers ? "" : ",TaintNodesByCondition"}`,
      "service-account-issuer": server,
      "service-account-key-file": signingKey,
      "service-account-signing-key-file": signingKey,
      "service-cluster-ip-range": "10.96.0.0/16",
      "endpoint-reconciler-type": "none",
      "enable-priority-and-fairness": false,
    });
    await waitFor(async () => {
      await api.request("GET", "/api/v1/namespaces/kube-node-lease");
      await api.request("GET", "/api/v1/namespaces/default");
      await api.request("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:node");
    });
    const client = { kubeconfig, "secure-port": 0, "leader-elect": false, "kube-api-qps": 200 };
    run("kube-scheduler", client);
    if (controllers) {
      run("kube-controller-manager", { ...client, controllers: CONTROLLERS.join(",") });
      await waitFor(() => api.request("GET", "/api/v1/namespaces/default/serviceaccounts/default"));
    }
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    api,
    kubeconfig,
    server,
    caFile,
    apiFor: (nodeName) =>
      apiWith({
        "impersonate-user": `system:node:${nodeName}`,
        "impersonate-group": "system:nodes",
      }),
    async kubeconfigFor(namespace, name) {
      const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
      await unless([409], api.request("POST", accounts, { metadata: { name } }));
      // The default of one hour would end in the middle of a long benchmark.
      const spec = { expirationSeconds: 24 * 3600 };
      const { status } = await api.request("POST", `${accounts}/${name}/token`, { spec });
      return kubeconfigWith(`${namespace}.${name}`, status.token);
    },
    stop,
  };
}

/** All are held at once, so that no two are the same. */
export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
