// What became of the moves that were begun. It is stored, so that a restart neither loses a saving
// from the count nor tries again at once what has just failed.
import { z } from "zod";
import { isStaying, type Member } from "../../fleet/member.js";
import { groupOfInstance, type Group, type Snapshot } from "../../fleet/snapshot.js";
import type { StateKey } from "../../state/store.js";
import { backoffMs, HOUR, MINUTE } from "../../units/duration.js";
import { formatMoney } from "../../units/money.js";
import { groupKey, progressOf } from "../command.js";
import { describeMove, monthlySavingOf, poolOf, type Move } from "./move.js";
import { movesUnderWay } from "./review.js";
import { timeOf } from "./status.js";

const FIRST_REST_MS = 5 * MINUTE;
const LONGEST_REST_MS = 4 * HOUR;
/** A setback that has not been repeated for so long after its rest is forgotten. */
const REMEMBER_MS = 24 * HOUR;

const attempt = z.object({
  pool: z.string(),
  nodes: z.array(z.string()),
  groups: z.array(z.string()),
  what: z.string(),
  monthly: z.string(),
  /** Why it is being given up, if the review has said so. */
  unsafe: z.string().optional(),
});

const schema = z.object({
  running: z.array(attempt),
  /** By group key or server name. */
  setbacks: z.record(
    z.string(),
    z.object({ count: z.number(), until: z.number(), why: z.string() }),
  ),
});

export type Attempt = z.infer<typeof attempt>;
type Attempts = z.infer<typeof schema>;

export const ATTEMPTS: StateKey<Attempts> = {
  key: "savings-attempts.v1",
  schema,
  empty: { running: [], setbacks: {} },
};

/** The attempts as of this Snapshot, and those that have just succeeded. */
export function advance(
  before: Attempts,
  snapshot: Snapshot,
  unsafe: ReadonlyMap<string, string>,
): { attempts: Attempts; made: Attempt[] } {
  const { at } = snapshot;
  const setbacks = new Map(
    Object.entries(before.setbacks).filter(([, it]) => at < it.until + REMEMBER_MS),
  );
  const running = movesUnderWay(snapshot).map(({ command, move, arrived }): Attempt => {
    const known = before.running.find(({ nodes }) => nodes.join() === command.nodes.join());
    const bought = arrived.flatMap(({ instance }) => groupOfInstance(snapshot, instance) ?? []);
    const whole = { ...move, purchases: [...move.purchases, ...bought] };
    return {
      pool: poolOf(move),
      nodes: command.nodes,
      groups: command.replacements.flat(),
      what: describeMove(whole),
      monthly: formatMoney(monthlySavingOf(whole)),
      ...known,
      unsafe: unsafe.get(command.nodes.at(-1) ?? ""),
    };
  });

  const made: Attempt[] = [];
  for (const ended of before.running) {
    if (running.some(({ nodes }) => nodes.join() === ended.nodes.join())) continue;
    const left = ended.nodes.flatMap((name) => snapshot.member(name) ?? []).filter(isStaying);
    if (left.length === 0) {
      made.push(ended);
      for (const key of ended.groups) setbacks.delete(key);
    }
    for (const [key, why] of blameFor(ended, left, snapshot)) {
      const count = (setbacks.get(key)?.count ?? 0) + 1;
      setbacks.set(key, {
        count,
        why,
        until: at + backoffMs(count, FIRST_REST_MS, LONGEST_REST_MS),
      });
    }
  }
  return { attempts: { running, setbacks: Object.fromEntries(setbacks) }, made };
}

/** A type that Hetzner refused rests, and the nodes may try another. Otherwise the nodes rest. */
function blameFor(
  { groups, unsafe }: Attempt,
  left: readonly Member[],
  snapshot: Snapshot,
): [string, string][] {
  if (left.length === 0 || !snapshot.config.savings.enabled) return [];
  const refused = [...snapshot.groups.values()].flatMap((group): [string, string][] =>
    group.barrier && groups.includes(groupKey(group))
      ? [[groupKey(group), group.barrier.reason]]
      : [],
  );
  const strays = snapshot.members.some(({ instance }) =>
    left.some((it) => it.instance.name === instance.replaces),
  );
  if (refused.length > 0 && !strays) return refused;
  const whyOf = ({ node }: Member): string =>
    unsafe ?? progressOf(node)?.obstacle ?? "its move was given up";
  return [...refused, ...left.map((it): [string, string] => [it.instance.name, whyOf(it)])];
}

export function restingAt({ setbacks }: Attempts, now: number): Map<string, string> {
  const resting = Object.entries(setbacks).filter(([, { until }]) => now < until);
  return new Map(
    resting.map(([key, { why, until }]) => [
      key,
      `it is tried again from ${timeOf(until)}: ${why}`,
    ]),
  );
}

/** What Hetzner is likeliest to refuse is bought first: what it has refused before, then the largest. */
export function withDoubtfulFirst(move: Move, { setbacks }: Attempts): Move {
  const refusals = (group: Group): number => setbacks[groupKey(group)]?.count ?? 0;
  const monthly = ({ price }: Group): number => Number(price?.monthly ?? 0n);
  const purchases = move.purchases.toSorted(
    (a, b) => refusals(b) - refusals(a) || monthly(b) - monthly(a),
  );
  return { ...move, purchases };
}
