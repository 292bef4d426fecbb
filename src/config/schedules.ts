import { Cron } from "croner";
import { monthStart } from "../cost/billing.js";
import type { Minimum } from "../cost/budget.js";
import { memoize } from "../runtime/memoize.js";
import { cached } from "../units/cached.js";
import { DAY, MINUTE } from "../units/duration.js";
import type { Pool, Schedule, Spare, Window } from "./model.js";
import type { Place } from "./place.js";
import type { StatedPool } from "./schema.js";
import { defined } from "./sources.js";

/** A window's servers are bought this long before it opens: time to join, also at a second try. */
const LEAD_MS = 10 * MINUTE;

type Sizes = Pick<Pool, "min" | "max" | "spare">;

export function schedulesOf(pool: StatedPool, place: Place): Schedule[] | undefined {
  return pool.schedules?.map(({ schedule, duration, timeZone = "UTC", ...sizes }, index) => {
    const { min = 0, max = pool.max ?? Infinity } = sizes;
    if (Object.keys(sizes).length === 0)
      place.at(index).fault("changes nothing; give it a min, a max or spare");
    if (min > max) {
      place
        .at(index, "min")
        .fault(`${min} is above the max of ${max}; lower it, or give the schedule a higher max`);
    }
    const spare = spareOf(sizes.spare, place.at(index, "spare"));
    return defined({ schedule, durationMs: duration, timeZone, ...sizes, spare });
  });
}

export function spareOf(stated: StatedPool["spare"], place: Place): Spare | undefined {
  if (!stated) return undefined;
  const { pods, cpu: millicores = 0, memory: memoryBytes = 0 } = stated;
  if (pods > 0 && millicores + memoryBytes === 0)
    place.fault("needs cpu or memory: what one of the pods requests");
  return { pods, millicores, memoryBytes };
}

/** The pool with the sizes that are in force at this time. */
export function poolAt(pool: Pool, time: number): Pool {
  if (!pool.schedules) return pool;
  const sizes = sizesAt(pool, time);
  const coming = changesOf(pool, time, time + LEAD_MS).map((at) => sizesAt(pool, at));
  const min = Math.max(sizes.min, ...coming.map((it) => it.min));
  const roomiest = coming.reduce(
    (a, b) => ((b.spare?.pods ?? 0) > (a.spare?.pods ?? 0) ? b : a),
    sizes,
  );
  return { ...pool, min, max: Math.max(min, sizes.max, roomiest.max), spare: roomiest.spare };
}

/** The most that the pool may hold at any time. */
export function highestMaxOf({ max, schedules = [] }: Pool): number {
  return Math.max(max, ...schedules.map((it) => it.max ?? 0));
}

/** The min in force from now to the month's end. */
export function minimumsOf(pool: Pool, now: number): Minimum["steps"] {
  const start = monthStart(now);
  const steps = cached(stepsByMonth(pool), start, () => {
    const end = monthStart(start, 1);
    const changes = changesOf(pool, start, end + LEAD_MS).flatMap((at) => [at - LEAD_MS, at]);
    return [start, ...changes.filter((at) => at > start && at < end)]
      .toSorted((a, b) => a - b)
      .map((from) => ({ from, min: poolAt(pool, from).min }))
      .filter(({ min }, index, all) => min !== all[index - 1]?.min);
  });
  return steps.slice(steps.findLastIndex(({ from }) => from <= now));
}

/** A scheduled max takes the pool's own min down with it. */
function sizesAt(pool: Pool, time: number): Sizes {
  const open = pool.schedules?.find((it) => openingsOf(it, time - it.durationMs, time).length > 0);
  const max = open?.max ?? pool.max;
  return { min: Math.min(max, open?.min ?? pool.min), max, spare: open?.spare ?? pool.spare };
}

/** When a window opens or closes, after `from` and up to `until`. */
function changesOf({ schedules = [] }: Pool, from: number, until: number): number[] {
  return schedules.flatMap((window) => {
    const { durationMs } = window;
    const closing = openingsOf(window, from - durationMs, until - durationMs);
    return [...openingsOf(window, from, until), ...closing.map((at) => at + durationMs)];
  });
}

/** After `from` and up to `until`. Croner takes 0.1 ms for each, so they are kept by the day. */
function openingsOf(window: Window, from: number, until: number): number[] {
  const { cron, byDay } = calendarOf(window);
  const openings: number[] = [];
  for (let day = from - (from % DAY); day <= until; day += DAY) {
    const all = cached(byDay, day, () => runsOn(cron, day));
    openings.push(...all.filter((at) => at > from && at <= until));
  }
  return openings;
}

function runsOn(cron: Cron, day: number): number[] {
  const runs: number[] = [];
  let run = cron.nextRun(new Date(day - 1));
  for (; run && run.getTime() < day + DAY; run = cron.nextRun(run)) runs.push(run.getTime());
  return runs;
}

const calendarOf = memoize(({ schedule, timeZone }: Window) => ({
  cron: new Cron(schedule, { timezone: timeZone }),
  byDay: new Map<number, number[]>(),
}));

const stepsByMonth = memoize<Pool, Map<number, Minimum["steps"]>>(() => new Map());
