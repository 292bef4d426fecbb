import { GIB, KIB, MIB } from "../units/quantity.js";
import type { NodeResources, Resources } from "./node.js";

/** What the kubelet holds back from pods. */
export interface KubeletReserves {
  /** systemReserved plus kubeReserved. */
  reserved: Resources;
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

export function resourcesOf(
  capacity: Resources,
  { reserved, eviction, maxPods, podsPerCore }: KubeletReserves,
): { capacity: NodeResources; allocatable: NodeResources } {
  const byCores = podsPerCore * Math.floor(capacity.millicores / 1000);
  const pods = byCores > 0 ? Math.min(maxPods, byCores) : maxPods;
  const left = (total: number, held: number, threshold: Threshold): number =>
    Math.max(
      0,
      total - held - ("bytes" in threshold ? threshold.bytes : shareOf(total, threshold)),
    );
  return {
    capacity: { ...capacity, pods },
    allocatable: {
      millicores: Math.max(0, capacity.millicores - reserved.millicores),
      memoryBytes: left(capacity.memoryBytes, reserved.memoryBytes, eviction.memory),
      storageBytes: left(capacity.storageBytes, reserved.storageBytes, eviction.storage),
      pods,
    },
  };
}

/** The kubelet multiplies by a 32-bit float, which can come out a little above the exact share. */
function shareOf(total: number, { share }: { share: number }): number {
  return Math.ceil(total * Math.max(share, Math.fround(share)));
}

function wholeKib(bytes: number): number {
  return Math.max(0, Math.floor(bytes / KIB) * KIB);
}
