import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import { delimiter, dirname, resolve } from "node:path";
import { z } from "zod";
import { whyUnreadable } from "../runtime/files.js";
import { messageOf } from "../runtime/log.js";
import { Findings, listFaults } from "../yaml/findings.js";
import { parseYaml } from "../yaml/parse.js";
import { decodeText } from "../yaml/text.js";
import { child, itemsOf, textOf, type Tree } from "../yaml/tree.js";
import { valueOf } from "../yaml/value.js";
import { listOf, optionalText, toggle } from "./fields.js";

/** A cluster and who we are in it, in a kubeconfig's words. Paths are absolute. */
export interface Access {
  /** What the kubeconfig calls the cluster. */
  name?: string;
  cluster: Partial<z.infer<ReturnType<typeof clusterIn>>> & { server: string };
  user: Partial<z.infer<ReturnType<typeof userIn>>>;
}

const contextSchema = z.object({ cluster: z.string(), user: optionalText });

const serverUrl = z
  .string()
  .transform((server) => (server.includes("://") ? server : `https://${server}`))
  .refine((url) => /^https?:/.test(url) && URL.canParse(url), "is not an HTTP(S) URL");

function pathIn(folder: string) {
  return optionalText.transform((path) => path && resolve(folder, path));
}

function clusterIn(folder: string) {
  return z.object({
    server: serverUrl,
    "certificate-authority": pathIn(folder),
    "certificate-authority-data": optionalText,
    "insecure-skip-tls-verify": toggle.optional(),
    "tls-server-name": optionalText,
    "proxy-url": optionalText,
  });
}

function userIn(folder: string) {
  const exec = z.object({
    // A bare name is looked up on the PATH.
    command: z.string().transform((name) => (/[\\/]/.test(name) ? resolve(folder, name) : name)),
    args: listOf(z.string()),
    env: listOf(z.object({ name: z.string(), value: z.string().default("") })),
  });
  return z.object({
    "client-certificate": pathIn(folder),
    "client-certificate-data": optionalText,
    "client-key": pathIn(folder),
    "client-key-data": optionalText,
    token: optionalText,
    tokenFile: pathIn(folder),
    username: optionalText,
    password: optionalText,
    as: optionalText,
    "as-groups": z.array(z.string()).optional(),
    exec: exec.optional(),
    "auth-provider": z.looseObject({ name: z.string() }).optional(),
  });
}

/** The current context. As in kubectl the first file wins, and other entries may be faulty. */
export async function readKubeconfig(files: readonly string[]): Promise<Access> {
  const source = `kubeconfig ${files.join(delimiter)}`;
  const findings = new Findings();
  const faulty = (): Error => new Error(listFaults(`${source} has`, [...findings.faults]));
  const documents: Tree[] = [];
  for (const file of files) {
    documents.push(...(parseYaml(await readText(file), file, findings) ?? []));
  }
  if (findings.faults.size > 0) throw faulty();

  function named<T>(kind: string, name: string, schemaIn: (folder: string) => z.ZodType<T>): T {
    const entry = documents
      .flatMap((document) => itemsOf(child(document, `${kind}s`)))
      .find((it) => textOf(child(it, "name")) === name);
    if (!entry) throw new Error(`${source} has no ${kind} ${JSON.stringify(name)}`);
    const schema = z.object({ [kind]: schemaIn(dirname(entry.at.file)) });
    const value = valueOf(entry, schema, findings)?.[kind];
    if (value === undefined) throw faulty();
    return value;
  }

  const current = documents.map((it) => textOf(child(it, "current-context"))).find(Boolean);
  if (!current) {
    throw new Error(`${source} has no current-context: set one with kubectl config use-context`);
  }
  const context = named("context", current, () => contextSchema);
  return {
    name: context.cluster,
    cluster: named("cluster", context.cluster, clusterIn),
    user: context.user ? named("user", context.user, (it) => userIn(it).prefault({})) : {},
  };
}

async function readText(file: string): Promise<string> {
  try {
    return decodeText(await readFile(file));
  } catch (error) {
    throw new Error(`cannot read kubeconfig ${file}: ${whyUnreadable(error)}`);
  }
}

/** Gives the TLS settings and headers of one request. Files are read each time, since they rotate. */
export type Credentials = () => Promise<RequestOptions>;

/** Fails at once if a file is missing. A plugin first runs with the first request. */
export async function credentialsFor(access: Access): Promise<Credentials> {
  const { cluster, user } = access;
  // Like kubectl, send no secret in the clear.
  if (cluster.server.startsWith("http:")) return () => Promise.resolve({});
  const stated = async (): Promise<RequestOptions> => statedCredentials(access);
  await stated();
  const needsLibrary = user.exec ?? user["auth-provider"] ?? cluster["proxy-url"];
  return needsLibrary ? withPluginOrProxy(access, stated) : stated;
}

function statedCredentials({ cluster, user }: Access): RequestOptions {
  const token = (user.tokenFile ? read(user.tokenFile) : user.token)?.trim();
  return {
    ca: pem(cluster["certificate-authority-data"], cluster["certificate-authority"]),
    cert: pem(user["client-certificate-data"], user["client-certificate"]),
    key: pem(user["client-key-data"], user["client-key"]),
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

function pem(data?: string, file?: string): string | undefined {
  return data ? Buffer.from(data, "base64").toString() : file && read(file);
}

/** For so small a file, the thread pool would cost more than the read. */
function read(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    throw new Error(`cannot read ${file}: ${whyUnreadable(error)}`);
  }
}
