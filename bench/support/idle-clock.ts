// Nearly all of a simulated month is loops that find nothing to do. This clock runs them less often.
import { MINUTE, SECOND } from "../../src/units/duration.js";

/** While nothing happens, a timer of a second or more waits for the next whole minute. */
export function idleClock(clock) {
  const postponed = new Set<{ dueAt: number; fire: () => void; cancel: () => void }>();
  let busyUntil = clock.now() + MINUTE;
  return {
    after(delayMs: number, callback: () => void) {
      const now = clock.now();
      if (now < busyUntil || delayMs < SECOND || delayMs > 2 * MINUTE)
        return clock.after(delayMs, callback);
      const dueAt = now + delayMs;
      const fire = () => {
        postponed.delete(timer);
        callback();
      };
      const cancel = clock.after(Math.ceil(dueAt / MINUTE) * MINUTE - now, fire);
      const timer = { dueAt, fire, cancel };
      postponed.add(timer);
      return () => {
        postponed.delete(timer);
        timer.cancel();
      };
    },

    /** Something has happened, so every timer is on time again for this long. */
    busyFor(durationMs: number) {
      const now = clock.now();
      busyUntil = Math.max(busyUntil, now + durationMs);
      for (const timer of postponed) {
        timer.cancel();
        timer.cancel = clock.after(timer.dueAt - now, timer.fire);
      }
      postponed.clear();
    },
  };
}
