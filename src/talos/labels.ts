import { CSI_LOCATION_LABEL, NODE_GROUP_LABEL, OUR_DOMAIN } from "../model/names.js";
import type { Taint, TaintEffect } from "../model/node.js";

export const TAINT_EFFECTS: readonly TaintEffect[] = [
  "NoSchedule",
  "PreferNoSchedule",
  "NoExecute",
];

/** It makes Longhorn store volumes on a node, and ours come and go. */
export const LONGHORN_DISK_LABEL = "node.longhorn.io/create-default-disk";

const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const DOMAIN_PART = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;

export function isLabelKey(key: string): boolean {
  const [name = "", domain, ...more] = key.split("/").reverse();
  if (more.length > 0 || !NAME.test(name)) return false;
  if (domain === undefined) return true;
  return domain.length <= 253 && domain.split(".").every((part) => DOMAIN_PART.test(part));
}

export function isLabelValue(value: string): boolean {
  return value === "" || NAME.test(value);
}

/** Subdomains count. */
export function inDomain(key: string, ...domains: string[]): boolean {
  const prefix = key.slice(0, Math.max(0, key.indexOf("/")));
  return domains.some((domain) => prefix === domain || prefix.endsWith(`.${domain}`));
}

export function inKubernetesDomain(key: string): boolean {
  return inDomain(key, "kubernetes.io", "k8s.io");
}

/** What NodeRestriction lets a node give itself, less the facts about its machine and place. */
export function kubeletMaySet(key: string): boolean {
  return !inKubernetesDomain(key) || inDomain(key, "node.kubernetes.io", "kubelet.kubernetes.io");
}

/** Reads `key=value:Effect` or `key:Effect`. */
export function parseTaint(text: string): Taint | undefined {
  const [, key = "", value = "", spelt = ""] = /^([^=:]*)(?:=([^=:]*))?:(\w+)$/.exec(text) ?? [];
  const effect = TAINT_EFFECTS.find((name) => name.toLowerCase() === spelt.toLowerCase());
  return effect && isLabelKey(key) && isLabelValue(value) ? { key, value, effect } : undefined;
}

const MACHINE_FACT =
  /^((beta\.)?kubernetes\.io\/(os|arch|hostname)|(beta|node)\.kubernetes\.io\/instance-type)$/;
const NODE_STATE =
  /^node\.kubernetes\.io\/(not-ready|unreachable|unschedulable|out-of-service|network-unavailable|\w+-pressure)$/;

export function isOurs(key: string): boolean {
  return key === NODE_GROUP_LABEL || inDomain(key, OUR_DOMAIN);
}

/** Why no config may give a pool's nodes a label or taint with this key, and what to use instead. */
export function whyReserved(key: string): string | undefined {
  if (inDomain(key, "topology.kubernetes.io", "failure-domain.beta.kubernetes.io", "geass.dev")) {
    return "is set through the pool's placement; use its region, zone or tags";
  }
  if (MACHINE_FACT.test(key)) {
    return "describes one machine, and each node gets its own; remove it, and choose with the pool's serverType";
  }
  if (NODE_STATE.test(key)) return "is set by Kubernetes from a node's state; remove it";
  if (key === CSI_LOCATION_LABEL || inDomain(key, "instance.hetzner.cloud")) {
    return "is set by Hetzner's controllers; remove it";
  }
  return isOurs(key) ? "is set by the autoscaler itself; remove it" : undefined;
}
