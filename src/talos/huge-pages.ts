import { formatBytes, KIB, MIB } from "../units/quantity.js";
import type { Tree } from "../yaml/tree.js";
import type { Documents } from "./documents.js";

/** On x86, and on ARM with the 4 KiB pages of Talos's kernel. */
const DEFAULT_PAGE_BYTES = 2 * MIB;
/** Talos takes dots or slashes between the parts of a key. A cloud server has one NUMA node. */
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
export function hugePagesOf(documents: Documents): HugePages[] {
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
