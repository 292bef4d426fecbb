import type { Config, Pool } from "../config/model.js";
import { ceilingsOf } from "../cost/ceilings.js";
import type { NodeMember } from "../fleet/member.js";
import type { BuildRecord } from "../model/server.js";
import type { Offering } from "../offerings/offering.js";
import { digestOf } from "../runtime/digest.js";
import { SCHEMATIC_LENGTH } from "../talos/snapshots.js";
import { formatDuration } from "../units/duration.js";
import { parseVersion } from "../units/version.js";
import { REQUEST_ANNOTATION } from "./progress.js";

/** What the config itself says of a server's build, whether or not the snapshot exists yet. */
export function statedRecordOf({ talos }: Pool): BuildRecord {
  const record: BuildRecord = {
    talos: talos.version,
    schematic: talos.schematicId?.slice(0, SCHEMATIC_LENGTH),
    kubernetes: talos.kubernetesVersion ?? talos.machineConfig.kubernetesVersion,
    config: talos.machineConfig.digest,
  };
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined));
}

/** Changes whenever the config changes in a way that can start, hold or free a rollout. */
export function rolloutTargetOf({ enabled, recycle, limits, pools }: Config): string {
  const ceilings = ceilingsOf(limits).map(({ name, ceiling }) => `${name} ${ceiling}`);
  const builds = pools.map((pool) => {
    const { name, min, max, talos, hetzner } = pool;
    const offerings = pool.offerings.map(({ serverType, location }) => [serverType, location]);
    return [name, min, max, offerings, statedRecordOf(pool), talos.image, hetzner];
  });
  return digestOf([enabled, recycle, ceilings, builds]);
}

/** Why the node has to be replaced, if it has. `blueprint` is undefined if no offering matches it. */
export function whyOutdated(
  { instance, node }: NodeMember,
  offering: Offering | undefined,
  { maxAgeMs, now }: { maxAgeMs: number | undefined; now: number },
): string | undefined {
  if (!offering) return `its pool no longer lists ${instance.serverType} in ${instance.location}`;
  const recorded = Object.values(instance.record).some((value) => value !== undefined);
  // A machine config that names no kubelet image leaves the version to Talos.
  const kubernetes = instance.record.kubernetes ?? parseVersion(node.kubeletVersion);
  const wanted = { ...offering.record, ...statedRecordOf(offering.settings) };
  const difference = recorded && differenceOf({ ...instance.record, kubernetes }, wanted);
  if (difference) return difference;
  if (REQUEST_ANNOTATION in node.annotations) return "an operator asked for it";
  const ageMs = now - (instance.server?.createdAt ?? now);
  if (maxAgeMs === undefined || ageMs <= maxAgeMs) return undefined;
  return `it is older than recycle.maxAge (${formatDuration(maxAgeMs)})`;
}

function differenceOf(built: BuildRecord, wanted: BuildRecord): string | undefined {
  const differs = (field: keyof BuildRecord): boolean =>
    built[field] !== undefined && wanted[field] !== undefined && built[field] !== wanted[field];
  if (differs("talos")) return `Talos ${built.talos} is to become ${wanted.talos}`;
  if (differs("schematic")) return "the Talos schematic has changed";
  // A snapshot that is built again under the same version label is the same system.
  const versioned = built.talos !== undefined && wanted.talos !== undefined;
  if (!versioned && differs("image")) return `snapshot ${built.image} is to become ${wanted.image}`;
  if (differs("kubernetes")) {
    return `Kubernetes ${built.kubernetes} is to become ${wanted.kubernetes}`;
  }
  if (differs("config")) return "the machine config has changed";
  return differs("network") ? "the network settings have changed" : undefined;
}
