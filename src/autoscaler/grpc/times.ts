import { Refusal } from "../../model/refusal.js";
import type { Duration__Output as Seconds } from "../../../proto/generated/google/protobuf/Duration.js";
import type { Received } from "./protocol.js";

// Times in the two dialects. We accept either and send both.

type Nanoseconds = Received<"Nanoseconds">;
type Period = Omit<Received<"PricingNodePriceRequest">, "node">;

const NANOS_A_MS = 1e6;

export function toSeconds(ms: number): Seconds {
  return { seconds: Math.trunc(ms / 1000), nanos: Math.round((ms % 1000) * NANOS_A_MS) };
}

export function toNanoseconds(ms: number): Nanoseconds {
  return { duration: Math.round(ms * NANOS_A_MS) };
}

export function durationMsOf(current: Seconds | null, old: Nanoseconds | null): number | undefined {
  if (current) return current.seconds * 1000 + current.nanos / NANOS_A_MS;
  return old ? old.duration / NANOS_A_MS : undefined;
}

export function toPeriod(startMs: number, endMs: number): Period {
  const [start, end] = [toSeconds(startMs), toSeconds(endMs)];
  return { startTime: start, endTime: end, startTimestamp: start, endTimestamp: end };
}

export function periodMsOf(period: Period): number {
  const start = period.startTimestamp ?? period.startTime;
  const end = period.endTimestamp ?? period.endTime;
  if (!start || !end) throw new Refusal("invalid", "a price needs a start time and an end time");
  // Each part is subtracted on its own: a rounding error past the hour would be billed as another.
  const seconds = end.seconds - start.seconds;
  const ms = seconds * 1000 + (end.nanos - start.nanos) / NANOS_A_MS;
  if (ms < 0) throw new Refusal("invalid", "the end time is before the start time");
  return ms;
}
