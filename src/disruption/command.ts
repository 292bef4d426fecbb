import { z } from "zod";
import type { RecycleSettings } from "../config/model.js";
import { recycleOf } from "../config/recycle.js";
import type { Instance } from "../fleet/instance.js";
import { isSurge, RECYCLE_ANNOTATION, type Member } from "../fleet/member.js";
import type { Group, Snapshot } from "../fleet/snapshot.js";
import type { NodeChange } from "../kubernetes/cluster.js";
import { offeringId } from "../model/ids.js";
import { OUR_DOMAIN } from "../model/names.js";
import { hasTaint, type Node, type Taint } from "../model/node.js";
import { parseStored } from "../model/stored.js";
import { memoize } from "../runtime/memoize.js";

/** An operator asks for the node to be replaced. The value says when. */
export const REQUEST_ANNOTATION = `${OUR_DOMAIN}/recycle-requested`;
const COMMAND_ANNOTATION = `${OUR_DOMAIN}/recycle-command.v1`;
const EXCLUDE_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";

/** The more of these a node has, the later the scheduler turns to it. */
export const STEERING_TAINTS: readonly Taint[] = ["", "-2", "-3"].map((suffix) => ({
  key: `${OUR_DOMAIN}/emptying${suffix}`,
  value: "",
  effect: "PreferNoSchedule",
}));

/** A node that is part of a move has every steering taint. */
export function isEmptying(node: Pick<Node, "taints">): boolean {
  return STEERING_TAINTS.every(({ key }) => hasTaint(node, key));
}

export function withoutSteering(taints: readonly Taint[]): Taint[] {
  return taints.filter((it) => STEERING_TAINTS.every(({ key }) => key !== it.key));
}

const commandSchema = z.object({
  method: z.string(),
  why: z.string(),
  /** The old servers by name, in the order in which they are drained. */
  nodes: z.array(z.string()).min(1),
  /**
   * For each new server, the groups that it may be bought in, best first. Its `replaces` label names
   * the last of `nodes`, so that it is kept from CA until the command is through.
   */
  replacements: z.array(z.array(z.string())),
  /** The drained server is reinstalled, not deleted. */
  rebuild: z.boolean().optional(),
});

const progressSchema = z.object({
  step: z.enum(["replacing", "draining", "blocked"]),
  /** When this step began, and when the first one did. */
  since: z.number(),
  began: z.number(),
  /** The cluster had three healthy nodes then, so it has to keep three. */
  keepThree: z.boolean(),
  /** The drain waits for Jobs to finish, and its time begins when they have. */
  awaitsJobs: z.boolean().optional(),
  /** What blocked the drain. */
  obstacle: z.string().optional(),
  /** We did these, and so we undo them. */
  cordoned: z.boolean().optional(),
  excluded: z.boolean().optional(),
});

/** Takes some nodes of one pool out, in favour of some new servers. Each of the Nodes stores it. */
export type Command = z.infer<typeof commandSchema>;

/** How far one node is. A release that knew no commands stored none, and meant one for one. */
export type Progress = z.infer<typeof progressSchema> & { command?: Command };

export function progressOf(node: Node | undefined): Progress | undefined {
  return node && RECYCLE_ANNOTATION in node.annotations ? storedOn(node).progress : undefined;
}

const storedOn = memoize(({ annotations }: Node) => {
  const progress = parseStored(progressSchema, annotations[RECYCLE_ANNOTATION]);
  const command = parseStored(commandSchema, annotations[COMMAND_ANNOTATION]);
  return { progress: progress && { ...progress, command } };
});

/** A group as a command names it. Its id will not do: a pool's name means whatever comes first now. */
export function groupKey(group: Pick<Group, "pool" | "serverType" | "location">): string {
  return `${group.pool}/${offeringId(group)}`;
}

/** A server from an earlier attempt may be of a group that the command does not list, and still counts. */
export function stillMissing({ replacements }: Command, servers: readonly Instance[]): string[][] {
  const missing = [...replacements];
  for (const key of servers.map(groupKey)) {
    const index = missing.findIndex((keys) => keys.includes(key));
    missing.splice(Math.max(0, index), 1);
  }
  return missing;
}

export function isRequested(node: Node | undefined): boolean {
  return node !== undefined && REQUEST_ANNOTATION in node.annotations;
}

export function recycleFor({ config, pools }: Snapshot, { instance }: Member): RecycleSettings {
  return recycleOf(config, pools.get(instance.pool));
}

export function isUnderWay(node: Node | undefined): boolean {
  const step = progressOf(node)?.step;
  return step === "replacing" || step === "draining";
}

/** Whether it is a new server of a command that is under way. */
export function isAwaited(snapshot: Snapshot, member: Member): boolean {
  return isSurge(snapshot, member) && isUnderWay(snapshot.member(member.instance.replaces)?.node);
}

/** Whether it takes neither new pods nor traffic from load balancers. */
export function isOutOfService(node: Node): boolean {
  return node.cordoned && EXCLUDE_LABEL in node.labels;
}

/**
 * Moves to a step, or with undefined back to normal. Only a draining node is cordoned, in the same
 * write, so that a restart finds both or neither.
 */
export function changeTo(node: Node, next: Progress | undefined): NodeChange {
  const before = progressOf(node);
  const closing = next?.step === "draining";
  const cordoned = closing ? before?.cordoned === true || !node.cordoned : undefined;
  const excluded = closing
    ? before?.excluded === true || !(EXCLUDE_LABEL in node.labels)
    : undefined;
  const stored = next && { ...next, command: undefined, cordoned, excluded };
  return {
    annotations: {
      [RECYCLE_ANNOTATION]: stored ? JSON.stringify(stored) : null,
      [COMMAND_ANNOTATION]: next?.command ? JSON.stringify(next.command) : null,
    },
    ...((closing || before?.cordoned) && { cordoned: closing }),
    ...((excluded ?? before?.excluded) && { labels: { [EXCLUDE_LABEL]: closing ? "true" : null } }),
  };
}
