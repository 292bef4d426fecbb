import { z } from "zod";
import type { Pool } from "../config/model.js";
import type { Room } from "../model/limits.js";
import { entryOf } from "../model/stored.js";
import { digestOf } from "../runtime/digest.js";
import type { LeaderContext } from "../state/leader-context.js";
import type { StateKey } from "../state/store.js";
import { HOUR, MINUTE } from "../units/duration.js";

const FIRST_PAUSE_MS = 10 * MINUTE;
const LONGEST_PAUSE_MS = 6 * HOUR;
const WARY_MS = HOUR;

const failures = z.object({ rounds: z.number(), lastAt: z.number(), settings: z.string() });
type Failures = z.infer<typeof failures>;

const JOIN_FAILURES: StateKey<Record<string, Failures>> = {
  key: "join-failures.v1",
  schema: z.record(z.string(), failures),
  empty: {},
};

/** Every server that fails to join bills an hour, so a pool that keeps failing is paused. */
export class JoinBackoff {
  constructor(private readonly context: Pick<LeaderContext, "store" | "clock">) {}

  /** Servers that were made before the last failure belong to its round. */
  failed(pool: Pool, madeAt: number): void {
    const before = this.#failuresOf(pool);
    if (before && madeAt < before.lastAt) return;
    const { store, clock } = this.context;
    const rounds = (before?.rounds ?? 0) + 1;
    // Hetzner dates servers to the second.
    const lastAt = Math.floor(clock.now() / 1000) * 1000;
    const now = { rounds, lastAt, settings: digestOf(pool) };
    store.set(JOIN_FAILURES, { ...store.get(JOIN_FAILURES), [pool.name]: now });
  }

  joined(poolName: string): void {
    const { store } = this.context;
    const others = Object.entries(store.get(JOIN_FAILURES)).filter(([name]) => name !== poolName);
    store.set(JOIN_FAILURES, Object.fromEntries(others));
  }

  barrier(pool: Pool): Room | undefined {
    const failed = this.#failuresOf(pool);
    if (!failed || this.context.clock.now() >= pausedUntil(failed)) return undefined;
    const reason =
      `its servers failed to join ${failed.rounds} times in a row, so it is paused until ` +
      `${new Date(pausedUntil(failed)).toISOString()}; a change to its settings ends the pause`;
    return { count: 0, limit: "backoff", reason };
  }

  /** Whether the pool's last new server failed to join, not long ago. */
  failedLately(pool: Pool): boolean {
    const failed = this.#failuresOf(pool);
    return failed !== undefined && this.context.clock.now() < pausedUntil(failed) + WARY_MS;
  }

  #failuresOf(pool: Pool): Failures | undefined {
    const failed = entryOf(this.context.store.get(JOIN_FAILURES), pool.name);
    return failed && failed.settings === digestOf(pool) ? failed : undefined;
  }
}

/** One failure can be chance, and costs no pause. */
function pausedUntil({ rounds, lastAt }: Failures): number {
  return lastAt + (rounds < 2 ? 0 : Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (rounds - 2)));
}
