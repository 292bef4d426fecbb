import { hasStatus } from "../../kubernetes/api.js";
import { messageOf } from "../../runtime/log.js";
import type { Scope } from "../../runtime/loop.js";
import { SECOND } from "../../units/duration.js";

/** Does work later, and again while the API server is away or busy. The signal drops what is left. */
export function createRetrier({
  clock,
  log,
  signal,
}: Scope): (delayMs: number, work: () => Promise<unknown>) => void {
  const timers = new Set<() => void>();
  signal.addEventListener("abort", () => timers.forEach((cancel) => cancel()), { once: true });

  return function later(delayMs, work) {
    if (signal.aborted) return;
    const cancel = clock.after(delayMs, () => {
      timers.delete(cancel);
      work().catch((error: unknown) => {
        if (hasStatus(error, 0, 409, 429, 500, 503, 504)) later(SECOND, work);
        else if (!signal.aborted && !hasStatus(error, 404)) {
          log.warn({ error: messageOf(error) }, "a request of a sandbox node was refused");
        }
      });
    });
    timers.add(cancel);
  };
}
