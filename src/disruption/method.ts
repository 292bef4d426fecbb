import type { Member, NodeMember } from "../fleet/member.js";
import type { Group, Snapshot } from "../fleet/snapshot.js";
import type { DisruptionBudget } from "../kubernetes/cluster.js";
import type { Node } from "../model/node.js";
import type { Pod } from "../model/pod.js";
import type { Command } from "./command.js";
import type { Shrinking } from "./methods/surplus.js";
import type { Savings } from "./savings/move.js";

/** One reason to take nodes out. Its functions are pure, and nothing else asks which method it is. */
export interface Method {
  /** Stored in its commands, and shown as the cause in the status. */
  name: string;
  /** The servers that should go. A command goes on for as long as its nodes are among them. */
  candidates(input: Input): Candidate[];
  /** Asked when a candidate's turn has come: what goes and what comes, or why nothing can yet. */
  propose(member: NodeMember, workload: Workload, input: Input): Proposal | Wait;
  /**
   * For a method whose own new servers change what it would choose. Its stored commands then go on,
   * whatever `candidates` says, until this returns false.
   */
  isValid?(command: Command, input: Input): boolean;
  /** Commands of one allowance share `maxUnavailable`. Without one, any number run at once. */
  allowance?: "planned" | "repairs" | "schedules";
  /** Its pool is not meant to shrink, so the budget lets a server follow one that is deleted. */
  keepsSize?: boolean;
  /** Whether `recycle pause` holds it, and the grace period of a shrinking pool. */
  pausable: boolean;
  /** Whether it starts only inside `recycle.windows`. */
  windowed: boolean;
  /**
   * Its nodes could as well stay. They are no part of a rollout, new pods are steered away from them,
   * and a drain is given up at the first pod that may not move or finds no other node.
   */
  optional?: boolean;
  /** Its evicted pods may stay Pending without holding up the next node. */
  mayStrand?: boolean;
  /** If set, CA is shown a failed instance with this code in the server's place. */
  failureCode?: string;
}

export interface Candidate {
  member: Member;
  why: string;
  /** While this stands nothing starts, and what has started is undone. */
  wait?: Wait;
  /** Reinstalling its server would do. The proposal decides whether that is how it goes. */
  rebuild?: boolean;
}

export interface Proposal {
  /** Other candidates of the method and pool. They are drained in this order, before the one asked about. */
  others?: readonly NodeMember[];
  /** For each new server, the groups that it may be bought in, best first. */
  replacements: readonly (readonly Group[])[];
  rebuild?: boolean;
}

/** What a node is waiting for. */
export interface Wait {
  message: string;
  /** It ends by itself, so it never counts as a block. */
  temporary?: boolean;
  /** Only an operator can end it, so it is a block at once. */
  blocked?: boolean;
  /** The operator has asked for it. */
  paused?: boolean;
}

/** What is read from the cluster only when a node's turn has come. */
export interface Workload {
  /** Those that a drain would have to see off. */
  pods: readonly Pod[];
  budgets: readonly DisruptionBudget[];
  /** As its candidate says. */
  rebuild?: boolean;
  /** The new servers of an earlier attempt. They count towards the proposal's. */
  replacements: readonly Member[];
}

/** All that the methods and the planner know. */
export interface Input {
  snapshot: Snapshot;
  /** Ready, not cordoned, and not being removed by CA. */
  healthy: readonly Node[];
  paused: boolean;
  savings: Savings;
  apiServerVersion: string;
  /** The names of the Nodes that have a volume attached. */
  withVolumes: ReadonlySet<string>;
  /** Evicted pods that have no node yet, one for each drain that has ended. */
  stranded: readonly (Wait & { from: string })[];
  /** By pool: since when it has been larger than this max. */
  shrinking: Shrinking;
  /** By server: since when this leader has seen it wait for its Node, or for its delete. */
  startingSince: ReadonlyMap<string, number>;
  deletingSince: ReadonlyMap<string, number>;
  /** Why missing snapshots are not on their way. */
  buildProblems: readonly { pool?: string; message: string }[];
}
