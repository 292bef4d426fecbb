import type { Pool } from "../config/model.js";
import { hasNode, isStarting, isStaying, type Member, type NodeMember } from "../fleet/member.js";
import { groupOfInstance, groupsOfPool, type Snapshot } from "../fleet/snapshot.js";
import { UNINITIALIZED_TAINT } from "../model/names.js";
import { hasTaint, type Node } from "../model/node.js";
import { formatDuration } from "../units/duration.js";
import { minorsAhead } from "../units/version.js";
import { statedRecordOf, whyOutdated } from "./outdated.js";
import { REQUEST_ANNOTATION } from "./progress.js";

/** What keeps a node from going now. */
export interface Obstacle {
  message: string;
  /** It ends by itself, so it never counts as a block. */
  passing?: boolean;
  /** The operator has asked for it, so it is a pause and never a block. */
  chosen?: boolean;
}

export function pauseBecause(message: string): Obstacle {
  return { message, passing: true, chosen: true };
}

/** A server that has to go. */
export interface Retirement {
  member: Member;
  cause: "unjoined" | "unhealthy" | "surplus" | "outdated";
  why: string;
  /** While this stands nothing starts, and what has started is undone. */
  halt?: Obstacle;
}

interface Evidence {
  snapshot: Snapshot;
  nodes: ReadonlyMap<string, Node>;
  /** Whether a starting server has had all of its time. */
  isOverdue: (member: Member) => boolean;
  buildTroubleOf: (pool: string) => string | undefined;
}

/** Every cause but a pool's size, which needs an order among its servers. */
export function retirementsOf(evidence: Evidence): Retirement[] {
  const { snapshot, isOverdue } = evidence;
  const { joinTimeoutMs, notReadyTimeoutMs, recycle } = snapshot.config;
  return snapshot.members.filter(isStaying).flatMap((member): Retirement[] => {
    if (isStarting(member)) {
      if (!isOverdue(member)) return [];
      const why = member.instance.joined
        ? "its Node has been deleted, and has not registered again"
        : `it has not joined within ${formatDuration(joinTimeoutMs)}. ${likelyCauses(member)}`;
      return [{ member, cause: "unjoined", why }];
    }
    const pool = snapshot.pools.get(member.instance.pool);
    if (!pool || !hasNode(member)) return [];
    if (!member.node.ready && snapshot.at - member.node.readyChangedAt >= notReadyTimeoutMs) {
      const why = `it has been NotReady for over ${formatDuration(notReadyTimeoutMs)}`;
      const halt = repairHaltOf(evidence);
      // An operator who asks for it has looked for the common cause.
      const asked = REQUEST_ANNOTATION in member.node.annotations;
      return [{ member, cause: "unhealthy", why, halt: asked ? undefined : halt }];
    }
    const offering = groupOfInstance(snapshot, member.instance)?.offering;
    const why = whyOutdated(member, offering, { maxAgeMs: recycle.maxAgeMs, now: snapshot.at });
    return why ? [{ member, cause: "outdated", why, halt: rolloutHaltOf(evidence, pool) }] : [];
  });
}

function likelyCauses({ node }: Member): string {
  if (!node) {
    return (
      "It has no Node. Likely causes: the machine config is invalid or belongs to another cluster; " +
      "the snapshot is not Talos or does not support this Kubernetes version; a firewall, or no " +
      "public address and no NAT, keeps it from the control plane or from its images"
    );
  }
  if (hasTaint(node, UNINITIALIZED_TAINT)) {
    return (
      "No cloud controller has initialised its Node. Likely causes: no CCM is running although " +
      "the machine config asks for one; the CCM's token or network is wrong"
    );
  }
  return "Its Node is not Ready. Likely causes: the network plugin does not run or start on it";
}

/** When many nodes fail together the fault is elsewhere, and new ones would fail too. */
function repairHaltOf({ snapshot, nodes }: Evidence): Obstacle | undefined {
  const starting = snapshot.members.filter((m): m is NodeMember => hasNode(m) && !m.joined);
  const fresh = new Set(starting.map(({ node }) => node.name));
  const settled = [...nodes.values()].filter(({ name }) => !fresh.has(name));
  const unhealthy = settled.filter(({ ready }) => !ready).length;
  if (unhealthy * 5 <= settled.length) return undefined;
  return {
    message:
      `${unhealthy} of ${settled.length} nodes are not Ready, which is more than a fifth; ` +
      "look for a common cause, or say `recycle start` for this node",
  };
}

function rolloutHaltOf({ snapshot, buildTroubleOf }: Evidence, pool: Pool): Obstacle | undefined {
  if (!snapshot.config.recycle.enabled) return pauseBecause("recycle.enabled is false");
  const offerings = groupsOfPool(snapshot, pool.name).flatMap((group) => group.offering ?? []);
  const missing = offerings.find(({ missingSnapshot }) => missingSnapshot)?.missingSnapshot;
  if (missing && !pool.talos.buildSnapshots) return { message: missing.problem };
  if (missing) {
    const message = buildTroubleOf(pool.name);
    return message ? { message } : { message: "its new snapshot is being built", passing: true };
  }
  if (offerings.some(({ launchSpec }) => launchSpec)) return undefined;
  return { message: `its pool can buy no server: ${offerings[0]?.problem}` };
}

/** Kubernetes does not support a kubelet of a later minor release than the API server's. */
export function skewHaltOf(pool: Pool | undefined, apiServerVersion: string): Obstacle | undefined {
  const kubelet = pool && statedRecordOf(pool).kubernetes;
  if (!kubelet || (minorsAhead(kubelet, apiServerVersion) ?? 0) <= 0) return undefined;
  return {
    message:
      `kubelet ${kubelet} would be newer than the API server (${apiServerVersion}); ` +
      "upgrade the control plane first",
  };
}
