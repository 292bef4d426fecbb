import { CA_DELETING_TAINT, ZONE_LABEL } from "../placement/names.js";
import { hasTaint } from "../placement/node.js";
import type { Fleet } from "./fleet.js";
import { isStarting, isStaying, type Member } from "./member.js";
import {
  nameInPlaceholder,
  placeholderOf,
  poolOfGroup,
  providerIdOf,
  serverIdOf,
} from "./names.js";
import { Refusal, type InstanceStatus, type NodeRef, type Provider } from "./provider.js";
import { groupOfInstance, type FleetView } from "./view.js";

/** CA sets it on a node that it made up for an instance, and so has not drained. */
const MADE_UP_ANNOTATION = "k8s.io/cluster-autoscaler/fake-node-reason";

/** The fleet as CA sees it. */
export function providerOf(fleet: Fleet): Provider {
  return {
    refresh: () => fleet.turns.loopBegins(),
    groups: () => [...fleet.view().groups.values()],
    group: (id) => fleet.view().groups.get(id),
    groupOf(node) {
      const instance = fleet.ledger.behind(node);
      if (instance) return groupOfInstance(fleet.view(), instance);
      const failed = fleet.ledger.failure(node.providerID);
      return failed && fleet.view().groups.get(failed.groupId);
    },
    instances(groupId) {
      const { members = [], failures = [] } = fleet.view().groups.get(groupId) ?? {};
      const failed = failures.map(
        ({ id, failure }) => ({ id, state: "creating", failure }) as const,
      );
      return [...members.map(statusOf), ...failed];
    },
    increaseSize: (groupId, delta) => increaseSize(fleet, groupId, delta),
    decreaseTargetSize: (groupId, delta) => decreaseTargetSize(fleet, groupId, delta),
    deleteNodes(groupId, nodes) {
      // Every node is checked before any is deleted, so a refusal changes nothing.
      const view = fleet.view();
      const deletions = nodes.map((node) => deletionOf(fleet, view, groupId, node));
      for (const carryOut of deletions) carryOut?.();
    },
    expanderChain: () => fleet.term.config.current.expander,
    nodesBySite: () => nodesBySite(fleet),
  };
}

export function nodesBySite(fleet: Fleet): Map<string, number> {
  const registered = [...fleet.term.nodes.nodes.values()].map(({ labels }) => labels[ZONE_LABEL]);
  const onTheirWay = [...fleet.view().groups.values()].flatMap(({ members, template }) =>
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
  const { pool } = fleet.checkRoom(groupId, delta).blueprint;
  // From 1.36 CA does not count on servers that it did not ask for, and would buy them twice.
  const claimed = (fleet.view().groups.get(groupId)?.members ?? [])
    .filter((member) => isStarting(member) && !member.instance.claimed && !member.instance.joined)
    .slice(0, delta);
  fleet.order(groupId, delta - claimed.length, { claimed: true });
  for (const { instance } of claimed) fleet.claim(instance);
  const already = claimed.length > 0 ? `, ${claimed.length} of them already on the way` : "";
  const message = `The cluster-autoscaler adds ${delta} to ${groupId}${already}`;
  fleet.term.journal.record({ reason: "ScaleUp", message, pool });
}

/** It cancels what it can and never fails for the rest, since an error would end CA's whole loop. */
function decreaseTargetSize(fleet: Fleet, groupId: string, delta: number): void {
  if (delta >= 0) throw new Refusal("invalid", `a decrease must be negative, not ${delta}`);
  const { members = [], failures = [] } = fleet.view().groups.get(groupId) ?? {};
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
  view: FleetView,
  groupId: string,
  ref: NodeRef,
): (() => void) | undefined {
  if (fleet.ledger.failure(ref.providerID)) return () => fleet.dropFailure(ref.providerID);
  const member = view.member(fleet.ledger.behind(ref)?.name);
  if (!member && !isForeign(fleet, ref)) return undefined;
  // Only the pool has to match: a reload may have renamed the group while CA was draining.
  if (member?.instance.pool !== poolOfGroup(groupId)) {
    throw new Refusal("invalid", `node "${ref.name || ref.providerID}" is not in ${groupId}`);
  }
  const { instance, node } = member;
  const { journal } = fleet.term;
  const madeUp = MADE_UP_ANNOTATION in ref.annotations || ref.name === ref.providerID;
  // CA's list of instances can be minutes old, and the server may have joined since.
  if (!isStaying(member) || (madeUp && node)) return undefined;
  const drainedByCa = node !== undefined && hasTaint(node, CA_DELETING_TAINT);
  if (!view.config.enabled && !drainedByCa && instance.phase !== "queued") {
    throw new Refusal("not-now", "nothing is deleted while the config says enabled: false");
  }
  return () => {
    const message = `The cluster-autoscaler removes ${instance.name}`;
    journal.record({ reason: "ScaleDown", message, pool: instance.pool });
    const pool = view.pools.get(instance.pool);
    if (madeUp && pool && instance.server && !instance.joined) {
      fleet.backoff.failed(pool, instance.server.createdAt);
    }
    fleet.remove(instance, { drained: !madeUp });
  };
}

/** As opposed to one of ours that is gone already. */
function isForeign({ ledger, term }: Fleet, { name, providerID }: NodeRef): boolean {
  const serverId = serverIdOf(providerID);
  if (serverId !== undefined) return ledger.others.has(serverId);
  return nameInPlaceholder(providerID) === undefined && term.nodes.nodes.has(name);
}
