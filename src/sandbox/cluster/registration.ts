import type { TaintObject } from "../../kubernetes/objects.js";
import * as names from "../../model/names.js";
import type { Labels } from "../../model/node.js";
import { formatMillicores, GIB, KIB, parseBytes, parseMillicores } from "../../units/quantity.js";
import type { Machine } from "../machine.js";
import { cloudLabels, type Ccm } from "./node-agents.js";
import { pairsOf, type Boot } from "./user-data.js";

/** A Node as its kubelet first sends it. */
export interface Registration {
  metadata: { name: string; labels: Labels };
  spec: { providerID?: string; taints: TaintObject[] };
  status: { capacity: Labels; allocatable: Labels; nodeInfo: Labels };
}

/** A node that was there before the autoscaler. By default a cx33 in fsn1. */
export interface StaticNode extends Partial<Size> {
  name: string;
  /** Gives it the providerID of that server. */
  serverId?: number;
  /** For a Robot server or another cloud's. */
  providerID?: string;
  location?: string;
  controlPlane?: boolean;
  labels?: Labels;
  taints?: TaintObject[];
  kubeletVersion?: string;
}

export function registrationOf(machine: Machine, boot: Boot, providerID?: string): Registration {
  const name = nodeNameOf(boot.hostname ?? machine.name);
  const waitForCcm = {
    key: names.UNINITIALIZED_TAINT,
    value: "true",
    effect: "NoSchedule",
  } as const;
  return {
    metadata: { name, labels: { ...kubeletLabels(name, machine.architecture), ...boot.labels } },
    spec: {
      providerID: providerID ?? boot.flags["provider-id"] ?? boot.config.providerID ?? undefined,
      taints: [...boot.taints, ...(boot.externalCloudProvider ? [waitForCcm] : [])],
    },
    status: {
      ...resourcesOf(machine, boot),
      nodeInfo: {
        architecture: machine.architecture,
        operatingSystem: "linux",
        kubeletVersion: boot.kubeletVersion,
        osImage: `Talos (${machine.talosVersion})`,
      },
    },
  };
}

export function staticRegistrationOf(node: StaticNode, ccm: Ccm): Registration {
  const { name, serverId, controlPlane, kubeletVersion = "v1.34.3", location = "fsn1" } = node;
  const { serverType = "cx33", cores = 4, memoryGb = 8, diskGb = 80 } = node;
  const inCloud = serverId !== undefined;
  const role = { key: names.CONTROL_PLANE_LABEL, effect: "NoSchedule" } as const;
  // The measured memory of the default type does not hold for another size.
  const measuredAs = node.serverType ?? (node.memoryGb === undefined ? serverType : "");
  const size = { serverType: measuredAs, cores, memoryGb, diskGb };
  // A site given by hand must survive the CCM (Hetzner's 1.35), which would copy beta labels over it.
  const placed =
    names.REGION_LABEL in (node.labels ?? {}) || names.ZONE_LABEL in (node.labels ?? {});
  const labels = {
    ...kubeletLabels(name, "amd64"),
    ...(inCloud && ccm !== "none" && !placed && cloudLabels(ccm, { location, serverType })),
    ...(controlPlane && { [names.CONTROL_PLANE_LABEL]: "" }),
    ...node.labels,
  };
  return {
    metadata: { name, labels },
    spec: {
      providerID: node.providerID ?? (inCloud ? `hcloud://${serverId}` : undefined),
      taints: node.taints ?? (controlPlane ? [role] : []),
    },
    status: {
      ...resourcesOf(size, { flags: {}, config: {}, hugePages: 0 }),
      nodeInfo: { kubeletVersion },
    },
  };
}

function kubeletLabels(name: string, architecture: string): Labels {
  return {
    [names.HOSTNAME_LABEL]: name,
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": architecture,
    "beta.kubernetes.io/os": "linux",
    "beta.kubernetes.io/arch": architecture,
  };
}

function nodeNameOf(hostname: string): string {
  const [label = ""] = hostname.toLowerCase().split(".");
  return label
    .replaceAll("_", "-")
    .replace(/[^a-z0-9-]/g, "")
    .replace(/^-+|-+$/g, "");
}

/** In KiB, as published for k3s nodes by karpenter-provider-hetzner. */
const MEASURED_MEMORY = new Map([
  ["cpx22", 3_905_948],
  ["cpx32", 7_931_612],
  ["cx33", 7_937_224],
  ["cx43", 15_988_560],
  ["cx53", 32_089_152],
]);
const TALOS_RESERVED = { cpu: "50m", memory: "384Mi", "ephemeral-storage": "256Mi" };
const KUBELET_EVICTION = { "memory.available": "100Mi", "nodefs.available": "10%" };

type Size = Pick<Machine, "serverType" | "cores" | "memoryGb" | "diskGb">;

/** What the kubelet reports. Throws if its reserves would keep it from starting. */
export function resourcesOf(
  { serverType, cores, memoryGb, diskGb }: Size,
  { flags, config, hugePages }: Pick<Boot, "flags" | "config" | "hugePages">,
): { capacity: Labels; allocatable: Labels } {
  // Other types lie on the line through the measured ones. The disk has not been measured.
  const memory =
    KIB * (MEASURED_MEMORY.get(serverType) ?? Math.floor(memoryGb * 1_006_500) - 120_000);
  const storage = KIB * Math.floor((diskGb * 1e9 - 1.5 * GIB) / KIB);

  const setting = (flag: string, given?: Labels | null, separator?: string): Labels | undefined => {
    const value = flags[flag] ? pairsOf(flags[flag], separator) : (given ?? {});
    return Object.keys(value).length > 0 ? value : undefined;
  };
  const system: Labels = setting("system-reserved", config.systemReserved) ?? TALOS_RESERVED;
  const kube = setting("kube-reserved", config.kubeReserved) ?? {};
  const eviction: Labels = {
    ...(config.mergeDefaultEvictionSettings && KUBELET_EVICTION),
    ...(setting("eviction-hard", config.evictionHard, "<") ?? KUBELET_EVICTION),
  };
  const left = (total: number, held: (string | undefined)[], parse = parseBytes): number => {
    const rest = held.reduce((sum, amount = "0") => sum - amountOf(amount, total, parse), total);
    if (!(rest >= 0)) throw new Error("the kubelet's reserves are invalid or exceed the machine");
    return rest;
  };
  const cpuSet = flags["reserved-cpus"] ?? config.reservedSystemCPUs;
  const cpu = cpuSet ? [String(countOf(cpuSet))] : [system.cpu, kube.cpu];
  const disk = "ephemeral-storage";
  const maxPods = Number(flags["max-pods"] ?? config.maxPods) || 110;
  const podsByCores = cores * Number(flags["pods-per-core"] ?? config.podsPerCore) || maxPods;
  const pods = String(Math.min(maxPods, podsByCores));
  const hugeBytes = String(hugePages * 2048 * KIB);
  const huge = hugePages > 0 && { "hugepages-2Mi": hugeBytes };
  const heldMemory = [system.memory, kube.memory, eviction["memory.available"], hugeBytes];
  return {
    capacity: {
      cpu: String(cores),
      memory: `${memory / KIB}Ki`,
      [disk]: `${storage / KIB}Ki`,
      pods,
      ...huge,
    },
    allocatable: {
      cpu: formatMillicores(left(cores * 1000, cpu, parseMillicores)),
      memory: String(left(memory, heldMemory)),
      [disk]: String(left(storage, [system[disk], kube[disk], eviction["nodefs.available"]])),
      pods,
      ...huge,
    },
  };
}

function amountOf(text: string, total: number, parse: typeof parseBytes): number {
  if (!text.endsWith("%")) return parse(text) ?? NaN;
  // To the kubelet, 100% switches a threshold off.
  return text === "100%" ? 0 : Math.floor(total * Math.fround(parseFloat(text) / 100));
}

/** The CPUs in a set such as `0-1,4`. */
function countOf(cpuSet: string): number {
  return cpuSet.split(",").reduce((count, range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return count + last - first + 1;
  }, 0);
}
