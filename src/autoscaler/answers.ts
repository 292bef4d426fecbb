import type { Fleet } from "../fleet/fleet.js";
import { recordJoinFailure } from "../fleet/join-backoff.js";
import { isStarting, isStaying, isTrial, type Member } from "../fleet/member.js";
import { groupOfInstance, type Snapshot } from "../fleet/snapshot.js";
import {
  nameInPlaceholder,
  placeholderOf,
  poolOfGroup,
  providerIdOf,
  serverIdOf,
} from "../model/ids.js";
import { CA_DELETING_TAINT } from "../model/names.js";
import type { InstanceStatus } from "../model/node-group.js";
import { hasTaint, type Node } from "../model/node.js";
import { Refusal } from "../model/refusal.js";
import { removeNode } from "../nodes/orphans.js";
import type { NodeRef, Provider } from "./provider.js";
import { ScaleUps } from "./scale-ups.js";

/** CA 1.31 to 1.36 sets it on a node that it made up for an instance, and so has not drained. */
const MADE_UP_ANNOTATION = "k8s.io/cluster-autoscaler/fake-node-reason";

/** The fleet as CA sees it. */
export function providerOf(fleet: Fleet): Provider {
  const scaleUps = new ScaleUps(fleet);
  return {
    refresh() {
      scaleUps.loopBegins();
      fleet.autoscalerLoop.loopBegins();
    },
    groups: () => scaleUps.shownGroups(),
    group: (id) => fleet.snapshot().groups.get(id),
    groupOf(node) {
      const snapshot = fleet.snapshot();
      const member = snapshot.behind(node);
      if (member) return groupOfInstance(snapshot, member.instance);
      const failed = snapshot.failures.find(({ id }) => id === node.providerID);
      return failed && snapshot.groups.get(failed.groupId);
    },
    instances(groupId) {
      const { members = [], failures = [] } = fleet.snapshot().groups.get(groupId) ?? {};
      const failed = failures.map(
        ({ id, failure }) => ({ id, state: "creating", failure }) as const,
      );
      return [...members.map(statusOf), ...failed];
    },
    increaseSize: (groupId, delta) =>
      increaseSize(fleet, groupId, delta, scaleUps.takePlanned(groupId)),
    decreaseTargetSize: (groupId, delta) => decreaseTargetSize(fleet, groupId, delta),
    deleteNodes(groupId, nodes) {
      // Every node is checked before any is deleted, so a refusal changes nothing.
      const snapshot = fleet.snapshot();
      const deletions = nodes.map((node) => deletionOf(fleet, snapshot, groupId, node));
      for (const carryOut of deletions) carryOut?.();
    },
    bestOption: (options) => scaleUps.choose(options),
  };
}

function statusOf(member: Member): InstanceStatus {
  const { instance, node, joined } = member;
  // CA 1.31 to 1.36 matches instances to Nodes by this id alone, and deletes those without one.
  const ownId = instance.server ? providerIdOf(instance.server.id) : placeholderOf(instance.name);
  const id = node?.providerID || ownId;
  if (!isStaying(member)) return { id, state: "deleting" };
  return { id, state: joined ? "running" : "creating" };
}

function increaseSize(fleet: Fleet, groupId: string, delta: number, planned?: number): void {
  if (delta <= 0) throw new Refusal("invalid", `an increase must be positive, not ${delta}`);
  const { pool } = fleet.checkRoom(groupId, Math.min(delta, planned ?? delta));
  // From 1.36 CA does not count on servers that it did not ask for, and would buy them twice.
  const claimed = (fleet.snapshot().groups.get(groupId)?.members ?? [])
    .filter((member) => isStarting(member) && !member.instance.claimed && !member.instance.joined)
    .filter(({ instance }) => !isTrial(instance))
    .slice(0, delta);
  // A plan has counted those already.
  const count = planned === undefined ? delta - claimed.length : Math.min(delta, planned);
  fleet.order(groupId, count, { claimed: true });
  for (const { instance } of claimed) fleet.claim(instance);
  if (count + claimed.length === 0) return;
  const already = claimed.length > 0 ? `, ${claimed.length} of them already on the way` : "";
  const message = `The cluster-autoscaler adds ${count + claimed.length} to ${groupId}${already}`;
  fleet.context.recorder.record({ reason: "ScaleUp", message, pool });
}

/** It never fails for what it cannot cancel, since an error would end the loop of CA 1.31 to 1.36. */
function decreaseTargetSize(fleet: Fleet, groupId: string, delta: number): void {
  if (delta >= 0) throw new Refusal("invalid", `a decrease must be negative, not ${delta}`);
  const { members = [], failures = [] } = fleet.snapshot().groups.get(groupId) ?? {};
  const dropped = failures.slice(0, -delta);
  // What we have ordered for a purpose of our own is not CA's to cancel.
  const queued = members
    .map(({ instance }) => instance)
    .filter((it) => it.phase === "queued" && it.claimed && !it.demand && !it.replaces)
    .toReversed();
  for (const { id } of dropped) fleet.dropFailure(id);
  for (const it of queued.slice(0, -delta - dropped.length)) fleet.remove(it, { drained: false });
}

/** Undefined if there is nothing to do. */
function deletionOf(
  fleet: Fleet,
  snapshot: Snapshot,
  groupId: string,
  ref: NodeRef,
): (() => void) | undefined {
  const { context } = fleet;
  if (snapshot.failures.some(({ id }) => id === ref.providerID)) {
    return () => fleet.dropFailure(ref.providerID);
  }
  const member = snapshot.behind(ref);
  if (!member && !isForeign(snapshot, ref)) return undefined;
  // Only the pool has to match: a reload may have renamed the group while CA was draining.
  if (member?.instance.pool !== poolOfGroup(groupId)) {
    throw new Refusal("invalid", `node "${ref.name || ref.providerID}" is not in ${groupId}`);
  }
  const { instance, node } = member;
  const madeUp = MADE_UP_ANNOTATION in ref.annotations || ref.name === ref.providerID;
  // The list of instances of CA 1.31 to 1.36 can be minutes old, and the server may have joined since.
  // One that is being rebuilt, or whose rebuild has failed, has no Node and is kept all the same.
  if (!isStaying(member) || (madeUp && (node ?? instance.rebuild))) return undefined;
  const stale = madeUp ? undefined : staleTwinOf(member, ref);
  // Should this fail, it is removed with the other orphans.
  if (stale)
    return () => void removeNode(context, stale, "whose server has another").catch(() => {});
  const drainedByCa = node !== undefined && hasTaint(node, CA_DELETING_TAINT);
  if (!snapshot.config.enabled && !drainedByCa && instance.phase !== "queued") {
    throw new Refusal("not-now", "nothing is deleted while the config says enabled: false");
  }
  return () => {
    const message = `The cluster-autoscaler removes ${instance.name}`;
    context.recorder.record({ reason: "ScaleDown", message, pool: instance.pool });
    if (madeUp) recordJoinFailure(context, instance);
    fleet.remove(instance, { drained: !madeUp });
  };
}

/** CA has drained one Node, which frees the server only if that is the one that its kubelet uses. */
function staleTwinOf({ node, twins }: Member, { name }: NodeRef): Node | undefined {
  if (!node || (!twins && node.name === (name || node.name))) return undefined;
  const all = [node, ...(twins ?? [])];
  const drained = all.find((it) => it.name === name);
  const live = all.find((it) => it !== drained && it.ready);
  if (drained && !drained.ready) return drained;
  if (drained && !live) return undefined;
  throw new Refusal("not-now", `the server of "${name}" is also Node ${(live ?? node).name}`);
}

/** As opposed to one of ours that is gone already. */
function isForeign({ neighbours, unlabelled, nodes }: Snapshot, ref: NodeRef): boolean {
  const id = serverIdOf(ref.providerID);
  if (id === undefined)
    return nameInPlaceholder(ref.providerID) === undefined && nodes.has(ref.name);
  return [...neighbours.servers, ...unlabelled.map((it) => it.server)].some((it) => it?.id === id);
}
