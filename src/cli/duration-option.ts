import { InvalidArgumentError, Option } from "commander";
import { formatDuration, parseDuration } from "../units/duration.js";

/** The option's value is in milliseconds. */
export function durationOption(
  flags: string,
  description: string,
  { defaultMs, leastMs = 0 }: { defaultMs: number; leastMs?: number },
): Option {
  return new Option(flags, description)
    .default(defaultMs, formatDuration(defaultMs))
    .argParser((text) => {
      const durationMs = parseDuration(text);
      if (durationMs === undefined) throw new InvalidArgumentError("Write it like 90s or 1h30m.");
      if (durationMs >= leastMs) return durationMs;
      throw new InvalidArgumentError(`The least is ${formatDuration(leastMs)}.`);
    });
}
