import { basename, dirname } from "node:path";
import { flagIn } from "../../config/autoscaler-flags.js";
import { ConfigError, loadConfig } from "../../config/load.js";
import type { Pool } from "../../config/model.js";
import { listAll, unless, type KubeApi } from "../../kubernetes/api.js";
import { namespacedPath, type KubeObject } from "../../kubernetes/objects.js";
import { messageOf } from "../../runtime/log.js";

/** A cluster-autoscaler that runs its own Hetzner provider. */
export interface InTreeAutoscaler {
  namespace: string;
  name: string;
  /** Every value of one of its flags. */
  flag(name: string): string[];
  /** As we would read its flags and variables. */
  pools: readonly Pool[];
  /** What could not be carried over. */
  warnings: string[];
}

const UNNAMED_IMAGE = "unnamed";

interface KeyRef {
  name: string;
  key: string;
}

interface Container {
  command?: string[];
  args?: string[];
  env?: {
    name: string;
    value?: string;
    valueFrom?: { secretKeyRef?: KeyRef; configMapKeyRef?: KeyRef };
  }[];
  envFrom?: { prefix?: string; secretRef?: { name: string }; configMapRef?: { name: string } }[];
  volumeMounts?: { name: string; mountPath: string; subPath?: string }[];
}

interface Volume {
  name: string;
  secret?: { secretName: string; items?: { key: string; path: string }[] };
  configMap?: { name: string; items?: { key: string; path: string }[] };
}

interface Deployment extends KubeObject {
  spec: { template: { spec: { containers: Container[]; volumes?: Volume[] } } };
}

type Texts = Record<string, string | undefined>;
/** The data of whichever of the two is named. */
type ReadData = (secret: string | undefined, configMap: string | undefined) => Promise<Texts>;

/** Also one that is scaled to zero, as it is halfway through a switch. */
export async function findInTreeAutoscaler(api: KubeApi): Promise<InTreeAutoscaler | undefined> {
  const found = await listAll(api, "/apis/apps/v1/deployments", (deployment: Deployment) =>
    deployment.spec.template.spec.containers
      .filter((container) => flagOf(container, "cloud-provider").includes("hetzner"))
      .map((container) => ({ deployment, container })),
  );
  const [first] = found.flat();
  if (!first) return undefined;
  const { deployment, container } = first;
  const { name, namespace = "" } = deployment.metadata;
  const warnings: string[] = [];

  const readData: ReadData = async (secret, configMap) => {
    const [resource, source] = secret ? ["secrets", secret] : ["configmaps", configMap];
    if (source === undefined) return {};
    const path = namespacedPath("v1", namespace, resource, source);
    const object = await unless([403, 404], api.request<{ data?: Texts }>("GET", path));
    if (!object)
      warnings.push(
        `${resource}/${source} of ${name} cannot be read, so its settings are left out`,
      );
    const decode = (text = ""): string => (secret ? Buffer.from(text, "base64").toString() : text);
    return Object.fromEntries(
      Object.entries(object?.data ?? {}).map(([key, text]) => [key, decode(text)]),
    );
  };
  const env = await variablesOf(container, readData);
  const file = env.HCLOUD_CLUSTER_CONFIG_FILE;
  const { volumes = [] } = deployment.spec.template.spec;
  const json =
    env.HCLOUD_CLUSTER_CONFIG ?? (file && (await fileOf(file, container, volumes, readData)));
  const settings = { ...env, HCLOUD_CLUSTER_CONFIG: json, HCLOUD_CLUSTER_CONFIG_FILE: undefined };
  const pools = poolsOf(flagOf(container, "nodes"), settings, warnings);
  return { namespace, name, flag: (flag) => flagOf(container, flag), pools, warnings };
}

function flagOf({ command = [], args = [] }: Container, name: string): string[] {
  return flagIn([...command, ...args], name);
}

/** Those of the in-tree provider, less the token, which we have no use for. */
async function variablesOf(
  { env = [], envFrom = [] }: Container,
  readData: ReadData,
): Promise<Texts> {
  const isWanted = (name: string): boolean => name.startsWith("HCLOUD_") && name !== "HCLOUD_TOKEN";
  const variables: Texts = {};
  for (const { prefix = "", secretRef, configMapRef } of envFrom) {
    for (const [key, value] of Object.entries(
      await readData(secretRef?.name, configMapRef?.name),
    )) {
      if (isWanted(prefix + key)) variables[prefix + key] = value;
    }
  }
  for (const { name, value, valueFrom = {} } of env.filter((each) => isWanted(each.name))) {
    const { secretKeyRef, configMapKeyRef } = valueFrom;
    const data = await readData(secretKeyRef?.name, configMapKeyRef?.name);
    variables[name] = value ?? data[(secretKeyRef ?? configMapKeyRef)?.key ?? ""];
  }
  return variables;
}

async function fileOf(
  path: string,
  { volumeMounts = [] }: Container,
  volumes: Volume[],
  readData: ReadData,
): Promise<string | undefined> {
  const mount = volumeMounts.find(({ mountPath }) =>
    [path, dirname(path)].includes(mountPath.replace(/\/$/, "")),
  );
  const { secret, configMap } = volumes.find(({ name }) => name === mount?.name) ?? {};
  const inVolume = mount?.subPath ?? basename(path);
  const item = (secret ?? configMap)?.items?.find((each) => each.path === inVolume);
  return (await readData(secret?.secretName, configMap?.name))[item?.key ?? inVolume];
}

/** A config needs an image and user data. Where the old one has none, stand-ins let it load. */
function poolsOf(nodes: string[], env: Texts, warnings: string[]): readonly Pool[] {
  const load = (variables: Texts): readonly Pool[] => {
    const standIns = { HCLOUD_IMAGE: UNNAMED_IMAGE, HCLOUD_CLOUD_INIT: "#!/bin/true" };
    const stated = Object.entries(variables).filter(([, value]) => value?.trim());
    const input = {
      files: [],
      cluster: "in-tree",
      nodes,
      env: { ...standIns, ...Object.fromEntries(stated) },
    };
    return loadConfig(input).config.pools;
  };
  try {
    return load(env);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const pools = load({});
    warnings.push(`only the old autoscaler's --nodes flags are taken over. ${messageOf(error)}`);
    return pools;
  }
}

export function hasImage(pool: Pool | undefined): boolean {
  return pool !== undefined && pool.talos.image.amd64 !== UNNAMED_IMAGE;
}
