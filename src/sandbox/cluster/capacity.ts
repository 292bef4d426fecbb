import type { Labels } from "../../model/node.js";
import { formatMillicores, GIB, KIB, parseBytes, parseMillicores } from "../../units/quantity.js";
import type { Machine } from "../machine.js";
import { pairsOf, type Boot } from "./user-data.js";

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

export type Size = Pick<Machine, "serverType" | "cores" | "memoryGb" | "diskGb">;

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
