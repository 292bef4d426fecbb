// Every server that fails to join bills an hour, so a pool that keeps failing is paused.
import { z } from "zod";
import type { Pool } from "../config/model.js";
import { noRoom, type Room } from "../model/limits.js";
import { entryOf } from "../model/stored.js";
import { digestOf } from "../runtime/digest.js";
import type { LeaderContext } from "../state/leader-context.js";
import { recordKey, type StateReader } from "../state/store.js";
import { backoffMs, HOUR, MINUTE, SECOND } from "../units/duration.js";
import type { Instance } from "./instance.js";

const FIRST_PAUSE_MS = 10 * MINUTE;
const LONGEST_PAUSE_MS = 6 * HOUR;
/** For this long after the pause, a failure is still a reason not to give up a working node. */
const REMEMBER_MS = HOUR;

const failures = z.object({ rounds: z.number(), lastAt: z.number(), settings: z.string() });
type Failures = z.infer<typeof failures>;

export const JOIN_FAILURES = recordKey("join-failures.v1", failures);

export function joinBackoffOf(
  state: StateReader,
  pool: Pool,
  now: number,
): { paused?: Room; failedLately: boolean } {
  const failed = failuresOf(state, pool);
  if (!failed) return { failedLately: false };
  // One failure can be chance, and costs no pause.
  const until = failed.lastAt + backoffMs(failed.rounds - 1, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
  if (now >= until) return { failedLately: now < until + REMEMBER_MS };
  const reason =
    `its servers failed to join ${failed.rounds} times in a row, so it is paused until ` +
    `${new Date(until).toISOString()}; a change to its settings ends the pause`;
  return { paused: noRoom("backoff", reason), failedLately: true };
}

/** Servers that were made before the last failure belong to its round. */
export function recordJoinFailure(context: LeaderContext, instance: Instance): void {
  const { store, clock, config } = context;
  const pool = config.current.pools.find(({ name }) => name === instance.pool);
  if (!pool || !instance.server || instance.joined) return;
  const before = failuresOf(store, pool);
  if (before && instance.server.createdAt < before.lastAt) return;
  // Hetzner dates servers to the second (API of July 2026).
  const lastAt = Math.floor(clock.now() / SECOND) * SECOND;
  const now = { rounds: (before?.rounds ?? 0) + 1, lastAt, settings: digestOf(pool) };
  store.setEntry(JOIN_FAILURES, pool.name, now);
}

function failuresOf(state: StateReader, pool: Pool): Failures | undefined {
  const failed = entryOf(state.get(JOIN_FAILURES), pool.name);
  return failed && failed.settings === digestOf(pool) ? failed : undefined;
}
