import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import { whyUnreadable } from "../runtime/files.js";
import { messageOf } from "../runtime/log.js";
import type { Access } from "./kubeconfig.js";

/** Gives the TLS settings and headers of one request. Files are read each time, since they rotate. */
export type Credentials = () => Promise<RequestOptions>;

/** Fails at once if a file is missing. A plugin first runs with the first request. */
export async function credentialsFor(access: Access): Promise<Credentials> {
  const { cluster, user } = access;
  // Like kubectl, send no secret in the clear.
  if (cluster.server.startsWith("http:")) return () => Promise.resolve({});
  const stated = (): Promise<RequestOptions> => statedCredentials(access);
  await stated();
  const needsLibrary = user.exec ?? user["auth-provider"] ?? cluster["proxy-url"];
  return needsLibrary ? withPluginOrProxy(access, stated) : stated;
}

async function statedCredentials({ cluster, user }: Access): Promise<RequestOptions> {
  const token = (user.tokenFile ? await read(user.tokenFile) : user.token)?.trim();
  return {
    ca: await pem(cluster["certificate-authority-data"], cluster["certificate-authority"]),
    cert: await pem(user["client-certificate-data"], user["client-certificate"]),
    key: await pem(user["client-key-data"], user["client-key"]),
    ...(cluster["insecure-skip-tls-verify"] && { rejectUnauthorized: false }),
    ...(cluster["tls-server-name"] && { servername: cluster["tls-server-name"] }),
    ...(user.username && { auth: `${user.username}:${user.password ?? ""}` }),
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(user.as && { "impersonate-user": user.as }),
      ...(user["as-groups"] && { "impersonate-group": user["as-groups"] }),
    },
  };
}

/** The library costs 55 MiB and 0.3 s to load, which certificates and tokens are spared. */
async function withPluginOrProxy(access: Access, stated: Credentials): Promise<Credentials> {
  const { server, "proxy-url": proxyUrl } = access.cluster;
  const { exec, "auth-provider": authProvider } = access.user;
  const { KubeConfig } = await import("@kubernetes/client-node");
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: "cluster", server, proxyUrl, skipTLSVerify: false },
    { name: "user", exec, authProvider },
  );
  return async () => {
    const options = await stated();
    await config.applyToHTTPSOptions(options).catch((error: unknown) => {
      // JSON.parse would quote what the plugin printed.
      const why = error instanceof SyntaxError ? "it printed no JSON" : messageOf(error).trim();
      throw new Error(`the kubeconfig's credential plugin or proxy failed: ${why}`);
    });
    // The library's agent opens a connection for each request, so it is kept only for a proxy.
    if (!proxyUrl) delete options.agent;
    return options;
  };
}

async function pem(data?: string, file?: string): Promise<string | undefined> {
  return data ? Buffer.from(data, "base64").toString() : file && read(file);
}

function read(file: string): Promise<string> {
  return readFile(file, "utf8").catch((error: unknown) => {
    throw new Error(`cannot read ${file}: ${whyUnreadable(error)}`);
  });
}
