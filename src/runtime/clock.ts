/** Time, passed in so that timeouts and windows can be tested without waiting. */
export interface Clock {
  /** Milliseconds since the epoch. It never steps, whatever is done to the system's clock. */
  now(): number;
  /** The system's clock. It can be set to anything, but unlike `now` it runs in a suspended VM. */
  wall(): number;
  /** Calls back once, and returns a function that cancels the call. */
  after(delayMs: number, callback: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => Math.floor(performance.timeOrigin + performance.now()),
  wall: () => Date.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },
};

/** Rejects with the signal's reason when that aborts first. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      cancel();
      reject(signal?.reason);
    };
    const cancel = clock.after(Math.max(0, delayMs), () => {
      signal?.removeEventListener("abort", abort);
      resolve();
    });
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** A signal that aborts with the scope's, or with this error once the time is up. */
export function deadline(
  { clock, signal }: { clock: Clock; signal: AbortSignal },
  delayMs: number,
  message: string,
): { signal: AbortSignal; cancel: () => void } {
  const overdue = new AbortController();
  const cancel = clock.after(delayMs, () => overdue.abort(new Error(message)));
  return { signal: AbortSignal.any([signal, overdue.signal]), cancel };
}
