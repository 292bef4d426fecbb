export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const TERM = /(\d+(?:\.\d+)?)\s*(ms|d|h|m|s)\s*/g;
const MAX_LENGTH = 40;

/** Milliseconds from Go's spelling (`1h30m`, `1.5h`, `0`), with days allowed too. */
export function parseDuration(text: string): number | undefined {
  const terms = text.trim().toLowerCase();
  if (terms === "0") return 0;
  if (terms === "" || terms.length > MAX_LENGTH || terms.replace(TERM, "") !== "") return undefined;
  let total = 0;
  for (const [, amount, unit] of terms.matchAll(TERM)) {
    total += Number(amount) * UNITS[unit as keyof typeof UNITS];
  }
  return total <= Number.MAX_SAFE_INTEGER ? Math.round(total) : undefined;
}

/** In a spelling that Go reads, so without days. */
export function formatDuration(durationMs: number): string {
  let rest = Math.round(durationMs);
  let text = "";
  for (const unit of ["h", "m", "s", "ms"] as const) {
    if (rest >= UNITS[unit]) text += `${Math.floor(rest / UNITS[unit])}${unit}`;
    rest %= UNITS[unit];
  }
  return text || "0s";
}

/** The pause after so many failures in a row: none, `firstMs`, and then twice as long each time. */
export function backoffMs(failures: number, firstMs: number, longestMs = Infinity): number {
  return failures < 1 ? 0 : Math.min(longestMs, firstMs * 2 ** (failures - 1));
}
