import type { Clock } from "./clock.js";
import { messageOf, type Log } from "./log.js";

/** What every background task is given. The signal ends it. */
export interface Scope {
  clock: Clock;
  log: Log;
  signal: AbortSignal;
}

export interface Loop {
  /** Runs a pass now, or once more after the pass that is running. */
  wake: () => void;
  /** Wakes it once at least this long has passed, for a retry that is due then. */
  wakeAfter(delayMs: number): void;
}

interface LoopOptions {
  name: string;
  intervalMs: number;
  /** The wait after a pass that threw. Default: the interval. */
  retryMs?: number;
  /** The least time from the start of a pass to the start of one that was woken. Default: none. */
  gapMs?: number;
  /** It may return how long to wait for the next one, in place of the interval. */
  pass: () => Promise<number | void>;
}

/** Runs a pass at once and then at intervals. Passes never overlap, and an error ends only its pass. */
export function startLoop({ clock, log, signal }: Scope, options: LoopOptions): Loop {
  let running = false;
  let woken = false;
  let startedAt = -Infinity;
  let cancel = clock.after(0, run);
  signal.addEventListener("abort", () => cancel(), { once: true });

  function run(): void {
    if (signal.aborted) return;
    running = true;
    startedAt = clock.now();
    woken = false;
    void options.pass().then(
      (waitMs) => rest(woken ? gapLeftMs() : (waitMs ?? options.intervalMs)),
      (error: unknown) => {
        if (!signal.aborted) log.warn({ error: messageOf(error) }, `${options.name} failed`);
        // A wake is dropped here, so that a failing pass cannot spin.
        woken = false;
        rest(options.retryMs ?? options.intervalMs);
      },
    );
  }

  function gapLeftMs(): number {
    return Math.max(0, startedAt + (options.gapMs ?? 0) - clock.now());
  }

  function rest(delayMs: number): void {
    running = false;
    if (!signal.aborted) cancel = clock.after(delayMs, run);
  }

  function wake(): void {
    if (woken) return;
    woken = true;
    if (running) return;
    cancel();
    rest(gapLeftMs());
  }

  // A system timer can fire a moment early, and the retry would be missed.
  return { wake, wakeAfter: (delayMs) => void clock.after(delayMs + 10, wake) };
}
