import type { Pool } from "../config/model.js";
import type { ServerType } from "../hetzner/resources.js";
import { estimateCapacity, resourcesOf, withExtended } from "../model/allocatable.js";
import { providedLabels, withBetaTopology, type Identity } from "../model/identity.js";
import { HOSTNAME_LABEL } from "../model/names.js";
import { taintId, type NodeShape, type Resources } from "../model/node.js";

interface TemplateSource {
  pool: Pool;
  identity: Identity;
  type: ServerType;
  location: string;
  /** What a real node of the type has reported. */
  capacity: Resources | undefined;
}

/** The node that a server will become, once the kubelet, the CCM and we have all had our say. */
export function templateOf(source: TemplateSource): NodeShape {
  const { pool, identity, type, location } = source;
  const { reserves, lastingTaints } = pool.talos.machineConfig;
  const { extended, ...amounts } = pool.allocatable;
  const capacity = source.capacity ?? estimateCapacity(type);
  const computed = resourcesOf(capacity, withExtended(reserves, extended));
  const taints = new Map([...lastingTaints, ...identity.taints].map((t) => [taintId(t), t]));
  const stated = Object.entries(amounts).filter(([, amount]) => amount !== undefined);
  return {
    labels: {
      [HOSTNAME_LABEL]: `template-${type.name}-${location}`,
      "kubernetes.io/os": "linux",
      "kubernetes.io/arch": type.architecture,
      "beta.kubernetes.io/os": "linux",
      "beta.kubernetes.io/arch": type.architecture,
      ...providedLabels(type.name, location),
      ...withBetaTopology(identity.labels),
    },
    taints: [...taints.values()],
    capacity: computed.capacity,
    allocatable: { ...computed.allocatable, ...Object.fromEntries(stated) },
  };
}
