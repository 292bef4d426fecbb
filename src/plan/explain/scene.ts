import type { SavingsStatus } from "../../disruption/savings/status.js";
import { isStaying } from "../../fleet/member.js";
import type { Snapshot } from "../../fleet/snapshot.js";
import type { DisruptionBudget } from "../../kubernetes/cluster.js";
import type { SeenEvent } from "../../kubernetes/events.js";
import type { OfferingKey } from "../../model/ids.js";
import type { Limit, Room } from "../../model/limits.js";
import type { Daemon, Pod } from "../../model/pod.js";
import type { LeaderStatus } from "../../monitoring/status.js";
import { autoscalerFaultOf } from "../../monitoring/wording.js";

/** All that an explanation is drawn from. */
export interface Scene {
  /** Without a token it has the pools' templates, but none of their servers. */
  snapshot: Snapshot;
  /** Only the running provider knows of stock-outs and back-offs. Undefined if it was not reached. */
  status: LeaderStatus | undefined;
  /** Why there is certainly no provider, if that is so. */
  absence: string | undefined;
  pods: readonly Pod[];
  daemons: readonly Daemon[];
  budgets: readonly DisruptionBudget[];
  /** The moves that the provider has found, and not made yet. */
  savings: SavingsStatus["open"];
  /** CA's last, by the UID of their object. */
  events: ReadonlyMap<string, SeenEvent>;
}

/** `cause` is a word for programs, and `message` a sentence for people. */
export interface Reason {
  cause: string;
  message: string;
}

/** One of our servers that is not being deleted. */
interface OwnServer extends OfferingKey {
  name: string;
  pool: string;
  createdAt: number | undefined;
  joined: boolean;
}

export function serversOf({ status, snapshot }: Scene): OwnServer[] {
  if (!status) {
    return snapshot.members.filter(isStaying).map(({ instance, joined }) => ({
      ...instance,
      createdAt: instance.server?.createdAt,
      joined,
    }));
  }
  return status.servers
    .filter(({ state }) => state !== "deleting")
    .map(({ state, createdAt, ...server }) => ({
      ...server,
      createdAt: createdAt === undefined ? undefined : Date.parse(createdAt),
      joined: state === "ready" || state === "notReady",
    }));
}

/** By node group, as the provider tells CA. */
export function liveRoomsOf(status: LeaderStatus): Map<string, Room> {
  const groups = status.pools.flatMap((pool) => pool.groups);
  return new Map(groups.map(({ id, room }) => [id, { ...room, limit: room.limit as Limit }]));
}

/** Why no node is added or removed for anybody, if that is so. */
export function outageOf({ status, absence }: Scene): Reason | undefined {
  if (absence) return { cause: "provider", message: `No provider is serving: ${absence}.` };
  const fault = status && autoscalerFaultOf(status);
  return fault ? { cause: "autoscaler", message: fault } : undefined;
}
