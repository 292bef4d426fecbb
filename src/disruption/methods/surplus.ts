import { highestMaxOf } from "../../config/schedules.js";
import { isStaying, isSurge, type Member } from "../../fleet/member.js";
import type { Snapshot } from "../../fleet/snapshot.js";
import { entryOf } from "../../model/stored.js";
import { counted } from "../../units/count.js";
import { MINUTE } from "../../units/duration.js";
import { groupBy } from "../../units/group-by.js";
import { recycleFor } from "../command.js";
import type { Candidate, Input, Method, Wait } from "../method.js";
import { inOrderOfGoing, whyFloorNeeds, whyVolumeNeeds } from "../replacement.js";

/** Time to undo a slip in the config. */
const GRACE_MS = 10 * MINUTE;

/** By pool: since when it has been larger than this max. */
export type Shrinking = Record<string, { since: number; max: number }>;

/** The servers by which a pool is larger than its max, and all of a pool that has been removed. */
export const surplus: Method = {
  name: "surplus",
  allowance: "planned",
  pausable: true,
  windowed: false,

  candidates: (input) =>
    oversizePools(input.snapshot, input.shrinking).flatMap((it) => surplusOf(it, it.why, input)),

  propose(member, _, input) {
    const { location, pool } = member.instance;
    // CA buys the volume's pod a new home, if some pool sells one there.
    const homeForSale = [...input.snapshot.groups.values()].some(
      (group) => group.location === location && group.pool !== pool && group.offering?.settings.max,
    );
    const need = whyFloorNeeds(member, input) ?? (!homeForSale && whyVolumeNeeds(member, input));
    return need ? { message: `${need}; add a node to let it go` } : { replacements: [] };
  },
};

interface Excess {
  pool: string;
  members: Member[];
  max: number;
  /** The pool may be this large at some time, so no edit has made it too large. */
  scheduled: boolean;
}

interface OversizePool extends Excess {
  why: string;
  /** Lowering the max again starts the grace period again. */
  since: number;
  warning: string;
  /** It holds the whole pool, since any node that begins to go is surplus first. */
  grace: Wait | undefined;
}

export function surplusOf({ members, max }: Excess, why: string, input: Input): Candidate[] {
  const candidates = members.map((member) => ({ member, why }));
  return inOrderOfGoing(candidates, input).slice(0, members.length - max);
}

export function poolsOverMax(snapshot: Snapshot): Excess[] {
  // What recycle.surge let us buy stays above the max while its command is held up.
  const isSpare = (it: Member): boolean => {
    const old = snapshot.member(it.instance.replaces);
    return isSurge(snapshot, it) || (!!old && isStaying(old) && !!recycleFor(snapshot, it).surge);
  };
  const lasting = snapshot.members.filter((it) => isStaying(it) && !isSpare(it));
  return [...groupBy(lasting, ({ instance }) => instance.pool)].flatMap(([pool, members]) => {
    const max = snapshot.pools.get(pool)?.max ?? 0;
    if (members.length <= max) return [];
    const stated = snapshot.config.pools.find(({ name }) => name === pool);
    return { pool, members, max, scheduled: !!stated && members.length <= highestMaxOf(stated) };
  });
}

/** Those that an edit of the config has left too large. */
export function oversizePools(snapshot: Snapshot, known: Shrinking): OversizePool[] {
  return poolsOverMax(snapshot).flatMap(({ pool, members, max, scheduled }) => {
    if (scheduled) return [];
    const why = snapshot.pools.has(pool)
      ? `the max of pool ${pool} is now ${max}`
      : `pool ${pool} is no longer in the config`;
    const before = entryOf(known, pool);
    const since = before && before.max <= max ? before.since : snapshot.at;
    const warning =
      `${counted(members.length - max, "node")} will be drained and deleted in 10 minutes, ` +
      `because ${why}. Undo the change to keep them`;
    const minutes = Math.ceil((since + GRACE_MS - snapshot.at) / MINUTE);
    const message = `${why}, which can be undone for ${counted(minutes, "more minute")}`;
    const grace = minutes > 0 ? { message, temporary: true } : undefined;
    return { pool, members, max, scheduled, why, since, warning, grace };
  });
}
