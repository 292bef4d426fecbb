// Written apart from src/talos on purpose: the sandbox must not share that code's mistakes.
import { gunzipSync } from "node:zlib";
import { parseAllDocuments } from "yaml";
import { z } from "zod";
import type { TaintObject } from "../../kubernetes/objects.js";
import type { Labels } from "../../model/node.js";
import { minorsAhead } from "../../units/version.js";
import { valueAt } from "./json.js";

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const texts = z.record(z.string(), text).nullish();
const taint = z.object({
  key: z.string(),
  value: z.string().optional(),
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]),
});
const kubeletConfig = z.object({
  registerWithTaints: z.array(taint).nullish(),
  providerID: z.string().nullish(),
  systemReserved: texts,
  kubeReserved: texts,
  evictionHard: texts,
  mergeDefaultEvictionSettings: z.boolean().nullish(),
  reservedSystemCPUs: text.nullish(),
  maxPods: z.number().nullish(),
  podsPerCore: z.number().nullish(),
});
const flag = z.union([text, z.array(text).transform((values) => values.join(","))]);
const settings = z.object({
  image: z.string().nullish(),
  extraArgs: z.record(z.string(), flag).nullish(),
  config: kubeletConfig.nullish(),
  labels: texts,
  annotations: texts,
  taints: texts,
  hostname: z.string().nullish(),
  hugePages: z.coerce.number().int().nonnegative().default(0),
});

export type KubeletConfig = z.infer<typeof kubeletConfig>;

/** What a machine config makes of a node. */
export interface Boot {
  hostname: string | undefined;
  kubeletVersion: string;
  externalCloudProvider: boolean;
  flags: Labels;
  config: KubeletConfig;
  /** Of 2 MiB each. */
  hugePages: number;
  /** What the kubelet registers with. */
  labels: Labels;
  taints: TaintObject[];
  /** What Talos itself goes on writing to the Node. */
  talos: { labels: Labels; annotations: Labels; taints: TaintObject[] };
}

const BASE64 = /^[A-Za-z0-9+/\r\n]*={0,2}[\r\n]*$/;
const HUGE_PAGES = "vm.nr_hugepages";
const DEFAULT_KUBELETS = new Map([
  [-3, "v1.34.0"],
  [-2, "v1.35.2"],
  [-1, "v1.36.3"],
]);

const OWN_NAME = "name-of-the-server";
const MOST_BOOTS_KEPT = 100;
const boots = new Map<string, Boot>();

/** YAML is slow to read, and the user data of a pool's servers differs only in their own names. */
export function bootOf(serverName: string, userData: string, talosVersion: string): Boot {
  const shared = userData.replace(/(?<=\bhostname: "?)[\w.-]+/, (hostname) =>
    hostname === serverName ? OWN_NAME : hostname,
  );
  const key = `${talosVersion} ${shared}`;
  const boot = boots.get(key) ?? readUserData(shared, talosVersion);
  if (boots.size >= MOST_BOOTS_KEPT) boots.clear();
  boots.set(key, boot);
  return boot.hostname === OWN_NAME ? { ...boot, hostname: serverName } : boot;
}

/** Throws if Talos or the kubelet would not start. The error never quotes the user data. */
export function readUserData(userData: string, talosVersion: string): Boot {
  const age = minorsAhead(talosVersion, "v1.14.0") ?? 0;
  const { classic, kubelet, node, host, sysctl } = documentsOf(decode(userData), age >= 0);
  const machine = (...path: string[]): unknown => valueAt(classic, "machine", ...path);
  const parsed = settings.safeParse({
    image: valueAt(kubelet, "image") ?? machine("kubelet", "image"),
    extraArgs: valueAt(kubelet, "extraArgs") ?? machine("kubelet", "extraArgs"),
    config: valueAt(kubelet, "config") ?? machine("kubelet", "extraConfig"),
    labels: valueAt(node, "labels") ?? machine("nodeLabels"),
    annotations: valueAt(node, "annotations") ?? machine("nodeAnnotations"),
    taints: valueAt(node, "taints") ?? machine("nodeTaints"),
    hostname: valueAt(host, "hostname") ?? machine("network", "hostname"),
    hugePages: valueAt(sysctl, "params", HUGE_PAGES) ?? machine("sysctls", HUGE_PAGES),
  });
  if (!parsed.success) throw new Error(`invalid ${parsed.error.issues[0]?.path.join(".")}`);
  const { image, extraArgs, config, labels, annotations, taints, hostname, hugePages } =
    parsed.data;
  const flags = extraArgs ?? {};
  const talosTaints = Object.entries(taints ?? {}).map(([key, rest]) =>
    taintOf(rest.includes(":") ? `${key}=${rest}` : `${key}:${rest}`),
  );
  const boot = {
    hostname: flags["hostname-override"] ?? hostname ?? undefined,
    kubeletVersion:
      /:(v\d+\.\d+\.\d+)/.exec(image ?? "")?.[1] ?? DEFAULT_KUBELETS.get(age) ?? "v1.37.0",
    externalCloudProvider:
      flags["cloud-provider"] === "external" ||
      valueAt(classic, "cluster", "externalCloudProvider", "enabled") === true,
    flags,
    config: config ?? {},
    hugePages,
    labels: pairsOf(flags["node-labels"]),
    taints: flags["register-with-taints"]?.split(",").map(taintOf) ?? [
      ...(config?.registerWithTaints ?? []),
      ...(age >= 0 ? talosTaints : []),
    ],
    talos: { labels: labels ?? {}, annotations: annotations ?? {}, taints: talosTaints },
  };
  const forbidden = Object.keys(boot.labels).find((key) => !nodeMaySet(key));
  if (forbidden) throw new Error(`the kubelet refuses the label ${forbidden}`);
  return boot;
}

/** Reads a kubelet flag such as `cpu=1,memory=1Gi`. */
export function pairsOf(list = "", separator = "="): Labels {
  const pairs = list.split(",").filter((pair) => pair.trim() !== "");
  return Object.fromEntries(
    pairs.map((pair) => {
      const [key = "", value = ""] = pair.split(separator);
      return [key.trim(), value.trim()];
    }),
  );
}

const KUBERNETES_DOMAIN = /^([^/]*\.)?(kubernetes|k8s)\.io\//;
const OPEN_TO_NODES = [
  /^([^/]*\.)?(node|kubelet)\.kubernetes\.io\//,
  /^kubernetes\.io\/(hostname|os|arch)$/,
  /^beta\.kubernetes\.io\/(os|arch|instance-type)$/,
  /^(topology|failure-domain\.beta)\.kubernetes\.io\/(region|zone)$/,
];

/** The rule of the NodeRestriction admission plugin. */
export function nodeMaySet(label: string): boolean {
  return !KUBERNETES_DOMAIN.test(label) || OPEN_TO_NODES.some((open) => open.test(label));
}

function decode(userData: string): string {
  const isBase64 = BASE64.test(userData) && userData.replace(/[\r\n]/g, "").length % 4 === 0;
  const bytes = Buffer.from(userData, isBase64 ? "base64" : "utf8");
  const isGzip = bytes[0] === 0x1f && bytes[1] === 0x8b;
  return (isGzip ? gunzipSync(bytes, { maxOutputLength: 2 ** 22 }) : bytes).toString();
}

function documentsOf(yaml: string, knowsNewKinds: boolean): Record<string, unknown> {
  const documents = parseAllDocuments(yaml, { merge: true, logLevel: "silent" });
  if (documents.some(({ errors }) => errors.length > 0)) throw new Error("it is not YAML");
  const values = documents.map((each) => each.toJS() as unknown).filter((value) => value !== null);
  const [classic, kubelet, node, host, sysctl] = [
    undefined,
    "KubeletConfig",
    "KubeNodeConfig",
    "HostnameConfig",
    "SysctlConfig",
  ].map((kind) => {
    const [first, second] = values.filter((value) => valueAt(value, "kind") === kind);
    if (second) throw new Error(`it has two ${kind ?? "v1alpha1"} documents`);
    return first;
  });
  const has = (key: string): boolean => Boolean(valueAt(classic, "machine", key));
  if (!valueAt(classic, "machine")) throw new Error("it has no machine section");
  if ((kubelet || node || sysctl) && !knowsNewKinds)
    throw new Error("it has documents of Talos 1.14");
  if (kubelet && has("kubelet")) throw new Error("KubeletConfig conflicts with machine.kubelet");
  if (node && ["nodeLabels", "nodeAnnotations", "nodeTaints"].some(has)) {
    throw new Error("KubeNodeConfig conflicts with the machine section");
  }
  return { classic, kubelet, node, host, sysctl };
}

function taintOf(spelling: string): TaintObject {
  const [, key, value, effect] = /^\s*([^=:]+)(?:=([^:]*))?:(\w+)\s*$/.exec(spelling) ?? [];
  const parsed = taint.safeParse({ key, ...(value && { value }), effect });
  if (!parsed.success) throw new Error("a taint is not of the form key=value:Effect");
  return parsed.data;
}
