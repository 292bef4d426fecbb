import { hugePageBytes, type KubeletReserves, type Threshold } from "../model/allocatable.js";
import { extendedResources, type Resources } from "../model/node.js";
import { formatBytes, KIB, MIB, parseBytes, parseMillicores } from "../units/quantity.js";
import type { Findings } from "../yaml/findings.js";
import { entriesOf, textOf, type Tree } from "../yaml/tree.js";
import type { Documents, Stated } from "./documents.js";

/** A worker's system reservation in Talos 1.8 to 1.14, and the kubelet's own defaults. */
export const DEFAULT_RESERVES: KubeletReserves = {
  reserved: { millicores: 50, memoryBytes: 384 * MIB, storageBytes: 256 * MIB },
  eviction: { memory: { bytes: 100 * MIB }, storage: { share: 0.1 } },
  maxPods: 110,
  podsPerCore: 0,
};

/** A flag beats the kubelet's config, and a map that is stated replaces its whole default. */
export function reservesOf(documents: Documents, findings: Findings): KubeletReserves {
  function read<T>(
    value: Stated | undefined,
    parse: (text: string) => T | undefined,
  ): T | undefined {
    const parsed = value && parse(value.text.trim());
    if (value && parsed === undefined) {
      findings.fault(
        value.at,
        "the kubelet cannot read this amount; write it as in 250m, 1Gi or 110",
      );
    }
    return parsed;
  }
  const single = (flag: string, key: string): Stated | undefined =>
    valueOf(documents.get("args", flag) ?? documents.get("config", key));
  const resources = (values: Map<string, Stated>): Resources => ({
    millicores: read(values.get("cpu"), parseMillicores) ?? 0,
    memoryBytes: read(values.get("memory"), parseBytes) ?? 0,
    storageBytes: read(values.get("ephemeral-storage"), parseBytes) ?? 0,
  });

  const stated = mapOf(documents, "system-reserved", "systemReserved");
  const system = stated.size > 0 ? resources(stated) : DEFAULT_RESERVES.reserved;
  const kube = resources(mapOf(documents, "kube-reserved", "kubeReserved"));
  const cpus = read(single("reserved-cpus", "reservedSystemCPUs"), countCpus);
  const hugePages = hugePagesOf(documents).map(
    ({ name, pageBytes, count }) =>
      [name, (read(valueOf(count), parseCount) ?? 0) * pageBytes] as const,
  );

  const hard = mapOf(documents, "eviction-hard", "evictionHard");
  const merged = /^true$/i.test(
    textOf(documents.get("config", "mergeDefaultEvictionSettings")) ?? "",
  );
  const threshold = (signal: string, fallback: Threshold): Threshold =>
    read(hard.get(signal), parseThreshold) ?? (hard.size === 0 || merged ? fallback : { bytes: 0 });

  return {
    reserved: {
      millicores: cpus ? cpus * 1000 : system.millicores + kube.millicores,
      memoryBytes:
        system.memoryBytes + kube.memoryBytes + hugePageBytes(Object.fromEntries(hugePages)),
      storageBytes: system.storageBytes + kube.storageBytes,
    },
    ...extendedResources(hugePages),
    eviction: {
      memory: threshold("memory.available", DEFAULT_RESERVES.eviction.memory),
      storage: threshold("nodefs.available", DEFAULT_RESERVES.eviction.storage),
    },
    maxPods: read(single("max-pods", "maxPods"), parseCount) || DEFAULT_RESERVES.maxPods,
    podsPerCore: read(single("pods-per-core", "podsPerCore"), parseCount) ?? 0,
  };
}

function valueOf(tree: Tree | undefined): Stated | undefined {
  const text = textOf(tree);
  return tree && text ? { text, at: tree.at } : undefined;
}

function mapOf(documents: Documents, flag: string, key: string): Map<string, Stated> {
  const fromFlag = documents.flag(flag).map(({ text, at }): [string, Stated] => {
    const [name = "", amount = ""] = text.split(/[=<]/);
    return [name.trim(), { text: amount, at }];
  });
  const fromConfig = entriesOf(documents.get("config", key)).map(
    ([name, tree]): [string, Stated] => [name, { text: textOf(tree) ?? "", at: tree.at }],
  );
  return new Map(fromFlag.length > 0 ? fromFlag : fromConfig);
}

function parseCount(text: string): number | undefined {
  return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}

function parseThreshold(text: string): Threshold | undefined {
  // The kubelet takes 100% to mean that the signal is off.
  if (text === "100%") return { bytes: 0 };
  if (/^\d{1,2}(\.\d+)?%$/.test(text)) return { share: Number.parseFloat(text) / 100 };
  const bytes = parseBytes(text);
  return bytes === undefined ? undefined : { bytes };
}

/** The size of a CPU set such as `0-1,4`. */
function countCpus(text: string): number | undefined {
  let count = 0;
  for (const range of text.split(",")) {
    const [, first, last = first] = /^(\d{1,4})(?:-(\d{1,4}))?$/.exec(range.trim()) ?? [];
    if (first === undefined || Number(last) < Number(first)) return undefined;
    count += Number(last) - Number(first) + 1;
  }
  return count;
}

/** On x86, and on ARM, where we assume that Talos's kernel has pages of 4 KiB. */
const DEFAULT_PAGE_BYTES = 2 * MIB;
/** We assume that Talos takes dots or slashes in a key, and that a cloud server has one NUMA node. */
const SYSCTL = /^vm[./]nr_hugepages(_mempolicy)?$/;
const SYSFS =
  /^(?:kernel.mm|devices.system.node.node0).hugepages.hugepages-(\d{1,8})kB.nr_hugepages$/;

interface HugePages {
  /** As Kubernetes names the resource, such as `hugepages-2Mi`. */
  name: string;
  pageBytes: number;
  count: Tree;
}

/** The pages that the config has the kernel set aside, once for each size. */
function hugePagesOf(documents: Documents): HugePages[] {
  const counts = new Map<number, Tree>();
  for (const [key, count] of documents.entries("sysctls")) {
    if (SYSCTL.test(key)) counts.set(DEFAULT_PAGE_BYTES, count);
  }
  for (const [key, count] of documents.entries("sysfs")) {
    const kib = SYSFS.exec(key)?.[1];
    if (kib) counts.set(Number(kib) * KIB, count);
  }
  return [...counts].map(([pageBytes, count]) => ({
    name: `hugepages-${formatBytes(pageBytes)}`,
    pageBytes,
    count,
  }));
}
