import { Cron } from "croner";
import type { Window } from "../config/model.js";

/** When a replacement may next start: `now` inside a window, or if there are none. */
export function nextOpening(windows: readonly Window[], now: number): number {
  if (windows.length === 0) return now;
  const openings = windows.map(({ schedule, durationMs, timeZone }) => {
    const start = new Cron(schedule, { timezone: timeZone }).nextRun(new Date(now - durationMs));
    return start ? Math.max(now, start.getTime()) : Infinity;
  });
  return Math.min(...openings);
}
