import { HOUR } from "../units/duration.js";
import type { Config, Pool, RecycleSettings } from "./model.js";
import type { Place } from "./place.js";
import type { StatedConfig } from "./schema.js";
import { defined } from "./sources.js";

/** The pool's own keys over the top-level ones. */
export function recycleOf(config: Config, pool: Pool | undefined): RecycleSettings {
  return pool?.recycle ? { ...config.recycle, ...pool.recycle } : config.recycle;
}

/** Only what is stated, so that a config without the newer keys keeps its digests. */
export function resolveRecycle(
  stated: StatedConfig["recycle"] = {},
  place: Place,
): Partial<RecycleSettings> {
  if ((stated.maxAge ?? Infinity) < HOUR) {
    place.at("maxAge").warn("is under an hour, but Hetzner bills each server a whole one");
  }
  return defined({
    enabled: stated.enabled,
    maxUnavailable: stated.maxUnavailable,
    drainTimeoutMs: stated.drainTimeout,
    maxAgeMs: stated.maxAge,
    windows: stated.windows?.map(({ schedule, duration, timeZone = "UTC" }) => ({
      schedule,
      durationMs: duration,
      timeZone,
    })),
    strategy: stated.strategy,
    surge: stated.surge,
  });
}
