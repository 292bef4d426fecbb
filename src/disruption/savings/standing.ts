// How long a move has stood, and how long it has to, so that a short dip in the load moves nothing.
import type { Config } from "../../config/model.js";
import type { Snapshot } from "../../fleet/snapshot.js";
import { HOUR } from "../../units/duration.js";
import { isSteered, namesOf, type Move } from "./move.js";
import { isLasting } from "./rehearsal.js";

/** With paid hours, a saving stands for `after` for each two pods that it evicts, up to six times. */
const AFTER = { pods: 2, mostTimes: 6 };

export interface Standing {
  /** Since when the node has been part of a move. */
  since: number;
  /**
   * Earlier, if the node has taken the place of another of its pool. The choice goes round with the
   * paid hours, so a wait that began again for each node might never end.
   */
  savingSince: number;
}

/** By server. */
export type Standings = ReadonlyMap<string, Standing & { pool: string; isSteered: boolean }>;

export function standingsAfter(
  before: Standings,
  moves: readonly Move[],
  snapshot: Snapshot,
): Standings {
  const names = new Set(moves.flatMap(namesOf));
  const stays = (name: string): boolean => {
    const node = snapshot.member(name)?.node;
    return node !== undefined && isLasting(snapshot, node);
  };
  const vacant = [...before]
    .flatMap(([name, it]) => (it.isSteered && !names.has(name) && stays(name) ? it : []))
    .sort((a, b) => a.savingSince - b.savingSince);
  const begin = (pool: string): Standing => {
    const at = vacant.findIndex((it) => it.pool === pool);
    const [taken] = at < 0 ? [] : vacant.splice(at, 1);
    return { since: snapshot.at, savingSince: taken?.savingSince ?? snapshot.at };
  };
  return new Map(
    moves.flatMap((move) =>
      move.nodes.map(({ instance: { name, pool } }) => [
        name,
        { ...(before.get(name) ?? begin(pool)), pool, isSteered: isSteered(move) },
      ]),
    ),
  );
}

/**
 * The pools in which a saving has outlasted the paid hour of every node. A replacement there may stand
 * for hours more, and would lose its place each time that another node's hour came to its end.
 */
export function steadyPools(standings: Standings, now: number): Set<string> {
  const old = [...standings.values()].filter((it) => it.isSteered && now > it.savingSince + HOUR);
  return new Set(old.map(({ pool }) => pool));
}

/** A move has stood for as long as the last of its nodes. */
export function latestOf(all: readonly Standing[]): Standing {
  const latest = (key: keyof Standing): number => Math.max(...all.map((it) => it[key]));
  return { since: latest("since"), savingSince: latest("savingSince") };
}

export function ripensAt(standing: Standing, evictions: number, { savings }: Config): number {
  const times = savings.paidHours ? Math.min(AFTER.mostTimes, evictions / AFTER.pods) : 0;
  return Math.max(standing.since + savings.afterMs, standing.savingSince + times * savings.afterMs);
}
