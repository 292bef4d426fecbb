import { CSI_LOCATION_LABEL, NODE_GROUP_LABEL, OUR_DOMAIN } from "../model/names.js";
import { inDomain } from "./label-syntax.js";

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
