import { GIB, KIB, MIB } from "../units/quantity.js";
import { extendedResources, type NodeResources, type Resources } from "./node.js";

/** What the kubelet holds back from pods. */
export interface KubeletReserves {
  /** systemReserved plus kubeReserved, and the memory of the huge pages. */
  reserved: Resources;
  /** The huge pages, which pods ask for by their own name. */
  extended?: Resources["extended"];
  /** The hard eviction thresholds, as bytes or as a share of capacity from 0 to 1. */
  eviction: { memory: Threshold; storage: Threshold };
  maxPods: number;
  /** 0 for no such limit. */
  podsPerCore: number;
}

export type Threshold = { bytes: number } | { share: number };

/** A server type as Hetzner advertises it. */
export interface Size {
  cores: number;
  memoryGb: number;
  diskGb: number;
}

/**
 * Errs low, since a template that is too large makes CA buy and remove nodes without end. The
 * kernel takes a fixed part of the memory and a share: public measurements show gaps from 6.9 % at
 * 4 GB to 4.4 % at 32 GB. The disk is read as decimal gigabytes, less Talos's own partitions and
 * the file system's overhead.
 */
export function estimateCapacity({ cores, memoryGb, diskGb }: Size): Resources {
  return {
    millicores: cores * 1000,
    memoryBytes: wholeKib(memoryGb * GIB * 0.955 - 150 * MIB),
    storageBytes: wholeKib(diskGb * 1e9 * 0.98 - 2.5 * GIB),
  };
}

/** Other resources than the machine's three differ from pool to pool, so they come from the reserves. */
export function resourcesOf(
  { millicores, memoryBytes, storageBytes }: Resources,
  { reserved, extended, eviction, maxPods, podsPerCore }: KubeletReserves,
): { capacity: NodeResources; allocatable: NodeResources } {
  const byCores = podsPerCore * Math.floor(millicores / 1000);
  const pods = byCores > 0 ? Math.min(maxPods, byCores) : maxPods;
  const left = (total: number, held: number, threshold: Threshold): number =>
    Math.max(0, total - held - bytesOf(threshold, total));
  return {
    capacity: { millicores, memoryBytes, storageBytes, pods, ...(extended && { extended }) },
    allocatable: {
      millicores: Math.max(0, millicores - reserved.millicores),
      memoryBytes: left(memoryBytes, reserved.memoryBytes, eviction.memory),
      storageBytes: left(storageBytes, reserved.storageBytes, eviction.storage),
      pods,
      ...(extended && { extended }),
    },
  };
}

/** With the amounts that an operator states in place of those that the worker config gives. */
export function withExtended(
  reserves: KubeletReserves,
  stated: Resources["extended"],
): KubeletReserves {
  if (!stated) return reserves;
  const extended = extendedResources(Object.entries({ ...reserves.extended, ...stated }))?.extended;
  const memoryBytes =
    reserves.reserved.memoryBytes - hugePageBytes(reserves.extended) + hugePageBytes(extended);
  return { ...reserves, reserved: { ...reserves.reserved, memoryBytes }, extended };
}

export function hugePageBytes(extended: Resources["extended"] = {}): number {
  const pages = Object.entries(extended).filter(([name]) => name.startsWith("hugepages-"));
  return pages.reduce((sum, [, bytes]) => sum + bytes, 0);
}

/** The kubelet reads the percentage, and divides it, as a 32-bit float. */
function bytesOf(threshold: Threshold, total: number): number {
  if ("bytes" in threshold) return threshold.bytes;
  return Math.floor(total * Math.fround(Math.fround(threshold.share * 100) / 100));
}

function wholeKib(bytes: number): number {
  return Math.max(0, Math.floor(bytes / KIB) * KIB);
}
