import { z } from "zod";
import { isStaying, type Member } from "../fleet/member.js";
import { isSurge, type Snapshot } from "../fleet/snapshot.js";
import { entryOf } from "../model/stored.js";
import type { LeaderContext } from "../state/leader-context.js";
import type { StateKey } from "../state/store.js";
import { counted } from "../units/count.js";
import { MINUTE } from "../units/duration.js";
import type { Obstacle, Retirement } from "./causes.js";

/** Time to undo a slip in the config. */
const GRACE_MS = 10 * MINUTE;

/** By pool: since when it has been larger than this max. */
const SHRINKING: StateKey<Record<string, { since: number; max: number }>> = {
  key: "shrinking.v1",
  schema: z.record(z.string(), z.object({ since: z.number(), max: z.number() })),
  empty: {},
};

export interface Oversize {
  members: Member[];
  max: number;
  why: string;
  pool: string;
  /** The grace period. It holds the whole pool, since any node that begins to go is surplus first. */
  halt: Obstacle | undefined;
}

/** The pools that are larger than they may be. Each is announced when it is first seen so. */
export function noticeOversizePools(
  { store, recorder }: LeaderContext,
  snapshot: Snapshot,
): Oversize[] {
  const byPool = new Map<string, Member[]>();
  for (const member of snapshot.members) {
    if (!isStaying(member) || isSurge(snapshot, member)) continue;
    const members = byPool.get(member.instance.pool) ?? [];
    byPool.set(member.instance.pool, members);
    members.push(member);
  }

  const shrinking = new Map<string, { since: number; max: number }>();
  const oversize = [...byPool].flatMap(([pool, members]) => {
    const max = snapshot.pools.get(pool)?.max ?? 0;
    if (members.length <= max) return [];
    const why = snapshot.pools.has(pool)
      ? `the max of pool ${pool} is now ${max}`
      : `pool ${pool} is no longer in the config`;
    const known = entryOf(store.get(SHRINKING), pool);
    const since = known && known.max <= max ? known.since : snapshot.at;
    shrinking.set(pool, { since, max });
    if (since !== known?.since) {
      const message =
        `${counted(members.length - max, "node")} will be drained and deleted in 10 minutes, because ` +
        `${why}. Undo the change to keep them`;
      recorder.record({ reason: "PoolShrinking", message, warning: true, pool });
    }
    const until = new Date(since + GRACE_MS).toISOString();
    const grace = { message: `${why}, which can be undone until ${until}`, passing: true };
    return [{ pool, members, max, why, halt: snapshot.at < since + GRACE_MS ? grace : undefined }];
  });
  store.set(SHRINKING, Object.fromEntries(shrinking));
  return oversize;
}

export function surplusOf(
  { members, max, why }: Oversize,
  order: (a: Member, b: Member) => number,
): Retirement[] {
  const leaving = members.toSorted(order).slice(0, members.length - max);
  return leaving.map((member) => ({ member, cause: "surplus", why }));
}
