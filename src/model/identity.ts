import { ccmZoneOf } from "./locations.js";
import * as names from "./names.js";
import { distinctTaints, type Labels, type Taint } from "./node.js";

export interface Tag {
  name: string;
  /** Always true for a compliance tag. */
  reserved: boolean;
  compliance: boolean;
}

export interface Placement {
  region: string;
  zone: string;
  tags: readonly Tag[];
}

/** The labels and taints that we keep on a node. */
export interface Identity {
  labels: Labels;
  taints: readonly Taint[];
}

interface IdentitySource {
  cluster: string;
  pool: { name: string } & Identity;
  placement: Placement | undefined;
  /** Tags that a Geass project requires. They are compliance tags, whatever the pool says. */
  requiredTags?: ReadonlySet<string>;
}

export function identityOf({ cluster, pool, placement, requiredTags }: IdentitySource): Identity {
  const labels: Record<string, string> = {
    ...pool.labels,
    [names.CLUSTER_LABEL]: cluster,
    [names.POOL_LABEL]: pool.name,
    [names.NODE_GROUP_LABEL]: pool.name,
  };
  const taints = [...pool.taints];
  if (placement) {
    labels[names.REGION_LABEL] = placement.region;
    labels[names.ZONE_LABEL] = placement.zone;
  }
  for (const tag of placement?.tags ?? []) {
    const key = names.TAG_PREFIX + tag.name;
    const compliance = tag.compliance || requiredTags?.has(tag.name) === true;
    const value = compliance ? "compliance" : "reserved";
    labels[key] = "true";
    if (compliance || tag.reserved) taints.push({ key, value, effect: "NoSchedule" });
  }
  return { labels, taints: distinctTaints(taints) };
}

/**
 * What the kubelet registers with. It has the start-up taint if a CCM such as Hetzner's 1.35 is
 * about to overwrite its region and zone, or if its pool opens nodes in turn.
 */
export function registrationOf(identity: Identity, opensInTurn = false): Identity {
  const placed = names.REGION_LABEL in identity.labels || names.ZONE_LABEL in identity.labels;
  const startup: Taint = { key: names.STARTUP_TAINT, value: "", effect: "NoSchedule" };
  return placed || opensInTurn ? { ...identity, taints: [...identity.taints, startup] } : identity;
}

/** What the Hetzner CCM 1.35 and CSI driver 2.22 put on a node. We fill in any that stay absent. */
export function providedLabels(serverType: string, location: string): Labels {
  return withBetaTopology({
    [names.REGION_LABEL]: location,
    [names.ZONE_LABEL]: ccmZoneOf(location),
    [names.INSTANCE_TYPE_LABEL]: serverType,
    "beta.kubernetes.io/instance-type": serverType,
    "instance.hetzner.cloud/provided-by": "cloud",
    [names.CSI_LOCATION_LABEL]: location,
  });
}

/** Hetzner's CCM 1.35 copies the beta region and zone over the current ones, so both pairs must agree. */
export function withBetaTopology(labels: Labels): Labels {
  const region = labels[names.REGION_LABEL];
  const zone = labels[names.ZONE_LABEL];
  return {
    ...labels,
    ...(region !== undefined && { [names.BETA_REGION_LABEL]: region }),
    ...(zone !== undefined && { [names.BETA_ZONE_LABEL]: zone }),
  };
}
