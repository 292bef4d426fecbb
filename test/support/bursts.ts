// Hetzner's types as node groups, and pods to buy them for.
import { estimateCapacity } from "../../src/model/allocatable.js";
import { plainPod } from "../../src/model/pod.js";
import { fullCatalogue, IPV4_PRICE } from "../../src/sandbox/hetzner/catalogue.js";
import { parseMoney } from "../../src/units/money.js";
import { GIB, MIB } from "../../src/units/quantity.js";
import { nodeGroup } from "./grpc.js";

/** The groups of the types whose names match, with what Talos holds back taken off. */
export function groupsOf(pattern: RegExp, locations = ["fsn1"], more = {}) {
  return fullCatalogue()
    .filter(({ name }) => pattern.test(name))
    .flatMap((type) => type.offerings.map((offering) => ({ type, ...offering })))
    .filter(({ location }) => locations.includes(location.name))
    .map(({ type, location: { name: location }, price }) => {
      const id = `general/${type.name}/${location}`;
      const named = { pool: "general", serverType: type.name, location, site: location };
      const group = nodeGroup(id, { ...named, room: 1000, ...more });
      const capacity = { ...estimateCapacity(type), pods: 110 };
      const allocatable = {
        ...capacity,
        millicores: capacity.millicores - 50,
        memoryBytes: capacity.memoryBytes - 700 * MIB,
      };
      const labels = {
        ...group.template.labels,
        "kubernetes.io/hostname": id,
        "kubernetes.io/arch": type.architecture,
      };
      const money = (key) => parseMoney((price[key] + IPV4_PRICE[key]).toFixed(4));
      return {
        ...group,
        template: { labels, taints: [], capacity, allocatable },
        price: { hourly: money("hourly"), monthly: money("monthly") },
      };
    });
}

export function podOfSize(cores: number, memoryGib: number, more = {}) {
  const requests = { millicores: cores * 1000, memoryBytes: memoryGib * GIB, storageBytes: 0 };
  return { ...plainPod({ requests, nodeSelector: {}, affinity: [], tolerations: [] }), ...more };
}

export function batch(count: number, cores: number, memoryGib = cores, more = {}) {
  return { name: `${cores} cores`, count, pod: podOfSize(cores, memoryGib, more) };
}
