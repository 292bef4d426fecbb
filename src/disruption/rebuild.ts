// What the planner and the methods know of `recycle.strategy: rebuild`. reinstall.ts does the work.
import type { Member } from "../fleet/member.js";
import { groupOfInstance, type Snapshot } from "../fleet/snapshot.js";
import type { LaunchSpec } from "../offerings/offering.js";
import { digestOf } from "../runtime/digest.js";
import { formatDuration } from "../units/duration.js";
import { isRequested, recycleFor } from "./command.js";
import type { Input } from "./method.js";
import { isOverdue } from "./replacement.js";

/** Names what a rebuild installs, so that one that has failed is not tried again. */
export function rebuildTarget({ record }: LaunchSpec): string {
  return digestOf(record);
}

/** From the moment that it is given up as a node until it has joined again, or has failed to. */
export function isRebuilding(member: Member, input: Input): boolean {
  const { step } = member.instance.rebuild ?? {};
  return (
    step === "installing" || (step === "booting" && !member.joined && !isOverdue(member, input))
  );
}

/** Why its last rebuild failed, for as long as its pool rebuilds. Until then it is kept, even without a Node. */
export function whyRebuildFailed(member: Member, input: Input): string | undefined {
  const { snapshot } = input;
  const { name, rebuild } = member.instance;
  if (!rebuild || isRebuilding(member, input)) return undefined;
  if (recycleFor(snapshot, member).strategy !== "rebuild") return undefined;
  if (member.joined && (rebuild.step === "booting" || hasNewTarget(member, snapshot)))
    return undefined;
  return rebuild.step === "failed"
    ? `Hetzner could not rebuild ${name}; see the RebuildFailed Event`
    : `${name} has not joined within ${formatDuration(snapshot.config.joinTimeoutMs)} of its rebuild`;
}

export function hasNewTarget({ instance }: Member, snapshot: Snapshot): boolean {
  const launchSpec = groupOfInstance(snapshot, instance)?.offering?.launchSpec;
  return launchSpec !== undefined && rebuildTarget(launchSpec) !== instance.rebuild?.target;
}

/** A rebuild changes only the disk. An operator who asks for another node may doubt the server itself. */
export function canRebuild(member: Member, snapshot: Snapshot): boolean {
  const { instance, node } = member;
  const launchSpec = groupOfInstance(snapshot, instance)?.offering?.launchSpec;
  return (
    recycleFor(snapshot, member).strategy === "rebuild" &&
    launchSpec !== undefined &&
    (instance.record.network ?? launchSpec.record.network) === launchSpec.record.network &&
    !isRequested(node)
  );
}
