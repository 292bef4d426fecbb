import { readFile } from "node:fs/promises";
import { delimiter, dirname, resolve } from "node:path";
import { z } from "zod";
import { whyUnreadable } from "../runtime/files.js";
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
