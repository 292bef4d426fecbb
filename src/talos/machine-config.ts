import type { KubeletReserves } from "../model/allocatable.js";
import type { Identity } from "../model/identity.js";

/** An operator's worker config, read once. It holds join secrets, which no field here exposes. */
export interface MachineConfig {
  /** False for user data of another kind, which is passed on unchanged. */
  isTalos: boolean;
  /**
   * Changes with the config's meaning alone: not with comments, order, the labels and taints that
   * move to the pool, or the kubelet image's tag. Servers record it, so it must never change for
   * the same config. At most 32 hex digits.
   */
  digest: string;
  /** The tag of its kubelet image, if it names one. */
  kubernetesVersion: string | undefined;
  /** Whether its Node stays tainted until a cloud controller manager has initialised it. */
  waitsForCcm: boolean;
  reserves: KubeletReserves;
  /** Labels and taints that it sets where we could not edit them later. They move to the pool. */
  moved: Identity;
  /** The taints of its own `registerWithTaints` that stay on a node, so no start-up taints. */
  lastingTaints: Identity["taints"];
  /** The keys of the taints that a node starts with, and that something on it lifts. */
  startupTaints: readonly string[];
  /** The cluster's endpoint, if only a private network reaches it. */
  privateEndpoint: string | undefined;
  /** User data ready to send, compressed if need be. Throws if it cannot fit. */
  render(node: Identity & { name?: string; kubernetesVersion?: string }): string;
}
