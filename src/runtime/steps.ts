import type { Steps } from "../units/steps.js";
import { sleep, type Clock } from "./clock.js";

/** Runs long work that yields now and then, and lets calls be answered each time that it does. */
export async function runInSteps<T>(
  steps: Steps<T>,
  { clock, signal }: { clock: Clock; signal?: AbortSignal },
): Promise<T> {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    await sleep(clock, 0, signal);
  }
}
