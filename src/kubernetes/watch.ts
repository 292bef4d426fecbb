import { sleep } from "../runtime/clock.js";
import { messageOf } from "../runtime/log.js";
import type { Scope } from "../runtime/loop.js";
import { backoffMs, SECOND } from "../units/duration.js";
import { hasStatus, pagesOf, type KubeApi, type WatchEvent } from "./api.js";
import type { KubeObject } from "./objects.js";

interface Follower<T, Kept> {
  path: string;
  /** Cuts an object down to the fields that are read. */
  keep: (object: T) => Kept;
  /** The whole collection, as it was at that version. */
  onList: (items: Kept[], resourceVersion: string, askedAt: number) => void;
  onEvent: (type: Exclude<WatchEvent["type"], "BOOKMARK">, item: Kept) => void;
  /** The API server has just shown that nothing up to that version was missed. */
  onConfirmed?: (resourceVersion: string) => void;
  /** Events may be missed from now until the next list. */
  onInterrupted?: (error: unknown) => void;
  random?: () => number;
}

/** Watches are short, so that even a cluster in which nothing happens is confirmed every minute. */
const SHORTEST_WATCH_SECONDS = 45;
const WATCH_SPREAD_SECONDS = 15;
const LONGEST_BACKOFF_MS = 30 * SECOND;

/**
 * Lists a collection and then watches it until the signal aborts. Any watch that does not run its
 * course is followed by a pause and a new list: events may have been missed, and a resumed watch
 * would not tell when it has caught up.
 */
export async function follow<T extends KubeObject, Kept>(
  api: KubeApi,
  { clock, log, signal }: Scope,
  follower: Follower<T, Kept>,
): Promise<void> {
  const { path, keep, random = Math.random } = follower;
  let version = "";
  let failures = 0;

  async function list(): Promise<void> {
    const items: Kept[] = [];
    const askedAt = clock.now();
    for await (const page of pagesOf<T>(api, path)) {
      signal.throwIfAborted();
      items.push(...(page.items ?? []).map(keep));
      version = page.metadata.resourceVersion;
    }
    follower.onConfirmed?.(version);
    follower.onList(items, version, askedAt);
  }

  async function watch(): Promise<void> {
    const timeoutSeconds = SHORTEST_WATCH_SECONDS + Math.floor(random() * WATCH_SPREAD_SECONDS);
    const startedAt = clock.now();
    const events = await api.watch<T>(path, { resourceVersion: version, timeoutSeconds, signal });
    follower.onConfirmed?.(version);
    for await (const { type, object } of events) {
      version = object.metadata.resourceVersion;
      follower.onConfirmed?.(version);
      if (type !== "BOOKMARK") follower.onEvent(type, keep(object));
    }
    // The server itself may end a watch a little early, and a proxy at 30 s.
    if (clock.now() - startedAt < 20 * SECOND) throw new Error("the watch was closed early");
    failures = 0;
  }

  async function listAndWatch(): Promise<void> {
    await list();
    while (!signal.aborted) await watch();
  }

  async function backOff(error: unknown): Promise<void> {
    if (signal.aborted) return;
    follower.onInterrupted?.(error);
    const level = hasStatus(error, 410) ? "debug" : "warn";
    log[level]({ path, error: messageOf(error) }, "watch interrupted; listing again");
    const pauseMs = backoffMs(++failures, SECOND, LONGEST_BACKOFF_MS);
    await sleep(clock, pauseMs * (0.5 + random() / 2), signal).catch(() => {});
  }

  while (!signal.aborted) await listAndWatch().catch(backOff);
}
