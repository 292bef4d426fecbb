import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import { isIPv6 } from "node:net";
import { delimiter, join } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node";
import { whyUnreadable } from "../runtime/files.js";
import { messageOf } from "../runtime/log.js";
import type { KubeApi } from "./api.js";
import { HttpApi } from "./http.js";

type Environment = Readonly<Record<string, string | undefined>>;

/**
 * Finds the cluster: the flag, then KUBECONFIG, then the pod's service account, then the default
 * file. A source that is named but unusable is an error, never a reason to try another cluster.
 */
export async function connect(
  kubeconfig: string | undefined,
  env: Environment,
  serviceAccountDirectory = "/var/run/secrets/kubernetes.io/serviceaccount",
): Promise<KubeApi> {
  if (kubeconfig !== undefined) return fromKubeconfig([kubeconfig]);
  const listed = (env.KUBECONFIG ?? "").split(delimiter).filter((file) => file !== "");
  if (listed.length > 0) {
    const present = listed.filter((file) => existsSync(file));
    return fromKubeconfig(present.length > 0 ? present : listed);
  }
  if (env.KUBERNETES_SERVICE_HOST) {
    const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = env;
    const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
    return fromServiceAccount(server, serviceAccountDirectory);
  }
  const home = env.HOME ?? env.USERPROFILE;
  const defaultFile = home && join(home, ".kube", "config");
  if (defaultFile && existsSync(defaultFile)) return fromKubeconfig([defaultFile]);
  throw new Error("no Kubernetes cluster found: pass --kubeconfig or set KUBECONFIG");
}

async function fromServiceAccount(server: string, directory: string): Promise<KubeApi> {
  async function credentials(): Promise<RequestOptions> {
    const token = await readFile(join(directory, "token"), "utf8");
    const ca = await readFile(join(directory, "ca.crt"), "utf8");
    return { ca, headers: { authorization: `Bearer ${token.trim()}` } };
  }
  await credentials().catch((error: unknown) => {
    const advice = "set automountServiceAccountToken, or pass --kubeconfig";
    throw new Error(`cannot read the pod's service account (${messageOf(error)}): ${advice}`);
  });
  return new HttpApi({ server, credentials });
}

async function fromKubeconfig(files: string[]): Promise<KubeApi> {
  const config = await loadKubeconfig(files);
  const source = `kubeconfig ${files.join(delimiter)}`;
  const cluster = config.getCurrentCluster();
  if (!config.currentContext) {
    throw new Error(`${source} has no current-context: set one with kubectl config use-context`);
  }
  if (!cluster) throw new Error(`${source} has no cluster for context "${config.currentContext}"`);
  const server = cluster.server.includes("://") ? cluster.server : `https://${cluster.server}`;
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw new Error(`${source}: the server of cluster "${cluster.name}" is not an HTTP(S) URL`);
  }
  return new HttpApi({
    server,
    async credentials() {
      // Like kubectl, send no secret in the clear.
      if (server.startsWith("http:")) return {};
      const options: RequestOptions = {};
      await config.applyToHTTPSOptions(options);
      // The library's agent opens a connection for each request, so it is kept only for a proxy.
      if (!cluster.proxyUrl) delete options.agent;
      return options;
    },
  });
}

/** Where files disagree the first one wins, as in kubectl. */
async function loadKubeconfig(files: string[]): Promise<KubeConfig> {
  // The library costs 55 MiB and 0.3 s, which a pod with a service account is spared.
  const library = await import("@kubernetes/client-node");
  const parts = files.map((file) => {
    const part = new library.KubeConfig();
    try {
      part.loadFromFile(file);
    } catch (error) {
      // The library trips over an empty file. A YAML error goes on to quote the file's secrets.
      if (error instanceof TypeError) return part;
      throw new Error(`cannot read kubeconfig ${file}: ${whyUnreadable(error).split("\n")[0]}`);
    }
    return part;
  });
  const config = new library.KubeConfig();
  config.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.find((part) => part.currentContext)?.currentContext ?? "",
  });
  return config;
}
