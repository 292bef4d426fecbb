import { existsSync } from "node:fs";
import { isIPv6 } from "node:net";
import { delimiter, join } from "node:path";
import { messageOf } from "../runtime/log.js";
import type { KubeApi } from "./api.js";
import { HttpApi } from "./http.js";
import { credentialsFor, readKubeconfig } from "./kubeconfig.js";

/**
 * Finds the cluster: the flag, then KUBECONFIG, then the pod's service account, then the default
 * file. A source that is named but unusable is an error, never a reason to try another cluster.
 */
export async function connect(
  kubeconfig: string | undefined,
  env: NodeJS.ProcessEnv,
  serviceAccountDirectory = "/var/run/secrets/kubernetes.io/serviceaccount",
): Promise<KubeApi> {
  const files = kubeconfigFiles(kubeconfig, env);
  if (files.length > 0) return fromKubeconfig(files);
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = env;
  if (!host) throw new Error("no Kubernetes cluster found: pass --kubeconfig or set KUBECONFIG");
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  return fromServiceAccount(server, serviceAccountDirectory);
}

/** In a kubeconfig from `talosctl`, this is the name that Talos has for the cluster. */
export async function clusterNameIn(
  kubeconfig: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<string | undefined> {
  const files = kubeconfigFiles(kubeconfig, env);
  return files.length > 0 ? (await readKubeconfig(files)).name : undefined;
}

function kubeconfigFiles(kubeconfig: string | undefined, env: NodeJS.ProcessEnv): string[] {
  if (kubeconfig !== undefined) return [kubeconfig];
  const listed = (env.KUBECONFIG ?? "").split(delimiter).filter((file) => file !== "");
  const present = listed.filter((file) => existsSync(file));
  if (listed.length > 0) return present.length > 0 ? present : listed;
  const home = env.HOME ?? env.USERPROFILE;
  const defaultFile = home && join(home, ".kube", "config");
  return !env.KUBERNETES_SERVICE_HOST && defaultFile && existsSync(defaultFile)
    ? [defaultFile]
    : [];
}

async function fromServiceAccount(server: string, directory: string): Promise<KubeApi> {
  const credentials = await credentialsFor({
    cluster: { server, "certificate-authority": join(directory, "ca.crt") },
    user: { tokenFile: join(directory, "token") },
  }).catch((error: unknown) => {
    const advice = "set automountServiceAccountToken, or pass --kubeconfig";
    throw new Error(`cannot use the pod's service account (${messageOf(error)}): ${advice}`);
  });
  return new HttpApi({ server, credentials });
}

async function fromKubeconfig(files: string[]): Promise<KubeApi> {
  const access = await readKubeconfig(files);
  const credentials = await credentialsFor(access).catch((error: unknown) => {
    throw new Error(`kubeconfig ${files.join(delimiter)}: ${messageOf(error)}`);
  });
  return new HttpApi({ server: access.cluster.server, credentials });
}
