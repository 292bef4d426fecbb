import type { Config, Pool } from "../../config/model.js";
import { recycleOf } from "../../config/recycle.js";
import { listsOffering } from "../../config/server-types.js";
import { defined } from "../../config/sources.js";
import { ceilingsOf } from "../../cost/ceilings.js";
import { installedAt } from "../../fleet/instance.js";
import { hasNode, type Member, type NodeMember } from "../../fleet/member.js";
import { groupOfInstance, groupsOfPool, type Snapshot } from "../../fleet/snapshot.js";
import type { BuildRecord } from "../../model/server.js";
import type { Offering } from "../../offerings/offering.js";
import { digestOf } from "../../runtime/digest.js";
import { SCHEMATIC_LENGTH } from "../../talos/snapshots.js";
import { formatDuration } from "../../units/duration.js";
import { minorsAhead, parseVersion } from "../../units/version.js";
import { isRequested, recycleFor } from "../command.js";
import type { Input, Method, Wait } from "../method.js";
import { canRebuild, hasNewTarget, whyRebuildFailed } from "../rebuild.js";
import { replaceOne } from "../replacement.js";

const AFTER_FAILURE = "Mend the image or the machine config, or delete the server, to go on";

type Standard = Pick<Offering, "record" | "settings">;

/** Nodes that are not what their pool would buy now, are too old, or that an operator has marked. */
export const drift: Method = {
  name: "outdated",
  allowance: "planned",
  keepsSize: true,
  pausable: true,
  windowed: true,

  candidates(input) {
    const { snapshot } = input;
    const found = snapshot.members.flatMap((member) => {
      const pool = snapshot.pools.get(member.instance.pool);
      const failure = whyRebuildFailed(member, input);
      const offering = pool && standardOf(snapshot, member, pool);
      const age = { maxAgeMs: recycleFor(snapshot, member).maxAgeMs, now: snapshot.at };
      const working = member.joined && hasNode(member) ? member : undefined;
      const why =
        (working && whyOutdated(working, offering, age)) ?? (failure && "its rebuild failed");
      if (!pool || !why) return [];
      const rebuild =
        canRebuild(member, snapshot) &&
        (failure ? hasNewTarget(member, snapshot) : !!working && !!whatDiffers(working, offering));
      const excused = rebuild || isRequested(member.node);
      return { member, pool, why, rebuild, failure: excused ? undefined : failure };
    });
    const failure = found.find((it) => it.failure)?.failure;
    const stop = failure && { message: `${failure}. ${AFTER_FAILURE}`, blocked: true };
    return found.map(({ member, pool, why, rebuild }) => {
      const blocked = stop && !isRequested(member.node) ? stop : undefined;
      const wait = waitForPool(pool, input) ?? blocked ?? waitForControlPlane(pool, input);
      return { member, why, rebuild, wait };
    });
  },

  propose: (member, workload, input) => replaceOne({ member, dead: false }, workload, input),
};

/** A pattern still lists a type that Hetzner has retired, so its servers are held to a sibling's build. */
function standardOf(snapshot: Snapshot, { instance }: Member, pool: Pool): Standard | undefined {
  const own = groupOfInstance(snapshot, instance)?.offering;
  if (own || !pool.choosesType || !listsOffering(pool, instance)) return own;
  const sibling = groupsOfPool(snapshot, pool.name).find(
    ({ offering }) =>
      offering?.launchSpec?.type.architecture === instance.server?.serverType.architecture,
  );
  return sibling?.offering ?? { settings: pool };
}

/** A new server would be no better than the old one, or there could be none. */
function waitForPool(pool: Pool, { snapshot, buildProblems }: Input): Wait | undefined {
  if (!recycleOf(snapshot.config, pool).enabled) {
    return { message: "recycle.enabled is false", temporary: true, paused: true };
  }
  const offerings = groupsOfPool(snapshot, pool.name).flatMap((group) => group.offering ?? []);
  const missing = offerings.find(({ missingSnapshot }) => missingSnapshot)?.missingSnapshot;
  if (missing) {
    // Builds run one at a time, so another pool's trouble can be in the way too.
    const problem = buildProblems.find((it) => it.pool === pool.name) ?? buildProblems[0];
    const message = pool.talos.buildSnapshots ? problem?.message : missing.problem;
    return message ? { message } : { message: "its new snapshot is being built", temporary: true };
  }
  if (offerings.some(({ launchSpec }) => launchSpec)) return undefined;
  return { message: `its pool can buy no server: ${offerings[0]?.problem}` };
}

/** Why the node has to be replaced, if it has. `offering` is undefined if its pool lists it no more. */
export function whyOutdated(
  member: NodeMember,
  offering: Standard | undefined,
  { maxAgeMs, now }: { maxAgeMs: number | undefined; now: number },
): string | undefined {
  const { instance, node } = member;
  if (!offering) return `its pool no longer lists ${instance.serverType} in ${instance.location}`;
  const difference = whatDiffers(member, offering);
  if (difference) return difference;
  if (isRequested(node)) return "an operator asked for it";
  const ageMs = now - (installedAt(instance) ?? now);
  if (maxAgeMs === undefined || ageMs <= maxAgeMs) return undefined;
  return `it is older than recycle.maxAge (${formatDuration(maxAgeMs)})`;
}

function whatDiffers(
  { instance, node }: NodeMember,
  offering: Standard | undefined,
): string | undefined {
  if (!offering || Object.values(instance.record).every((it) => it === undefined)) return undefined;
  // A machine config that names no kubelet image leaves the version to Talos.
  const kubernetes = instance.record.kubernetes ?? parseVersion(node.kubeletVersion);
  const wanted = { ...offering.record, ...statedRecordOf(offering.settings) };
  const built = { ...instance.record, kubernetes };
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

/** Kubernetes does not support a kubelet of a later minor release than the API server's. */
export function waitForControlPlane(pool: Pool, { apiServerVersion }: Input): Wait | undefined {
  const kubelet = statedRecordOf(pool).kubernetes;
  if (!kubelet || (minorsAhead(kubelet, apiServerVersion) ?? 0) <= 0) return undefined;
  return {
    message:
      `kubelet ${kubelet} would be newer than the API server (${apiServerVersion}); ` +
      "upgrade the control plane first",
  };
}

/** What the config itself says of a server's build, whether or not the snapshot exists yet. */
export function statedRecordOf({ talos }: Pool): BuildRecord {
  return defined({
    talos: talos.version,
    schematic: talos.schematicId?.slice(0, SCHEMATIC_LENGTH),
    kubernetes: talos.kubernetesVersion ?? talos.machineConfig.kubernetesVersion,
    config: talos.machineConfig.digest,
  });
}

/** Changes whenever the config changes in a way that can start, hold or free a rollout. */
export function rolloutTargetOf({ enabled, recycle, limits, pools }: Config): string {
  const ceilings = ceilingsOf(limits).map(({ name, ceiling }) => `${name} ${ceiling}`);
  const builds = pools.map((pool) => {
    const { name, min, max, talos, hetzner } = pool;
    const offerings = pool.offerings.map(({ serverType, location }) => [serverType, location]);
    const build = [name, min, max, offerings, statedRecordOf(pool), talos.image, hetzner];
    return pool.recycle ? [...build, pool.recycle] : build;
  });
  return digestOf([enabled, recycle, ceilings, builds]);
}
