import type { Fleet } from "../fleet/fleet.js";
import { isStarting, isStaying, type Member } from "../fleet/member.js";
import { groupOfInstance, type Snapshot } from "../fleet/snapshot.js";
import {
  nameInPlaceholder,
  placeholderOf,
  poolOfGroup,
  providerIdOf,
  serverIdOf,
} from "../model/ids.js";
import { CA_DELETING_TAINT, ZONE_LABEL } from "../model/names.js";
import type { InstanceStatus } from "../model/node-group.js";
import { hasTaint } from "../model/node.js";
import { Refusal } from "../model/refusal.js";
import type { NodeRef, Provider } from "./provider.js";

/** CA sets it on a node that it made up for an instance, and so has not drained. */
const MADE_UP_ANNOTATION = "k8s.io/cluster-autoscaler/fake-node-reason";

/** The fleet as CA sees it. */
export function providerOf(fleet: Fleet): Provider {
  return {
    refresh: () => fleet.autoscalerLoop.loopBegins(),
    groups: () => [...fleet.snapshot().groups.values()],
    group: (id) => fleet.snapshot().groups.get(id),
    groupOf(node) {
      const instance = fleet.ledger.behind(node);
      if (instance) return groupOfInstance(fleet.snapshot(), instance);
      const failed = fleet.ledger.failure(node.providerID);
      return failed && fleet.snapshot().groups.get(failed.groupId);
    },
    instances(groupId) {
      const { members = [], failures = [] } = fleet.snapshot().groups.get(groupId) ?? {};
      const failed = failures.map(
        ({ id, failure }) => ({ id, state: "creating", failure }) as const,
      );
      return [...members.map(statusOf), ...failed];
    },
    increaseSize: (groupId, delta) => increaseSize(fleet, groupId, delta),
    decreaseTargetSize: (groupId, delta) => decreaseTargetSize(fleet, groupId, delta),
    deleteNodes(groupId, nodes) {
      // Every node is checked before any is deleted, so a refusal changes nothing.
      const snapshot = fleet.snapshot();
      const deletions = nodes.map((node) => deletionOf(fleet, snapshot, groupId, node));
      for (const carryOut of deletions) carryOut?.();
    },
    expanderChain: () => fleet.context.config.current.expander,
    nodesBySite: () => nodesBySite(fleet),
  };
}

export function nodesBySite(fleet: Fleet): Map<string, number> {
  const registered = [...fleet.context.nodes.nodes.values()].map(
    ({ labels }) => labels[ZONE_LABEL],
  );
  const onTheirWay = [...fleet.snapshot().groups.values()].flatMap(({ members, template }) =>
    members.filter((m) => isStaying(m) && !m.node).map(() => template?.labels[ZONE_LABEL]),
  );
  const counts = new Map<string, number>();
  for (const site of [...registered, ...onTheirWay]) {
    if (site !== undefined) counts.set(site, (counts.get(site) ?? 0) + 1);
  }
  return counts;
}

function statusOf(member: Member): InstanceStatus {
  const { instance, node, joined } = member;
  // CA matches instances to Nodes by this id alone, and deletes those that it cannot match.
  const ownId = instance.server ? providerIdOf(instance.server.id) : placeholderOf(instance.name);
  const id = node?.providerID || ownId;
  if (!isStaying(member)) return { id, state: "deleting" };
  return { id, state: joined ? "running" : "creating" };
}

function increaseSize(fleet: Fleet, groupId: string, delta: number): void {
  if (delta <= 0) throw new Refusal("invalid", `an increase must be positive, not ${delta}`);
  const { pool } = fleet.checkRoom(groupId, delta).offering;
  // From 1.36 CA does not count on servers that it did not ask for, and would buy them twice.
  const claimed = (fleet.snapshot().groups.get(groupId)?.members ?? [])
    .filter((member) => isStarting(member) && !member.instance.claimed && !member.instance.joined)
    .slice(0, delta);
  fleet.order(groupId, delta - claimed.length, { claimed: true });
  for (const { instance } of claimed) fleet.claim(instance);
  const already = claimed.length > 0 ? `, ${claimed.length} of them already on the way` : "";
  const message = `The cluster-autoscaler adds ${delta} to ${groupId}${already}`;
  fleet.context.recorder.record({ reason: "ScaleUp", message, pool });
}

/** It cancels what it can and never fails for the rest, since an error would end CA's whole loop. */
function decreaseTargetSize(fleet: Fleet, groupId: string, delta: number): void {
  if (delta >= 0) throw new Refusal("invalid", `a decrease must be negative, not ${delta}`);
  const { members = [], failures = [] } = fleet.snapshot().groups.get(groupId) ?? {};
  const queued = members.filter(({ instance }) => instance.phase === "queued").toReversed();
  const cancellations = [
    ...failures.map(
      ({ id }) =>
        () =>
          fleet.dropFailure(id),
    ),
    ...queued.map(
      ({ instance }) =>
        () =>
          fleet.remove(instance, { drained: false }),
    ),
  ];
  for (const cancel of cancellations.slice(0, -delta)) cancel();
}

/** Undefined if there is nothing to do. */
function deletionOf(
  fleet: Fleet,
  snapshot: Snapshot,
  groupId: string,
  ref: NodeRef,
): (() => void) | undefined {
  if (fleet.ledger.failure(ref.providerID)) return () => fleet.dropFailure(ref.providerID);
  const member = snapshot.member(fleet.ledger.behind(ref)?.name);
  if (!member && !isForeign(fleet, ref)) return undefined;
  // Only the pool has to match: a reload may have renamed the group while CA was draining.
  if (member?.instance.pool !== poolOfGroup(groupId)) {
    throw new Refusal("invalid", `node "${ref.name || ref.providerID}" is not in ${groupId}`);
  }
  const { instance, node } = member;
  const { recorder } = fleet.context;
  const madeUp = MADE_UP_ANNOTATION in ref.annotations || ref.name === ref.providerID;
  // CA's list of instances can be minutes old, and the server may have joined since.
  if (!isStaying(member) || (madeUp && node)) return undefined;
  const drainedByCa = node !== undefined && hasTaint(node, CA_DELETING_TAINT);
  if (!snapshot.config.enabled && !drainedByCa && instance.phase !== "queued") {
    throw new Refusal("not-now", "nothing is deleted while the config says enabled: false");
  }
  return () => {
    const message = `The cluster-autoscaler removes ${instance.name}`;
    recorder.record({ reason: "ScaleDown", message, pool: instance.pool });
    const pool = snapshot.pools.get(instance.pool);
    if (madeUp && pool && instance.server && !instance.joined) {
      fleet.backoff.failed(pool, instance.server.createdAt);
    }
    fleet.remove(instance, { drained: !madeUp });
  };
}

/** As opposed to one of ours that is gone already. */
function isForeign({ ledger, context }: Fleet, { name, providerID }: NodeRef): boolean {
  const serverId = serverIdOf(providerID);
  if (serverId !== undefined) return ledger.others.has(serverId);
  return nameInPlaceholder(providerID) === undefined && context.nodes.nodes.has(name);
}
